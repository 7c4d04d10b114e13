"""Finds the column that orders a table's rows in time."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset, is_categorical, levels_of, values_of
from fewtab.datasets.leaks import names
from fewtab.datasets.leaks.columns import counts_things
from fewtab.datasets.leaks.resemblance import Likeness, noise
from fewtab.datasets.user.dates import days
from fewtab.datasets.user.parsing import parse
from fewtab.utils.hashing import shuffled

#: With fewer distinct times, there are too few cut-offs for test, validation and training rows.
FEWEST_MOMENTS = 10
#: The file counts as sorted by a column whose rank correlation with row position exceeds this.
SORTED = 0.95
#: In an unsorted file, time matters only if the targets of neighbours in time are more alike than
#: this.
DRIFT = 0.1
MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y")


def moments(column: "pd.Series[Any]") -> "pd.Series[float] | None":
    """Convert a column to numbers that increase with time. Return None if its text is not dates."""
    if not is_categorical(column):
        return column
    levels = pd.Series(levels_of(column), dtype=object)
    if not levels.head(100).astype(str).str.contains(r"\d\d").all():
        return None
    parsed = parse(levels)
    readings = list(parsed.readings.values()) if parsed.kind == "dates" else []
    months = (days(pd.to_datetime(levels, format=form, errors="coerce")) for form in MONTHS)
    found = next((one for one in chain(readings, months) if not np.isnan(one).any()), None)
    return None if found is None else pd.Series(np.append(found, np.nan)[values_of(column)])


def as_times(column: "pd.Series[float]") -> NDArray[np.float64]:
    """Fill in missing times.

    In a sorted file a row takes its neighbour's time, and otherwise it counts as the earliest.
    """
    filled = column.ffill().bfill() if _is_sorted(column) else column.fillna(-np.inf)
    return np.asarray(filled, np.float64)


def time_column(
    dataset: Dataset, table: pd.DataFrame, groups: Index
) -> tuple[str, "pd.Series[float]"] | None:
    """Find the time column of `table`, and return its name and values, or None.

    A column qualifies if the file is sorted by it, or if rows that are close in time have similar
    targets.
    """
    target = Likeness(dataset.labels) if dataset.labels.nunique() > 1 else None
    found = {}
    for name, column, is_date in _candidates(dataset, table):
        if column.nunique() < FEWEST_MOMENTS or column.isna().mean() > 0.5:
            continue
        in_order, words = _is_sorted(column), {*names.words(name)}
        # In panel data the years rise, and then restart for each country. Other years, such as a
        # car's, and periods that recur, such as the month, are ordinary features.
        in_runs = "year" in words and (column.diff() > 0).mean() > 0.8
        counts_on = "year" not in words and column.nunique() > 53  # more than the weeks of a year
        may_drift = is_date or in_runs or counts_on
        drift = (
            _drift(np.asarray(column, np.float64), target, groups) if target and may_drift else 0.0
        )
        if target and in_runs:  # each country may drift in its own way
            rows = np.flatnonzero(column.diff() > 0)
            drift = max(drift, _if_clear(target(rows - 1, rows), len(rows)))
        if in_order or drift:
            found[in_order, is_date, drift, column.nunique()] = name, column
    return found[max(found)] if found else None


def _candidates(
    dataset: Dataset, table: pd.DataFrame
) -> Iterator[tuple[str, "pd.Series[float]", bool]]:
    """Yield each possible time column's name and values, and whether the values are dates."""
    parts = {}
    for key, written in table.items():
        name, words = str(key), {*names.words(key)}
        if words & names.BIRTH or (column := moments(written)) is None:
            continue
        if name in dataset.dates or is_categorical(written) or _spells_dates(column, words):
            yield name, column, True
        elif names.names_a_period(name):
            parts[name.lower()] = column
            # A column called time may also be a duration, which does not rise in equal steps.
            if not words <= {"time", "t"} or counts_things(column.to_numpy()):
                yield name, column, False
    if {"year", "month"} <= parts.keys():
        joined = 400 * parts["year"] + 32 * parts["month"] + parts.get("day", 0)
        yield "year, month and day" if "day" in parts else "year and month", joined, True


def _is_sorted(column: "pd.Series[float]") -> bool:
    positions = pd.Series(range(len(column)), dtype=float)
    return column.nunique() > 1 and abs(column.dropna().rank().corr(positions)) > SORTED


def _spells_dates(column: "pd.Series[Any]", words: set[str]) -> bool:
    """Say whether a column is named like a date and holds numbers like 20240119, or Unix times."""
    if not words & (names.MOMENT | {"time", "day", "created", "ts"}):
        return False
    ranges = (19000101, 21001231), (3e8, 4e9), (3e11, 4e12)
    return any(column.dropna().between(low, high).all() for low, high in ranges)


def _drift(times: NDArray[np.float64], target: Likeness, groups: Index) -> float:
    """Measure how alike the targets of neighbours in time are. Return 0 if the likeness is weak."""
    rows = shuffled(np.flatnonzero(~np.isnan(times)), "times")
    rows = rows[np.argsort(times[rows], kind="stable")]
    apart = groups[rows[:-1]] != groups[rows[1:]]  # the rows of one group are alike in any case
    found = target(rows[:-1][apart], rows[1:][apart]) if apart.any() else 0.0
    return _if_clear(found, min(int(apart.sum()), len(np.unique(groups))))


def _if_clear(likeness: float, pairs: int) -> float:
    return likeness if likeness > max(DRIFT, noise(pairs)) else 0.0
