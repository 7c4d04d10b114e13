"""Scores how likely two column names are to mean the same."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from fewtab.datasets.leaks import names
from fewtab.datasets.user.matching.units import WORDS as UNIT_WORDS

FILLERS = {
    "of",
    "the",
    "in",
    "per",
    "is",
    "has",
    "n",
    "no",
    "nr",
    "num",
    "number",
    "count",
    "total",
}
#: In each line, the words have the meaning of the first.
SYNONYMS = """
    sex gender
    education school schooling
    income salary earnings wage pay
    price cost
    mother mom mum
    father dad
    married marital
    race ethnicity
    job occupation
    city town
    zip postcode zipcode postal
    size area sqft sf sqm
    lot land plot
    duration length tenure
    smoker smoke smokes smoking
    quantity qty
    weight wt
    height ht
"""
MEANINGS = {word: line.split()[0] for line in SYNONYMS.splitlines() for word in line.split()}


def similarity(one: str, other: str) -> float:
    """Score two names from 0 to 1. Abbreviations count, and the order of the words does not.

    >>> similarity("Age", "age_years"), similarity("yr_built", "YearBuilt") > 0.8
    (1.0, True)
    """
    ours, theirs = _words(one), _words(other)
    if not (ours and theirs):
        return float(one.casefold() == other.casefold())
    covered = sorted([_covered(ours, theirs), _covered(theirs, ours)])
    score = max((covered[0] + 2 * covered[1]) / 3, _alike("".join(ours), "".join(theirs)))
    for short, long in ((ours, theirs), (theirs, ours)):
        if len(long) > 1 and short == ("".join(word[0] for word in long),):
            score = max(score, 0.8 if len(long) > 2 else 0.6)
    # Numbered columns, such as x1 and x2, differ only in their numbers.
    numbers = [re.findall(r"\d+", name) for name in (one, other)]
    return score * 0.6 if all(numbers) and numbers[0] != numbers[1] else score


@lru_cache(maxsize=2**14)
def _words(name: str) -> tuple[str, ...]:
    words = names.words(re.sub(r"(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name))
    words = " ".join(words).replace("square feet", "sqft").split()
    # A unit comes last. A word such as `year` elsewhere is a part of the name.
    plain = words[:-1] if len(words) > 1 and words[-1] in UNIT_WORDS else words
    return tuple([word for word in plain if word not in FILLERS] or words)


def _covered(words: tuple[str, ...], others: tuple[str, ...]) -> float:
    return sum(max(_alike(word, other) for other in others) for word in words) / len(words)


@lru_cache(maxsize=2**18)
def _alike(one: str, other: str) -> float:
    short, long = sorted((one, other), key=len)
    if long in (short, f"{short}s"):
        return 1.0
    if MEANINGS.get(short, short) == MEANINGS.get(long, long):
        return 0.9
    if len(short) < 2:
        return 0.0
    meanings = [word for word in MEANINGS if MEANINGS[word] == MEANINGS.get(long)]
    if len(short) > 2 and long.startswith(short):
        return 0.85 if len(short) > 3 or len(long) < 6 else 0.75
    if len(short) > 3 and any(word.startswith(short) for word in meanings):
        return 0.75
    letters = iter(long)
    if short[0] == long[0] and all(letter in letters for letter in short):  # as `hrs` in `hours`
        lacks_only_vowels = not set(long) - set(short) - set("aeiou")
        return 0.85 if lacks_only_vowels else 0.7 if 2 * len(short) >= len(long) else 0.4
    if len(short) > 2 and short in long:
        return 0.7 if long.endswith(short) or len(short) > 3 else 0.4
    matcher = SequenceMatcher(None, short, long)
    if matcher.quick_ratio() >= 0.75 and matcher.ratio() >= 0.75:
        return 0.9 * matcher.ratio()
    return 0.5 if matcher.find_longest_match().size >= 5 else 0.0
