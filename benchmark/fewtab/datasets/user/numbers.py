"""Parses numbers as people write them: with a decimal mark, grouped digits, and a unit."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]

GROUPING = {".": ", '’", ",": ". '’"}  # noqa: RUF001
GRAMMAR = {
    mark: rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{others}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][-+]?\d+)?|[-+]?(?i:inf|infinity)"
    for mark, others in GROUPING.items()
}
NUMBER = r"[-+]?[.,]?\d+(?:[.,'’ ]\d+)*(?:[eE][-+]?\d+)?"  # noqa: RUF001
UNIT = r"[^\d\s.,()+-][^\d]{0,11}"
#: Matches text with digits and no letters. It is a number, a time or a date, though perhaps in a
#: form that we cannot read.
FIGURES = r"[^\pL]*\d[^\pL]*(?:[eE][-+]?\d+)?"
BAND = r"\d+ ?[-–] ?\d+|[<>≤≥]=? ?\d+|\d+\+"
#: In a column with at most this many distinct values, "2nd" and "3 rooms" are levels.
MANY = 12


def read_numbers(values: "pd.Series[str]") -> tuple[dict[str, Floats], str]:
    """Parse the values under each decimal mark, and return the results and the unit.

    A value that does not fit a mark becomes NaN.
    """
    bare, unit = _without_unit(values)
    readings = {}
    for mark, rule in GRAMMAR.items():
        plain = bare.where(bare.str.fullmatch(f"(?:{rule})"), "nan")
        plain = plain.str.replace(f"[{GROUPING[mark]}]", "", regex=True).str.replace(",", ".")
        readings[mark] = np.array(plain.tolist(), np.float64)
    return readings, unit


def look_numeric(values: "pd.Series[str]") -> NDArray[np.bool_]:
    """Mark which of a column's distinct values are more likely numbers than levels."""
    looks = values.str.fullmatch(FIGURES) & ~values.str.fullmatch(BAND)
    if len(values) > MANY:
        looks |= values.str.fullmatch(rf"[-+]?[\d.,]+ ?{UNIT}|[A-Z]{{3}} [-+]?[\d.,]+")
    return looks.to_numpy(bool)


def may_be_numbers(levels: Sequence[str]) -> bool:
    """Say whether there are many levels that differ only in a number, like "kr 5" or "shop 5"."""
    return (
        len(levels) > MANY and len({re.sub(NUMBER, "0", level, count=1) for level in levels}) == 1
    )


def _without_unit(values: "pd.Series[str]") -> tuple["pd.Series[str]", str]:
    """Strip the unit from the values, and return them and the unit.

    The unit is the text that most often surrounds a number. If there is one, a value that lacks it
    becomes empty. A number in brackets, such as (5), becomes -5.
    """
    values = values.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    parts = values.str.extract(rf"^([-+]?)(\D*?) ?({NUMBER}) ?(\D.*|)$")
    texts = Counter(parts[[1, 3]].dropna().itertuples(index=False, name=None))
    before, after = max(texts, key=texts.__getitem__, default=("", ""))
    if not before + after or re.match(r"[-:/.,]", after):
        return values, ""
    bare = (parts[0] + parts[2]).where((parts[1] == before) & (parts[3] == after), "")
    return bare.fillna(""), before + after
