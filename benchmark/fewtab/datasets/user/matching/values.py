"""Finds the rule that makes one column's values most like another's, and says how well it fits."""

import math
import re
from dataclasses import replace
from typing import NamedTuple

from fewtab.config.recodings import ColumnRule, Value
from fewtab.datasets.leaks.names import words
from fewtab.datasets.user.levels import matching_levels
from fewtab.datasets.user.matching.profiles import Profile
from fewtab.datasets.user.matching.units import Conversion, conversions

YES = ("1", "y", "yes", "t", "true", "ja", "oui")
#: The opposite of each of those, in order.
NO = ("0", "n", "no", "f", "false", "nein", "non")
SEXES = {"male", "female"}
#: What a conversion adds to `_distance`, if the names state both units and if they do not.
STATED, GUESSED = -0.5, 1.0
#: A guessed conversion must bring the columns within this distance.
NEAR = 1.5


class Fit(NamedTuple):
    #: From 0 to 1.
    score: float
    rule: ColumnRule
    #: Whether such values would be a coincidence in unrelated columns, unlike yes and no.
    distinctive: bool = False


def fit(old: Profile, new: Profile) -> Fit | None:
    """Return None if no rule gives the old column the new one's type."""
    if old.is_empty or new.is_empty:
        return None
    if two := _of_two_levels(old, new):
        return two
    if old.numeric and new.numeric:
        return _of_numbers(old, new)
    return _of_levels(old, new) if old.levels and new.levels else None


def _of_numbers(old: Profile, new: Profile) -> Fit:
    def distance(conversion: Conversion) -> float:
        scale, offset, _ = conversion
        return _distance(old.mean * scale + offset, old.deviation * scale, new)

    known = list(conversions(f"{old.name} {old.unit}", f"{new.name} {new.unit}"))
    tens = [Conversion(10.0**power) for power in (-3, -2, -1, 1, 2, 3)]
    # Some conversion makes almost any two columns alike, so a guessed one has a price.
    priced = [(0.0, Conversion())]
    priced += [(STATED, one) for one in known if one.stated]
    priced += [(GUESSED, one) for one in known if distance(one) < NEAR]
    priced += [(2 * GUESSED, one) for one in tens if distance(one) < NEAR]
    gap, best = min((price + distance(one), one) for price, one in priced)
    rule = ColumnRule(column=old.name, scale=best.scale, offset=best.offset)
    return Fit(math.exp(-max(gap, 0) / 2), rule, are_one_measure(old, new))


def are_one_measure(old: Profile, new: Profile) -> bool:
    """Say whether both columns have the same narrow range far from zero, as blood pressures do."""
    if old.levels or new.levels or not all(0 < 4 * c.deviation < c.mean for c in (old, new)):
        return False
    return _distance(old.mean, old.deviation, new) < 0.6


def _distance(mean: float, deviation: float, other: Profile) -> float:
    shift = abs(mean - other.mean) / math.sqrt((deviation**2 + other.deviation**2) / 2)
    return shift + abs(math.log(deviation / other.deviation))


def _of_two_levels(old: Profile, new: Profile) -> Fit | None:
    """Match two ways to write yes and no, or a column such as `female` with one such as `sex`."""
    ours, theirs = _answers(old), _answers(new)
    distinctive = False
    if ours and theirs:
        if {old.name.casefold(), new.name.casefold()} == SEXES:
            theirs, distinctive = theirs[::-1], True
    elif ours or theirs:
        flag, other = (old, new) if ours else (new, old)
        if not (named := _named_levels(flag, other)):
            return None
        ours, theirs, distinctive = ours or named, theirs or named, True
    else:
        return None
    values = dict(zip(ours, theirs, strict=True))
    gap = abs(old.levels.get(ours[1], math.nan) - new.levels.get(theirs[1], math.nan))
    score = 0.7 if math.isnan(gap) else 0.8 - gap / 2
    return Fit(1.0 if distinctive else score, _rule(old, new, values), distinctive)


def with_both_answers(column: Profile) -> Profile:
    """Give a column whose only level is a yes or a no the other answer too, spelt in the same way.

    >>> with_both_answers(Profile("ill", False, {"Yes": 1.0})).levels
    {'Yes': 1.0, 'No': 0.0}
    """
    level = next(iter(column.levels), "")
    other = dict(zip(YES + NO, NO + YES, strict=True)).get(level.casefold())
    if len(column.levels) != 1 or not other:
        return column
    other = other.upper() if level.isupper() else other.title() if level.istitle() else other
    return replace(column, levels=column.levels | {other: 0.0})


def _answers(column: Profile) -> tuple[str, str] | None:
    """Return the column's words for no and yes, if it has just those."""
    if column.numeric and not column.levels:  # only 0 and 1 give this mean and deviation
        variance = column.mean * (1 - column.mean)
        return ("0", "1") if math.isclose(column.deviation**2, variance, rel_tol=1e-3) else None
    no, yes = ([x for x in column.levels if x.casefold() in answer] for answer in (NO, YES))
    return (no[0], yes[0]) if len(no) == len(yes) == 1 and len(column.levels) == 2 else None


def _named_levels(flag: Profile, other: Profile) -> tuple[str, str] | None:
    """Return the other column's two levels, with the one that the flag is named after last."""
    said = {*words(flag.name)} - {"is", "has"}
    if len(other.levels) != 2 or other.numeric:
        return None
    initials = {level.casefold() for level in other.levels} == {"m", "f"} and said <= SEXES
    for no, yes in (list(other.levels), list(other.levels)[::-1]):
        if said and {*words(yes)} == ({word[0] for word in said} if initials else said):
            return no, yes
    return None


def _of_levels(old: Profile, new: Profile) -> Fit | None:
    same = matching_levels(list(old.levels), list(new.levels))
    free = {level: _letters(level) for level in new.levels if level not in same.values()}
    rest = {level: _letters(level) for level in old.levels if level not in same}
    values = dict(same)
    for alike in (str.__eq__, _abbreviates) if len(rest) * len(free) < 10**5 else ():
        pairs = [(a, b) for a in rest for b in free if rest[a] and alike(rest[a], free[b])]
        for a, b in pairs:
            if sum(a == x or b == y for x, y in pairs) == 1:
                values[a] = b
                del rest[a], free[b]
    if not values or (rest and new.numeric):
        return None
    share = (_share(old, values) + _share(new, {b: a for a, b in values.items()})) / 2
    is_text = all(words(level) for level in [*old.levels, *new.levels])
    distinctive = is_text and share > 0.6 and (len(same) > 1 or not rest) and not _answers(old)
    if not (old.numeric or new.numeric):  # such levels are matched without a rule
        values = {a: b for a, b in values.items() if a not in same}
    return Fit(share, _rule(old, new, values), distinctive)


def _share(column: Profile, levels: dict[str, str]) -> float:
    share = sum(column.levels[level] for level in levels)
    return len(levels) / len(column.levels) if math.isnan(share) else share


def _letters(level: str) -> str:
    return re.sub(r"[\s_]|(?<!\d)[-./]|[-./](?!\d)", "", level.casefold())


def _abbreviates(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return short.isalpha() and long.startswith(short)


def _rule(old: Profile, new: Profile, values: dict[str, str]) -> ColumnRule:
    if old.numeric == new.numeric and all(a == b for a, b in values.items()):
        return ColumnRule(column=old.name)
    typed: dict[str, Value] = {a: float(b) if new.numeric else b for a, b in values.items()}
    return ColumnRule(column=old.name, values=typed)
