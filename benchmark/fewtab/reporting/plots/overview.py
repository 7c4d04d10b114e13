"""Mean ranks from setting to setting, and against cost."""

from collections.abc import Iterator
from statistics import geometric_mean

from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table
from fewtab.config.figures import Overview
from fewtab.reporting.document import Block, Grid, Picture, Text
from fewtab.reporting.formatting import WINNERS, metric_names, p_value
from fewtab.reporting.plots import costs
from fewtab.statistics import Standing
from fewtab.statistics.paired import LEVEL


def overview(figure: Overview, analysis: Analysis, name: str) -> Iterator[Block]:
    chosen = [
        analysis.stated(setting, figure.metric) if figure.metric else analysis.leading(setting)
        for setting in figure.settings
    ]
    ranked = [
        (table, standing)
        for table in chosen
        if (standing := table.held_out_standing if figure.held_out else table.standing)
    ]
    if ranked:
        yield from _ranks(ranked) if figure.kind == "ranks" else _costs(figure, ranked, name)


def _ranks(ranked: list[tuple[Table, Standing]]) -> Iterator[Block]:
    first = ranked[0][0]
    methods = list(
        dict.fromkeys(
            m for table, standing in ranked for m in table.compared if m in standing.ranks
        )
    )

    def entry(table: Table, standing: Standing, method: str) -> Text:
        if method not in standing.ranks:
            return Text("–")
        mark = WINNERS[standing.signs[method] if standing.wilcoxon.get(method, 1) < LEVEL else 0]
        best = standing.ranks[method] == min(standing.ranks.values())
        return Text(f"{standing.ranks[method]:.2f}{mark}", bold=best)

    rows = [
        [
            *map(Text, (table.setting, str(len(standing.datasets)))),
            *(entry(table, standing, method) for method in methods),
            Text(f"p {p_value(standing.friedman)}" if standing.friedman >= 0 else "–"),
            Text("tested" if standing.wilcoxon else "too few datasets"),
        ]
        for table, standing in ranked
    ]
    yield Grid(["Setting", "Datasets", *map(first.label, methods), "Friedman", "Wilcoxon"], rows)
    yield Text(
        f"Each cell gives a mean rank in {metric_names(first.shown_metrics)}, where 1 is best. "
        f"▲ and ▼ mark a method that is better or worse than {first.label(first.against)} across "
        "datasets, by Wilcoxon's test at 5% after Holm's correction within the row."
    )


def _costs(figure: Overview, ranked: list[tuple[Table, Standing]], name: str) -> Iterator[Block]:
    panels: costs.Panels = {}
    for table, standing in ranked:
        for method, rank in standing.ranks.items():
            entries = [table.entry(dataset, method) for dataset in standing.datasets]
            if not any(entry.gap for entry in entries):
                seconds = geometric_mean(entry.runs.seconds for entry in entries)
                panels.setdefault(table.setting, []).append((table.label(method), seconds, rank))
    text = "The cost is the geometric mean of the seconds to tune, pre-train, fit and score once."
    if ranked[0][0].description.design_datasets:
        text += f" The ranks {'omit' if figure.held_out else 'include'} the development datasets."
    if panels:
        yield Picture(name, figure.title, costs.plot(panels, "Mean rank (lower is better)"), text)
