"""Joining results that were made apart, for `fewtab merge`."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from fewtab.results import history
from fewtab.results.cell import Cell
from fewtab.results.changes import changes
from fewtab.results.merging import add_cells, can_merge, merge_cells, merge_manifests, same_method
from fewtab.results.schema import Manifest, Results


class Joined(NamedTuple):
    results: Results
    #: The number of scored runs that were not stored before.
    added: int
    #: Sentences that say where the two sides disagree.
    differences: list[str]


def join(stored: Results | None, other: Results) -> Joined:
    """Combine two sets of results, and keep every score of both.

    Where they disagree, reports go on showing the stored version, unless the other has more runs.
    """
    if stored is None:
        return Joined(other, _scored(other.cells), [])
    ours = history.by_address(history.oldest_first(stored.cells))
    differences = _manifest_differences(stored, other)
    incoming, made_newest = [], []
    for address, theirs in history.by_address(history.oldest_first(other.cells)).items():
        versions = ours[address]
        if not (new := [cell for cell in theirs if _adds_to(cell, versions)]):
            continue
        shown = next((cell for cell in reversed(versions) if cell.scored), None)
        larger = _superseding(shown, new) if shown else None
        incoming += new
        if shown and not any(can_merge(shown, cell) for cell in theirs):
            made_newest.append(larger or shown)
            differences += _cell_differences(shown, new)
        elif new[-1] is not theirs[-1]:
            # The other side has our newest version too, so its own newest is no older than ours.
            if larger and shown and can_merge(shown, theirs[-1]):
                made_newest.append(larger)
            else:
                incoming.append(theirs[-1])
    cells = stored.cells
    for _, part in groupby(history.oldest_first(incoming), lambda cell: cell.requested):
        cells = add_cells(cells, part)
    cells = add_cells(cells, made_newest)
    joined = Results(**dict(_manifest(stored.manifest, other.manifest)), cells=cells)
    return Joined(joined, _scored(cells) - _scored(stored.cells), differences)


def is_another_experiment(stored: Manifest, other: Manifest) -> bool:
    """Return whether two experiments of one name differ enough to need separate folders."""
    if stored.source == other.source:
        return False
    common = stored.settings.keys() & other.settings.keys()
    differ = (stored.settings[name].protocol != other.settings[name].protocol for name in common)
    return stored.description.title != other.description.title or any(differ)


def _manifest(stored: Manifest, other: Manifest) -> Manifest:
    labels = other.description.labels | stored.description.labels
    description = stored.description.model_copy(update={"labels": labels})
    merged = merge_manifests(other, stored)
    # The order of the settings is that of a report's tables.
    settings = stored.settings | merged.settings
    changes = {"source": stored.source, "description": description, "settings": settings}
    return merged.model_copy(update=changes)


def _superseding(shown: Cell, new: list[Cell]) -> Cell | None:
    """Return the largest new cell that repeats `shown` with more runs, such as on another device.

    A report shows such a cell in any case. If `shown` remained the newest version, it would get an
    extra row that calls it newer.
    """
    larger = (
        cell
        for cell in reversed(new)
        if cell.recipe and shown.recipe and cell.base_seed == shown.base_seed
        if history.outnumbers(cell, shown) and history.same_method_version(cell, shown)
    )
    return max(larger, key=lambda cell: len(cell.scored), default=None)


def _adds_to(cell: Cell, versions: list[Cell]) -> bool:
    if not cell.scored and any(old.scored for old in versions):
        return False
    twins = (old for old in versions if can_merge(old, cell))
    return not any(merge_cells(old, cell).runs == merge_cells(old, old).runs for old in twins)


def _cell_differences(shown: Cell, new: list[Cell]) -> list[str]:
    place = f"{shown.method} on {shown.dataset} ({shown.setting})"
    if not same_method(shown, new[-1]):
        return [f"{place} names two methods. Each has a row."]
    why = "; ".join(changes(shown, new[-1])) or "the same runs scored differently"
    return [f"{place} has two versions, which are both kept and never pooled: {why}."]


def _manifest_differences(stored: Manifest, other: Manifest) -> list[str]:
    found = [
        f"The metric {name} has two definitions. Only the stored one's scores are shown."
        for name, metric in stored.metrics.items()
        if name in other.metrics and other.metrics[name].key != metric.key
    ]
    texts = [side.description.model_dump(exclude={"labels"}) for side in (stored, other)]
    if differing := [name for name in texts[0] if texts[0][name] != texts[1][name]]:
        found.append(
            f"The experiment files differ in {', '.join(differing)}. The stored values are kept."
        )
    return found


def _scored(cells: Iterable[Cell]) -> int:
    return sum(len(cell.scored) for cell in cells)
