"""Scores along an axis of settings or parameters."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from fewtab.config.figures import Curve
from fewtab.reporting.document import Block, Grid, Picture, Text, number
from fewtab.reporting.plots import canvas
from fewtab.reporting.view import View

#: The position on the axis, the mean, and how far its interval reaches below and above it.
Line = list[tuple[int, float, float, float]]


def curve(figure: Curve, views: Mapping[str, View], path: Path) -> Iterator[Block]:
    if not figure.x:
        return
    along = [views[figure.settings[i % len(figure.settings)]] for i in range(len(figure.x))]
    series = figure.series or {along[0].label(name): (name,) for name in along[0].compared}
    owners = {dataset: view for view in along for dataset in view.datasets}
    lines: dict[str, dict[str, Line]] = {dataset: {} for dataset in owners}
    for label, methods in series.items():
        for i, view in enumerate(along):
            for dataset in view.datasets:
                key = dataset, methods[i % len(methods)]
                if key in view.comparable and key not in view.failed:
                    summary = view.summaries[key]
                    lines[dataset].setdefault(label, []).append((i, summary.mean, *summary.reach))
    shown = [(v.title(d), v.metrics[d].axis, lines[d]) for d, v in owners.items() if lines[d]]
    if not shown:
        return
    canvas.save(path, _draw, shown, list(series), figure.axis, figure.x)
    yield Picture(path.name, figure.title)
    text = (
        "The picture has means with their 95% intervals. The table has the means, and their "
        "change from first to last."
    )
    if any(view.failed for view in along):
        text += " Both leave out a cell that has a failed run."
    yield Text(text)
    rows, changes = [], dict[str, list[float]]()
    for dataset, view in owners.items():
        for label, line in lines[dataset].items():
            means, places = {i: mean for i, mean, *_ in line}, view.places[dataset]
            change = means.get(len(along) - 1, math.nan) - means.get(0, math.nan)
            changes.setdefault(label, []).append(abs(change))
            texts = [number(means[i], places) if i in means else "–" for i in range(len(along))]
            last = "–" if math.isnan(change) else number(change, places, signed=True)
            rows.append([*map(Text, (label, view.title(dataset), *texts, last))])
    in_target_units = any(view.metrics[name].decimals is None for name, view in owners.items())
    if len(along) == 2 and not in_target_units:
        rows += [
            [*map(Text, (label, "mean absolute", "", "", number(fmean(sizes), 4)))]
            for label, sizes in changes.items()
            if not math.isnan(sum(sizes))
        ]
    yield Grid(["Method", "Dataset", *figure.x, "Change"], rows)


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
