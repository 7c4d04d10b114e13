"""Finding the columns that say which person or thing a row belongs to."""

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

#: A group column has at least so many levels, or the second number if its name says "person".
MANY_LEVELS, MANY_PEOPLE = 80, 15
#: On average a level has at most so many rows, unless the column's name says that it is an id.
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
    """Name the columns of `table` whose levels are groups, with the clearest first.

    Only `rows` are looked at. They hold no copies, which would make every column look like one.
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
    # Whatever is measured once for each group looks like a group column too.
    return [name for name in ranked if _is_named(name)] or ranked[:1]


def are_one_thing(name: str, features: list[float], label: float, pairs: int) -> bool:
    """Say whether rows with one value in this column are so alike that they describe one thing.

    `features` and `label` are their likenesses. Less is asked of a column that is named as an id.
    """
    floor, scores = noise(pairs), features or [0.0]
    mean, typical = float(np.mean(scores)), float(np.median(scores))
    if _is_named(name):
        enough = 0.1 if names.names_a_person(name) else 0.9  # a shop or a school acts as a region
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
    """Say whether a measurement has one value for each place, as a district's density has."""
    places = (place for place in table.columns if _is_a_place_or_kind(place))
    return any(len(table[[p, name]].drop_duplicates()) <= table[p].nunique() + 1 for p in places)


def _gain(likeness: Likeness, within: Pairs, beside: Pairs | None) -> float:
    """A measurement's equal values are no more alike than its neighbouring ones. An id's are."""
    inside, outside = likeness(*within), max(likeness(*beside), 0) if beside else 0
    return (inside - outside) / (1 - outside) if outside < 0.95 else 0.0


def _candidates(
    table: pd.DataFrame, rows: Index
) -> Iterator[tuple[str, tuple[Pairs, Pairs | None]]]:
    """Give each column with many small levels, its pairs of rows in one level and in two."""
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
