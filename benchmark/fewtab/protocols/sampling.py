"""Divides rows by their hashes, so that no library upgrade can change a split."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset
from fewtab.protocols.base import TooSmall
from fewtab.utils.hashing import lowest

#: Every repeat of a table in time order uses at least this share of it.
EARLIEST_END = 0.4


def strata(dataset: Dataset, rows: Index) -> list[Index]:
    """Group the rows by class. For regression, return them as one group."""
    return [rows[dataset.y[rows] == c] for c in range(len(dataset.target.classes))] or [rows]


def draw(groups: Sequence[Index], counts: Sequence[int], *purpose: object) -> Index:
    """Draw `counts[i]` rows from `groups[i]`. A larger draw contains every smaller one."""
    parts = [lowest(group, n, *purpose) for group, n in zip(groups, counts, strict=True)]
    return np.sort(np.concatenate(parts))


def sample(dataset: Dataset, rows: Index, fraction: float, *purpose: object) -> Index:
    """Draw a stratified fraction of the rows, ignoring groups and time."""
    groups = strata(dataset, rows)
    taken = draw(groups, [int(fraction * len(group) + 0.5) for group in groups], *purpose)
    if not len(taken):
        raise TooSmall(f"{dataset.name} is too small: it leaves no {purpose[0]} rows.")
    return taken


def hold_out(
    dataset: Dataset, rows: Index, fraction: float, *purpose: object
) -> tuple[Index, Index]:
    """Divide the rows into a fraction to hold out, and the rest.

    Every division of a table is made here, so that its `ties` hold in all of them: a group stays
    on one side, and the rows that are held out are the latest. Otherwise the draw is stratified.
    """
    ties = dataset.ties
    if not ties or (ties.only_for_test and purpose[0] != "test"):
        held = sample(dataset, rows, fraction, *purpose)
        return held, rows[~np.isin(rows, held, kind="table")]
    purpose += ("draw", ties.draw) if ties.draw else ()
    groups = rows if ties.groups is None else ties.groups[rows]
    if ties.times is None:
        taken = np.isin(groups, sample(dataset, np.unique(groups), fraction, *purpose))
        held, rest = rows[taken], rows[~taken]
    else:
        later = _latest(ties.times[rows], fraction)
        # A group with rows on both sides of the cut-off goes to one, and loses its other rows.
        spanning = np.intersect1d(groups[later], groups[~later])
        chosen = lowest(spanning, int(fraction * len(spanning) + 0.5), *purpose)
        goes = np.isin(groups, chosen)
        stays = np.isin(groups, spanning) & ~goes
        held, rest = rows[later & ~stays], rows[~later & ~goes]
    if not len(held) or not len(rest):
        raise TooSmall(f"{dataset.name} has too few groups or dates to hold {purpose[0]} rows out.")
    return held, rest


def _latest(times: NDArray[np.float64], fraction: float) -> NDArray[np.bool_]:
    """Mark the latest rows, with the cut-off time that comes closest to marking this fraction."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        return np.zeros(len(times), bool)
    from_then_on = 1 - np.cumsum(counts[:-1]) / len(times)
    return times >= float(moments[1:][np.argmin(abs(from_then_on - fraction))])


def share_of_time(repeat: int) -> float:
    """Return the share of a time-ordered table that a repeat uses, counted from its start.

    Each further repeat ends in the middle of the widest gap that the earlier ones left.

    >>> [share_of_time(repeat) for repeat in range(5)]
    [1.0, 0.7, 0.85, 0.55, 0.925]
    """
    return round(1 - (1 - EARLIEST_END) * int(f"{repeat:032b}"[::-1], 2) / 2**32, 12)


def of_repeat(repeat: int) -> tuple[object, ...]:
    """Return what a repeat adds to the `purpose` that seeds each draw. Repeat 0 adds nothing."""
    return ("repeat", repeat) if repeat else ()


def held_for_test(
    dataset: Dataset, repeat: int, limit: int | None, fraction: float = 0.2
) -> tuple[Index, Index, int]:
    """Return the test rows, the rows to learn from, and the count of unused test rows."""
    rows, times = np.arange(len(dataset.y)), dataset.ties.times
    if dataset.folds or dataset.test_rows:
        given = rows[: -dataset.test_rows], rows[-dataset.test_rows :]
        rest, test = dataset.folds[repeat] if dataset.folds else given
        rest = dataset.ties.apart_from(rest, test)
    else:
        if times is not None and repeat:
            rows = rows[~_latest(times, 1 - share_of_time(repeat))]
        test, rest = hold_out(dataset, rows, fraction, "test", *of_repeat(repeat))
    scored = at_most(dataset, test, limit, *of_repeat(repeat))
    return scored, rest, len(test) - len(scored)


def at_most(dataset: Dataset, test: Index, limit: int | None, *purpose: object) -> Index:
    """Return the test rows, or a stratified sample of about `limit` if there are more."""
    if limit is None or len(test) <= limit:
        return test
    return sample(dataset, test, limit / len(test), "scored", *purpose)


def scored_sizes(test: Index, unused: int, validation: bool = False) -> dict[str, int]:
    rows = "scored validation rows" if validation else "test rows"
    return {rows: len(test)} | ({f"unused {rows}": unused} if unused else {})
