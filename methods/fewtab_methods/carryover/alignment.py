"""Converts shared columns that have other units downstream back to the upstream table's units."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fewtab import Pretrained, Rows, State
from fewtab_methods.carryover.correction import Floats
from fewtab_methods.carryover.inputs import spread_of
from fewtab_methods.carryover.linear import LEVELS

R = TypeVar("R", bound=Rows)

#: A column is rescaled if more than this share of its values is below the lowest upstream quantile,
#: or above the highest.
BEYOND = 0.6
#: It is also rescaled if its interquartile range is this many times larger or smaller.
FACTOR = 10
MIN_VALUES = 3
#: Preprocessing gives a missing number exactly this value.
MISSING = 0


def distributions(upstream: Rows) -> State:
    """Summarise each numeric column by its mode, and its quantiles with and without that mode.

    A column has a mode only if most of its rows have the same value.
    """
    modes, quantiles = [], np.zeros((upstream.numbers.shape[1], 2, len(LEVELS)))
    for i, column in enumerate(upstream.numbers.T):
        present = column[column != MISSING]
        median = np.median(present) if len(present) else MISSING
        modes.append(median if 2 * np.sum(present == median) > len(present) else np.inf)
        for j, values in enumerate([present, present[present != modes[i]]]):
            quantiles[i, j] = np.quantile(values, LEVELS) if len(values) else 0
    return {"modes": np.array(modes, np.float32), "present_quantiles": quantiles}


def aligner(source: Pretrained, shared: Collection[str], support: Rows) -> Callable[[R], R]:
    """Return a function that rescales shared columns that clearly differ from upstream.

    Such a column gets the upstream centre and spread. A milder shift is left alone, since a few
    rows estimate it too poorly. A mode that both tables have is left alone too, such as a zero,
    which no change of unit moves.
    """
    names = [column.name for column in source.columns][: len(source.state.get("modes", ()))]
    count = support.numbers.shape[1]
    factors, shifts, kept = np.ones(count), np.zeros(count), np.full(count, MISSING, np.float32)
    for i, (column, values) in enumerate(zip(support.columns, support.numbers.T, strict=False)):
        if column.name not in shared or column.name not in names:
            continue
        position = names.index(column.name)
        known, without_mode = source.state["present_quantiles"][position]
        if (mode := source.state["modes"][position]) in values:
            known, kept[i] = without_mode, mode
        present = values[(values != MISSING) & (values != kept[i])].astype(np.float64)
        if _unlike(present, known):
            factors[i] = spread_of(known) / spread_of(present)
            shifts[i] = np.median(known) - factors[i] * np.median(present)

    def align(rows: R) -> R:
        stay = (rows.numbers == MISSING) | (rows.numbers == kept)
        numbers = np.where(stay, rows.numbers, rows.numbers * factors + shifts)
        return replace(rows, numbers=numbers.astype(np.float32))

    return align


def _unlike(values: Floats, quantiles: Floats) -> bool:
    if len(values) < MIN_VALUES or not (spread_of(values) and spread_of(quantiles)):
        return False
    if max(np.mean(values < quantiles[0]), np.mean(values > quantiles[-1])) > BEYOND:
        return True
    here, there = (np.ptp(np.quantile(x, [0.25, 0.75])) for x in (values, quantiles))
    varied = len(np.unique(values)) > MIN_VALUES
    return bool(varied and here and there and not 1 / FACTOR < here / there < FACTOR)
