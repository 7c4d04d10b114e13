"""Dividing rows by their hashes, so that no library's version can move a row."""

from collections.abc import Sequence

import numpy as np

from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset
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
    dataset: Dataset, rows: Index, fraction: float, *purpose: object
) -> tuple[Index, Index]:
    """A stratified fraction of the rows, and the rest."""
    groups = strata(dataset, rows)
    held = draw(groups, [int(fraction * len(group) + 0.5) for group in groups], *purpose)
    if not len(held):
        raise InputError(f"{dataset.name} is too small: it leaves no {purpose[0]} rows.")
    return held, rows[~np.isin(rows, held, kind="table")]


def held_for_test(
    dataset: Dataset, limit: int | None, fraction: float = 0.2
) -> tuple[Index, Index]:
    """The test rows, and the rows that are left. Test rows beyond the limit go unused."""
    rows = np.arange(len(dataset.y))
    if dataset.test_rows:
        test, rest = rows[-dataset.test_rows :], rows[: -dataset.test_rows]
    else:
        test, rest = hold_out(dataset, rows, fraction, "test")
    if limit is not None and len(test) > limit:
        test, _ = hold_out(dataset, test, limit / len(test), "scored")
    return test, rest


def scored_sizes(dataset: Dataset, test: Index, used: int) -> dict[str, int]:
    unused = len(dataset.y) - used
    return {"test rows": len(test)} | ({"unused test rows": unused} if unused else {})
