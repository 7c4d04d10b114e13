"""Numbers as people write them: with a decimal mark, grouped digits, and a unit or currency."""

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
#: Digits and no letter: a number, a time or a date, if perhaps in a form that we cannot read.
FIGURES = r"[^\pL]*\d[^\pL]*(?:[eE][-+]?\d+)?"
BAND = r"\d+ ?[-–] ?\d+|[<>≤≥]=? ?\d+|\d+\+"
#: With fewer different values, "2nd" and "3 rooms" are levels.
MANY = 12


def read_numbers(values: "pd.Series[str]") -> tuple[dict[str, Floats], str]:
    """The values under each decimal mark, with NaN for those that do not fit it, and their unit."""
    bare, unit = _without_unit(values)
    readings = {}
    for mark, rule in GRAMMAR.items():
        plain = bare.where(bare.str.fullmatch(f"(?:{rule})"), "nan")
        plain = plain.str.replace(f"[{GROUPING[mark]}]", "", regex=True).str.replace(",", ".")
        readings[mark] = np.array(plain.tolist(), np.float64)
    return readings, unit


def look_numeric(values: "pd.Series[str]") -> NDArray[np.bool_]:
    """For each of a column's different values, whether it is more likely a number than a level."""
    looks = values.str.fullmatch(FIGURES) & ~values.str.fullmatch(BAND)
    if len(values) > MANY:
        looks |= values.str.fullmatch(rf"[-+]?[\d.,]+ ?{UNIT}|[A-Z]{{3}} [-+]?[\d.,]+")
    return looks.to_numpy(bool)


def may_be_numbers(levels: Sequence[str]) -> bool:
    """Whether these are many, and one text around different numbers, as in "kr 5" or "shop 5"."""
    return (
        len(levels) > MANY and len({re.sub(NUMBER, "0", level, count=1) for level in levels}) == 1
    )


def _without_unit(values: "pd.Series[str]") -> tuple["pd.Series[str]", str]:
    """Without the text around most numbers, and with (5) as -5. Then that text.

    Where there is such text, a value that lacks it becomes empty.
    """
    values = values.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    parts = values.str.extract(rf"^([-+]?)(\D*?) ?({NUMBER}) ?(\D.*|)$")
    texts = Counter(parts[[1, 3]].dropna().itertuples(index=False, name=None))
    before, after = max(texts, key=texts.__getitem__, default=("", ""))
    if not before + after or re.match(r"[-:/.,]", after):
        return values, ""
    bare = (parts[0] + parts[2]).where((parts[1] == before) & (parts[3] == after), "")
    return bare.fillna(""), before + after
