"""Adding cells to stored ones, so that no score is lost."""

from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path
from typing import TypeVar

from fewtab.plugins import inputs
from fewtab.plugins.loading import file_of
from fewtab.results import history
from fewtab.results.cell import Address, Cell, Provenance, Repeat
from fewtab.results.runs import Run, same_scores
from fewtab.results.schema import UNKNOWN_FILE, Manifest

#: A run replaces a stored one of the same key only if its status ranks at least as high.
RANK = {"pending": 0, "unavailable": 1, "failed": 2, "unsupported": 2, "ok": 3}

T = TypeVar("T")


def merge_manifests(old: Manifest, new: Manifest) -> Manifest:
    settings = old.latest_splits | new.latest_splits
    changes = {
        "source": new.source if old.source == UNKNOWN_FILE else old.source,
        "settings": old.settings | new.settings,
        "datasets": old.datasets | new.datasets,
        "files": old.files | new.files,
        "metrics": old.metrics | new.metrics,
        "latest_splits": {
            setting: old.latest_splits.get(setting, {}) | new.latest_splits.get(setting, {})
            for setting in settings
        },
    }
    return new.model_copy(update=changes)


def add_cells(
    stored: Iterable[Cell],
    new: Iterable[Cell],
    replace: Collection[Address] = (),
    fresh: bool = False,
) -> list[Cell]:
    """Return the stored cells with the new ones added.

    At an address in `replace`, a finished new cell replaces all stored versions. A new run replaces
    a stored run that scored differently only if `fresh` is set.
    """
    versions, counters = history.by_address(stored), dict[str, int]()
    latest: dict[str, Cell] = {}
    for cell in history.oldest_first(chain.from_iterable(versions.values())):
        counters[cell.method] = max(counters.get(cell.method, 0), cell.created, cell.requested)
        if history.was_tried(cell):
            latest[cell.method] = cell
    for cell in new:
        old, counter = versions[cell.address], counters.get(cell.method, 0) + 1
        last = latest.get(cell.method)
        # After an edit is undone, the reused cells are the latest version again.
        is_back = bool(last and cell.recipe and not history.same_method_version(last, cell))
        versions[cell.address] = _add(old, cell, counter, is_back, cell.address in replace, fresh)
    return [cell for cells in versions.values() for cell in cells]


def without_duplicates(cells: Iterable[Cell]) -> list[Cell]:
    """Merge cells that are stored twice.

    That happens after an interrupted migration, or after a merge of Git branches.
    """
    unique = []
    for versions in history.by_address(cells).values():
        kept: list[Cell] = []
        for cell in versions:
            twin = next((i for i, other in enumerate(kept) if can_merge(other, cell)), None)
            if twin is None:
                kept.append(cell)
            else:
                kept[twin] = merge_cells(kept[twin], cell)
        unique += kept
    return unique


def can_merge(one: Cell, other: Cell, fresh: bool = False) -> bool:
    """Return whether two cells' runs may be combined in one cell.

    Equal keys are not enough: on another processor, a search can choose other parameters and a run
    can score differently. With `fresh`, different scores are allowed.
    """
    common = one.repeats.keys() & other.repeats.keys()
    if one.key != other.key or not all(agree(one.repeats[r], other.repeats[r]) for r in common):
        return False
    if inputs.differing(one.inputs, other.inputs):
        return False
    return fresh or not contradict(one.runs, other.runs)


def contradict(one: Iterable[Run], other: Iterable[Run]) -> bool:
    """Return whether some run has different scores on the two sides."""
    scores = {run.id: run.scores for run in one if run.status == "ok"}
    common = (run for run in other if run.status == "ok" and run.id in scores)
    return not all(same_scores(scores[run.id], run.scores) for run in common)


def agree(one: Repeat, other: Repeat) -> bool:
    undecided = not (one.chosen and other.chosen)
    return one.split == other.split and (undecided or one.chosen == other.chosen)


def same_method(one: Cell, other: Cell) -> bool:
    """Return whether two cells are versions of one method, and not two methods of one name."""
    if not (one.recipe and other.recipe):
        return True
    sources = set(one.provenance.sources), set(other.provenance.sources)
    if not all(sources):  # format 1 has only the names of a plugin's modules
        modules = _plugin_modules(one), _plugin_modules(other)
        return bool(modules[0] & modules[1]) or not any(modules)
    same_code = one.recipe.code == other.recipe.code
    same_class = one.recipe.class_name == other.recipe.class_name
    # Two files may once have held the same code. Editing one makes no new version of the other.
    files = [{source for source in side if file_of(source)} for side in sources]
    same_files = files[0] == files[1] or not all(files)
    return (bool(sources[0] & sources[1]) and same_files) or (same_code and same_class)


def without_moved_files(cell: Cell, folder: Path) -> Cell:
    """Drop the source files that are gone from `folder`, if the method has another that remains.

    Such files are taken to have been moved.
    """
    sources = cell.provenance.sources
    files = {source: file for source in sources if (file := file_of(source))}
    gone = {
        source for source, file in files.items() if len(files) > 1 and not (folder / file).exists()
    }
    if not 0 < len(gone) < len(files):
        return cell
    kept = {"sources": [source for source in sources if source not in gone]}
    return cell.model_copy(update={"provenance": cell.provenance.model_copy(update=kept)})


def merge_cells(old: Cell, new: Cell) -> Cell:
    """Combine two cells' runs. The cells must satisfy `can_merge`."""
    runs = {run[:3]: run for run in old.runs}  # `run[:3]` is the id, and is quicker to make
    for run in new.runs:
        before = runs.get(run[:3])
        runs[run[:3]] = _merge_runs(before, run) if before else run
    repeats = dict(old.repeats)
    for number, repeat in new.repeats.items():
        repeats[number] = merge_repeats(repeats[number], repeat) if number in repeats else repeat
    changes = {
        "runs": [runs[run_id] for run_id in sorted(runs)],
        "repeats": dict(sorted(repeats.items())),
        "provenance": merge_provenance(old.provenance, new.provenance),
        "inputs": inputs.combined(old.inputs, new.inputs),
        "table": new.table or old.table,
        "created": old.created,
        "requested": max(old.requested, new.requested),
    }
    return new.model_copy(update=changes)


def merge_repeats(old: Repeat, new: Repeat) -> Repeat:
    search = new if new.chosen or not old.trials else old
    changes = {
        "pretrainings": old.pretrainings | new.pretrainings,
        "costs": old.costs | new.costs,
        "choices": old.choices | new.choices,
        "made_by": old.made_by | new.made_by,
        "trials": search.trials,
        "chosen": search.chosen,
    }
    return new.model_copy(update=changes)


def merge_provenance(old: Provenance, new: Provenance) -> Provenance:
    lists = ("sources", "origins", "revalidations")
    return new.model_copy(update={k: _union(getattr(old, k), getattr(new, k)) for k in lists})


def _add(
    old: list[Cell], new: Cell, counter: int, is_back: bool, replace: bool, fresh: bool
) -> list[Cell]:
    statuses = {run.status for run in new.runs}
    if statuses == {"unavailable"} and any(cell.recipe for cell in old):
        return old  # a package or file that this machine lacks must not replace a result
    twin = next((cell for cell in history.newest_first(old) if can_merge(cell, new, fresh)), None)
    others = [cell for cell in old if cell is not twin]
    if twin is None:
        new = new.model_copy(update={"created": counter, "requested": counter})
    elif is_back or any(cell.requested >= twin.requested for cell in others):
        new = new.model_copy(update={"requested": counter})
    merged = merge_cells(twin, new) if twin else new
    if replace and "pending" not in statuses:
        repeats = {number: merged.repeats[number] for number in new.repeats}
        return [merged.model_copy(update={"runs": new.runs, "repeats": repeats})]
    former = {entry.former_key for entry in merged.provenance.revalidations}
    carried = [cell for cell in others if cell.key in former and cell.scored <= merged.scored]
    if carried:
        merged = merged.model_copy(update={"created": min(c.created for c in (merged, *carried))})
    kept = [
        cell
        for cell in others
        if all(cell is not other for other in carried)
        and (cell.scored or not same_method(cell, new))
    ]
    return sorted([*kept, merged], key=lambda cell: cell.created)


def _merge_runs(old: Run, new: Run) -> Run:
    if RANK[new.status] < RANK[old.status]:
        return old
    if old is new or not same_scores(old.scores, new.scores):
        return new
    if not (old.arrays or new.arrays) and old.scores.keys() <= new.scores.keys():
        return new
    # Equal scores mean equal predictions, so the old run's extra metrics and arrays stay valid.
    arrays = (old.arrays or {}) | (new.arrays or {})
    return new._replace(scores=old.scores | new.scores, arrays=arrays or None)


def _plugin_modules(cell: Cell) -> set[str]:
    names = {name for origin in cell.provenance.origins for name in origin.modules}
    return {name for name in names if name.partition(".")[0] != "fewtab"}


def _union(old: list[T], new: list[T]) -> list[T]:
    return [*old, *(item for item in new if item not in old)]
