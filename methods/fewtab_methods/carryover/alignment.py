"""Shared columns that are in other units downstream, brought back to the upstream table's."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fewtab import Pretrained, Rows
from fewtab_methods.carryover.correction import Floats

R = TypeVar("R", bound=Rows)

#: A column is moved if this share of its values lies beyond one of upstream's outer quantiles,
BEYOND = 0.6
#: or if its interquartile range is this many times larger or smaller.
FACTOR = 10
MIN_VALUES = 3


def aligner(source: Pretrained, shared: Collection[str], support: Rows) -> Callable[[R], R]:
    """Gives each column that is plainly unlike its upstream self that one's centre and spread.

    A milder shift is left alone, as a few rows estimate it too poorly.
    """
    names = (column.name for column in source.columns)
    known = dict(zip(names, source.state.get("quantiles", ()), strict=False))
    factors, shifts = np.ones(support.numbers.shape[1]), np.zeros(support.numbers.shape[1])
    for i, (column, values) in enumerate(zip(support.columns, support.numbers.T, strict=False)):
        present = values[values != 0].astype(np.float64)  # a missing value is exactly 0
        if column.name in shared and column.name in known and _unlike(present, known[column.name]):
            factors[i] = _spread(known[column.name]) / _spread(present)
            shifts[i] = np.median(known[column.name]) - factors[i] * np.median(present)

    def align(rows: R) -> R:
        numbers = (rows.numbers * factors + shifts) * (rows.numbers != 0)
        return replace(rows, numbers=numbers.astype(np.float32))

    return align


def _unlike(values: Floats, quantiles: Floats) -> bool:
    if len(values) < MIN_VALUES or not (_spread(values) and _spread(quantiles)):
        return False
    if max(np.mean(values < quantiles[0]), np.mean(values > quantiles[-1])) > BEYOND:
        return True
    here, there = (np.ptp(np.quantile(x, [0.25, 0.75])) for x in (values, quantiles))
    varied = len(np.unique(values)) > MIN_VALUES
    return bool(varied and here and there and not 1 / FACTOR < here / there < FACTOR)


def _spread(values: Floats) -> float:
    return float(np.abs(values - np.median(values)).mean())
