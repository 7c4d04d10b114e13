"""Decides which rows a split must keep together, and which columns no method may see."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.config.safeguards import NONE, Safeguards
from fewtab.config.tables import paired_names
from fewtab.core.table import Index
from fewtab.core.ties import Ties
from fewtab.datasets.dataset import Dataset, is_categorical
from fewtab.datasets.leaks import copies, names
from fewtab.datasets.leaks.columns import counts_things, suspects
from fewtab.datasets.leaks.groups import group_columns, groups_of, joined
from fewtab.datasets.leaks.times import as_times, moments, time_column
from fewtab.utils.errors import InputError

#: A second group column is used only if no group then has more than this share of the rows.
LARGEST_GROUP = 0.1


def guarded(dataset: Dataset, overrides: Safeguards | None = None) -> Dataset:
    """Set the dataset's `hidden` and `ties`, and add a warning for each thing that was decided.

    Its `safeguards` then name the group and time columns that were chosen. An override that names
    a column which this table lacks is ignored, since a command may have several tables.
    """
    table = pd.concat([dataset.features, dataset.dropped], axis=1)
    wanted = _spelt_as(dataset.safeguards.overridden_by(overrides or Safeguards()), table)
    notes: list[str] = []
    dataset = _without_suspects(dataset, wanted, notes)

    groups, chosen = _groups(dataset, table, wanted)
    for name in chosen:
        note = f"Rows with the same {name} form a group, which stays on one side of every split."
        if name in dataset.columns and name not in wanted.keep and _only_names(table, name):
            dataset = replace(dataset, hidden=(*dataset.hidden, name))
            note += " The column itself is left out."
        notes.append(note if wanted.group else f"{note} To change that, give --group none.")
    if not dataset.columns:  # methods need at least one column, so give them a constant one
        blank = dataset.features.assign(**{dataset.hidden[0]: 0.0})
        dataset = replace(dataset, features=blank, hidden=dataset.hidden[1:])
        notes.append("No column is left to learn from.")
    elif equal := _copies(dataset, wanted, groups, notes):
        groups = joined(groups, equal[0])

    time, times = _time(dataset, table, wanted, groups, notes)
    ties = Ties(groups if (groups != np.arange(len(groups))).any() else None, times)
    found = wanted.model_copy(update={"group": next(iter(chosen), NONE), "time": time})
    notes += _predictive(dataset, [*wanted.keep, time])
    warnings = (*dataset.warnings, *(f"{dataset.name}: {note}" for note in notes))
    return replace(dataset, ties=ties, safeguards=found, warnings=warnings)


def as_published(dataset: Dataset) -> Dataset:
    """Mark the dataset to be split as in its paper, and warn if it has copied rows."""
    warnings = dataset.warnings
    if compared := copies.copied_columns(dataset):
        count = dataset.features[compared].duplicated().sum()
        warnings += (
            f"{dataset.name}: {count / len(dataset.y):.1%} of the rows are copies of another row. "
            "This experiment keeps the paper's split, in which a copy of a test row can be among "
            "the rows to learn from. To keep copies on one side, give --group-duplicates.",
        )
    return replace(dataset, as_published=True, warnings=warnings)


def _spelt_as(wanted: Safeguards, table: pd.DataFrame) -> Safeguards:
    spelling = {NONE: NONE} | {
        name: found for name in wanted.columns for found in paired_names([name], [*table]).values()
    }
    group, time = (spelling.get(name or "") for name in (wanted.group, wanted.time))
    keep = tuple(spelling[name] for name in wanted.keep if name in spelling)
    return wanted.model_copy(update={"group": group, "time": time, "keep": keep})


def _without_suspects(dataset: Dataset, wanted: Safeguards, notes: list[str]) -> Dataset:
    reasons = {"identifier": "looks like an identifier", "copy": "is a copy of the target"}
    hidden = []
    for name, kind in suspects(dataset):
        if kind in reasons and name not in wanted.keep:
            hidden.append(name)
            notes.append(
                f"The column {name} {reasons[kind]}, so it is left out. "
                "To use it, name it in --keep."
            )
    return replace(dataset, hidden=tuple(hidden))


def _time(
    dataset: Dataset, table: pd.DataFrame, wanted: Safeguards, groups: Index, notes: list[str]
) -> tuple[str, NDArray[np.float64] | None]:
    """Return the name of the column that orders the rows, and each row's time."""
    if (name := wanted.time) and name != NONE:
        if (column := moments(table[name])) is None:
            raise InputError(f"{dataset.name}: --time needs dates or numbers, and {name} has text.")
    elif not name and (found := time_column(dataset, table, groups)):
        name, column = found
    else:
        return NONE, None
    note = f"Methods are tested on later rows than they learn from, going by {name}."
    notes.append(note if wanted.time else f"{note} To split at random, give --time none.")
    return name, as_times(column)


def _predictive(dataset: Dataset, excused: list[str]) -> Iterator[str]:
    for name, kind in suspects(dataset) if dataset.own else ():
        if kind == "predictive" and name in dataset.columns and name not in excused:
            yield (
                f"The column {name} predicts {dataset.target.name} almost perfectly, which "
                "suggests leakage. To leave it out, use --drop."
            )


def _groups(dataset: Dataset, table: pd.DataFrame, wanted: Safeguards) -> tuple[Index, list[str]]:
    """Find each row's group, and the columns that decided it."""
    groups, chosen = np.arange(len(table)), list[str]()
    if wanted.group:
        return (
            (groups, [])
            if wanted.group == NONE
            else (groups_of(table[wanted.group]), [wanted.group])
        )
    distinct = groups
    if dataset.columns:
        distinct = np.unique(copies.first_rows(copies.row_hashes(copies.features_of(dataset))))
    for name in group_columns(dataset, table, distinct):
        wider = joined(groups, groups_of(table[name]))
        small = not chosen or np.bincount(wider).max() <= LARGEST_GROUP * len(wider)
        if small and (wider != groups).any():
            groups = wider
            chosen.append(name)
    return groups, chosen


def _only_names(table: pd.DataFrame, name: str) -> bool:
    """Say whether a group column only names the groups, and measures nothing about them."""
    column = table[name]
    named = names.names_an_identifier(name) or names.names_a_person(name)
    return named or is_categorical(column) or counts_things(column.to_numpy())


def _copies(dataset: Dataset, wanted: Safeguards, groups: Index, notes: list[str]) -> list[Index]:
    """Return a list with the grouping of equal rows.

    The list is empty if that grouping is not wanted, or adds nothing to `groups`.
    """
    if wanted.group_duplicates is False:
        return []
    compared = dataset.columns if wanted.group_duplicates else copies.copied_columns(dataset)
    if not compared:
        return []
    equal = copies.first_rows(copies.row_hashes(copies.features_of(dataset, compared)))
    if (groups[equal] == groups).all():
        return []
    if wanted.group_duplicates:
        return [equal]
    count = len(equal) - len(np.unique(equal))
    apart = " and ".join(name for name in dataset.columns if name not in compared)
    notes.append(
        f"{count:,} of the {len(groups):,} rows are copies of another row"
        + (f", apart from their {apart}" if apart else "")
        + ", so equal rows stay on one side of every split. To divide them at random, give "
        "--no-group-duplicates."
    )
    return [equal]
