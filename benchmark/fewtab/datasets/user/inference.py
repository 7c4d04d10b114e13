"""Making a user's raw table into a dataset: its columns, its labelled rows and its task."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from fewtab.config.tables import OwnTable, check_limits, folded, tidy
from fewtab.datasets.dataset import (
    BLANKS,
    Dataset,
    is_categorical,
    levels_of,
    normalise,
    similar_level_warnings,
)
from fewtab.datasets.raw import RawTable
from fewtab.datasets.user.leakage import leakage_warnings
from fewtab.datasets.user.parsing import parse_columns
from fewtab.utils.errors import InputError, unknown

#: A target of whole numbers is taken for classes up to so many.
MOST_NUMBERED_CLASSES = 20
TOTAL = re.compile(r"((grand_|sub)?totals?|sum|average|mean)(\W.*|_.*)?")


class LabelledRows(NamedTuple):
    """The rows that have a label. The frame's index holds their positions in the raw table."""

    frame: pd.DataFrame
    target: str
    #: The rows of the raw table that are not empty, with or without a label.
    total: int


def infer(name: str, raw: RawTable, options: OwnTable) -> Dataset:
    check_limits(name, rows=len(raw.frame), columns=raw.frame.shape[1], values=raw.frame.size)
    labelled = labelled_rows(name, with_tidy_names(name, raw.frame), options)
    _refuse_totals(name, labelled.frame)
    dataset, _ = to_dataset(name, labelled, options, raw.delimiter)
    return replace(dataset, warnings=(*raw.warnings, *dataset.warnings))


def labelled_rows(name: str, frame: pd.DataFrame, options: OwnTable) -> LabelledRows:
    """Find the target, and leave out the dropped columns and the rows without a label."""
    if options.target is None:
        raise InputError(f"Name the target of {name} with --target: {_listed(frame.columns)}.")
    if not (found := matching_columns(frame, [options.target])):
        raise unknown(f"column of {name}", options.target, frame.columns)
    (target,) = found
    if both := matching_columns(frame, options.numeric) & matching_columns(
        frame, options.categorical
    ):
        raise InputError(f"The column {min(both)} is named as both numeric and categorical.")
    frame = frame.drop(columns=list(matching_columns(frame, options.drop) - {target}))

    unlabelled = _blank(frame[target])
    if unlabelled.all():
        raise InputError(f"{name} has no row with a value of {target}.")
    empty = np.all([_blank(column[unlabelled]) for _, column in frame.items()], axis=0)
    total = len(frame) - int(empty.sum())
    return LabelledRows(frame[~unlabelled] if unlabelled.any() else frame, target, total)


def to_dataset(
    name: str, labelled: LabelledRows, options: OwnTable, delimiter: str | None = None
) -> tuple[Dataset, NDArray[np.int64]]:
    """Type the columns. Returns the dataset, and the position of each row in the raw table."""
    frame, target, total = labelled
    categorical, numeric = (
        matching_columns(frame, options.categorical),
        matching_columns(frame, options.numeric),
    )
    if options.task == "regression":
        categorical, numeric = categorical - {target}, numeric | {target}
    elif options.task == "classification":
        try:  # so that 1 and 1.00 are one class, though 1, 2 and 3+ are classes too
            parse_columns(name, frame[[target]], categorical, numeric, options.decimal, delimiter)
        except InputError:
            categorical.add(target)
    frame = parse_columns(name, frame, categorical, numeric, options.decimal, delimiter).frame

    categorical |= {str(key) for key, column in frame.items() if column.dtype != np.float64}
    if frame[target].dtype == np.float64:
        finite = np.isfinite(frame[target])
        frame = frame if finite.all() else frame[finite]
        if options.task == "classification" or (
            target not in numeric and are_classes(frame[target])
        ):
            categorical.add(target)
    dataset = Dataset(name, *normalise(name, frame, target, categorical), own=True)
    check_limits(f"{target} in {name}", "Is it --task regression?", classes=dataset.target.outputs)
    for key, column in dataset.features.items():
        check_limits(f"{key} in {name}", "Leave it out: --drop.", categories=len(levels_of(column)))

    warnings = [*similar_level_warnings(dataset), *leakage_warnings(dataset)]
    if lost := total - len(frame):
        warnings.append(f"{name}: {lost:,} of {total:,} rows have no {target}, and are left out.")
    return replace(dataset, warnings=tuple(warnings)), frame.index.to_numpy(np.int64)


def with_tidy_names(subject: str, raw: pd.DataFrame) -> pd.DataFrame:
    """With tidy names, and without the nameless columns that are empty or only count the rows."""
    names = [tidy(name) for name in raw.columns]
    kept: dict[str, int] = {}
    for position, name in enumerate(names):
        if not name or name.startswith("Unnamed: "):
            values = raw.iloc[:, position][~_blank(raw.iloc[:, position])]
            if values.astype(str).str.fullmatch(r"\s*\d+(\.0)?\s*").all() and values.is_unique:
                continue
            raise InputError(f"{subject}: column {position + 1} has values but no name.")
        if kept.setdefault(folded(name), position) != position:
            raise InputError(f"{subject} has more than one column named {name!r}.")
    frame = raw.iloc[:, list(kept.values())].set_axis([names[i] for i in kept.values()], axis=1)
    return frame.reset_index(drop=True)


def matching_columns(frame: pd.DataFrame, names: Iterable[object]) -> set[str]:
    """The columns of these names, as the table spells them."""
    wanted = set(map(folded, names))
    return {name for name in frame.columns if folded(name) in wanted}


def describe(dataset: Dataset) -> str:
    """What was inferred, for the user to check."""
    target, columns = dataset.target, dataset.features.items()
    counts = zip(target.classes, np.bincount(dataset.y) if target.classes else (), strict=True)
    classes = _listed(f"{name}: {count:,}" for name, count in counts)
    numeric = [str(name) for name, column in columns if not is_categorical(column)]
    categorical = [
        f"{name} ({len(levels_of(column))})"
        for name, column in dataset.features.items()
        if is_categorical(column)
    ]
    return (
        f"{dataset.name}: {len(dataset.y):,} rows. The task is {target.task}"
        + (f" classification of {target.name} ({classes})" if classes else f" of {target.name}")
        + f".\n  Numeric: {_listed(numeric) or 'none'}."
        + f"\n  Categorical (levels): {_listed(categorical, len(categorical)) or 'none'}."
    )


def _listed(names: Iterable[str], most: int = 40) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def _blank(column: "pd.Series[Any]") -> "pd.Series[bool]":
    if pd.api.types.is_numeric_dtype(column):
        return column.isna()
    return column.isna() | column.astype("string[pyarrow]").str.strip().isin(BLANKS)


def are_classes(numbers: ArrayLike) -> bool:
    distinct = np.unique(numbers)
    whole = bool((distinct == distinct.round()).all())
    return len(distinct) == 2 or (whole and 2 < len(distinct) <= MOST_NUMBERED_CLASSES)


def _refuse_totals(name: str, frame: pd.DataFrame) -> None:
    for _, column in frame.items():
        last = column.iloc[-1]
        if TOTAL.fullmatch(folded(last)) and (column == last).sum() == 1:
            raise InputError(f"{name}: the last row looks like a total ({last!r}). Remove it.")
