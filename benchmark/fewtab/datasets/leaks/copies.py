"""Distinguishes copies of a row from rows that are equal by chance.

A table with a few coarse columns naturally has equal rows, and more so if the columns are
correlated. So the table is compared with a simulated one, which has the same dependence between its
columns but no copied rows.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset, values_of
from fewtab.utils.hashing import digest, uniform

Hashes = NDArray[np.uint64]
Columns = Sequence[NDArray[Any]]

#: Copies are ignored if they exceed chance by less than this share of the rows. So few would not
#: move a score enough to justify another split.
MARGIN = 0.01
#: The simulated table may underestimate the number of chance duplicates by this share.
MODEL_ERROR = 0.15
#: Each simulated value is drawn from at least this many different rows.
LEAF_ROWS = 8
#: A column is simulated from at most this many earlier columns, the most correlated ones.
MOST_PARENTS = 12
MOST_ROWS = 50_000


def features_of(dataset: Dataset, names: Iterable[str] | None = None) -> list[NDArray[Any]]:
    """Return the named columns as arrays. By default, return those that methods see."""
    return [values_of(dataset.features[n]) for n in (dataset.columns if names is None else names)]


def row_hashes(columns: Iterable[NDArray[Any]]) -> Hashes:
    rows = np.zeros(1, np.uint64)
    for column in columns:
        rows = pd.util.hash_array(rows) + _hashed(column)
    return rows


def first_rows(values: NDArray[Any]) -> Index:
    """For each row, find the position of the first row with the same value, (rows,)."""
    _, first, group = np.unique(values, return_index=True, return_inverse=True)
    return first[group]


def copied_columns(dataset: Dataset) -> list[str]:
    """Return the features on which rows are copies, or none if chance explains the equal rows."""
    features, y = features_of(dataset), dataset.y
    # Including the label makes chance matches rarer. The features alone are checked too, since one
    # thing may be measured twice with different labels.
    if _has_copies([*features, y]) or _has_copies(features):
        return dataset.columns
    # Check rare classes separately. Their copies are few among all rows, but still decide AUROC.
    sizes = np.bincount(y) if dataset.target.classes else np.array([])
    for label in np.flatnonzero((sizes >= 20) & (sizes < 0.2 * len(y)))[:20]:
        rare = [column[y == label] for column in features]
        if _repeats(rare) > 0.1 * sizes[label] and _has_copies(rare):
            return dataset.columns
    # Each export of a row may have its own record number or time stamp.
    stamps = [name for name in dataset.columns if _may_be_a_stamp(dataset, name)]
    rest = [name for name in dataset.columns if name not in stamps]
    if 0 < len(stamps) <= 2 and len(rest) >= 4:
        others = features_of(dataset, rest)
        if _repeats([*others, y]) >= 0.9 * _repeats(others) and _has_copies([*others, y]):
            return rest
    return []


def share_rows(old: Columns, new: Columns) -> bool:
    """Say whether more rows of a new table are in an old one than chance explains."""

    def matched(side: NDArray[Any], *columns: NDArray[Any]) -> tuple[int, int]:
        rows = row_hashes(columns)
        distinct = pd.unique(rows[side == 1])
        return int(np.isin(distinct, rows[side == 0]).sum()), len(distinct)

    side = np.repeat([0.0, 1.0], [len(old[0]), len(new[0])])
    both = [side, *map(np.concatenate, zip(old, new, strict=True))]
    found, rows = matched(*both)
    if found <= MARGIN * rows:
        return False
    alone = _isolated(both[1:])
    if found < rows and not _beyond_chance(matched(*(c[alone] for c in both))[0], 0, 0):
        return False
    chance, among = matched(*_made_up(both))
    return _beyond_chance(found, chance * rows / among, rows)


def table_digest(dataset: Dataset) -> str:
    """Digest a table so that its names and the order of its rows and columns do not matter."""
    rows = _hashed(dataset.y)
    for column in features_of(dataset, dataset.features.columns):
        values = _hashed(column)
        # The column's sum identifies it, in place of its name.
        rows += pd.util.hash_array(values + values.sum())
    return digest(int(pd.util.hash_array(rows).sum()))


def _may_be_a_stamp(dataset: Dataset, name: str) -> bool:
    values = values_of(dataset.features[name])
    whole = name in dataset.dates or bool((values == values.round()).all())
    return whole and len(pd.unique(values)) > 0.9 * len(values)


def _repeats(columns: Columns) -> int:
    return len(columns[0]) - len(pd.unique(row_hashes(columns)))


def _has_copies(columns: Columns) -> bool:
    count = len(columns[0])
    if _repeats(columns) <= MARGIN * count:
        return False
    # Chance duplicates occur only among rows with close neighbours. Copies are just as common among
    # isolated rows.
    alone = _isolated(columns)
    lonely = [column[alone] for column in columns]
    everywhere = _repeats(lonely) > MARGIN * alone.sum() + 1
    if not everywhere and _singles(columns):
        return False
    if count > MOST_ROWS:
        taken = uniform(row_hashes(columns), "copies") < MOST_ROWS / count
        columns = [column[taken] for column in columns]
    made = _made_up(columns)
    # If a coarse table was pasted in twice, its duplicate count may look like chance, but no row
    # occurs only once.
    pasted = _singles(made) > 2 * _singles(columns) + 4 * np.sqrt(_singles(columns) + 1)
    return pasted or _beyond_chance(_repeats(columns), _repeats(made), len(made[0]))


def _singles(columns: Columns) -> int:
    return int((~pd.Series(row_hashes(columns)).duplicated(keep=False)).sum())


def _isolated(columns: Columns) -> NDArray[np.bool_]:
    """Mark the rows from which no other row differs in exactly one column."""
    _, first, group = np.unique(row_hashes(columns), return_index=True, return_inverse=True)

    def part(j: int) -> Hashes:
        return pd.util.hash_array(_hashed(columns[j][first]) + np.uint64(j))

    whole, crowded = sum(map(part, range(len(columns)))), np.zeros(len(first), bool)
    for j in range(len(columns)):
        # Only coarse columns count. Equal values in a fine-grained column are evidence of a copy,
        # even if the other columns are coarse.
        if len(pd.unique(columns[j][first])) < len(first) / 4:
            crowded |= pd.Series(whole - part(j)).duplicated(keep=False).to_numpy()
    return ~crowded[group]


def _beyond_chance(found: int, chance: float, rows: int) -> bool:
    spread = chance * (1 - min(chance / max(rows, 1), 1))
    allowed = MARGIN * (rows - chance) + MODEL_ERROR * spread + 3 * np.sqrt(spread + 1)
    return bool(found - chance > allowed)


def _made_up(columns: Columns) -> list[NDArray[Any]]:
    """Simulate a table that has the same dependence between its columns, but no copied rows.

    The first column is kept. Each later value is drawn from the real rows that are similar in the
    earlier columns.
    """
    from sklearn.tree import DecisionTreeRegressor

    codes = np.column_stack([np.unique(c, return_inverse=True)[1] for c in columns]).astype("f4")
    _, distinct, weights = np.unique(row_hashes(columns), return_index=True, return_counts=True)
    # The rows are sorted by hash, so every step-th one is a random sample.
    step = len(distinct) // MOST_ROWS + 1
    learnt, weights = codes[distinct[::step]], weights[::step]
    centred = learnt - learnt.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-9
    made, rows = codes.copy(), np.arange(len(codes))
    for j in range(1, len(columns)):
        if not _repeats(
            list(made.T[:j])
        ):  # the rows all differ already, whatever is drawn for the rest
            break
        parents = np.argsort(-abs(centred[:, j] @ centred[:, :j]), kind="stable")[:MOST_PARENTS]
        tree = DecisionTreeRegressor(min_samples_leaf=LEAF_ROWS, random_state=0)
        tree.fit(learnt[:, parents], learnt[:, j], weights)
        leaves, wanted = tree.apply(codes[:, parents]), tree.apply(made[:, parents])
        order = np.argsort(leaves, kind="stable")
        start, stop = (np.searchsorted(leaves[order], wanted, side) for side in ("left", "right"))
        made[:, j] = codes[
            order[start + (uniform(rows, "draw", j) * (stop - start)).astype(int)], j
        ]
    return list(made.T)


def _hashed(column: NDArray[Any]) -> Hashes:
    values = np.where(np.isnan(column), np.inf, column)  # NaN has many bit patterns
    return pd.util.hash_array(values)
