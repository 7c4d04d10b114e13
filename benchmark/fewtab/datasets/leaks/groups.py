"""Finds the columns that say which person or thing a row belongs to."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset, is_categorical
from fewtab.datasets.leaks import names
from fewtab.datasets.leaks.copies import first_rows
from fewtab.datasets.leaks.resemblance import Likeness, likenesses, noise
from fewtab.utils.hashing import shuffled

#: A group column has at least `MANY_LEVELS` levels, or `MANY_PEOPLE` if its name refers to people.
MANY_LEVELS, MANY_PEOPLE = 80, 15
#: A group column averages at most this many rows per level, unless it is named like an id.
FEW_ROWS = 100
MOST_PAIRS = 5_000
MOST_COLUMNS = 50


def groups_of(column: "pd.Series[Any]") -> Index:
    """For each row, find the first row of its group. A row with no value is a group of its own."""
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, np.arange(len(codes)), first_rows(codes))


def joined(one: Index, other: Index) -> Index:
    """Merge two groupings, so that rows which either one ties together share a group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.tile(np.arange(len(one)), 2)
    links = coo_array((np.ones(len(rows)), (rows, np.concatenate([one, other]))), (len(one),) * 2)
    return first_rows(connected_components(links, directed=False)[1])


def group_columns(dataset: Dataset, table: pd.DataFrame, rows: Index) -> list[str]:
    """Return the columns of `table` whose levels are groups, with the clearest first.

    Only `rows` are examined. They must hold no copies, which would make every column look like a
    group column.
    """
    candidates = dict(_candidates(table.drop(columns=list(dataset.dates)), rows))
    if not candidates:
        return []
    seen = [name for name in dataset.columns if name not in dataset.dates]
    features = likenesses(dataset.features[seen[:: len(seen) // MOST_COLUMNS + 1]])
    target = Likeness(dataset.labels) if dataset.labels.nunique() > 1 else None
    strengths = {}
    for name, (within, beside) in candidates.items():
        others = [likeness for other, likeness in features.items() if other != name]
        alike = [_gain(likeness, within, beside) for likeness in others]
        label = _gain(target, within, beside) if target else 0.0
        found = are_one_thing(name, alike, label, len(within[0]))
        if found and not (beside and _describes_a_place(table, name)):
            strengths[name] = (_is_named(name), np.mean([*alike, label]))
    ranked = sorted(strengths, key=strengths.__getitem__, reverse=True)
    # Anything measured once per group also looks like a group column. So return the columns that
    # are named like ids, or else only the strongest.
    return [name for name in ranked if _is_named(name)] or ranked[:1]


def are_one_thing(name: str, features: list[float], label: float, pairs: int) -> bool:
    """Say whether rows that share a value in this column are alike enough to describe one thing.

    `features` and `label` are those rows' likenesses in each feature and in the target. The
    thresholds are lower for a column that is named like an id.
    """
    floor, scores = noise(pairs), features or [0.0]
    mean, typical = float(np.mean(scores)), float(np.median(scores))
    if _is_named(name):
        # An id that is not a person's, such as a shop's or a school's, may act like a region, so
        # its labels must agree more.
        enough = 0.1 if names.names_a_person(name) else 0.9
        return mean > max(0.1, floor) or label > max(enough, floor)
    return typical > max(0.65, floor) or (label > max(0.9, floor) and mean > max(0.2, floor))


Pairs = tuple[Index, Index]


def _is_named(name: str) -> bool:
    return names.names_an_identifier(name) or names.names_a_person(name)


def _is_a_place_or_kind(name: str) -> bool:
    return bool((names.PLACE | names.KIND) & {*names.words(name)}) and not names.names_a_person(
        name
    )


def _describes_a_place(table: pd.DataFrame, name: str) -> bool:
    """Say whether a column has one value per place, such as a district's population density."""
    places = (place for place in table.columns if _is_a_place_or_kind(place))
    return any(len(table[[p, name]].drop_duplicates()) <= table[p].nunique() + 1 for p in places)


def _gain(likeness: Likeness, within: Pairs, beside: Pairs | None) -> float:
    """Measure how much more alike rows are within a level than across neighbouring levels.

    The gain is near zero for a measurement, and large for an id.
    """
    inside, outside = likeness(*within), max(likeness(*beside), 0) if beside else 0
    return (inside - outside) / (1 - outside) if outside < 0.95 else 0.0


def _candidates(
    table: pd.DataFrame, rows: Index
) -> Iterator[tuple[str, tuple[Pairs, Pairs | None]]]:
    """Yield each column that has many small levels, with two samples of pairs of rows.

    The first sample has pairs within a level. The second has pairs from neighbouring levels, and is
    None if the column is categorical or is named like an id.
    """
    rows = shuffled(rows, "groups")
    for key, column in table.items():
        name, values = str(key), column.iloc[rows]
        levels, present = values.nunique(), values.notna().to_numpy()
        repeats = present.sum() - levels
        if levels < (MANY_PEOPLE if names.names_a_person(name) else MANY_LEVELS):
            continue
        if repeats < max(20, 0.005 * len(rows)) or _is_a_place_or_kind(name):
            continue
        if not (_is_named(name) or 0.4 * len(rows) <= repeats <= FEW_ROWS * levels):
            continue
        codes = pd.factorize(values, sort=True)[0][present]
        order = np.argsort(codes, kind="stable")
        ordered, same = rows[present][order], np.diff(codes[order]) == 0
        ordinal = not (is_categorical(column) or _is_named(name))
        yield name, (_pairs(ordered, same), _pairs(ordered, ~same) if ordinal else None)


def _pairs(ordered: Index, wanted: Any) -> Pairs:
    starts = np.flatnonzero(wanted)
    starts = starts[:: len(starts) // MOST_PAIRS + 1]
    return ordered[starts], ordered[starts + 1]
