"""Finding the rows of an upstream table that give the downstream table's labels away."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.config.safeguards import NONE
from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset, is_categorical, values_of
from fewtab.datasets.leaks.copies import row_hashes, share_rows
from fewtab.datasets.leaks.groups import are_one_thing
from fewtab.datasets.leaks.resemblance import likenesses

#: The name of the target among the shared columns. No file has such a name.
TARGET = "\0"
#: An upstream table keeps at least so many rows, or it could teach nothing.
FEWEST_ROWS = 30


def linked(upstream: Dataset, dataset: Dataset) -> Dataset:
    """Record in the upstream table's `ties` what it shares with `dataset`. Both are guarded."""
    both, old = _stacked(upstream, dataset), len(upstream.y)
    seen = [
        name for name in both.columns if name in {*upstream.columns, TARGET} - {*dataset.hidden}
    ]
    links, notes = [], []

    def link(codes: NDArray[Any], what: str, remedy: str) -> None:
        codes = pd.factorize(codes)[0]
        codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)  # a blank matches nothing
        links.append((codes[:old], codes[old:]))
        count = np.isin(codes[:old], codes[old:]).sum()
        notes.append(
            f"{upstream.name}: {count:,} of its {old:,} rows {what} {dataset.name}, so methods do "
            f"not pre-train on them. To use them, give {remedy}."
        )

    group, time = dataset.safeguards.group, dataset.safeguards.time
    if dataset.safeguards.group_duplicates is not False:
        # An id in both tables can show copies that coarse columns cannot, or it can hide them.
        for names in dict.fromkeys([tuple(seen), tuple(both.columns)]):
            if rows := _copies(both, [name for name in names if name != TARGET], old):
                link(rows[0], "are copies of rows of", "--no-group-duplicates")
                break
    if group and group != NONE and group in both and _same_things(both, group, seen, old, links):
        link(both[group].to_numpy(), f"have a {group} that is also in", "--group none")
    times = both[time].to_numpy(np.float64)[:old] if time != NONE and time in both else None
    ties = replace(upstream.ties, downstream=tuple(links), downstream_times=times)
    return replace(upstream, ties=ties, warnings=(*upstream.warnings, *notes))


def usable_rows(upstream: Dataset, dataset: Dataset, test: Index) -> Index:
    """List the upstream rows that are not tied to the dataset, nor later than its test rows.

    Where nearly every row is tied to the dataset, only those that are tied to a test row go.
    """
    rows, ties = np.arange(len(upstream.y)), upstream.ties
    for guarded_rows in (np.arange(len(dataset.y)), test):
        free = np.ones(len(rows), bool)
        for old, new in ties.downstream:
            free &= ~np.isin(old, new[guarded_rows])
        if free.sum() >= FEWEST_ROWS:
            break
    if ties.downstream_times is not None and dataset.ties.times is not None:
        earlier = free & ~(ties.downstream_times >= dataset.ties.times[test].min())
        free = earlier if earlier.sum() >= FEWEST_ROWS else free
    return rows[free]


def _stacked(upstream: Dataset, dataset: Dataset) -> pd.DataFrame:
    """Put the columns that both tables have end to end, with the upstream rows first."""
    old, new = (pd.concat([d.features, d.dropped], axis=1) for d in (upstream, dataset))
    if upstream.target.classes == dataset.target.classes:
        old, new = old.assign(**{TARGET: upstream.labels}), new.assign(**{TARGET: dataset.labels})
    columns = {}
    for name in new.columns:
        if name in old and is_categorical(old[name]) == is_categorical(new[name]):
            column = pd.concat([old[name], new[name]], ignore_index=True)
            columns[name] = column.astype("category") if is_categorical(new[name]) else column
    return pd.DataFrame(columns)


def _copies(both: pd.DataFrame, names: list[str], old: int) -> list[NDArray[Any]]:
    """Give each row's hash, if the two tables have more rows in common than chance explains."""
    features = [values_of(both[name]) for name in names]
    labelled = [[*features, values_of(both[TARGET])]] if TARGET in both else []
    for columns in (*labelled, features) if features else ():
        if share_rows([c[:old] for c in columns], [c[old:] for c in columns]):
            return [row_hashes(columns)]
    return []


def _same_things(
    both: pd.DataFrame, group: str, seen: list[str], old: int, links: list[tuple[Index, Index]]
) -> bool:
    """Say whether one id means one thing in both tables. Two clinics may both count from 1."""
    ids = both[group].dropna()
    before, after = (
        side.drop_duplicates().rename("id").reset_index()
        for side in (ids[ids.index < old], ids[ids.index >= old])
    )
    pairs = before.merge(after, on="id")
    if pairs.empty:
        return False
    one, other = pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy()
    scores = {name: score(one, other) for name, score in likenesses(both[seen]).items()}
    label = scores.pop(TARGET, 0.0)
    return bool(links) or are_one_thing("id", list(scores.values()), label, len(pairs))
