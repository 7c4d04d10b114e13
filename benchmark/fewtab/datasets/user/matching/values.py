"""Finds the rule that makes one column's values most like another's, and says how well it fits."""

import math
import re
from typing import NamedTuple

from fewtab.config.recodings import ColumnRule, Value
from fewtab.datasets.leaks.names import words
from fewtab.datasets.user.levels import matching_levels
from fewtab.datasets.user.matching.profiles import Profile
from fewtab.datasets.user.matching.units import Conversion, conversions

YES, NO = {"1", "y", "yes", "t", "true", "ja", "oui"}, {"0", "n", "no", "f", "false", "nein", "non"}
SEXES = {"male", "female"}
#: Numbers are converted only if that brings them this much closer, in the units of `_distance`.
CLOSER = 1.0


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
        scale, offset, stated = conversion
        found = _distance(old.mean * scale + offset, old.deviation * scale, new)
        return found + (0 if conversion == Conversion() else -CLOSER / 2 if stated else CLOSER)

    known = conversions(f"{old.name} {old.unit}", f"{new.name} {new.unit}")
    tens = (Conversion(10.0**power) for power in (-3, -2, -1, 1, 2, 3))
    best = min([Conversion(), *known], key=distance)
    # A power of ten makes almost any two columns alike, so it needs more to gain.
    ten = min(tens, key=distance)
    extra = 0.0
    if distance(ten) + CLOSER < distance(best) and distance(ten) < 2.5 * CLOSER:
        best, extra = ten, CLOSER / 2
    gap = max(distance(best) + extra, 0)
    rule = ColumnRule(column=old.name, scale=best.scale, offset=best.offset)
    is_measure = not (old.levels or new.levels) and min(old.mean / old.deviation, 1e9) > 2
    return Fit(math.exp(-gap / 2), rule, is_measure and gap < 0.5)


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
    if not (old.numeric or new.numeric):  # such levels are matched without a rule
        values = {a: b for a, b in values.items() if a not in same}
    is_text = all(words(level) for level in [*old.levels, *new.levels])
    return Fit(share, _rule(old, new, values), is_text and share > 0.6 and not _answers(old))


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
