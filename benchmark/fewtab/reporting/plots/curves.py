"""Scores along an axis of settings or parameters."""

from collections.abc import Iterator, Sequence
from typing import Any

from fewtab.analysis.table import Table
from fewtab.config.figures import Curve
from fewtab.reporting.document import Block, Picture
from fewtab.reporting.plots import canvas

#: The position on the axis, the mean, and how far its interval reaches below and above it.
Line = list[tuple[int, float, float, float]]


def curve(figure: Curve, tables: Sequence[Table], name: str) -> Iterator[Block]:
    if not (along := [tables[i % len(tables)] for i in range(len(figure.x))]):
        return
    series = figure.series or {along[0].label(one): (one,) for one in along[0].compared}
    columns = {dataset: one for table in along for dataset, one in table.columns.items()}
    lines: dict[str, dict[str, Line]] = {dataset: {} for dataset in columns}
    for label, methods in series.items():
        for i, table in enumerate(along):
            for dataset in table.datasets:
                key = dataset, methods[i % len(methods)]
                if key in table.comparable and key not in table.failed:
                    summary = table.comparable[key].summary
                    lines[dataset].setdefault(label, []).append((i, summary.mean, *summary.reach))
    if shown := [(one.title, one.metric.axis, lines[d]) for d, one in columns.items() if lines[d]]:
        failed = " A cell with a failed run is left out." * any(table.failed for table in along)
        plot = canvas.Plot(_draw, (shown, [*series], figure.axis, figure.x))
        yield Picture(name, "Curves", plot, f"Each point is a mean with its 95% interval.{failed}")


def _draw(
    figure: Any,
    shown: list[tuple[str, str, dict[str, Line]]],
    labels: list[str],
    axis: str,
    x: tuple[str, ...],
) -> None:
    handles = {}
    grid = canvas.panels(figure, len(shown), (3.6, 3.2), most=3)
    for axes, (title, metric, lines) in zip(grid, shown, strict=True):
        for label, line in lines.items():
            index, (positions, means, *reach) = labels.index(label), zip(*line, strict=True)
            dodged = [
                position + 0.3 * ((index + 0.5) / len(labels) - 0.5) for position in positions
            ]
            style = {**canvas.style(index), "markersize": 4, "linewidth": 1}
            handles[label] = axes.errorbar(dodged, means, yerr=reach, **style)
        axes.set(title=title, xlabel=axis, ylabel=metric)
        axes.set_xticks(range(len(x)), x)
    canvas.legend(figure, handles)
