"""Our results beside a paper's figures, and the table of verdicts on its claims."""

from collections.abc import Iterator

from fewtab.config.description import Published
from fewtab.reporting.document import Block, Grid, Text, listed, number
from fewtab.reporting.legends import metric_names
from fewtab.reporting.tables import with_interval
from fewtab.reporting.view import Key, View
from fewtab.reporting.views import Views
from fewtab.statistics.claims import UNTESTED, VERDICTS, Verdict

Figures = dict[Key, tuple[float, ...]]


def wording(views: Views, verdict: Verdict) -> str:
    view, metric = views.stated(verdict.claim.setting), verdict.claim.metric
    text = f"{view.label(verdict.better)} beats {view.label(verdict.worse)}"
    return f"{views.metric(metric).title}: {text}" if metric else text


def claims(views: Views, setting: str, verdicts: list[Verdict]) -> Iterator[Block]:
    """`verdicts` are those of the whole experiment."""
    view = views.stated(setting)
    here = [verdict for verdict in verdicts if verdict.claim.setting == setting]
    with_test = dict.fromkeys(verdict.dataset for verdict in here if verdict.comparison)
    tested = [name for name in dict.fromkeys([*view.datasets, *with_test]) if name in with_test]
    if not tested:
        return

    def entry(verdict: Verdict | None) -> Text:
        if verdict is None or verdict.comparison is None:
            return Text(UNTESTED if verdict else "no claim")
        places = views.stated(setting, verdict.claim.metric).places[verdict.dataset]
        figures = number(verdict.comparison.difference.mean, places, signed=True)
        if (gain := verdict.claim.gains.get(verdict.dataset)) is not None:
            figures += f"; published {number(gain, places, signed=True)}"
        return Text(f"{verdict.word} ({figures})", bold=verdict.word != VERDICTS[0])

    text = (
        "Each verdict has our paired difference beside it. It is significant at 5% after Holm's "
        f"correction over all {len(verdicts)} of the experiment's claims, or else inconclusive. "
        "The marks ▲ and ▼ are corrected over other comparisons, and so can differ."
    )
    claimed = dict.fromkeys(verdict.dataset for verdict in here)
    if others := [view.title(name) for name in claimed if name not in tested]:
        text += f" Not tested: {listed(others)}."
    yield Text(text)
    yield from _which_metric(views, setting)
    by_claim: dict[tuple[str, str, str | None], dict[str, Verdict]] = {}
    for verdict in here:
        claim = verdict.better, verdict.worse, verdict.claim.metric
        by_claim.setdefault(claim, {})[verdict.dataset] = verdict
    rows = [
        [Text(wording(views, next(iter(row.values())))), *(entry(row.get(name)) for name in tested)]
        for row in by_claim.values()
    ]
    yield Grid(["Claim", *map(view.title, tested)], rows)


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
        if rows:
            interval = "95% interval over repeats" if view.repeated else "95% interval"
            yield Text(f"Our mean with its {interval}, beside {published.source}.")
            yield from _which_metric(views, setting)
            yield Grid(view.header(datasets), rows)


def _which_metric(views: Views, setting: str) -> Iterator[Block]:
    stated, leading = views.stated(setting), views.leading(setting)
    if any(stated.metrics[name] != leading.metrics[name] for name in stated.datasets):
        yield Text(f"This table is in the experiment's own metric: {metric_names(stated)}.")


def _three_lines(view: View, dataset: str, method: str, figures: Figures) -> list[str]:
    if (figure := figures.get((dataset, method))) is None:
        return ["–", "–", "–"]
    difference = view.summaries[dataset, method].mean - figure[0]
    return [
        with_interval(view, dataset, method),
        " ± ".join(f"{value:.10g}" for value in figure),
        number(difference, view.places[dataset], signed=True),
    ]
