"""The ways in which one column can be read as numbers. No other column is looked at."""

from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from fewtab.datasets.dataset import BLANKS, is_categorical
from fewtab.datasets.user import dates
from fewtab.datasets.user.numbers import GRAMMAR, Floats, look_numeric, read_numbers

Kind = Literal["numbers", "dates", "times"]

#: Among numbers these mean "missing" too. Among words they may be levels.
NO_NUMBER = BLANKS | {"-", "--", "–", "—", ".", "None", "none", "NAN", "na", "<NA>", "NaT"}


class Parsed(NamedTuple):
    #: The column under each decimal mark or date order that fits it all. None fits categories.
    readings: dict[str, Floats]
    kind: Kind = "numbers"
    unit: str = ""
    #: Where only some values could be read, the position of the first that could not.
    odd: int | None = None


def parse(column: "pd.Series[Any]", forced: bool = False) -> Parsed:
    """`forced` tries even a column that looks like categories. The key "" is for any convention."""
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
    if column.dtype == object:  # as from a sheet, whose numbers have no decimal mark to doubt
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
    return Parsed({}, kind, odd=int(np.argmax(codes == min(unread.values(), key=np.sum).argmax())))
