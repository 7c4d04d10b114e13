"""The critical-difference diagram of Demšar (2006)."""

import math
from collections.abc import Callable
from typing import Any

from fewtab.reporting.formatting import p_value
from fewtab.reporting.plots import canvas
from fewtab.statistics import Standing
from fewtab.statistics.paired import LEVEL
from fewtab.statistics.ranks import critical_difference, groups

NEEDS = "at least three methods with complete, paired runs on at least two datasets"
FONT_SIZE, CHARACTER = 8, 0.06  # points, inches
#: In inches: the longest axis, a row of labels, a row of bars, the room above the axis, and a gap.
AXIS, ROW, BAR, ABOVE, GAP = 2.0, 0.17, 0.07, 0.55, 0.08
MOST_TICKS = 8


def plot(label: Callable[[str], str], standing: Standing) -> canvas.Plot | None:
    """Draw the diagram, unless what it `NEEDS` is missing, so that Friedman's test is undefined."""
    if math.isnan(standing.friedman):
        return None
    ranks = standing.ranks
    methods = [(label(name), ranks[name]) for name in sorted(ranks, key=ranks.__getitem__)]
    bars = [(ranks[group[0]], ranks[group[-1]]) for group in groups(standing)]
    return canvas.Plot(_draw, (methods, bars, _difference(standing)), layout=None)


def caption(standing: Standing) -> str:
    if standing.friedman >= LEVEL:
        return (
            f"Friedman's test finds no difference at the 5% level (p {p_value(standing.friedman)}),"
            " so one bar joins all methods."
        )
    return (
        f"Friedman's test has p {p_value(standing.friedman)}. A bar joins methods that Nemenyi's "
        "test of all pairs cannot tell apart at the 5% level, as their ranks are within the "
        f"critical difference (CD) of {_difference(standing):.2f}."
    )


def width(label: Callable[[str], str], standing: Standing) -> float:
    """Estimate the width in inches, as measuring the text would import matplotlib."""
    longest = sorted(len(label(name)) + len(" (1.00)") for name in standing.ranks)[-2:]
    return _length(len(standing.ranks)) + 4 * GAP + CHARACTER * sum(longest)


def _length(methods: int) -> float:
    return min(max(0.2 * methods, 1.2), AXIS)


def _difference(standing: Standing) -> float:
    return critical_difference(len(standing.ranks), len(standing.datasets))


def _draw(
    figure: Any, methods: list[tuple[str, float]], bars: list[tuple[float, float]], critical: float
) -> None:
    """The coordinates are inches: right from rank 1, and down from the axis."""
    count, half = len(methods), math.ceil(len(methods) / 2)
    texts = [f"{label} ({rank:.2f})" for label, rank in methods]
    left, right = (
        2 * GAP + max(canvas.text_width(text, FONT_SIZE) for text in side)
        for side in (texts[:half], texts[half:])
    )
    length = _length(count)
    first_row = BAR * (len(bars) + 1) + GAP
    below = first_row + ROW * (half - 0.5) + GAP / 2
    figure.set_size_inches(left + length + right, ABOVE + below)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-left, length + right), ylim=(below, -ABOVE))
    axes.set_axis_off()

    def x(rank: float) -> float:
        return length * (rank - 1) / (count - 1)

    def line(xs: list[float], ys: list[float], **style: Any) -> None:
        axes.plot(xs, ys, **{"color": "black", "linewidth": 0.7} | style)

    def write(x: float, y: float, text: str, align: str = "center") -> None:
        axes.text(x, y, text, ha=align, va="center", fontsize=FONT_SIZE)

    line([0, length], [0, 0])
    for tick in range(1, count + 1):
        line([x(tick)] * 2, [0, -0.04])
    for tick in range(1, count + 1, math.ceil(count / MOST_TICKS)):
        write(x(tick), -0.12, str(tick))
    line([0, x(1 + critical)], [-0.3, -0.3], marker="|", markersize=4, markeredgewidth=0.7)
    write(x(1 + critical / 2), -0.42, f"CD = {critical:.2f}")
    for position, ((_, rank), text) in enumerate(zip(methods, texts, strict=True)):
        if position < half:
            row, end, beside, align = position, -GAP, -1.5 * GAP, "right"
        else:
            row, end, beside, align = count - 1 - position, length + GAP, length + 1.5 * GAP, "left"
        y = first_row + ROW * row
        line([x(rank), x(rank), end], [0, y, y])
        write(beside, y, text, align)
    for row, (best, worst) in enumerate(bars, 1):
        ends = [x(best) - 0.015, x(worst) + 0.015]
        line(ends, [BAR * row] * 2, color=canvas.COLOURS[0], linewidth=2.5, solid_capstyle="butt")
