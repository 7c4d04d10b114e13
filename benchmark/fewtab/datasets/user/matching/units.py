"""The conversions between common units, and what a column's name says about its unit."""

import re
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from fewtab.datasets.leaks.names import words

#: For each quantity: words in the names of its columns, and each unit's size by its spellings.
QUANTITIES: list[tuple[str, dict[str, float]]] = [
    (
        "weight mass wt wght",
        {"kg kgs kilograms": 1, "g gm grams": 1e-3, "lb lbs pounds": 0.45359, "oz ounces": 0.02835},
    ),
    (
        "height length width depth ht",
        {"m metres meters": 1, "cm": 0.01, "mm": 1e-3, "in inch inches": 0.0254, "ft feet": 0.3048},
    ),
    ("distance dist mileage", {"km kilometres": 1, "m metres meters": 1e-3, "mi miles": 1.6093}),
    ("speed", {"kmh kph": 1, "mph": 1.6093, "mps": 3.6}),
    (
        "area lot land size",
        {"sqm m2": 1, "sqft sf ft2": 0.092903, "acres acre": 4046.9, "ha hectares": 1e4},
    ),
    ("age tenure term", {"years year yrs yr": 1, "months month mos": 1 / 12, "days": 1 / 365.25}),
    ("gestation", {"weeks week wks": 7, "days": 1}),
    (
        "duration time",
        {"hours hrs h": 1, "minutes mins min": 1 / 60, "seconds secs sec s": 1 / 3600},
    ),
    ("rate share humidity", {"fraction": 1, "percent pct": 0.01}),
    ("price income salary amount cost", {"dollars usd euros eur": 1, "k thousands": 1e3}),
]
WORDS = {word for _, units in QUANTITIES for spellings in units for word in spellings.split()}


class Conversion(NamedTuple):
    scale: float = 1.0
    offset: float = 0.0
    #: Whether both columns name their units, so that the values need not show it.
    stated: bool = False


def conversions(old: str, new: str) -> Iterator[Conversion]:
    """Yield the conversions that are plausible between two columns, given their names and units.

    >>> list(conversions("height_in", "Height (cm)"))
    [Conversion(scale=2.54, offset=0.0, stated=True)]
    """
    ours, theirs = ({*words(text), *re.findall(r"[a-z]+2", text.lower())} for text in (old, new))
    for topics, units in QUANTITIES:
        named = [[u for u in units if said & {*u.split()}] for said in (ours, theirs)]
        if not (all(named) or (ours | theirs) & {*topics.split()}):
            continue
        for one, other in permutations(units, 2):
            if one in (named[0] or units) and other in (named[1] or units):
                yield Conversion(float(f"{units[one] / units[other]:.4g}"), stated=all(named))
    if any(word.startswith("temp") for word in ours | theirs):
        yield from (Conversion(1.8, 32), Conversion(0.5556, -17.78))
