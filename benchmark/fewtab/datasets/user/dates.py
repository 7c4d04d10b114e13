"""Parses dates as days since 1970, and times of day as hours. pandas is told each date format."""

from typing import Any

import numpy as np
import pandas as pd

from fewtab.datasets.user.numbers import Floats

CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp][Mm])?"
DAY = (
    r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}"
    r"|(?:\d\d?\.?[-/ ]?[A-Za-z]{3,9}\.?,?[-/ ]?|[A-Za-z]{3,9}\.? \d\d?,? )\d{2,4}"
)
DATE = rf"(?:[A-Z][a-z]{{2,8}}, )?({DAY})(?:(?:T|,? )({CLOCK} ?(?:Z|UTC|[-+]\d\d:?\d\d)?))?"
ISO_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?|\d{8}T\d{6}Z?"
#: These formats are unambiguous, so they are tried under every order. A space stands for any
#: separator.
CLEAR = ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%b %d %y", "%B %d %y"]
ORDERS = {
    "dmy": ["%d %m %Y", "%d %m %y", "%d %b %y", "%d %B %y"],
    "mdy": ["%m %d %Y", "%m %d %y", "%d %b %y", "%d %B %y"],
    "ymd": ["%y %m %d", "%y %b %d"],
}


def read_dates(values: "pd.Series[str]") -> dict[str, Floats]:
    """Parse the values under each order of day, month and year.

    Those that do not fit become NaN.
    """
    if values.str.fullmatch(ISO_DATE).all():
        moments = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce")
        return dict.fromkeys(ORDERS, days(moments))
    parts = values.str.extract(f"^{DATE}$")
    fields = parts[0].str.replace(r"([A-Za-z]+)", r" \1 ", regex=True)
    fields = fields.str.replace(r"[-/., ]+", " ", regex=True).str.strip()
    clock, readings = _since_midnight(parts[1].fillna("").replace("", "0:00")), {}
    codes, distinct = pd.factorize(fields.fillna(""))
    for order, formats in ORDERS.items():
        tries = (pd.to_datetime(distinct, format=f, errors="coerce") for f in [*CLEAR, *formats])
        first = pd.DataFrame({i: t.as_unit("s") for i, t in enumerate(tries)}).min(axis=1)
        readings[order] = days(first.iloc[codes].set_axis(values.index) + clock)
    return readings


def read_times(values: "pd.Series[str]") -> Floats:
    return hours(_since_midnight(values.where(values.str.fullmatch(CLOCK))))


def days(moments: "pd.Series[Any]") -> Floats:
    since = pd.to_datetime(moments, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    return np.asarray((since / pd.Timedelta(days=1)).to_numpy(np.float64, na_value=np.nan))


def hours(durations: "pd.Series[Any]") -> Floats:
    return np.asarray(durations.dt.total_seconds().to_numpy(np.float64, na_value=np.nan) / 3600)


def _since_midnight(clocks: "pd.Series[str]") -> "pd.Series[Any]":
    codes, distinct = pd.factorize("1970-01-01 " + clocks, use_na_sentinel=False)
    moments = pd.to_datetime(distinct, format="mixed", utc=True, errors="coerce")
    return pd.Series(moments[codes] - pd.Timestamp(0, tz="UTC").as_unit("s"), clocks.index)
