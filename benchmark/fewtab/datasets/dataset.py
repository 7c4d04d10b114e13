"""Defines `Dataset`, the normal form of a table, whichever file or server it came from."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.config.safeguards import Safeguards
from fewtab.core.table import Target
from fewtab.core.ties import Ties
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

BLANKS = {"", "?", "N/A", "NA", "NaN", "n/a", "nan", "NULL", "null", "#N/A"}


class Fold(NamedTuple):
    """One of a dataset's official splits, as sorted row positions."""

    train: NDArray[np.int64]
    test: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A whole table with its labels, as a protocol receives it.

    Each column is float64, or categorical with its levels as sorted text. Features may have
    missing values, and labels do not.

    Args:
        name: The name under which its results are stored.
        features: The input columns, (rows, features).
        labels: The target column, (rows,). It is categorical for classification.
        overlaps: Upstream and downstream column counts, for each of the TabToken paper's overlaps.
        test_rows: The number of rows at the end that were published as the test set.
        sample: Whether it is only a part of the published table, and so cannot test a published
            figure.
        family: Tables of one family share rows: a dataset, its sample and its recodings.
        warnings: What a reader of its scores should know, such as a column that leaks the target.
        own: Whether it is from outside the catalogue.
        folds: The official splits of an OpenML task. Repeat r takes fold r.
        units: The unit or currency that was written with a column's numbers, for each column that
            had one.
        upstream: For a pair of tables, the one to pre-train on. This dataset is then the downstream
            table.
        dates: The columns that hold dates, as days since 1970.
        dropped: The columns that the user left out. They may still group or order the rows.
        safeguards: What the user said about the table's groups, time, copies and identifiers.
        hidden: The features that no method sees, such as identifiers and copies of the target.
        ties: Which rows must stay on one side of a split, and their order in time.
        as_published: Whether it is split and preprocessed as in a paper, even if that leaks.

    >>> labels = pd.Series(["yes", "no", "yes"], dtype="category", name="sold")
    >>> dataset = Dataset("houses", pd.DataFrame({"rooms": [2.0, 5.0, 3.0]}), labels)
    >>> dataset.target.classes, dataset.y.tolist()
    (('no', 'yes'), [1, 0, 1])
    """

    name: str
    features: pd.DataFrame
    labels: "pd.Series[Any]"
    overlaps: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    test_rows: int = 0
    sample: bool = False
    family: str | None = None
    warnings: tuple[str, ...] = ()
    own: bool = False
    folds: tuple[Fold, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    upstream: "Dataset | None" = None
    dates: tuple[str, ...] = ()
    dropped: pd.DataFrame = field(default_factory=pd.DataFrame)
    safeguards: Safeguards = field(default_factory=Safeguards)
    hidden: tuple[str, ...] = ()
    ties: Ties = field(default_factory=Ties)
    as_published: bool = False

    @property
    def columns(self) -> list[str]:
        """The names of the features that methods may see."""
        return [name for name in self.features.columns if name not in self.hidden]

    @cached_property
    def target(self) -> Target:
        """The target's name and its classes. A regression has no classes."""
        classes = self.labels.cat.categories if is_categorical(self.labels) else ()
        return Target(str(self.labels.name), tuple(classes))

    @cached_property
    def y(self) -> NDArray[Any]:
        """The labels as indices into `target.classes`, or as numbers, (rows,)."""
        return values_of(self.labels)

    @cached_property
    def facts(self) -> dict[str, str]:
        """The task and the counts of rows, columns and classes, as text for a report."""
        categorical = sum(is_categorical(self.features[name]) for name in self.columns)
        facts = {
            "task": str(self.target.task),
            "rows": f"{len(self.y):,}",
            "features": str(len(self.columns)),
            "categorical features": str(categorical),
            "continuous features": str(len(self.columns) - categorical),
        }
        if self.target.classes:
            facts["smallest class"] = f"{np.bincount(self.y).min() / len(self.y):.1%}"
        if self.folds:
            facts["official folds"] = str(len(self.folds))
        return facts

    @cached_property
    def key(self) -> str:
        """A digest of every column's name and values, in order. It does not cover `folds`."""
        columns = [*(column for _, column in self.features.items()), self.labels]
        return digest([(c.name, levels_of(c), values_of(c)) for c in columns])


def is_categorical(column: "pd.Series[Any]") -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def levels_of(column: "pd.Series[Any]") -> list[str]:
    return list(column.cat.categories) if is_categorical(column) else []


def values_of(column: "pd.Series[Any]") -> NDArray[Any]:
    """Return a numeric column's values, or a categorical column's codes with -1 for missing."""
    return column.cat.codes.to_numpy(np.int64) if is_categorical(column) else column.to_numpy()


def normalise(
    name: str, frame: pd.DataFrame, target: str, categorical: Collection[str]
) -> tuple[pd.DataFrame, "pd.Series[Any]"]:
    """Convert a raw table to normal form, and return its features and labels.

    For classification, `categorical` must include the target.
    """
    columns = {
        str(key): as_categories(column) if key in categorical else as_numbers(name, column)
        for key, column in frame.items()
    }
    labels = columns.pop(target).rename(target)
    if labels.isna().any():
        raise InputError(f"{name}: {target} is missing in data row {labels.isna().argmax() + 1}.")
    if not columns or labels.nunique() < (2 if target in categorical else 1):
        raise InputError(f"{name} needs a feature, a row, and two classes for classification.")
    return pd.DataFrame(columns), labels


def declared_levels(column: "pd.Series[Any]") -> set[str]:
    """Return the levels that a raw column's dtype declares.

    These do not count as missing values, even if one is called NA.
    """
    return {str(level).strip() for level in levels_of(column)} - {"", "?"}


def similar_level_warnings(dataset: Dataset) -> Iterator[str]:
    """Yield a warning for each column whose levels differ only in case or a final full stop."""
    for column in (*(column for _, column in dataset.features.items()), dataset.labels):
        first: dict[str, str] = {}
        for level in levels_of(column):
            if (other := first.setdefault(level.casefold().rstrip("."), level)) != level:
                yield (
                    f"{dataset.name}: {column.name} has both {other!r} and {level!r}, "
                    "which count as different values."
                )
                break


def level_text(value: object, keep: Collection[str] = ()) -> str | None:
    """Normalise a level's spelling, so that 5, 5.0 and ' 5' are equal. Return None for a blank.

    `keep` lists the words, such as `NA`, that are real levels in this column.
    """
    text = unicodedata.normalize("NFKC", str(value)).strip()
    text = re.sub(r"^'(.*)'$", r"\1", text)  # OpenML keeps some of ARFF's quotes
    if text in BLANKS and (text not in keep or not text):
        return None
    if text.lower() in ("true", "false"):  # each program has its own spelling
        return text.capitalize()
    return text.removesuffix(".0") if math.isfinite(_number(text)) else text


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def as_categories(column: "pd.Series[Any]", keep: Collection[str] = ()) -> "pd.Series[Any]":
    codes, raw = pd.factorize(column)
    words = BLANKS.intersection(keep)
    return categories_of(codes, [level_text(value, words) for value in raw])


def categories_of(codes: NDArray[Any], texts: Sequence[str | None]) -> "pd.Series[Any]":
    """Build a categorical column in normal form from `codes`, which index `texts`.

    A code of -1 or a text of None is a missing value.
    """
    levels = sorted(
        {text for text in texts if text is not None},
        key=lambda text: (_number(text) if math.isfinite(_number(text)) else math.inf, text),
    )
    position: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
    recode = np.array([*(position.get(text, -1) for text in texts), -1])
    return pd.Series(pd.Categorical.from_codes(recode[codes], pd.Index(levels)))


def as_numbers(name: str, column: "pd.Series[Any]") -> "pd.Series[Any]":
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        codes, raw = pd.factorize(column)
        parsed = []
        for code, text in enumerate(map(level_text, raw)):
            try:
                parsed.append(math.nan if text is None else float(text))
            except ValueError:
                raise InputError(
                    f"{name}: the numeric column {column.name} holds {text!r} "
                    f"in data row {(codes == code).argmax() + 1}."
                ) from None
        values = np.array([*parsed, math.nan])[codes]
    # Adding zero turns -0.0 into 0.0, so that equal tables have equal bytes.
    return pd.Series(np.where(np.isfinite(values), values, np.nan) + 0.0)
