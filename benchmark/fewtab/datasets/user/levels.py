"""Matches levels to those learnt under another spelling, as when 02139 arrives as 2139."""

from collections import Counter
from collections.abc import Callable, Sequence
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


def absent_levels(given: Sequence[str], learnt: Sequence[str]) -> list[str]:
    """Return the learnt levels that are not given, spelt in the manner of those that are.

    There are none unless each given level is a different learnt one.

    >>> absent_levels(["YES"], ["no", "yes"]), absent_levels(["True"], ["0", "1"])
    (['NO'], ['False'])
    """
    matches = matching_levels(given, learnt)
    if not given or len(set(matches.values())) < len(given):
        return []
    absent = [level for level in learnt if level not in matches.values()]
    truths = {"0": "False", "1": "True", "False": "0", "True": "1"}
    manners: list[Callable[[str], str]] = [str, str.lower, str.upper, str.capitalize, str.title]
    manners += [lambda x: truths.get(x, x), lambda x: x.lstrip("0") or "0"]
    manners += [lambda x: x.zfill(len(given[0]))]
    for spell in manners:
        respelt = {spell(level): level for level in absent}
        is_theirs = all(spell(old) == new for new, old in matches.items())
        found = matching_levels([*given, *respelt], learnt)
        if is_theirs and len(found) == len(learnt) and found == matches | respelt:
            return list(respelt)
    return absent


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
