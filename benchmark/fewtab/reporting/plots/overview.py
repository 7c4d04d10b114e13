"""Mean ranks from setting to setting, and against cost."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Any

from fewtab.config.figures import Overview
from fewtab.reporting.document import Block, Grid, Picture, Text, p_value
from fewtab.reporting.legends import metric_names
from fewtab.reporting.plots import canvas
from fewtab.reporting.timing import pretrainings
from fewtab.reporting.view import View
from fewtab.reporting.views import Views
from fewtab.statistics import Standing


def overview(figure: Overview, views: Views, path: Path) -> Iterator[Block]:
    chosen = [
        views.stated(setting, figure.metric) if figure.metric else views.leading(setting)
        for setting in figure.settings
    ]
    ranked = [
        (view, standing)
        for view in chosen
        if (standing := view.held_out_standing if figure.held_out else view.standing)
    ]
    if ranked:
        yield from _ranks(ranked) if figure.kind == "ranks" else _costs(figure, ranked, path)


def _ranks(ranked: list[tuple[View, Standing]]) -> Iterator[Block]:
    first = ranked[0][0]
    methods = list(
        dict.fromkeys(m for view, standing in ranked for m in view.compared if m in standing.ranks)
    )
    yield Text(
        f"{metric_names(first)}: mean ranks, where 1 is best. ▲ and ▼ mark a method that is better "
        f"or worse than {first.label(first.against)} across datasets, by Wilcoxon's test at 5% "
        "after Holm's correction within the row."
    )

    def entry(view: View, standing: Standing, method: str) -> Text:
        if method not in standing.ranks:
            return Text("–")
        mark = ""
        if standing.wilcoxon.get(method, 1) < 0.05:
            mark = " ▲" if standing.signs[method] > 0 else " ▼"
        best = standing.ranks[method] == min(standing.ranks.values())
        return Text(f"{standing.ranks[method]:.2f}{mark}", bold=best)

    rows = [
        [
            *map(Text, (view.setting, str(len(standing.datasets)))),
            *(entry(view, standing, method) for method in methods),
            Text(f"p {p_value(standing.friedman)}" if standing.friedman >= 0 else "–"),
            Text("tested" if standing.wilcoxon else "too few datasets"),
        ]
        for view, standing in ranked
    ]
    yield Grid(["Setting", "Datasets", *map(first.label, methods), "Friedman", "Wilcoxon"], rows)


def _costs(figure: Overview, ranked: list[tuple[View, Standing]], path: Path) -> Iterator[Block]:
    def seconds(view: View, dataset: str, method: str) -> float:
        cell = view.cells[dataset, method]
        pretraining = fmean([checkpoint.seconds for checkpoint in pretrainings(cell)] or [0])
        return max(pretraining + median(r.seconds for r in cell.runs if r.status == "ok"), 1e-5)

    panels = [
        (
            view.setting,
            {
                view.label(m): (
                    geometric_mean(seconds(view, d, m) for d in standing.datasets),
                    rank,
                )
                for m, rank in standing.ranks.items()
                if all((d, m) in view.scores for d in standing.datasets)
            },
        )
        for view, standing in ranked
    ]
    canvas.save(path, _draw, panels)
    yield Picture(path.name, figure.title)
    if ranked[0][0].results.description.design_datasets:
        yield Text(f"These ranks {'omit' if figure.held_out else 'include'} the design datasets.")
    yield Text(
        "The cost is one worker's time to pre-train, fit and score once, "
        "as the geometric mean over datasets."
    )


def _draw(figure: Any, panels: list[tuple[str, dict[str, tuple[float, float]]]]) -> None:
    labels, handles = list(dict.fromkeys(name for _, points in panels for name in points)), {}
    grid = canvas.panels(figure, len(panels), (3.4, 3.0), most=3, sharex=True, sharey=True)
    for axes, (title, points) in zip(grid, panels, strict=True):
        for label, point in points.items():
            style = canvas.style(labels.index(label))
            (handles[label],) = axes.plot(*point, linestyle="none", **style)
        axes.set(title=title, xscale="log", xlabel="Seconds", ylabel="Mean rank (lower is better)")
        axes.xaxis.set_major_formatter("{x:g}")
    canvas.legend(figure, handles)
