"""Keeping stored runs after an edit that should move no score: `fewtab run --revalidate`."""

import logging
import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from fewtab.planning.cells import PlannedCell
from fewtab.planning.resume import carried_over
from fewtab.results import history, provenance
from fewtab.results.cell import Cell
from fewtab.results.merging import same_method
from fewtab.results.runs import Run
from fewtab.utils.hashing import digest

log = logging.getLogger(__name__)

RUNS_PER_CELL = 3
TOLERANCE = 1e-4  # absolute, or relative where that is more
#: Runs that differ in one of these are another experiment, even if a sample scores the same.
CONDITIONS = {"base_seed", "device", "files", "folds", "seed_name", "shared_pretraining", "tuning"}


class Sample(NamedTuple):
    stored: Cell
    planned: PlannedCell  # with only the runs to make again


def samples(cells: list[PlannedCell], stored: list[Cell]) -> list[Sample]:
    """Choose runs to repeat for each planned cell whose stored runs were made by other code."""
    by_address = history.by_address(stored)
    found = []
    for planned in cells:
        earlier = [old for old in by_address[planned.cell.address] if _is_stale(old, planned)]
        old = max(earlier, key=lambda old: (len(old.scored), old.requested), default=None)
        if old and (sample := _sampled(old, planned)).runs:
            found.append(Sample(old, sample))
    return found


def agreeing(made: list[Sample]) -> tuple[list[Cell], int]:
    """Return the cells that agreed, under their new keys, and the number of runs that did not.

    One run that disagrees shows that the edit moves scores, so none of that method's cells is kept.
    """
    faults = defaultdict(list)
    for stored, planned in made:
        before = {run.id: run for run in stored.runs}
        for run in planned.finished.values():
            if difference := _difference(before[run.id], run):
                faults[stored.method].append(f"on {stored.dataset} ({stored.setting}) {difference}")
    for method, differences in faults.items():
        log.error("%s has changed: %s. Its stored runs stay stale.", method, differences[0])
    cells = [
        carried_over(stored, planned.cell, len(planned.runs))
        for stored, planned in made
        if stored.method not in faults
    ]
    log.info("Cells whose runs agreed, and were carried over: %d.", len(cells))
    return cells, sum(map(len, faults.values()))


def _is_stale(old: Cell, planned: PlannedCell) -> bool:
    new = planned.cell
    if not (old.recipe and new.recipe) or old.key == new.key:
        return False
    if planned.method.changes(old.inputs):
        return False
    if not same_method(old, planned.with_origin(provenance.origin("cpu"))):
        return False
    before, now = old.provenance.parameters, new.provenance.parameters
    return (
        (old.split, old.protocol) == (new.split, new.protocol)
        and old.recipe.model_dump(include=CONDITIONS) == new.recipe.model_dump(include=CONDITIONS)
        and all(before[name] == now[name] for name in before.keys() & now.keys())
    )


def _sampled(old: Cell, planned: PlannedCell) -> PlannedCell:
    """Return the cell with only a sample of its runs, and the stored search's parameters."""
    cell, scored = planned.cell.model_copy(deep=True), old.scored
    for number in cell.repeats.keys() & old.repeats.keys():
        cell.repeats[number].chosen = old.repeats[number].chosen
    runs = [run for run in planned.runs if run.id in scored]
    chosen = sorted(runs, key=lambda run: digest(cell.key, run.id))[:RUNS_PER_CELL]
    return replace(planned, cell=cell, runs=sorted(chosen), finished={}, metrics={})


def _difference(before: Run, now: Run) -> str:
    if now.status != "ok":
        return f"a run ended as {now.status} ({(now.message.splitlines() or [''])[-1]})"
    for name in sorted(before.scores.keys() & now.scores.keys()):
        old, new = before.scores[name], now.scores[name]
        if old is None or new is None:
            close = old is new
        else:
            absolute = (
                0 if name in ("rmse", "mae") else TOLERANCE
            )  # those are in the target's units
            close = math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=absolute)
        if not close:
            return f"{name} was {old} and is {new}"
    return ""
