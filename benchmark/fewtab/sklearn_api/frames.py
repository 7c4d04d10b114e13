"""DataFrames and arrays as datasets."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from fewtab.config.safeguards import NONE, Safeguards
from fewtab.config.tables import folded, paired_names
from fewtab.datasets.dataset import Dataset, is_categorical
from fewtab.datasets.user.columns import Cause, Form, Hints, Typed, report, type_columns
from fewtab.datasets.user.extra_rows import extra_rows
from fewtab.datasets.user.frames import as_pandas, is_table, matching_columns, with_tidy_names
from fewtab.datasets.user.labels import blank
from fewtab.protocols.preprocessing import Encoding
from fewtab.protocols.standardising import Scale
from fewtab.utils.errors import InputError, Unsupported, unknown

UNNAMED = ""
REMEDIES: dict[Cause, str] = {
    "mixed": "Fix the value, or name the column in `categorical` if it holds categories.",
    "unreadable": "There are too many such values to read them as missing. Fix or empty them.",
    "decimal": "Convert it to numbers, as `pandas.read_csv` does with `decimal` and `thousands`.",
    "order": "Convert it with `pandas.to_datetime` and its `format`.",
    "year": "If that is wrong, convert it with `pandas.to_datetime` and its `format`.",
    "unusable": "Leave it out.",
    "changed": "Give it as it was learnt.",
}

#: Columns by name or by position.
Names = str | int | Sequence[str | int]


@contextmanager
def value_errors() -> Iterator[None]:
    """Re-raise input errors as `ValueError`, which scikit-learn's users expect."""
    try:
        yield
    except InputError as error:
        raise ValueError(str(error)) from None
    except Unsupported as error:
        raise ValueError(f"The method cannot be used here: {error}.") from None


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def frame_of(x: Any) -> pd.DataFrame:
    """Convert any table to a pandas DataFrame. An array's columns are named x0, x1 and so on."""
    if is_table(x):
        return as_pandas(x)
    try:
        values = check_array(x, ensure_all_finite="allow-nan")
    except ValueError:
        cells = np.asarray(x, object)
        if cells.ndim != 2 or not any(isinstance(cell, str) for cell in cells.flat):
            raise
        values = cells
    return pd.DataFrame(values).infer_objects().add_prefix("x")


def select(x: Any, names: Sequence[str]) -> pd.DataFrame:
    """Return these columns, found by name. Other columns are ignored."""
    frame, _ = with_tidy_names("X", frame_of(x))
    found = paired_names(names, list(frame.columns))
    if absent := [name for name in names if name not in found]:
        raise InputError(f"These columns were fitted on, and are missing: {', '.join(absent)}.")
    return frame[[found[name] for name in names]].set_axis(list(names), axis=1)


def without_extra_rows(x: Any, y: Any) -> tuple[Any, Any]:
    """Drop the repeated header rows and the total rows of a table that was read from a file."""
    if not is_table(x):
        return x, y
    table, (values, name) = as_pandas(x), values_and_name(y)
    labels = pd.Series(values, name=name or None)
    check_lengths(len(table), labels)
    frame, _ = with_tidy_names("X", table)
    target = name if name and name not in frame else "\0"
    rows, messages = extra_rows("X", frame.assign(**{target: labels}), target)
    warn(messages)
    if not rows:
        return x, y
    kept = ~frame.index.isin(rows)
    return table[kept].infer_objects(), labels[kept].infer_objects()


def features_to_fit(
    x: Any,
    categorical: Names,
    numeric: Names,
    unlabelled: Any = None,
    known: Encoding | None = None,
    forms: Mapping[str, Form] | None = None,
) -> tuple[Typed, int]:
    """Return the typed rows of `x` followed by those of `unlabelled`, and the length of `x`.

    A column that is `known` from pre-training keeps its spelling and its type.
    """
    raw, known = frame_of(x), known or {}
    frame, messages = with_tidy_names("X", raw)
    warn(messages)
    levels, numbers = (_named(raw, frame, names) for names in (categorical, numeric))
    rows = len(frame)
    if unlabelled is not None:  # joining loses a categorical type, unless the levels agree
        levels |= {str(k) for k, column in frame.items() if is_categorical(column)} - numbers
        frame = pd.concat([frame, select(unlabelled, list(frame.columns))], ignore_index=True)
    names = paired_names(list(frame.columns), known)
    levels, numbers = ({names.get(name, name) for name in part} for part in (levels, numbers))
    return features_of(frame.rename(columns=names), known, forms or {}, levels, numbers), rows


def features_of(
    frame: pd.DataFrame,
    known: Encoding,
    forms: Mapping[str, Form],
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
) -> Typed:
    """Infer the columns' types. Those that are `known` keep the type that was learnt."""
    learnt = {name: rule for name, rule in known.items() if not isinstance(rule, Scale)}
    levels, numbers = {*categorical, *learnt}, {*numeric, *(known.keys() - learnt.keys())}
    if both := levels & numbers:
        raise InputError(
            f"The column {min(both)} cannot be both numeric and categorical. "
            "A pre-trained column keeps its type."
        )
    typed = type_columns(frame, Hints(levels, numbers, levels=learnt, forms=forms))
    warn(report("X", typed.findings, REMEDIES))
    return typed


def values_and_name(y: Any) -> tuple[NDArray[Any], str]:
    """Return a column as an array, and its name. Booleans and integers keep their type."""
    if is_table(y) and (table := as_pandas(y)).shape[1] == 1:
        y = table.iloc[:, 0]
    elif isinstance(series := nw.from_native(y, allow_series=True, pass_through=True), nw.Series):
        y = series.to_pandas()
    if isinstance(y, list) and pd.isna(np.array(y, object)).any():
        y = np.array(y, object)  # among text, NumPy would turn NaN into "nan"
    if not isinstance(y, pd.Series):
        return column_or_1d(y, warn=True), UNNAMED
    if y.dtype == object or not isinstance(y.dtype, np.dtype):
        y = y.astype(object).infer_objects()
    return y.to_numpy(), UNNAMED if y.name is None else folded(y.name)


def without_blanks(y: Any) -> tuple["pd.Series[Any]", NDArray[np.bool_]]:
    """Return the labels that are neither missing nor empty text, and which rows have them."""
    values, name = values_and_name(y)
    labels = pd.Series(values, name=name or None)
    present = ~blank(labels, [""]).to_numpy(bool)
    if not present.any():
        raise InputError("y has no label, as it is empty or every value is NaN or blank.")
    return labels[present].infer_objects(), present


def labelled_first(typed: Typed, present: NDArray[np.bool_]) -> Typed:
    """Move the rows that have a label to the top. Rows beyond `present` have none."""
    later = np.append(~present, np.ones(len(typed.frame) - len(present), bool))
    frame = typed.frame.take(np.argsort(later, kind="stable")).reset_index(drop=True)
    return typed._replace(frame=frame)


def labels_of(y: Any, classes: bool) -> tuple["pd.Series[Any]", NDArray[Any]]:
    """Return the normalised labels, and the classes as the user gave them."""
    values, name = values_and_name(y)
    if pd.isna(values).any():
        raise InputError("y holds NaN. Leave out the rows that have no label.")
    if not classes:
        numbers = check_array(values, dtype=np.float64, ensure_2d=False, input_name="y")
        return pd.Series(numbers, name=name), np.array([])
    check_classification_targets(values)
    given, codes = np.unique(values, return_inverse=True)
    texts = [
        label if isinstance(label, str) else str(label).removesuffix(".0")
        for label in given.tolist()
    ]
    if invalid := [text for text in texts if text != text.strip() or text in ("", "?")]:
        raise InputError(
            f"y holds the label {invalid[0]!r}. Strip its spaces, or leave its rows out."
        )
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(texts)), name=name), given


def dataset_of(features: pd.DataFrame, labels: "pd.Series[Any] | None" = None) -> Dataset:
    labels = pd.Series(np.zeros(len(features))) if labels is None else labels
    check_lengths(len(features), labels)
    return Dataset("X", features, labels)


def check_lengths(rows: int, labels: Sized) -> None:
    if len(labels) != rows:
        raise InputError(f"X has {rows} rows and y has {len(labels)}.")


def safeguards_of(
    x: Any,
    features: pd.DataFrame,
    keep: Names,
    group: str | int | None,
    time: str | int | None,
    group_duplicates: bool | None,
) -> Safeguards:
    """Return the user's overrides, with the columns of `x` spelt as the typed `features` are."""
    raw = frame_of(x)

    def one(name: str | int | None) -> str | None:
        return NONE if name == NONE else min(_named(raw, features, name), default=None)

    kept = tuple(sorted(_named(raw, features, keep)))
    return Safeguards(
        keep=kept, group=one(group), time=one(time), group_duplicates=group_duplicates
    )


def _named(raw: pd.DataFrame, frame: pd.DataFrame, names: Any) -> set[str]:
    """Return the columns of `frame` that are picked by names, positions in `raw` or a mask."""
    names = list(names) if pd.api.types.is_list_like(names) else [] if names is None else [names]
    if len(names) == raw.shape[1] and all(map(pd.api.types.is_bool, names)):
        names = list(raw.columns[names])
    found = set()
    for name in names:
        if pd.api.types.is_integer(name) and name not in raw and abs(name + 0.5) < raw.shape[1]:
            name = raw.columns[int(name)]
        if not (matches := matching_columns(frame, [name])):
            raise unknown("column", str(name), frame.columns)
        found |= matches
    return found
