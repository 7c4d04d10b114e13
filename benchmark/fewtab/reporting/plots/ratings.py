"""Ratings with their intervals, and against cost. Each track has a panel."""

import math
from typing import Any, NamedTuple

from fewtab.reporting.plots import canvas

#: In inches.
ROW, PANEL, AXIS = 0.23, 2.5, 0.55
GREY = "#777777"


class Point(NamedTuple):
    label: str
    #: For a method that ran on a part of the tasks.
    mark: str
    rating: float
    #: NaN where it has no interval.
    low: float
    high: float
    seconds: float


#: For each title, and in it each set of tasks: its methods from the best down.
Panels = dict[str, dict[str, list[Point]]]


def intervals(panels: Panels, anchor: str) -> canvas.Plot:
    return canvas.Plot(_draw_intervals, (panels, anchor))


def costs(panels: dict[str, list[Point]]) -> canvas.Plot:
    return canvas.Plot(_draw_costs, (panels,))


def _draw_intervals(figure: Any, panels: Panels, anchor: str) -> None:
    rows = {
        title: list(dict.fromkeys(point.label for points in sets.values() for point in points))
        for title, sets in panels.items()
    }
    widest = max(canvas.text_width(label) for labels in rows.values() for label in labels)
    height = AXIS + ROW * max(3, *map(len, rows.values()))
    grid = canvas.panels(figure, len(panels), (PANEL + widest, height), most=2, sharex=True)
    names = list(dict.fromkeys(name for sets in panels.values() for name in sets))
    handles = {}
    for axes, (title, sets) in zip(grid, panels.items(), strict=True):
        labels = rows[title]
        marks = {p.label: p.mark for points in sets.values() for p in points if p.mark}
        axes.axvline(1000, color=GREY, linewidth=0.8, linestyle="--")
        for position, (name, points) in enumerate(sets.items()):
            style = canvas.style(names.index(name))
            shift = 0.32 * (position - (len(sets) - 1) / 2)
            for point in points:
                y = labels.index(point.label) + shift
                hollow = math.isnan(point.low)
                axes.plot([point.low, point.high], [y, y], color=style["color"], linewidth=1.2)
                (handles[f"{name}, no interval" if hollow else name],) = axes.plot(
                    point.rating, y, ls="", ms=4, fillstyle="none" if hollow else "full", **style
                )
        axes.set_yticks(range(len(labels)), [label + marks.get(label, "") for label in labels])
        axes.set(title=title, ylim=(len(labels) - 0.4, -0.6), xlabel=f"Rating ({anchor} = 1000)")
        axes.grid(axis="y", visible=False)
    canvas.legend(figure, handles)


def _draw_costs(figure: Any, panels: dict[str, list[Point]]) -> None:
    """The x-axis is the logarithm itself, as labels are placed on linear axes."""
    import textalloc

    grid = canvas.panels(figure, len(panels), (4.6, 3.2), most=2)
    for axes, (title, points) in zip(grid, panels.items(), strict=True):
        xs = [math.log10(point.seconds) for point in points]
        axes.scatter(xs, [point.rating for point in points], s=20, color=canvas.COLOURS[0])
        first, last = math.floor(min(xs) - 0.4), math.ceil(max(xs) + 0.4)
        powers = range(first, last + 1)
        axes.set_xticks(powers, [f"{10.0**power:.{max(-power, 0)}f}" for power in powers])
        axes.set(title=title, xlim=(first, last), xlabel="Seconds a run", ylabel="Rating")
        axes.margins(y=0.12)
    figure.draw_without_rendering()  # labels are placed in pixels, so settle the layout first
    for axes, points in zip(grid, panels.values(), strict=True):
        xs, ys = [math.log10(p.seconds) for p in points], [p.rating for p in points]
        textalloc.allocate(
            axes,
            xs,
            ys,
            [point.label + point.mark for point in points],
            x_scatter=xs,
            y_scatter=ys,
            textsize=8,
            linecolor=GREY,
            linewidth=0.5,
            margin=0.008,
            min_distance=0.015,
            avoid_label_lines_overlap=True,
        )
