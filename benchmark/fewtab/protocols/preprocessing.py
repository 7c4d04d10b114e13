"""Standardises numbers and encodes categories, with statistics learnt from given rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.core.table import FIRST_LEVEL, MISSING, UNKNOWN, Column, Index, Table
from fewtab.datasets.dataset import Dataset, is_categorical, levels_of, values_of
from fewtab.protocols.standardising import Scale, scale_of_values, standardised

Levels = tuple[str, ...]
Encoding = dict[str, Scale | Levels]


def learn(
    dataset: Dataset,
    names: Iterable[str],
    rows: Index,
    known: Mapping[str, Scale | Levels] | None = None,
) -> Encoding:
    """Learn each column's encoding from these rows.

    A `known` numeric column keeps its scale, unless it was constant. A `known` categorical column
    keeps its codes, and new levels are added after them.
    """
    encoding: Encoding = {}
    for name in names:
        column, before = dataset.features[name], (known or {}).get(name, ())
        values = values_of(column)[rows]
        if isinstance(before, Scale) and before.deviation:
            encoding[name] = before
        elif is_categorical(column):
            levels = levels_of(column)
            seen = [levels[code] for code in np.unique(values) if code >= 0]
            encoding[name] = tuple(dict.fromkeys([*cast(Levels, before), *seen]))
        else:
            encoding[name] = scale_of_values(values, dataset.as_published)
    return encoding


def key_of_constants(
    dataset: Dataset, names: Iterable[str], rows: Index, spare: int = 0
) -> tuple[object, ...]:
    """Return the part of a split's key that lists the columns blanked for being constant in `rows`.

    If there are none, the result is empty, since the encoded tables then equal those of the papers'
    preprocessing. `spare` is the number of rows that may be held out later. A column that varies in
    no more than that many rows counts as constant.
    """
    blanked = []
    for name in () if dataset.as_published else names:
        if not is_categorical(column := dataset.features[name]):
            values = values_of(column)
            learnt = values[rows][~np.isnan(values[rows])]
            nearly = spare and len(learnt) and (learnt != np.median(learnt)).sum() <= spare
            if (nearly or not scale_of_values(learnt).deviation) and column.nunique() > 1:
                blanked.append(name)
    return ({"constant": blanked},) if blanked else ()


def encode(dataset: Dataset, encoding: Encoding, rows: Index, frame: bool = False) -> Table:
    """Encode these rows as a table. With `frame`, it also holds their raw values as a DataFrame."""
    scales = [rule for rule in encoding.values() if isinstance(rule, Scale)]
    return standardised(with_raw_numbers(dataset, encoding, rows, frame), scales)


def encode_unscaled(
    dataset: Dataset, encoding: Encoding, rows: Index, frame: bool = False
) -> Table:
    """Encode as `encode` does, but keep the numbers' units. A missing number becomes the mean."""
    table = with_raw_numbers(dataset, encoding, rows, frame)
    scales = [rule for rule in encoding.values() if isinstance(rule, Scale)]
    constant = np.array([not scale.deviation for scale in scales], bool)
    filled = np.where(np.isnan(table.numbers) | constant, [s.mean for s in scales], table.numbers)
    return replace(table, numbers=filled.astype(np.float32))


def with_raw_numbers(
    dataset: Dataset, encoding: Encoding, rows: Index, frame: bool = False
) -> Table:
    """Encode as `encode` does, but leave the numbers raw: in float64, with NaN where missing."""
    numeric = [name for name, rule in encoding.items() if isinstance(rule, Scale)]
    levels = {name: rule for name, rule in encoding.items() if isinstance(rule, tuple)}
    numbers: NDArray[Any] = np.empty((len(rows), len(numeric)))
    for i, name in enumerate(numeric):
        numbers[:, i] = values_of(dataset.features[name])[rows]
    codes = np.empty((len(rows), len(levels)), np.int64)
    for i, name in enumerate(levels):
        codes[:, i] = _codes(dataset.features[name], levels[name])[rows]
    raw = _frame(dataset, encoding, rows) if frame else None
    return Table(numbers, codes, columns_of(encoding), dataset.y[rows], dataset.target, frame=raw)


def columns_of(encoding: Encoding) -> tuple[Column, ...]:
    """Return an encoding's columns, with the numeric ones before the categorical ones."""
    columns = (Column(n, None if isinstance(rule, Scale) else rule) for n, rule in encoding.items())
    return tuple(sorted(columns, key=lambda column: column.levels is not None))


def _frame(dataset: Dataset, encoding: Encoding, rows: Index) -> pd.DataFrame:
    """Return the raw rows, without their index or categorical dtypes.

    The index would reveal a row's position, and a categorical dtype would reveal the levels of
    other rows.
    """
    names = [name for name in dataset.features.columns if name in encoding]
    frame = dataset.features[names].take(rows).reset_index(drop=True)
    return frame.astype({name: object for name in names if is_categorical(frame[name])})


def _codes(column: "pd.Series[Any]", levels: Levels) -> NDArray[np.int64]:
    code = {level: FIRST_LEVEL + i for i, level in enumerate(levels)}
    recode = np.array([*(code.get(level, UNKNOWN) for level in levels_of(column)), MISSING])
    codes: NDArray[np.int64] = recode[values_of(column)]
    return codes
