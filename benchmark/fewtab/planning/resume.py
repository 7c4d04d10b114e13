"""Finds stored or cached runs that can be reused."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fewtab.config.options import Request
from fewtab.planning import cached
from fewtab.planning.cells import PlannedCell
from fewtab.plugins import inputs
from fewtab.results import history, predictions, provenance
from fewtab.results.cell import Cell, Origin, Provenance, Revalidation, run_name
from fewtab.results.changes import changes
from fewtab.results.merging import agree, contradict, merge_provenance, merge_repeats, same_method
from fewtab.results.rescoring import lacks, rescored
from fewtab.results.runs import Run
from fewtab.results.store import Store, stores
from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)

#: A run with any other status is tried again.
FINAL = ("ok", "unsupported")


def resume(
    cells: list[PlannedCell],
    stored: list[Cell],
    store: Store,
    errors: dict[str, str],
    request: Request,
) -> None:
    """Reuse runs from this experiment's results, then other experiments', then the cache.

    If a run lacks a metric, the metric is computed from its predictions. If that raises, the error
    is recorded in `errors`. Last, a built-in method that the request does not name may keep a
    stored cell that was made under other versions of its libraries.
    """
    _take_from(cells, stored, errors)
    splits = {planned.cell.split for planned in _unfinished(cells)}
    others = list(_of_other_experiments(store, splits)) if splits else []
    _take_from(cells, others, errors)
    for planned in _unfinished(cells):
        for part in cached.jobs(planned.cell.key):
            _take(planned, part, errors)
    if not request.revalidate:
        unnamed = [c for c in _unfinished(cells) if not (request.methods and c.method.asked)]
        _keep_despite_libraries(unnamed, [*stored, *others], errors)


def note_changed_inputs(cells: list[PlannedCell], stored: list[Cell]) -> None:
    """Record in each cell which inputs have changed since its runs were stored.

    Only stored cells with the same address and key are compared.
    """
    by_address = history.by_address(cell for cell in stored if cell.inputs)
    for planned in cells:
        for old in by_address[planned.cell.address]:
            if old.key == planned.cell.key:
                planned.changed |= planned.method.changes(old.inputs)


def carried_over(old: Cell, new: Cell, runs: int) -> Cell:
    """Return `old`'s runs under `new`'s key.

    The cell records that `runs` of them were run again and agreed.
    """
    record = Revalidation(former_key=old.key, date=provenance.today(), runs=runs)
    history = old.provenance.model_copy(
        update={"revalidations": [*old.provenance.revalidations, record]}
    )
    kept: dict[str, object] = {"runs": old.runs, "repeats": old.repeats}
    kept["inputs"] = inputs.combined(old.inputs, new.inputs)
    return new.model_copy(update=kept | {"provenance": merge_provenance(history, new.provenance)})


def explain(cells: list[PlannedCell], stored: list[Cell]) -> None:
    """Log why stored runs have to be recomputed."""
    by_address, reasons = history.by_address(stored), defaultdict(list)
    again = [planned for planned in _unfinished(cells) if by_address[planned.cell.address]]
    if not again:
        return
    here = provenance.origin("cpu")
    for planned in again:
        if reason := _reason(planned, by_address[planned.cell.address], here):
            cell = planned.cell
            reasons[cell.method, reason].append(f"{cell.dataset} ({cell.setting})")
    for (method, reason), places in reasons.items():
        where = places[0] if len(places) == 1 else f"{len(places)} cells"
        log.info("Recomputing %s on %s: %s.", method, where, reason)


def _reason(planned: PlannedCell, stored: list[Cell], here: Origin) -> str:
    todo, cell = {run.id for run in planned.todo}, planned.with_origin(here)
    scored = [old for old in stored if old.scored & todo and same_method(old, cell)]
    if not scored:
        return ""
    old = max(scored, key=lambda old: (old.key == cell.key, old.requested))
    if old.key != cell.key or inputs.differing(old.inputs, cell.inputs):
        return "; ".join(changes(old, cell))
    runs = [run for run in old.runs if run.id in todo and run.status == "ok"]
    names = [m.name for key, m in planned.metrics.items() if any(key not in r.scores for r in runs)]
    if names:
        return f"it has neither {' nor '.join(names)} nor its predictions"
    if not all(_has_diagnostics(planned, run) for run in runs):
        return "a figure needs arrays that its runs lack"
    return "a repeat's split or tuning changed"


def _unfinished(cells: list[PlannedCell]) -> list[PlannedCell]:
    return [cell for cell in cells if any(run.id not in cell.finished for run in cell.runs)]


def _of_other_experiments(store: Store, splits: set[str]) -> Iterator[Cell]:
    for other in stores(store.root):
        try:
            yield from other.cells_on(splits) if other.folder != store.folder else ()
        except InputError as error:
            log.warning("%s", error)


def _take_from(cells: list[PlannedCell], stored: Iterable[Cell], errors: dict[str, str]) -> None:
    by_key = defaultdict(list)
    for old in sorted(stored, key=lambda old: (-len(old.scored), -old.requested)):
        by_key[old.key].append(old)
    for planned in _unfinished(cells):
        address = planned.cell.address
        for old in sorted(by_key[planned.cell.key], key=lambda old: old.address != address):
            _take(planned, old, errors)


def _keep_despite_libraries(
    cells: list[PlannedCell], stored: list[Cell], errors: dict[str, str]
) -> None:
    """Let each cell become a stored one that differs only in its libraries and has all its runs.

    The cell takes the stored key, so it still says which versions made it. Nothing is left to run,
    so no cell ever mixes two versions.
    """
    by_code, kept, versions = defaultdict(list), dict[str, None](), dict[str, None]()
    for old in history.newest_first(stored):
        if old.recipe and not old.recipe.watched:
            by_code[old.split, old.recipe.code].append((old, old.recipe.libraries))
    for planned in cells:
        here, alike = planned.recipe.libraries, by_code[planned.cell.split, planned.recipe.code]
        for old, libraries in sorted(alike, key=lambda one: one[0].address != planned.cell.address):
            recipe = planned.recipe.model_copy(update={"libraries": libraries})
            cell = planned.cell.model_copy(update={"recipe": recipe})
            if libraries == here or cell.key != old.key:
                continue
            trial = replace(planned, cell=cell.model_copy(deep=True), finished={})
            _take(trial, old, errors)
            if not trial.todo:
                planned.cell, planned.finished = trial.cell, trial.finished
                kept[cell.method] = None
                versions |= {f"{n} {v}": None for n, v in libraries.items() if here.get(n) != v}
                break
    if kept:
        log.info(
            "Keeping the stored runs of %s, which were made with %s. To run a method with the "
            "installed versions, name it with -m.",
            *(", ".join(kept), ", ".join(sorted(versions))),
        )


def _take(planned: PlannedCell, old: Cell, errors: dict[str, str]) -> None:
    """Reuse the runs of a stored cell with the same key.

    The parameters that its tuning chose are reused even if none of its runs is.
    """
    if planned.method.changes(old.inputs):
        return
    if contradict(planned.finished.values(), old.runs):
        return  # the runs are from different processors, whose checkpoints differ
    cell = planned.cell
    todo = {run.id for run in planned.todo}
    repeats = {run.repeat for run in todo} & old.repeats.keys()
    repeats = {repeat for repeat in repeats if agree(cell.repeats[repeat], old.repeats[repeat])}
    runs = [
        run
        for run in old.runs
        if run.id in todo
        and run.repeat in repeats
        and run.status in FINAL
        and _has_diagnostics(planned, run)
    ]
    lacking = [run for run in runs if lacks(run, planned.metrics)]
    usable = [run for run in runs if not lacks(run, planned.metrics)]
    usable += rescored(predictions.kept(old, lacking), planned.metrics, errors).values()
    planned.finish(usable)
    for repeat in repeats:
        before, taken = old.repeats[repeat], {run_name(r) for r in usable if r.repeat == repeat}
        if before.chosen or taken:
            made_by = {name: command for name, command in before.made_by.items() if name in taken}
            before = before.model_copy(update={"made_by": made_by})
            cell.repeats[repeat] = merge_repeats(before, cell.repeats[repeat])
            planned.depend_on(old.inputs)
    if usable:
        history = Provenance(
            origins=old.provenance.origins, revalidations=old.provenance.revalidations
        )
        cell.provenance = merge_provenance(history, cell.provenance)


def _has_diagnostics(planned: PlannedCell, run: Run) -> bool:
    return run.status != "ok" or planned.diagnostics.keys() <= (run.arrays or {}).keys()
