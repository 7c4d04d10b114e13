"""Finds the rows of an upstream table that give the downstream table's labels away."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset, is_categorical, values_of
from fewtab.datasets.leaks.copies import row_hashes, share_rows
from fewtab.datasets.leaks.groups import are_one_thing
from fewtab.datasets.leaks.names import names_a_person
from fewtab.datasets.leaks.resemblance import likenesses
from fewtab.datasets.leaks.times import moments

#: The names that `_stacked` gives to the two tables' targets and to their group columns.
TARGET, GROUP = "\0target", "\0group"
#: An upstream table must keep at least this many rows to be worth pre-training on.
FEWEST_ROWS = 30
#: Fewer rows cannot be divided into training and validation rows.
FEWEST_TO_SPLIT = 8


def linked(upstream: Dataset, dataset: Dataset, find_groups: bool = True) -> Dataset:
    """Record in the upstream table's `ties` which rows it shares with `dataset`.

    Both tables must already have passed through `guarded`.
    """
    both, old = _stacked(upstream, dataset), len(upstream.y)
    seen = [name for name in both.columns if name in {*upstream.columns} - {*dataset.hidden}]
    links, notes = [], []

    def link(codes: NDArray[Any], what: str, remedy: str) -> None:
        codes = pd.factorize(codes)[0]
        codes = np.where(codes < 0, -1 - np.arange(len(codes)), codes)  # a blank matches nothing
        if count := np.isin(codes[:old], codes[old:]).sum():
            links.append((codes[:old], codes[old:]))
            which = "them" if old - count >= FEWEST_ROWS else "those that are tied to a test row"
            notes.append(
                f"{upstream.name}: {count:,} of its {old:,} rows {what} {dataset.name}, so methods "
                f"do not pre-train on {which}. To use them, give {remedy}."
            )

    if seen and dataset.safeguards.group_duplicates is not False:
        # Try without and with the hidden columns. An id that both tables have can reveal copies
        # that coarse columns cannot, but it can also hide them.
        every = [name for name in both.columns if name not in (TARGET, GROUP)]
        for names in dict.fromkeys([tuple(seen), tuple(every)]):
            if rows := _copies(both, list(names), old):
                link(rows[0], "are copies of rows of", "--no-group-duplicates")
                break
    # A table with one row per patient has no groups, but its id may be the other table's group.
    groups = [dataset.safeguards.group, upstream.safeguards.group, GROUP]
    groups += [name for name in dataset.hidden if names_a_person(name)]
    for group in dict.fromkeys(groups) if find_groups else ():
        if group and group in both and _same_things(both, group, seen, old):
            what = dataset.safeguards.group if group == GROUP else group
            link(both[group].to_numpy(), f"have a {what} that is also in", "--group none")
            break
    name = dataset.safeguards.time
    dates = moments(both[name]) if name and name in both else None
    times = None if dates is None else np.asarray(dates, np.float64)[:old]
    if name == upstream.safeguards.time and dataset.ties.times is not None:
        times = upstream.ties.times
    ties = replace(upstream.ties, downstream=tuple(links), downstream_times=times)
    return replace(upstream, ties=ties, warnings=(*upstream.warnings, *notes))


def usable_rows(upstream: Dataset, dataset: Dataset, test: Index) -> tuple[Index, list[str]]:
    """Return the upstream rows that are safe to pre-train on, and any warnings.

    A row is safe if it is not tied to the dataset and is earlier than the test rows. If nearly
    every row is tied to the dataset, only those tied to a test row are removed. The warnings say
    when late rows were removed, and when a leak could not be avoided.
    """
    rows, ties, notes = np.arange(len(upstream.y)), upstream.ties, []
    for guarded_rows in (np.arange(len(dataset.y)), test):
        free = np.ones(len(rows), bool)
        for old, new in ties.downstream:
            free &= ~np.isin(old, new[guarded_rows])
        if free.sum() >= FEWEST_ROWS:
            break
    safe = free
    if (times := ties.downstream_times) is not None and dataset.ties.times is not None:
        period = dataset.ties.times[test]
        safe = free & ~(times >= period.min())
        # Add back the rows after the test period, which reveal the least about it.
        if safe.sum() < FEWEST_TO_SPLIT:
            safe |= free & (times > period.max())
        if safe.sum() < free.sum():
            notes = [
                f"{upstream.name}: Methods do not pre-train on its rows from the time of the test "
                f"rows of {dataset.name}. To use them, give --time none."
            ]
    if safe.sum() < FEWEST_TO_SPLIT and not safe.all():
        return rows[free] if free.sum() >= FEWEST_TO_SPLIT else rows, [
            f"Nearly all of {upstream.name} is tied to the test rows of {dataset.name} or is from "
            "their time. It is used all the same, so scores that rest on it may be too high."
        ]
    return rows[safe], notes


def _stacked(upstream: Dataset, dataset: Dataset) -> pd.DataFrame:
    """Concatenate the two tables on the columns that both have, with the upstream rows first."""
    old, new = (pd.concat([d.features, d.dropped], axis=1) for d in (upstream, dataset))
    if upstream.target.classes == dataset.target.classes:
        old, new = old.assign(**{TARGET: upstream.labels}), new.assign(**{TARGET: dataset.labels})
    groups = upstream.safeguards.group, dataset.safeguards.group
    if groups[0] in old and groups[1] in new:
        old, new = old.assign(**{GROUP: old[groups[0]]}), new.assign(**{GROUP: new[groups[1]]})
    columns = {}
    for name in new.columns:
        if name in old and is_categorical(old[name]) == is_categorical(new[name]):
            column = pd.concat([old[name], new[name]], ignore_index=True)
            columns[name] = column.astype("category") if is_categorical(new[name]) else column
    return pd.DataFrame(columns)


def _copies(both: pd.DataFrame, names: list[str], old: int) -> list[NDArray[Any]]:
    """Return a list with the rows' hashes if the tables share more rows than chance explains."""
    # One table may have been saved in single precision.
    with np.errstate(over="ignore"):
        features = [values_of(both[name]).astype(np.float32) for name in names]
    labelled = [[*features, values_of(both[TARGET])]] if TARGET in both else []
    for columns in (*labelled, features) if features else ():
        if share_rows([c[:old] for c in columns], [c[old:] for c in columns]):
            return [row_hashes(columns)]
    return []


def _same_things(both: pd.DataFrame, group: str, seen: list[str], old: int) -> bool:
    """Say whether equal ids mean the same thing in both tables.

    They need not: two clinics may both number their patients from 1.
    """
    ids = both[group].dropna()
    before, after = (
        side.drop_duplicates().rename("id").reset_index()
        for side in (ids[ids.index < old], ids[ids.index >= old])
    )
    pairs = before.merge(after, on="id")
    if pairs.empty:
        return False
    one, other = pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy()
    compared = [name for name in (*seen, TARGET) if name in both and name != group]
    scores = {name: score(one, other) for name, score in likenesses(both[compared]).items()}
    label = scores.pop(TARGET, 0.0)
    return are_one_thing("person", list(scores.values()), label, len(pairs))
