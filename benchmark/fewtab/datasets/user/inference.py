"""Converts a user's raw table into a dataset, inferring its types, labelled rows and task."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.config.safeguards import Safeguards
from fewtab.config.tables import LIMITS, OwnTable, check_limits
from fewtab.datasets.dataset import Dataset, is_categorical, levels_of, similar_level_warnings
from fewtab.datasets.leaks.names import names_an_identifier
from fewtab.datasets.raw import RawTable
from fewtab.datasets.user import labels
from fewtab.datasets.user.columns import REMEDIES, Finding, Form, Hints, report, type_columns
from fewtab.datasets.user.extra_rows import without_extra_rows
from fewtab.datasets.user.frames import matching_columns, with_tidy_names
from fewtab.datasets.user.numbers import may_be_numbers
from fewtab.datasets.user.parsing import parse
from fewtab.utils.errors import InputError, unknown
from fewtab.utils.words import abridged


def infer(name: str, raw: RawTable, options: OwnTable) -> Dataset:
    check_limits(name, rows=len(raw.frame), columns=raw.frame.shape[1], values=raw.frame.size)
    frame, warnings = with_tidy_names(name, raw.frame, options.target)
    frame, options, of_rows = without_extra_rows(name, frame, options, raw.delimiter)
    dataset, _ = to_dataset(name, frame, options, raw.delimiter)
    warnings += of_rows
    return replace(dataset, warnings=(*raw.warnings, *warnings, *dataset.warnings))


class TypedTable(NamedTuple):
    features: pd.DataFrame
    #: It may lack rows of `features`, and have missing values.
    labels: "pd.Series[Any]"
    forms: dict[str, Form]
    #: The columns that the user left out, as they were written.
    dropped: pd.DataFrame
    hints: Hints
    warnings: list[str]


def type_table(
    name: str,
    frame: pd.DataFrame,
    options: OwnTable,
    delimiter: str | None = None,
    unlabelled: bool = False,
) -> TypedTable:
    """Infer the types of the features and the target. With `unlabelled`, every row is kept."""
    target = target_of(name, frame, options)
    categorical, numeric, drop = (
        matching_columns(frame, names)
        for names in (options.categorical, options.numeric, options.drop)
    )
    if both := categorical & numeric:
        raise InputError(f"The column {min(both)} is named as both numeric and categorical.")
    dropped = frame[[column for column in frame.columns if column in drop - {target}]]
    frame = frame.drop(columns=dropped.columns)
    if options.task == "regression":
        categorical, numeric = categorical - {target}, numeric | {target}
    no_label = labels.blank(
        frame[target], labels.words_for_no_label(frame[target], target in categorical)
    )
    if no_label.all():
        raise InputError(f"{name} has no row with a value of {target}.")
    written = frame[target][~no_label]
    if no_label.any():
        frame = frame.assign(**{target: written}) if unlabelled else frame[~no_label]
    # Read the classes as categories, unless they are unambiguous numbers. Those may reveal the
    # table's decimal mark.
    if options.task == "classification" and not _plain_numbers(written):
        categorical.add(target)

    hints = Hints(categorical, numeric, options.decimal, options.date_order, delimiter)
    features, forms, found = type_columns(frame, hints)
    findings = [_of_target(one) if one.column == target else one for one in found]
    if target in features:
        y = features.pop(target)[~no_label[frame.index]]
        if (
            options.task == "classification"
            or is_categorical(y)
            or (target not in numeric and labels.are_classes(y.dropna()))
        ):
            written = written[y.notna()] if pd.api.types.is_float_dtype(written) else written
            y = labels.as_classes(written).set_axis(written.index)
            findings += _class_findings(target, written, y, findings)
    warnings = report(name, findings, REMEDIES)
    return TypedTable(features, y.rename(target), forms, dropped, hints, warnings)


def to_dataset(
    name: str, frame: pd.DataFrame, options: OwnTable, delimiter: str | None = None
) -> tuple[Dataset, NDArray[np.int64]]:
    """Build a dataset from the labelled rows, and also return each row's position in `frame`."""
    features, y, forms, dropped, hints, warnings = type_table(name, frame, options, delimiter)
    whole, y, target = frame.drop(columns=dropped.columns), y.dropna(), y.name
    if features.empty or y.nunique() < (2 if is_categorical(y) else 1):
        raise InputError(f"{name} needs a feature, a row, and two classes for classification.")
    if len(y) < len(features):
        features = features.loc[y.index]
        for key in features.select_dtypes("category"):
            features[key] = features[key].cat.remove_unused_categories()
    units = {key: form.unit for key, form in forms.items() if form.unit}
    # What is wrong with a dropped column does not matter, as it can only group or order the rows.
    dropped, dropped_forms, _ = type_columns(dropped.loc[y.index], hints)
    dates = [key for key, form in (forms | dropped_forms).items() if form.kind == "dates"]
    dataset = Dataset(
        name,
        features.reset_index(drop=True),
        y.reset_index(drop=True),
        own=True,
        units=units,
        dates=tuple(key for key in dates if key != target),
        dropped=dropped.reset_index(drop=True),
        safeguards=Safeguards(**options.model_dump(include=set(Safeguards.model_fields))),
    )
    warnings += [*similar_level_warnings(dataset), *_possible_numbers(dataset)]
    warnings += _lost_rows(name, whole.drop(index=y.index), dataset)
    return replace(dataset, warnings=tuple(warnings)), y.index.to_numpy(np.int64)


def describe(dataset: Dataset) -> str:
    """Describe the inferred task and column types, for the user to check."""
    target, columns = dataset.target, dataset.features.items()
    counts = zip(target.classes, np.bincount(dataset.y) if target.classes else (), strict=True)
    classes = abridged(f"{name}: {count:,}" for name, count in counts)
    numeric = [str(name) for name, column in columns if not is_categorical(column)]
    categorical = [
        f"{name} ({len(levels_of(column))})"
        for name, column in dataset.features.items()
        if is_categorical(column)
    ]
    kind = f"{target.task} " if len(target.classes) != 1 else ""
    return (
        f"{dataset.name}: {len(dataset.y):,} rows. The task is {kind}"
        + (f"classification of {target.name} ({classes})" if classes else f"of {target.name}")
        + f".\n  Numeric: {abridged(numeric) or 'none'}."
        + f"\n  Categorical (levels): {abridged(categorical, len(categorical)) or 'none'}."
    )


def target_of(name: str, frame: pd.DataFrame, options: OwnTable) -> str:
    if options.target is None:
        raise InputError(f"Name the target of {name} with --target: {abridged(frame.columns)}.")
    if not (found := matching_columns(frame, [options.target])):
        error = unknown(f"column of {name}", options.target, frame.columns)
        if str(error).endswith("?"):  # it suggests a column
            raise error
        raise InputError(f"{error} If those are values, add a header line.")
    return found.pop()


def _plain_numbers(column: "pd.Series[Any]") -> bool:
    parsed = parse(column)
    return parsed.kind == "numbers" and len(parsed.readings) == 1


def _of_target(finding: Finding) -> Finding:
    """Adapt a finding to the target column.

    The target cannot be dropped, and a mix of numbers and text in it is fatal, since the user must
    say whether it holds classes or numbers.
    """
    if finding.cause in ("mixed", "unreadable"):
        text = finding.text.replace("is taken for categories, as", "looks numeric, but")
        return Finding(finding.column, text, "class", True)
    return finding._replace(cause="target") if finding.cause == "unusable" else finding


def _class_findings(
    target: str, written: "pd.Series[Any]", y: "pd.Series[Any]", found: list[Finding]
) -> list[Finding]:
    if any(one.column == target and one.fatal for one in found):
        return []
    if len(levels_of(y)) > (limit := LIMITS["classes"]):
        return [Finding(target, f"has more than {limit:,} classes, the limit.", "target", True)]
    return labels.doubtful_classes(target, written, y)


def _possible_numbers(dataset: Dataset) -> Iterator[str]:
    for name, column in dataset.features.items():
        if may_be_numbers(levels_of(column)) and not names_an_identifier(name):
            yield (
                f"{dataset.name}: the column {name} is taken for categories, but may be numbers. "
                "If it is, name it in --numeric."
            )


def _lost_rows(name: str, rows: pd.DataFrame, dataset: Dataset) -> Iterator[str]:
    """Yield a warning if rows were left out for having no label. Empty rows are not counted."""
    target = dataset.target
    rows = rows[~np.all([labels.blank(column) for _, column in rows.items()], axis=0)]
    if lost := len(rows):
        text = (
            f"{lost:,} of {lost + len(dataset.y):,} rows have no {target.name}, and are left out."
        )
        words = rows[target.name][~labels.blank(rows[target.name], [""])]
        if target.classes and len(words) and isinstance(words.iloc[0], str):
            text += f" If {words.iloc[0].strip()!r} is a class, give --categorical {target.name}."
        yield f"{name}: {text}"
