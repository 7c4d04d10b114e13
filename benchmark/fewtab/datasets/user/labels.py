"""A user's target column: which rows have a label, and what the classes are called."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fewtab.datasets.dataset import (
    as_categories,
    categories_of,
    declared_levels,
    level_text,
    levels_of,
)
from fewtab.datasets.user.columns import Finding
from fewtab.datasets.user.missing import NO_NUMBER, NO_VALUE
from fewtab.datasets.user.parsing import parse

#: A target of whole numbers is read as classes if it has at most this many distinct values.
MOST_NUMBERED_CLASSES = 20
#: These short words in capitals are answers, not codes such as EU.
ANSWERS = {"YES", "NO", "POS", "NEG", "PASS", "FAIL", "GOOD", "BAD", "HIGH", "LOW", "UP", "DOWN"}


def are_classes(numbers: ArrayLike) -> bool:
    distinct = np.unique(numbers)
    whole = bool((distinct == distinct.round()).all())
    return len(distinct) == 2 or (whole and 2 < len(distinct) <= MOST_NUMBERED_CLASSES)


def blank(column: "pd.Series[Any]", words: Collection[str] = NO_VALUE) -> "pd.Series[bool]":
    if pd.api.types.is_numeric_dtype(column):
        return column.isna()
    return column.isna() | column.astype("string[pyarrow]").str.strip().isin(words)


def words_for_no_label(column: "pd.Series[Any]", as_written: bool) -> set[str]:
    """Return the words that mean a missing label in this column.

    `NA` is a class instead if the file or the user says so, or if the other labels are codes such
    as EU and AS.
    """
    if as_written:
        return {""}
    others = {str(value).strip() for value in column[~blank(column)].unique()}
    among_codes = all(re.fullmatch("[A-Z]{2,4}", value) for value in others) and others - ANSWERS
    return NO_VALUE - declared_levels(column) - ({"NA"} if among_codes else set())


def as_classes(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Convert labels to classes. Labels that are written differently stay different classes."""
    if pd.api.types.is_numeric_dtype(column):
        return as_categories(column)
    codes, raw = pd.factorize(column.astype("string[pyarrow]").str.strip())
    written = [unicodedata.normalize("NFC", label) for label in raw]
    usual = [_usual(label) for label in written]
    return categories_of(codes, usual if len(set(usual)) == len(set(written)) else written)


def doubtful_classes(
    name: str, column: "pd.Series[Any]", classes: "pd.Series[Any]"
) -> list[Finding]:
    """Report a class that may mean "no label", and two classes that spell the same number."""
    levels, findings = levels_of(classes), []
    numbers = parse(pd.Series(levels, dtype=object)).readings
    words = NO_NUMBER | {"inf", "-inf", "Inf", "-Inf"} if numbers else NO_VALUE
    words = words - declared_levels(column)
    if doubtful := [level for level in levels if level in words]:
        text = f"has the class {doubtful[0]!r}. If that means no label, empty those fields."
        findings.append(Finding(name, text))
    values = pd.Series(next(iter(numbers.values()), []), dtype=float).dropna()
    if len(twice := values[values.duplicated(keep=False)].sort_values(kind="stable").index):
        text = f"has both {levels[twice[0]]!r} and {levels[twice[1]]!r}, which are two classes."
        findings.append(Finding(name, text))
    return findings


def _usual(label: str) -> str:
    """Normalise a label that programs write in different ways, such as TRUE, 1.0 or 1.000e+00."""
    if re.fullmatch(r"-?(0|[1-9]\d*)([.,]0{1,2}|\.0{4,})", label):
        return re.split("[.,]", label)[0]
    if re.fullmatch(r"-?\d\.\d+[eE][-+]\d+", label):
        label = str(float(label))
    return (level_text(label) or label) if label.isascii() else label
