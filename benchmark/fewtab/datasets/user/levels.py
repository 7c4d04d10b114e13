"""Finding a level that was learnt under another spelling, as when 02139 arrives as 2139."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import pandas as pd

from fewtab.datasets.dataset import levels_of


def matching_levels(given: Sequence[str], learnt: Sequence[str]) -> dict[str, str]:
    """The learnt level for each given one: itself, or the only one with the same numeric value.

    >>> matching_levels(["2139", "1", "7", "Bonn"], ["02139", "True", "07", "007"])
    {'2139': '02139', '1': 'True'}
    """
    known, counts = set(learnt), Counter(map(_value, learnt))
    by_value = {_value(level): level for level in learnt if counts[_value(level)] == 1}
    # Where 1.1 and 1.10 both come, they are two levels, and only one of them was learnt.
    arrived = Counter(map(_value, given))
    return {
        level: level if level in known else by_value[_value(level)]
        for level in given
        if level in known or (_value(level) in by_value and arrived[_value(level)] == 1)
    }


def in_learnt_spelling(
    column: "pd.Series[Any]", learnt: Sequence[str]
) -> tuple["pd.Series[Any]", list[tuple[str, str]]]:
    """The column, and each level that was respelt with what it became."""
    matches = matching_levels(levels_of(column), learnt)
    respelt = {old: new for old, new in matches.items() if old != new}
    return column.cat.rename_categories(respelt), list(respelt.items())


def _value(level: str) -> Decimal | str:
    try:
        number = Decimal({"True": "1", "False": "0"}.get(level.capitalize(), level))
    except InvalidOperation:
        return level
    return number if number.is_finite() else level
