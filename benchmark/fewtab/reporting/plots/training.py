"""The curves that methods log with `Context.log`, while they pre-train and while they fit."""

from typing import Any, NamedTuple

import numpy as np

from fewtab.analysis.records import Logged
from fewtab.analysis.table import Table
from fewtab.reporting.plots import canvas
from fewtab.utils.words import counted, listed

#: These bound a picture's size and time, however many runs are stored.
MOST_PANELS, MOST_POINTS = 16, 200
#: A larger value counts as a divergence, as an axis cannot hold it.
LARGEST = 1e100

#: Each stage has a title, and a word for what its curves are of.
STAGES = {"pretraining": ("Pre-training", "checkpoints"), "training": ("Training", "runs")}


class Line(NamedTuple):
    """A median with its quartiles, which are NaN at a step where no value is finite."""

    label: str
    steps: list[int]
    low: list[float]
    median: list[float]
    high: list[float]


def plot(table: Table, stage: str, found: Logged) -> canvas.Plot:
    panels = [
        (
            table.title(dataset),
            name,
            [line(table.label(m), curves) for m, curves in methods.items()],
        )
        for (dataset, name), methods in list(found.items())[:MOST_PANELS]
    ]
    return canvas.Plot(_draw, (panels, f"{STAGES[stage][0]} step"))


def caption(table: Table, stage: str, found: Logged) -> str:
    _, unit = STAGES[stage]
    text = (
        f"Each line is a method's median over its {unit}, with a band between the quartiles. "
        f"A step is one logged value, and a line ends where fewer than half of the {unit} go on."
    )
    diverged = dict.fromkeys(
        f"{table.label(method)} on {table.title(dataset)}"
        for (dataset, _), methods in found.items()
        for method, curves in methods.items()
        if not (np.abs(np.concatenate(curves)) < LARGEST).all()
    )
    if diverged:
        text += f" Values that are not finite are left out, for {listed([*diverged])}."
    if len(found) > MOST_PANELS:
        text += (
            f" The first {MOST_PANELS} of {counted(len(found), 'panel')} are shown: "
            "fewtab report with -d or -m chooses others."
        )
    return text


def line(label: str, curves: list[list[float]]) -> Line:
    """Summarise several trainings' values at each step.

    >>> line("a", [[3.0, 2.0, 1.0], [5.0, 4.0], [7.0]]).median
    [5.0, 3.0]
    """
    length = sorted(map(len, curves))[len(curves) // 2]
    steps = np.unique(np.linspace(0, length - 1, MOST_POINTS).round().astype(int))
    table = np.full((len(curves), len(steps)), np.nan)
    for row, values in zip(table, curves, strict=True):
        reached = steps[steps < len(values)]
        row[: len(reached)] = np.asarray(values)[reached]
    table[~(np.abs(table) < LARGEST)] = np.nan
    quartiles, known = np.full((3, len(steps)), np.nan), ~np.isnan(table).all(axis=0)
    if known.any():
        quartiles[:, known] = np.nanpercentile(table[:, known], [25, 50, 75], axis=0)
    # Rounded, so that another processor's last bit redraws nothing.
    low, median, high = ([float(f"{value:.6g}") for value in row] for row in quartiles)
    return Line(label, (steps + 1).tolist(), low, median, high)


def _draw(figure: Any, panels: list[tuple[str, str, list[Line]]], axis: str) -> None:
    handles: dict[str, Any] = {}
    grid = canvas.panels(figure, len(panels), (2.7, 2.1))
    for axes, (title, name, lines) in zip(grid, panels, strict=True):
        for label, steps, low, median, high in lines:
            index = [*handles, label].index(label)
            style, every = canvas.style(index), max(len(steps) // 5, 1)
            axes.fill_between(steps, low, high, color=style["color"], alpha=0.15, linewidth=0)
            (handles[label],) = axes.plot(
                steps, median, linewidth=1, markersize=3, markevery=(index % every, every), **style
            )
        values = [value for one in lines for value in one.low + one.high if not np.isnan(value)]
        if values and 0 < 100 * min(values) < max(values):
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
        else:
            axes.locator_params(axis="y", nbins=4)
        axes.locator_params(axis="x", nbins=4, integer=True, min_n_ticks=1)
        axes.set(title=title, xlabel=axis, ylabel=name)
    canvas.legend(figure, handles)
