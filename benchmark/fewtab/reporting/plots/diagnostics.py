"""Figures from the arrays that runs stored: ROC curves, token maps and correlations."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fewtab.analysis import records
from fewtab.analysis.table import Table
from fewtab.config.figures import Diagnostic
from fewtab.evaluation.diagnostics import ROC_POINTS
from fewtab.reporting.document import Block, Picture
from fewtab.reporting.plots import canvas

Vectors = dict[str, list[float]]
Stored = dict[tuple[str, str], list[Vectors]]  # for each dataset and method, each run's


def diagnostic(figure: Diagnostic, table: Table, name: str) -> Iterator[Block]:
    stored: Stored = {}
    for (dataset, method), runs in records.arrays(table, figure.key).items():
        if arrays := [vectors for vectors in runs if _can_draw(figure, vectors)]:
            stored[table.title(dataset), table.label(method)] = arrays
    arrange, draw, caption = KINDS[figure.kind]
    if stored:
        yield Picture(name, figure.title, canvas.Plot(draw, (arrange(figure, stored),)), caption)


def _can_draw(figure: Diagnostic, vectors: Vectors) -> bool:
    """A network that diverged leaves NaN, and one of width 1 has no second component."""
    if len({len(vector) for vector in vectors.values()}) != 1:
        return False
    array = np.array(list(vectors.values()))
    if not (np.abs(array) < np.finfo(np.float32).max).all():
        return False
    if figure.kind == "roc":
        return list(vectors) == ["true positive rate"] and array.shape == (1, ROC_POINTS)
    if figure.kind == "correlations":
        return bool(array.shape[0] == array.shape[1])
    named = ("\t" in name and name.split("\t")[0] in figure.columns for name in vectors)
    return min(array.shape) >= 2 and all(named)


def _mean_curves(figure: Diagnostic, stored: Stored) -> list[Any]:
    curves: dict[str, list[Any]] = {}
    for (dataset, method), runs in stored.items():
        mean = np.mean([run["true positive rate"] for run in runs], axis=0)
        curves.setdefault(dataset, []).append((method, mean.round(5).tolist()))
    return list(curves.items())


def _draw_roc(figure: Any, shown: list[Any]) -> None:
    handles: dict[str, Any] = {}
    for axes, (title, curves) in zip(
        canvas.panels(figure, len(shown), (3.4, 3.4)), shown, strict=True
    ):
        for method, rates in curves:
            index = [*handles, method].index(method)
            style = {
                **canvas.style(index),
                "markevery": (3 + 2 * index, 20),
                "markersize": 4,
                "linewidth": 1,
            }
            (handles[method],) = axes.plot(np.linspace(0, 1, len(rates)), rates, **style)
        axes.set(title=title, xlabel="False positive rate", ylabel="True positive rate")
    canvas.legend(figure, handles)


def _token_maps(figure: Diagnostic, stored: Stored) -> list[Any]:
    maps = []
    for (dataset, method), runs in stored.items():
        tokens = runs[0]
        centred = np.array(list(tokens.values())) - np.mean(list(tokens.values()), axis=0)
        axes = np.linalg.svd(centred, full_matrices=False)[2][:2]
        axes *= np.sign(axes.sum(axis=1, keepdims=True))  # a component's sign is arbitrary
        points = (centred @ axes.T).round(4).tolist()
        named = [(*name.split("\t", 1), *point) for name, point in zip(tokens, points, strict=True)]
        maps.append((f"{dataset}: {method}", named))
    return maps


def _draw_tokens(figure: Any, shown: list[Any]) -> None:
    handles: dict[str, Any] = {}
    grid = canvas.panels(figure, len(shown), (4.6, 4), most=2)
    for axes, (title, points) in zip(grid, shown, strict=True):
        for column, _, x, y in points:
            handles[column] = axes.scatter(
                x, y, s=24, **canvas.style([*handles, column].index(column))
            )
        axes.set(
            title=title, xlabel="First principal component", ylabel="Second principal component"
        )
        axes.margins(0.12)
    if len(handles) > 1:
        canvas.legend(figure, handles)
    canvas.label_points(figure, grid, [[point[1:] for point in points] for _, points in shown])


def _matrices(figure: Diagnostic, stored: Stored) -> list[Any]:
    return list(
        {
            dataset: (dataset, [*runs[0]], [*runs[0].values()])
            for (dataset, _), runs in stored.items()
        }.values()
    )


def _draw_correlations(figure: Any, shown: list[Any]) -> None:
    grid = canvas.panels(figure, len(shown), (6, 5), most=2)
    for axes, (title, names, matrix) in zip(grid, shown, strict=True):
        figure.colorbar(axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1), ax=axes, shrink=0.7)
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_yticks(range(len(names)), names)
        axes.set_title(title)
        axes.grid(False)


KINDS = {
    "roc": (_mean_curves, _draw_roc, "Each curve is the mean over runs, on the test rows."),
    "tokens": (
        _token_maps,
        _draw_tokens,
        "These are the first run's tokens, on their first two principal components.",
    ),
    "correlations": (
        _matrices,
        _draw_correlations,
        "These are Pearson's correlations on the training rows, with categories as numbered codes.",
    ),
}
