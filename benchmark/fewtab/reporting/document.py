"""The parts of a report, as plain text that each output format escapes in its own way."""

import math
from typing import NamedTuple

from fewtab.evaluation.metrics import Metric


class Text(NamedTuple):
    text: str
    bold: bool = False
    italic: bool = False
    link: str = ""  # a path from the page's folder


class Title(NamedTuple):
    text: str
    level: int


class Bullets(NamedTuple):
    items: list[str]


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[Text]]


class Picture(NamedTuple):
    file: str
    caption: str


Block = Title | Text | Bullets | Grid | Picture


def decimals(metric: Metric, typical: float) -> int:
    """The metric's own number of places, or else those that give four significant digits."""
    if metric.decimals is not None:
        return metric.decimals
    if not typical or not math.isfinite(typical):
        return 4
    return max(3 - math.floor(math.log10(abs(typical))), 0)


def number(value: float, places: int, signed: bool = False) -> str:
    """
    >>> number(-0.00001, 3, signed=True), number(-0.25, 2)
    ('0.000', '−0.25')
    """
    signed = signed and round(value, places) != 0
    return f"{value:{'+' if signed else ''}z.{places}f}".replace("-", "−")


def arrow(metric: Metric) -> str:
    return "↑" if metric.higher_is_better else "↓"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"= {p:.3f}"
