"""Reads a user's file and keeps the rows that have no label, in order to predict them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewtab.config.safeguards import NONE, Safeguards
from fewtab.config.tables import LIMITS, OwnTable, check_limits
from fewtab.datasets.dataset import Dataset, levels_of
from fewtab.datasets.raw import RawTable
from fewtab.datasets.user import reading
from fewtab.datasets.user.columns import Form, holds_lists_or_bytes
from fewtab.datasets.user.extra_rows import unlabelled_extra_rows, without_extra_rows
from fewtab.datasets.user.frames import matching_columns, with_tidy_names
from fewtab.datasets.user.inference import target_of, type_table
from fewtab.datasets.user.labels import are_classes, blank
from fewtab.datasets.user.parsing import parse
from fewtab.utils.errors import InputError

#: Any few whole numbers could be classes, so they count as such only with this many rows each.
ROWS_PER_CLASS = 3


@dataclass(frozen=True, eq=False)
class PartlyLabelled:
    """A file as it was written and as it was typed. The index counts the file's data rows."""

    raw: RawTable
    options: OwnTable
    #: The names of all columns, with those that were left out.
    columns: list[str]
    features: pd.DataFrame
    #: The label of each row of `features`, which may be missing.
    labels: "pd.Series[Any]"
    forms: dict[str, Form]
    warnings: list[str]

    @property
    def name(self) -> str:
        return Path(self.options.source).name

    def labelled(self) -> Dataset:
        """Return the rows that have a label."""
        present = self.labels.notna()
        return Dataset(
            self.name,
            self.features[present].reset_index(drop=True),
            self.labels[present].reset_index(drop=True),
            own=True,
            units={name: form.unit for name, form in self.forms.items() if form.unit},
            safeguards=safeguards_for(self.features, self.options),
        )


def safeguards_for(features: pd.DataFrame, said: OwnTable | Safeguards) -> Safeguards:
    """Keep the safeguards whose columns this table has, and spell those as it does."""

    def here(name: str | None) -> str | None:
        found = matching_columns(features, [name] if name else [])
        return NONE if name == NONE else min(found, default=None)

    return Safeguards(
        group=here(said.group),
        time=here(said.time),
        keep=tuple(filter(None, map(here, said.keep))),
        group_duplicates=said.group_duplicates,
    )


def read(options: OwnTable, usual_task: str | None = None) -> PartlyLabelled:
    """Read and type every row.

    `usual_task` is that of an old table's target. It decides for a target of numbers, since a few
    rows cannot show whether those are classes.
    """
    name, raw = Path(options.source).name, reading.read(Path(options.source), options)
    check_limits(name, rows=len(raw.frame), columns=raw.frame.shape[1], values=raw.frame.size)
    frame, warnings = with_tidy_names(name, raw.frame, options.target)
    columns, target = list(frame.columns), target_of(name, frame, options)
    frame = _without_empty_rows(frame, target)
    spared = matching_columns(frame, [target, *options.drop, *options.numeric])
    useless = [key for key in columns if key not in spared and _is_useless(frame[key])]
    warnings += [
        f"{name}: the column {key} holds lists, or more than {LIMITS['categories']:,} different "
        "texts. It is not learnt from."
        for key in useless
    ]
    frame = frame.drop(columns=useless)
    rows, of_unlabelled = unlabelled_extra_rows(name, frame, target)
    frame = frame.drop(index=rows).infer_objects() if rows else frame
    frame, stated, of_rows = without_extra_rows(name, frame, options, raw.delimiter)
    if not (options.task or target in matching_columns(frame, options.categorical)):
        stated = stated.model_copy(update={"task": _task(frame[target], usual_task)})
    typed = type_table(name, frame, stated, raw.delimiter, unlabelled=True)
    if typed.features.columns.empty:
        raise InputError(f"{name} has no column to learn from besides {target}.")
    labels = typed.labels.reindex(frame.index)
    warnings += [*of_unlabelled, *of_rows, *typed.warnings]
    return PartlyLabelled(raw, options, columns, typed.features, labels, typed.forms, warnings)


def _task(column: "pd.Series[Any]", usual: str | None) -> str | None:
    """Decide the task for a target of numbers, or return None to leave it to the usual rule."""
    written = column[~blank(column)]
    if levels_of(column) or not (readings := parse(written).readings):
        return None
    distinct = set(next(iter(readings.values())))
    if usual == "regression":
        return usual
    if distinct <= {0, 1} or (usual and (len(distinct) == 1 or are_classes([*distinct]))):
        return "classification"
    return "regression" if len(written) < ROWS_PER_CLASS * len(distinct) else None


def _without_empty_rows(frame: pd.DataFrame, target: str) -> pd.DataFrame:
    empty = frame.index
    for name in (target, *frame.columns):
        empty = empty[blank(frame.loc[empty, name], [""]).to_numpy(bool)]
    return frame.drop(index=empty) if len(empty) else frame


def _is_useless(column: "pd.Series[Any]") -> bool:
    """Say whether a column cannot be typed, as with the names or notes of a large table."""
    if holds_lists_or_bytes(column):
        return True
    if len(column) <= (limit := LIMITS["categories"]):
        return False
    parsed = parse(column.iloc[np.linspace(0, len(column) - 1, limit).astype(int)])
    return not parsed.readings and parsed.strays is None and column.nunique() > limit
