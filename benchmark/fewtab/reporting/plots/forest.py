"""Values with their intervals, in panels that share one row for each label."""

from collections.abc import Mapping
from statistics import median
from typing import Any, NamedTuple

from fewtab.reporting.plots import canvas

# The colours are from Okabe and Ito's palette for colour blindness, and each has its own shape.
BLUE = {"color": "#0072B2", "marker": "o"}
GREEN = {"color": "#009E73", "marker": ">"}
DARK = {"color": "#444444", "marker": "s"}
GREY = {"color": "#999999", "marker": "x"}
HOLLOW = {"color": "#D55E00", "marker": "D", "markerfacecolor": "none"}
#: These are the inches for a panel's title, and for its axis.
ABOVE, BELOW = 0.35, 0.5

#: By its name in the legend, each kind of point has a style.
Styles = Mapping[str, Mapping[str, str]]


class Point(NamedTuple):
    kind: str
    row: float
    value: float
    #: How far its interval reaches on each side.
    below: float = 0.0
    above: float = 0.0


class Panel(NamedTuple):
    title: str
    points: list[Point]
    axis: str
    #: A vertical line marks this value.
    line: float | None = None


def plot(panels: list[Panel], labels: list[str], styles: Styles) -> canvas.Plot:
    return canvas.Plot(_draw, (panels, labels, styles), layout=None)


def limits(panel: Panel) -> tuple[float, float] | None:
    """Choose an axis's ends. An interval that is far wider than most runs off the edge."""
    cap = 4 * median([reach for p in panel.points if (reach := max(p.below, p.above))] or [0])
    ends = [p.value - min(p.below, cap) for p in panel.points]
    ends += [p.value + min(p.above, cap) for p in panel.points]
    ends += [] if panel.line is None else [panel.line]
    if len(set(ends)) < 2:
        return None
    low, high = min(ends), max(ends)
    margin = 0.05 * (high - low)
    return low - margin, high + margin


def _draw(figure: Any, panels: list[Panel], labels: list[str], styles: Styles) -> None:
    handles = {}
    for axes, panel in zip(_laid_out(figure, len(panels), labels), panels, strict=True):
        for kind, style in styles.items():
            if points := [point for point in panel.points if point.kind == kind]:
                _, rows, values, below, above = zip(*points, strict=True)
                errors = (below, above) if any(below + above) else None
                handles[kind] = axes.errorbar(
                    values, rows, xerr=errors, linestyle="none", markersize=5, **style
                )
        if panel.line is not None:
            axes.axvline(panel.line, color="#555555", linewidth=0.8, zorder=1)
        axes.set_xlim(limits(panel))
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.set_title(panel.title, y=1)
        axes.set_xlabel(panel.axis)
        axes.locator_params(axis="x", nbins=4)
    canvas.legend(figure, handles, place="lower center")


def _laid_out(figure: Any, count: int, labels: list[str]) -> list[Any]:
    """Lay out the panels by hand, as a layout engine and ticks are slow over many panels."""
    from matplotlib.collections import LineCollection

    left, height = 0.3 + max(map(canvas.text_width, labels)), 0.24 * len(labels) + 0.2
    grid = canvas.panels(figure, count, (2.5, height + ABOVE + BELOW), left)
    width, whole_height = figure.get_size_inches()
    figure.subplots_adjust(
        left=left / width,
        right=1 - 0.2 / width,
        top=1 - ABOVE / whole_height,
        bottom=(BELOW + canvas.LEGEND_HEIGHT) / whole_height,
        wspace=0.14,
        hspace=(ABOVE + BELOW) / height,
    )
    lines = [[(0, row), (1, row)] for row in range(len(labels))]
    for axes in grid:
        if axes.get_subplotspec().is_first_col():
            axes.set_yticks(range(len(labels)), labels)
        else:
            axes.set_yticks([])
            across = LineCollection(lines, colors=canvas.GRID_COLOUR, linewidths=0.8, zorder=0)
            across.set_transform(axes.get_yaxis_transform())
            axes.add_collection(across, autolim=False)
    return grid
