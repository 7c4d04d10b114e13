"""Dividing rows by their hashes, so that no library's version can move a row."""

from collections.abc import Sequence

import numpy as np

from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset
from fewtab.protocols.duplicates import first_copies
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import lowest


def strata(dataset: Dataset, rows: Index) -> list[Index]:
    """The rows of each class, or all of them for regression."""
    return [rows[dataset.y[rows] == c] for c in range(len(dataset.target.classes))] or [rows]


def draw(groups: Sequence[Index], counts: Sequence[int], *purpose: object) -> Index:
    """So many rows of each group. A larger draw holds every smaller one."""
    parts = [lowest(group, n, *purpose) for group, n in zip(groups, counts, strict=True)]
    return np.sort(np.concatenate(parts))


def hold_out(
    dataset: Dataset, rows: Index, fraction: float, *purpose: object, grouped: bool = False
) -> tuple[Index, Index]:
    """A stratified fraction of the rows, and the rest. With `grouped`, copies count as one row."""
    if grouped:
        firsts = first_copies(dataset)[rows]
        taken = np.isin(firsts, hold_out(dataset, np.unique(firsts), fraction, *purpose)[0])
        return rows[taken], rows[~taken]
    groups = strata(dataset, rows)
    held = draw(groups, [int(fraction * len(group) + 0.5) for group in groups], *purpose)
    if not len(held):
        raise InputError(f"{dataset.name} is too small: it leaves no {purpose[0]} rows.")
    return held, rows[~np.isin(rows, held, kind="table")]


def of_repeat(repeat: int) -> tuple[object, ...]:
    """What a repeat adds to the purpose of every draw. Repeat 0 adds nothing."""
    return ("repeat", repeat) if repeat else ()


def held_for_test(
    dataset: Dataset, repeat: int, limit: int | None, fraction: float = 0.2, grouped: bool = False
) -> tuple[Index, Index, int]:
    """The test rows, the rows left to learn from, and how many test rows the limit left unused."""
    rows = np.arange(len(dataset.y))
    if grouped and (dataset.folds or dataset.test_rows):
        raise InputError(f"{dataset.name} has official test rows, so duplicates cannot be grouped.")
    if dataset.folds:
        rest, test = dataset.folds[repeat]
    elif dataset.test_rows:
        test, rest = rows[-dataset.test_rows :], rows[: -dataset.test_rows]
    else:
        test, rest = hold_out(dataset, rows, fraction, "test", *of_repeat(repeat), grouped=grouped)
    scored = at_most(dataset, test, limit, *of_repeat(repeat))
    return scored, rest, len(test) - len(scored)


def at_most(dataset: Dataset, test: Index, limit: int | None, *purpose: object) -> Index:
    """The test rows, or a stratified sample of about `limit` of them."""
    if limit is None or len(test) <= limit:
        return test
    return hold_out(dataset, test, limit / len(test), "scored", *purpose)[0]


def scored_sizes(test: Index, unused: int, validation: bool = False) -> dict[str, int]:
    rows = "scored validation rows" if validation else "test rows"
    return {rows: len(test)} | ({f"unused {rows}": unused} if unused else {})
