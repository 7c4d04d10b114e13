"""Each dataset's means with their intervals."""

import io
import math
from pathlib import Path
from typing import NamedTuple

from fewtab.disk import write_atomically
from fewtab.hashing import digest
from fewtab.metrics import METRICS
from fewtab.reporting.papers import figures_of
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
    axis: str
    points: list[Point]


def save(view: View, path: Path) -> None:
    """Drawing is slow, so a picture holds a digest of what it shows, and is redrawn on change."""
    panels = [_panel(view, dataset) for dataset in view.datasets]
    labels = [view.label(method) for method in view.methods]
    stamp = digest(panels, labels, Path(__file__).read_bytes())
    if not (path.is_file() and stamp.encode() in path.read_bytes()):
        write_atomically(path, _draw(panels, labels, stamp))


def _panel(view: View, dataset: str) -> Panel:
    points = []
    figures = [figures_of(view, published) for published in view.results.description.published]
    for row, method in enumerate(view.methods):
        if (key := (dataset, method)) in view.comparable:
            mean, _, _, high = view.summaries[key]
            kind = REFERENCE if method in view.references else OURS
            points.append(Point(kind, row, mean, 0.0 if math.isnan(high) else high - mean))
            points += [Point(PUBLISHED, row, own[key][0]) for own in figures if key in own]
    metric = METRICS[view.metric(dataset)]
    axis = f"{metric.title} ({'higher' if metric.sign > 0 else 'lower'} is better)"
    return Panel(view.title(dataset), axis, points)


def _draw(panels: list[Panel], labels: list[str], stamp: str) -> bytes:
    import matplotlib
    from matplotlib.figure import Figure

    rows = math.ceil(len(panels) / 4)
    columns = math.ceil(len(panels) / rows)
    margin = 0.6 + 0.07 * max(map(len, labels))
    size = max(margin + 2.5 * columns, 6), 0.4 + rows * (1 + 0.24 * len(labels))
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
        handles = {}
        for axes, panel in zip(grid, panels, strict=False):
            for point in panel.points:
                style = {**STYLES[point.kind], "linestyle": "none", "markersize": 5}
                handles[point.kind] = axes.errorbar(
                    point.value, point.row, xerr=point.half_width or None, **style
                )
            axes.set(title=panel.title, xlabel=panel.axis, ylim=(len(labels) - 0.5, -0.5))
            axes.set_yticks(range(len(labels)), labels)
            axes.locator_params(axis="x", nbins=4)
            axes.grid(color="#E5E5E5")
            axes.spines[["top", "right"]].set_visible(False)
        for unused in grid[len(panels) :]:
            unused.set_visible(False)
        figure.legend(
            handles.values(), handles.keys(), loc="outside lower center", ncols=3, frameon=False
        )
        content = io.BytesIO()
        figure.savefig(
            content, format="png", dpi=130, metadata={"Software": None, "Comment": stamp}
        )
    return content.getvalue()
