"""Preprocessing: standardised numbers and category codes, learnt from the rows named."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.core.table import FIRST_LEVEL, MISSING, UNKNOWN, Column, Index, Table
from fewtab.datasets.dataset import Dataset, is_categorical, levels_of, values_of

#: Standardised values stop here, so that their squares stay finite in float32.
LIMIT = 1e6


@dataclass(frozen=True)
class Scale:
    mean: float
    deviation: float


Levels = tuple[str, ...]
Encoding = dict[str, Scale | Levels]


def learn(
    dataset: Dataset,
    names: Iterable[str],
    rows: Index,
    known: Mapping[str, Scale | Levels] | None = None,
) -> Encoding:
    """Each column's encoding. A `known` column keeps its scale or codes, and may gain levels."""
    encoding: Encoding = {}
    for name in names:
        column, before = dataset.features[name], (known or {}).get(name, ())
        values = values_of(column)[rows]
        if isinstance(before, Scale):
            encoding[name] = before
        elif is_categorical(column):
            levels = levels_of(column)
            seen = [levels[code] for code in np.unique(values) if code >= 0]
            encoding[name] = tuple(dict.fromkeys([*before, *seen]))
        else:
            encoding[name] = scale_of_values(values[~np.isnan(values)])
    return encoding


def encode(dataset: Dataset, encoding: Encoding, rows: Index) -> Table:
    scales = {name: rule for name, rule in encoding.items() if isinstance(rule, Scale)}
    levels = {name: rule for name, rule in encoding.items() if isinstance(rule, tuple)}
    numbers = np.empty((len(rows), len(scales)), np.float32)
    for i, (name, scale) in enumerate(scales.items()):
        standard = (values_of(dataset.features[name])[rows] - scale.mean) / scale.deviation
        numbers[:, i] = np.nan_to_num(standard).clip(-LIMIT, LIMIT)
    codes = np.empty((len(rows), len(levels)), np.int64)
    for i, name in enumerate(levels):
        codes[:, i] = _codes(dataset.features[name], levels[name])[rows]
    return Table(numbers, codes, columns_of(encoding), dataset.y[rows], dataset.target)


def columns_of(encoding: Encoding) -> tuple[Column, ...]:
    """The numeric ones, then the categorical ones."""
    columns = (Column(n, None if isinstance(rule, Scale) else rule) for n, rule in encoding.items())
    return tuple(sorted(columns, key=lambda column: column.levels is not None))


def scale_of_values(values: NDArray[np.float64]) -> Scale:
    if not len(values):
        return Scale(0.0, 1.0)
    if values.min() == values.max():  # rounding can give a constant a tiny deviation
        return Scale(float(values[0]), 1.0)
    return Scale(float(values.mean()), float(values.std()))


def _codes(column: "pd.Series[Any]", levels: Levels) -> NDArray[np.int64]:
    code = {level: FIRST_LEVEL + i for i, level in enumerate(levels)}
    recode = np.array([*(code.get(level, UNKNOWN) for level in levels_of(column)), MISSING])
    codes: NDArray[np.int64] = recode[values_of(column)]
    return codes
