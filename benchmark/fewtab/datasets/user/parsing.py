"""Finds the ways in which one column can be read as numbers, without looking at other columns."""

from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.datasets.dataset import is_categorical
from fewtab.datasets.user import dates
from fewtab.datasets.user.missing import NO_NUMBER
from fewtab.datasets.user.numbers import GRAMMAR, MANY, Floats, look_numeric, read_numbers

Kind = Literal["numbers", "dates", "times"]

#: The largest share of stray values that is read as missing. It depends on whether the column is
#: declared numeric, has many distinct numbers, or has few. In the last case a value such as "3+"
#: may well be a level.
FEW_IF_FORCED, FEW_AMONG_MANY, FEW_AMONG_FEW = 0.2, 0.05, 0.01


class Parsed(NamedTuple):
    #: The column's values under each decimal mark or date order that fits all of them. It is empty
    #: if the column is not numeric.
    readings: dict[str, Floats]
    kind: Kind = "numbers"
    unit: str = ""
    #: Where only some values could be read, this marks the rows of those that could not.
    strays: NDArray[np.bool_] | None = None
    #: Whether the stray values are few enough to be read as missing.
    few_strays: bool = False


def parse(column: "pd.Series[Any]", forced: bool = False) -> Parsed:
    """Parse a column as numbers, dates or times.

    With `forced`, even a column that looks categorical is tried. In `readings`, the key "" means
    that the values are the same under any convention.
    """
    if pd.api.types.is_datetime64_any_dtype(column):
        return Parsed({"": dates.days(column)}, "dates")
    if column.dtype.kind == "m":
        return Parsed({"": dates.hours(column)}, "times")
    if not forced and (is_categorical(column) or pd.api.types.is_bool_dtype(column)):
        return Parsed({})
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.infer_dtype(column) == "decimal":
        return Parsed({"": column.to_numpy(np.float64, na_value=np.nan)})

    text = column.astype("string[pyarrow]").str.strip()
    text = text.mask(text.isin(NO_NUMBER))
    # Cells from a spreadsheet are already numbers, so their decimal mark is not in doubt.
    if column.dtype == object:
        cells = column.mask(text.isna()).infer_objects()
        if pd.api.types.is_float_dtype(cells):
            return Parsed({"": cells.to_numpy(np.float64)})
    with suppress(ValueError):  # the usual case, and much quicker than the rest
        numbers = np.asarray(text.astype("double[pyarrow]").to_numpy(float, na_value=np.nan), "f8")
        if not text.str.contains(".", regex=False).any():
            return Parsed({"": numbers})
        if not text.dropna().head(100).str.fullmatch(GRAMMAR[","]).all():
            return Parsed({".": numbers})

    codes, distinct = pd.factorize(text)
    values = pd.Series(distinct).str.replace("[¹²³⁰-⁹]", "^", regex=True)  # or 10² would be 102
    values = values.str.normalize("NFKC").str.replace("−", "-")

    def most(matches: Any) -> bool:
        return bool(
            max(np.mean(matches), np.asarray(matches, bool)[codes[codes >= 0]].mean()) > 0.5
        )

    kind: Kind
    if most(values.str.fullmatch(f"(?:{dates.ISO_DATE}|{dates.DATE})")):
        kind, readings, unit = "dates", dates.read_dates(values), ""
    elif most(values.str.fullmatch(dates.CLOCK)):
        kind, readings, unit = "times", {"": dates.read_times(values)}, ""
    elif forced or most(look_numeric(values)):
        kind, (readings, unit) = "numbers", read_numbers(values)
    else:
        return Parsed({})
    unread = {key: np.isnan(reading) for key, reading in readings.items()}
    if fit := {k: np.append(readings[k], np.nan)[codes] for k in readings if not unread[k].any()}:
        return Parsed(fit, kind, unit)
    by_row = [np.append(mask, False)[codes] for mask in unread.values()]
    strays = min(by_row, key=np.sum)
    few = _are_few(
        strays.sum(), (codes >= 0).sum(), len(np.unique(codes[(codes >= 0) & ~strays])), forced
    )
    # If two conventions fit equally many rows, a value is stray if either one cannot read it.
    tied = np.any([mask for mask in by_row if mask.sum() == strays.sum()], axis=0)
    return Parsed({}, kind, strays=tied if few else strays, few_strays=few)


def _are_few(strays: int, values: int, distinct: int, forced: bool) -> bool:
    """Say whether the strays are few. `distinct` counts the distinct values that could be read."""
    most = max(2, FEW_AMONG_MANY * values) if distinct > MANY else FEW_AMONG_FEW * values
    return bool(strays <= max(most, FEW_IF_FORCED * values if forced else 0))
