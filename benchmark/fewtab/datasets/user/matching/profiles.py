"""Summarises a column by the few facts that both a table and a saved model can give."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fewtab.datasets.dataset import is_categorical, level_text

SAMPLE_ROWS = 20_000
#: Numbers with at most this many distinct values may be codes for levels.
MOST_CODES = 12
#: This share of the values at each end is clipped, so that a mistyped one moves no mean.
TAIL = 0.01


@dataclass(frozen=True)
class Profile:
    name: str
    numeric: bool
    #: The share of the rows that has each level or code. A saved model's shares are NaN.
    levels: dict[str, float] = field(default_factory=dict)
    mean: float = np.nan
    deviation: float = np.nan
    #: The unit that was written with the numbers, such as `kg`.
    unit: str = ""

    @property
    def is_empty(self) -> bool:
        return not (self.deviation > 0 or (self.levels and not self.numeric))


def profile_of(column: "pd.Series[Any]", unit: str = "", tail: float = TAIL) -> Profile:
    name, values = str(column.name), column.dropna()
    if is_categorical(values):
        shares = values.value_counts(normalize=True, sort=False)
        return Profile(name, False, {str(level): x for level, x in shares.items() if x > 0})
    if values.empty:
        return Profile(name, True)
    values = values.sample(min(len(values), SAMPLE_ROWS), random_state=0)
    shares = values.value_counts(normalize=True).sort_index()
    codes = {}
    if len(shares) <= MOST_CODES:
        codes = {str(level_text(code)): share for code, share in shares.items()}
    else:
        values = values.clip(*values.quantile([tail, 1 - tail]))
    return Profile(name, True, codes, float(values.mean()), float(values.std(ddof=0)), unit)
