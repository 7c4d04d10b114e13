"""Our results beside a paper's figures."""

from collections.abc import Iterator

from fewtab.config.description import Published
from fewtab.reporting.document import Block, Grid, Text, number
from fewtab.reporting.legends import metric_names
from fewtab.reporting.tables import missing_runs, with_interval
from fewtab.reporting.view import Key, View
from fewtab.reporting.views import Views

Figures = dict[Key, tuple[float, ...]]


def figures_of(view: View, published: Published) -> Figures:
    """The published mean, and perhaps its ±, wherever we ran that method on the whole dataset.

    The view must be in the setting's own metric.
    """
    return {
        (dataset, method): figure if isinstance(figure, tuple) else (figure,)
        for method, row in published.figures.items()
        for dataset, figure in row.items()
        if published.setting == view.setting
        and (dataset, method) in view.comparable
        and not view.cells[dataset, method].sample
    }


def beside(views: Views, setting: str) -> Iterator[Block]:
    view = views.stated(setting)
    for published in view.results.description.published:
        figures = figures_of(view, published)
        datasets = [name for name in view.datasets if any(name == d for d, _ in figures)]
        rows = []
        for method in (name for name in view.methods if any(name == m for _, m in figures)):
            columns = [_three_lines(view, name, method, figures) for name in datasets]
            ours = Text(f"{view.label(method)}, ours", bold=True)
            names = ours, Text("published"), Text("difference")
            rows += [[name, *map(Text, line)] for name, *line in zip(names, *columns, strict=True)]
        for label, row in published.not_run.items() if rows else ():
            entries = (_as_printed(row.get(name)) for name in datasets)
            rows.append([Text(f"{label}, published"), *map(Text, entries)])
        if rows:
            interval = "95% interval over repeats" if view.repeated else "95% interval"
            yield Text(f"Our mean with its {interval}, beside {published.source}.")
            yield from which_metric(views, setting)
            yield Grid(view.header(datasets), rows)


def which_metric(views: Views, setting: str) -> Iterator[Block]:
    stated, leading = views.stated(setting), views.leading(setting)
    if any(stated.metrics[name] != leading.metrics[name] for name in stated.datasets):
        yield Text(f"This table is in the experiment's own metric: {metric_names(stated)}.")


def _three_lines(view: View, dataset: str, method: str, figures: Figures) -> list[str]:
    if (figure := figures.get((dataset, method))) is None:
        return ["–", "–", "–"]
    difference = view.summaries[dataset, method].mean - figure[0]
    return [
        f"{with_interval(view, dataset, method)} {missing_runs(view, (dataset, method))}".rstrip(),
        _as_printed(figure),
        number(difference, view.places[dataset], signed=True),
    ]


def _as_printed(figure: float | tuple[float, ...] | None) -> str:
    if figure is None:
        return "–"
    values = figure if isinstance(figure, tuple) else (figure,)
    return " ± ".join(f"{value:.10g}" for value in values)
