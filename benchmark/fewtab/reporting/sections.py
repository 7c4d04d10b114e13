"""Parts that both kinds of report are made of."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from fewtab.config.figures import Curve, Figure, Overview
from fewtab.evaluation.metrics import Metric
from fewtab.reporting.document import Block, Title
from fewtab.reporting.plots.curves import curve
from fewtab.reporting.plots.diagnostics import diagnostic
from fewtab.reporting.plots.overview import overview
from fewtab.reporting.view import View
from fewtab.reporting.views import Views


def figure_of(figure: Figure, views: Views, path: Path) -> Iterator[Block]:
    if isinstance(figure, Curve):
        return curve(figure, {name: views.leading(name) for name in figure.settings}, path)
    if isinstance(figure, Overview):
        return overview(figure, views, path)
    return diagnostic(figure, views.leading(figure.setting), path)


def further_views(views: Views, leading: View, groups: list[list[Metric]]) -> Iterator[View]:
    """A view of each group's metrics, less those of which the leading table has every score."""

    def adds_scores(metric: Metric) -> bool:
        return any(
            shown != metric and views.has_scores(leading.setting, dataset, metric)
            for dataset, shown in leading.metrics.items()
        )

    for group in groups:
        wanted = [metric for metric in group if adds_scores(metric)]
        if wanted and (view := views.of(leading.setting, *wanted)).scores:
            yield view


def section(title: str, blocks: Iterable[Block], level: int = 3) -> list[Block]:
    content = list(blocks)
    return [Title(title, level), *content] if content else []
