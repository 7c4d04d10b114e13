"""Which cells can be compared, and how their runs are paired."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewtab.results.cell import Cell
from fewtab.results.schema import Heading
from fewtab.statistics.cells import Scores

K = TypeVar("K")
Floats = NDArray[np.float64]
#: A repeat's number with the key of its split. Only runs that agree in both can be paired.
Split = tuple[int, str]


class PairedRepeat(NamedTuple):
    """Two methods' scores in one repeat, as (support sets, seeds), with NaN if either lacks one."""

    repeat: int
    first: Floats
    second: Floats
    test_fraction: float


def leading_cell(
    cells: Sequence[Cell], heading: Heading, baseline: str | None, latest_split: str | None
) -> Cell:
    """Choose the cell that the others on its dataset must match.

    It follows the setting's present protocol if any cell does. A user may edit their own table, so
    it is also on the split that was run last. Of those cells, it is the baseline's or the first.
    """
    return min(
        cells,
        key=lambda cell: (
            cell.protocol != heading.protocol,
            cell.split != latest_split,
            cell.method != baseline,
        ),
    )


def can_pair(cell: Cell, leader: Cell, heading: Heading) -> bool:
    """Say whether a cell follows the setting's protocol and shares a split with the leader."""
    return cell.protocol == heading.protocol and bool(_splits(cell) & _splits(leader))


def splits_agree(one: Cell, other: Cell) -> bool:
    """Say whether two cells share a repeat, and split every shared repeat in the same way."""
    shared = one.repeats.keys() & other.repeats.keys()
    return bool(shared) and len(_splits(one) & _splits(other)) == len(shared)


def same_runs(cell: Cell, leader: Cell, heading: Heading) -> bool:
    """Say whether two cells ran on the same splits and training rows, so that luck favours neither.

    The support set decides the training rows where there is one, and the seed does elsewhere.
    """
    pair = cell, leader
    tried = [{r.repeat for r in one.runs if r.status == "ok" or r.is_failure} for one in pair]
    if _splits(cell) != _splits(leader) or (all(tried) and tried[0] != tried[1]):
        return False
    if cell.reference or (not heading.support_sets and (cell.seedless or leader.seedless)):
        return True
    drawn = [
        {(run.repeat, run.subset if heading.support_sets else run.seed) for run in one.runs}
        for one in pair
    ]
    return drawn[0] == drawn[1]


def by_split(scores: Scores) -> dict[Split, Scores]:
    return {(repeat, part.split): part for repeat, part in scores.by_repeat().items()}


def aligned(parts: Sequence[Scores]) -> Floats:
    """Lay out several methods' runs of one repeat as (methods, support sets, seeds).

    A missing run is NaN. A seedless method's run stands for every seed, and a reference's for every
    support set too.
    """
    varied = [part for part in parts if not part.reference]
    subsets = sorted({subset for part in varied for subset, _, _ in part.values}) or [0]
    seeds = sorted({seed for part in varied if not part.seedless for _, seed, _ in part.values})
    table = np.full((len(parts), len(subsets), len(seeds) or 1), np.nan)
    for runs, part in zip(table, parts, strict=True):
        subset, seed, _ = np.array(list(part.values)).T
        values = np.array(list(part.values.values()))
        if part.reference:
            runs[:] = values[-1]
        elif part.seedless:
            runs[np.searchsorted(subsets, subset)] = values[:, None]
        else:
            runs[np.searchsorted(subsets, subset), np.searchsorted(seeds, seed)] = values
    return table


def paired(first: Scores, second: Scores) -> list[PairedRepeat]:
    """Pair two methods' runs within each repeat that both have on the same split."""
    others, found = by_split(second), []
    for split, part in by_split(first).items():
        if other := others.get(split):
            table = aligned([part, other])
            table[:, np.isnan(table).any(axis=0)] = np.nan
            if not np.isnan(table).all():
                fraction = max(part.test_fraction, other.test_fraction)
                found.append(PairedRepeat(split[0], table[0], table[1], fraction))
    return found


def paired_means(first: Scores, second: Scores) -> tuple[float, float] | None:
    """Return both methods' means over the runs in common, with each repeat weighed alike."""
    if not (repeats := paired(first, second)):
        return None
    means = np.mean([[np.nanmean(one.first), np.nanmean(one.second)] for one in repeats], axis=0)
    return float(means[0]), float(means[1])


def on_common_runs(
    cells: Mapping[K, Scores], deciding: Sequence[K], support_sets: bool
) -> dict[K, Scores]:
    """Cut one dataset's cells down to the splits and training rows that all of `deciding` have.

    A cell that lacks any of those is left out of the result.

    >>> long = Scores("rmse", {(0, 0, 0): 1.0, (1, 0, 0): 2.0, (0, 0, 1): 3.0}, 3)
    >>> short = Scores("rmse", {(0, 0, 0): 4.0}, 1)
    >>> on_common_runs({"long": long, "short": short}, ["long", "short"], True)["long"].values
    {(0, 0, 0): 1.0}
    """
    axis = 0 if support_sets else 1
    parts = {key: by_split(cell) for key, cell in cells.items()}

    def drawn(part: Scores) -> set[int] | None:
        stands_for_all = part.reference or (part.seedless and not support_sets)
        return None if stands_for_all else {place[axis] for place in part.values}

    common: dict[Split, set[int]] = {}
    for split in set.intersection(*(set(parts[key]) for key in deciding)) if deciding else ():
        limits = [found for key in deciding if (found := drawn(parts[key][split])) is not None]
        if shared := set.intersection(*limits or [{0}]):
            common[split] = shared
    kept = {}
    for key, own in parts.items() if common else ():
        if all(s in own and wanted <= (drawn(own[s]) or wanted) for s, wanted in common.items()):
            values = {
                place: value
                for split, wanted in sorted(common.items())
                for takes_all in [drawn(own[split]) is None]
                for place, value in own[split].values.items()
                if takes_all or place[axis] in wanted
            }
            kept[key] = replace(cells[key], values=values, planned=len(values))
    return kept


def _splits(cell: Cell) -> set[Split]:
    return {(number, repeat.split) for number, repeat in cell.repeats.items()}
