"""DataFrames and arrays as datasets."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from fewtab.config.tables import check_limits, folded
from fewtab.datasets.dataset import Dataset, levels_of, normal_columns
from fewtab.datasets.user.inference import matching_columns, with_tidy_names
from fewtab.datasets.user.parsing import ParsedTable, parse_columns
from fewtab.protocols.preprocessing import Levels, Scale
from fewtab.utils.errors import InputError, Unsupported, unknown

UNNAMED = ""

Names = str | Sequence[str]


@contextmanager
def value_errors() -> Iterator[None]:
    """scikit-learn's users expect bad input to be a ValueError."""
    try:
        yield
    except InputError as error:
        raise ValueError(str(error)) from None
    except Unsupported as error:
        raise ValueError(f"The method cannot be used here: {error}.") from None


def frame_of(x: Any) -> pd.DataFrame:
    """An array's columns are numeric, and named x0, x1 and so on."""
    if isinstance(x, pd.DataFrame):
        return with_tidy_names("X", x)
    return pd.DataFrame(check_array(x, ensure_all_finite="allow-nan")).add_prefix("x")


def features_of(
    frame: pd.DataFrame,
    known: Mapping[str, Scale | Levels],
    categorical: Names = (),
    numeric: Names = (),
    decimal: str | None = None,
) -> ParsedTable:
    """In normal form, with the decimal mark. A `known` column keeps its spelling and its type."""
    spellings = {folded(name): name for name in known}
    frame = frame.rename(columns=lambda name: spellings.get(folded(name), name))
    categorical, numeric = (
        [names] if isinstance(names, str) else names for names in (categorical, numeric)
    )
    for name in (*categorical, *numeric):
        if not matching_columns(frame, [name]):
            raise unknown("column", name, frame.columns)
    scaled = {name for name, rule in known.items() if isinstance(rule, Scale)}
    numbers = matching_columns(frame, [*numeric, *scaled])
    levels = matching_columns(frame, [*categorical, *known.keys() - scaled])
    if both := levels & numbers:
        raise InputError(
            f"The column {min(both)} cannot be both numeric and categorical. "
            "A pre-trained column keeps its type."
        )
    frame, decimal = parse_columns("X", frame, levels, numbers, decimal)
    levels |= {str(name) for name, column in frame.items() if column.dtype != np.float64}
    features = pd.DataFrame(normal_columns("X", frame, levels))
    for key, column in features.items():
        check_limits(f"The column {key}", "Leave it out.", categories=len(levels_of(column)))
    return ParsedTable(features, decimal)


def labels_of(y: Any, classes: bool) -> tuple["pd.Series[Any]", NDArray[Any]]:
    """The labels in normal form, and the classes as the user gave them."""
    name = y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
    name = UNNAMED if name is None else folded(name)
    values = column_or_1d(y, warn=True)
    if pd.isna(values).any():
        raise InputError("y holds NaN. Leave out the rows that have no label.")
    if not classes:
        numbers = check_array(values, dtype=np.float64, ensure_2d=False, input_name="y")
        return pd.Series(numbers, name=name), np.array([])
    check_classification_targets(values)
    given, codes = np.unique(values, return_inverse=True)
    if len(given) < 2:
        raise InputError("y has only one class.")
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
    if len(labels) != len(features):
        raise InputError(f"X has {len(features)} rows and y has {len(labels)}.")
    return Dataset("X", features, labels)
