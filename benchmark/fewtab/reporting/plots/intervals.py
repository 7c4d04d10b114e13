"""Each dataset's means with their intervals."""

import math
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from fewtab.evaluation.metrics import METRICS
from fewtab.reporting.papers import figures_of
from fewtab.reporting.plots import canvas
from fewtab.reporting.view import View

# From Okabe and Ito's palette for colour blindness. Each kind has its own shape too.
STYLES = {
    "ours, with its 95% interval": {"color": "#0072B2", "marker": "o"},
    "reference": {"color": "#555555", "marker": "s"},
    "published": {"color": "#D55E00", "marker": "D", "markerfacecolor": "none"},
}
OURS, REFERENCE, PUBLISHED = STYLES


class Point(NamedTuple):
    kind: str
    row: int
    value: float
    half_width: float = 0.0


class Panel(NamedTuple):
    title: str
    metric: str
    points: list[Point]


def intervals(view: View, path: Path) -> None:
    panels = [_panel(view, dataset) for dataset in view.datasets]
    canvas.save(path, _draw, panels, [view.label(method) for method in view.methods])


def _panel(view: View, dataset: str) -> Panel:
    points = []
    figures = [figures_of(view, published) for published in view.results.description.published]
    for row, method in enumerate(view.methods):
        if (key := (dataset, method)) in view.comparable:
            mean, _, _, high = view.summaries[key]
            kind = REFERENCE if method in view.references else OURS
            points.append(Point(kind, row, mean, 0.0 if math.isnan(high) else high - mean))
            points += [Point(PUBLISHED, row, own[key][0]) for own in figures if key in own]
    return Panel(view.title(dataset), view.metric(dataset), points)


def limits(panel: Panel) -> tuple[float, float] | None:
    """An interval that is far wider than most, or passes a perfect score, runs off the edge."""
    cap = 4 * median([point.half_width for point in panel.points if point.half_width] or [0])
    ends = [p.value + side * min(p.half_width, cap) for p in panel.points for side in (-1, 1)]
    if len(set(ends)) < 2:
        return None
    metric, low, high = METRICS[panel.metric], min(ends), max(ends)
    margin = 0.05 * (high - low)
    low, high = (
        (low, min(high, metric.ideal)) if metric.sign > 0 else (max(low, metric.ideal), high)
    )
    return low - margin, high + margin


def _draw(figure: Any, panels: list[Panel], labels: list[str]) -> None:
    margin, height = 0.6 + 0.07 * max(map(len, labels)), 1 + 0.24 * len(labels)
    grid = canvas.panels(figure, len(panels), (2.5, height), margin, sharey=True)
    handles = {}
    for axes, panel in zip(grid, panels, strict=True):
        for point in panel.points:
            style = {**STYLES[point.kind], "linestyle": "none", "markersize": 5}
            handles[point.kind] = axes.errorbar(
                point.value, point.row, xerr=point.half_width or None, **style
            )
        axes.set_xlim(limits(panel))
        axes.set(title=panel.title, xlabel=METRICS[panel.metric].axis)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        axes.set_yticks(range(len(labels)), labels)
        axes.locator_params(axis="x", nbins=4)
    canvas.legend(figure, handles)
