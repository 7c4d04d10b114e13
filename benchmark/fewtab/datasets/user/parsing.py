"""Telling numbers and dates from categories, however people have written them."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.datasets.dataset import BLANKS, is_categorical
from fewtab.utils.errors import InputError

Floats = NDArray[np.float64]
Readings = dict[str, Floats]  # a column's numbers, under each decimal mark that fits it

#: Among numbers these mean "missing" too. Among words they may be levels.
NO_NUMBER = BLANKS | {"-", "--", "–", "—", ".", "None", "none", "NAN", "na", "<NA>", "NaT"}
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
ISO_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?"
WORDED_DATE = r"(?:\d\d?\.?[ -]\pL{3,9}\.?|\pL{3,9}\.? \d\d?,?)[ -]\d{2,4}"
#: With fewer different values, "2nd" and "3 rooms" are levels.
MANY = 12


class ParsedTable(NamedTuple):
    frame: pd.DataFrame
    #: The decimal mark, where it was given or the table shows one.
    decimal: str | None


def parse_columns(
    subject: str,
    frame: pd.DataFrame,
    categorical: Collection[str],
    numeric: Collection[str],
    decimal: str | None = None,
    delimiter: str | None = None,
) -> ParsedTable:
    """The table with float64 for every numeric column. The others are left as they are."""
    found = {
        str(name): _readings(subject, column, name in numeric)
        for name, column in frame.items()
        if name not in categorical
    }
    marks = {mark for readings in found.values() if len(readings) == 1 for mark in readings} - {""}
    columns: dict[Any, Any] = dict(frame.items())
    for name, readings in found.items():
        usual = {"."} if delimiter != ";" and "" not in readings else set()
        if len(readings) > 1:
            # Only 1.234, in a file that is not split by semicolons, may be read without evidence.
            plain = not frame[name].astype(str).str.contains(",").any()
            choice = {decimal} if decimal else marks or (usual if plain else set())
            if len(choice) != 1:
                value = frame[name].iloc[
                    np.flatnonzero(np.abs(readings["."] - readings[","]) > 0)[0]
                ]
                raise InputError(
                    f"{subject}: {value!r} in the column {name} can be read two ways. "
                    "Give the decimal mark: --decimal . or --decimal ,"
                )
            columns[name] = readings[min(choice)]
        elif readings:
            (columns[name],) = readings.values()
    shown = marks.pop() if len(marks) == 1 else None
    return ParsedTable(pd.DataFrame(columns, index=frame.index, copy=False), decimal or shown)


def _readings(subject: str, column: "pd.Series[Any]", forced: bool) -> Readings:
    """Empty for categories. The mark is "" where it makes no difference."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return {"": _days(column)}
    if not forced and (is_categorical(column) or pd.api.types.is_bool_dtype(column)):
        return {}
    if pd.api.types.is_numeric_dtype(column):
        return {"": column.to_numpy(np.float64, na_value=np.nan)}
    if column.dtype == object and any(map(pd.api.types.is_list_like, column)):
        raise InputError(f"{subject}: the column {column.name} holds lists. Leave it out: --drop.")

    text = column.astype("string[pyarrow]").str.strip()
    text = text.mask(text.isin(NO_NUMBER))
    with suppress(ValueError):  # the usual case, and much quicker than the rest
        numbers = np.asarray(text.astype("double[pyarrow]").to_numpy(float, na_value=np.nan), "f8")
        if not text.str.contains(".", regex=False).any():
            return {"": numbers}
        if not text.dropna().head(100).str.fullmatch(GRAMMAR[","]).all():
            return {".": numbers}

    codes, distinct = pd.factorize(text)
    values = pd.Series(distinct).str.replace("[¹²³⁰-⁹]", "^", regex=True)  # or 10² would be 102
    values = values.str.normalize("NFKC").str.replace("−", "-")
    if values.str.fullmatch(ISO_DATE).all():
        with suppress(ValueError):
            return {"": _days(pd.to_datetime(text, format="ISO8601", utc=True))}
    looks = values.str.fullmatch(FIGURES) & ~values.str.fullmatch(BAND)
    looks |= values.str.fullmatch(WORDED_DATE)
    if len(values) > MANY:
        looks |= values.str.fullmatch(rf"[-+]?[\d.,]+ ?{UNIT}|[A-Z]{{3}} [-+]?[\d.,]+")
    if not (forced or looks.mean() > 0.5 or looks.to_numpy(bool)[codes[codes >= 0]].mean() > 0.5):
        return {}

    bare = _without_units(values)
    fits = {mark: bare.str.fullmatch(f"(?:{rule})") for mark, rule in GRAMMAR.items()}
    if found := {m: np.append(_parse(bare, m), np.nan)[codes] for m in fits if fits[m].all()}:
        same = len(found) == 2 and np.array_equal(found["."], found[","], equal_nan=True)
        return {"": found["."]} if same else found
    row = int(np.argmax(codes == max(fits.values(), key=sum).to_numpy(bool).argmin()))
    raise InputError(
        f"{subject}: the column {column.name} looks numeric, but {text.iloc[row]!r} in data row "
        f"{column.index[row] + 1} is neither a number like the others nor a date like 2024-01-31. "
        "Fix it, or declare the column categorical (--categorical), or drop it (--drop)."
    )


def may_be_numbers(levels: Sequence[str]) -> bool:
    """Whether these are many, and one text around different numbers, as in "kr 5" or "shop 5"."""
    return (
        len(levels) > MANY and len({re.sub(NUMBER, "0", level, count=1) for level in levels}) == 1
    )


def _without_units(values: "pd.Series[str]") -> "pd.Series[str]":
    """Without the text that stands around every number, and with (5) as -5."""
    values = values.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    parts = values.str.extract(rf"^([-+]?)(\D*?) ?({NUMBER}) ?(\D.*|)$")
    if parts[2].isna().any() or parts[1].nunique() > 1 or parts[3].nunique() > 1:
        return values
    return values if re.match(r"[-:/.,]", parts[3].iloc[0]) else parts[0] + parts[2]


def _parse(values: "pd.Series[str]", mark: str) -> Floats:
    plain = values.str.replace(f"[{GROUPING[mark]}]", "", regex=True).str.replace(",", ".")
    return np.array(plain.tolist(), np.float64)


def _days(moments: "pd.Series[Any]") -> Floats:
    days = (pd.to_datetime(moments, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return np.asarray(days.to_numpy(np.float64, na_value=np.nan))
