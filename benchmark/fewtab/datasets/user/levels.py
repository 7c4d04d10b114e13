"""Matches levels to those learnt under another spelling, as when 02139 arrives as 2139."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import pandas as pd

from fewtab.datasets.dataset import categories_of, levels_of, values_of


def matching_levels(given: Sequence[str], learnt: Sequence[str]) -> dict[str, str]:
    """Map each given level to a learnt one: itself, or the only one with the same numeric value.

    Letter case is ignored too, unless two of the learnt levels differ in nothing else.

    >>> matching_levels(["2139", "1", "7", "BONN"], ["02139", "True", "07", "007", "Bonn"])
    {'2139': '02139', '1': 'True', 'BONN': 'Bonn'}
    """
    known, counts = set(learnt), Counter(map(_value, learnt))
    by_value = {_value(level): level for level in learnt if counts[_value(level)] == 1}
    # If both 1.1 and 1.10 are given, they are different levels, so neither is matched by value.
    arrived = Counter(map(_value, given))
    by_letters = {level.casefold(): level for level in learnt}
    matches = {}
    for level in given:
        if level in known:
            matches[level] = level
        elif _value(level) in by_value and arrived[_value(level)] == 1:
            matches[level] = by_value[_value(level)]
        elif len(by_letters) == len(known) and level.casefold() in by_letters:
            matches[level] = by_letters[level.casefold()]
    return matches


def in_learnt_spelling(
    column: "pd.Series[Any]", learnt: Sequence[str]
) -> tuple["pd.Series[Any]", list[tuple[str, str]]]:
    """Respell a column's levels as they were learnt. Return it and the (old, new) spellings."""
    matches = matching_levels(levels_of(column), learnt)
    respelt = {old: new for old, new in matches.items() if old != new}
    if respelt:
        levels = [respelt.get(level, level) for level in levels_of(column)]
        column = pd.Series(
            categories_of(values_of(column), levels).array, column.index, name=column.name
        )
    return column, list(respelt.items())


def _value(level: str) -> Decimal | str:
    try:
        number = Decimal({"True": "1", "False": "0"}.get(level.capitalize(), level))
    except InvalidOperation:
        return level
    return number if number.is_finite() else level
