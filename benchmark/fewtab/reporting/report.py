"""An experiment's report: the result first, then the evidence, then the notes."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fewtab.config.figures import Curve, Figure, Overview
from fewtab.evaluation.metrics import Metric
from fewtab.reporting import formats, legends, notes, papers, table_files, tables
from fewtab.reporting.document import Block, Bullets, Grid, Picture, Text, Title
from fewtab.reporting.lead import lead
from fewtab.reporting.places import inside
from fewtab.reporting.plots.curves import curve
from fewtab.reporting.plots.diagnostics import diagnostic
from fewtab.reporting.plots.intervals import intervals
from fewtab.reporting.plots.overview import overview
from fewtab.reporting.view import View
from fewtab.reporting.views import Views
from fewtab.results import selection
from fewtab.results.schema import Results
from fewtab.statistics.claims import Verdict
from fewtab.utils.disk import write_atomically
from fewtab.utils.hashing import digest

#: The first tables of other metrics. Where one has two, they are for different tasks. Every
#: metric that is not here follows, in a table of its own.
FIRST_TABLES = [
    ("noise_spread",),
    ("pair_cosine",),
    ("accuracy",),
    ("balanced_accuracy",),
    ("auroc", "r2"),
    ("log_loss",),
]


class Report(NamedTuple):
    path: Path
    #: For each setting, and each further metric asked for, a table and its legend.
    headlines: dict[str, tuple[Grid, str]]
    #: Sentences on what is shown where a cell is stored more than once.
    remarks: list[str]


def write(results: Results, folder: Path, metrics: Sequence[Metric] = ()) -> Report:
    """Write a report, with its pictures and each table as CSV and LaTeX. Nothing is fitted.

    Args:
        results: Every stored cell of an experiment and profile.
        folder: The reports folder. Nothing outside it is written or deleted.
        metrics: Those asked for. Each dataset leads with the first that suits its task.

    Returns:
        The report's path, and what to print in a terminal.
    """
    path = inside(folder, results.experiment, f"{results.profile}.md")
    views = Views(selection.shown(results), metrics)
    results, description = views.results, results.description
    every = [views.leading(setting) for setting in results.settings]
    scored = [view for view in every if view.scores]
    verdicts = views.verdicts()

    def picture(name: str) -> Path:
        return path.with_name(f"{results.profile}-{_file_name(name)}.png")

    blocks: list[Block] = [Title(description.title, 1)]
    if not scored:
        blocks.append(Text("No run has a score yet."))
    evidence: list[Block] = []  # ROC curves back a table up. The other figures are the result.
    for position, figure in enumerate(description.figures, 1):
        content = _figure(figure, views, picture(f"figure-{position}"))
        (evidence if figure.kind == "roc" else blocks).extend(_section(figure.title, content, 2))
    headlines: dict[str, tuple[Grid, str]] = {}
    for view in scored:
        blocks.append(Title(view.setting[:1].upper() + view.setting[1:], 2))
        if description.only_data:
            blocks += tables.data(view)
        else:
            blocks += _setting(views, view, verdicts, picture(view.setting))
        headlines |= _headlines(views, view)
    blocks += [*evidence, *notes.closing(results, every)]
    table_files.write(blocks, path.with_name(f"{results.profile}-tables"))
    write_atomically(path, formats.markdown(blocks).encode())
    return Report(path, headlines, results.remarks)


def _figure(figure: Figure, views: Views, path: Path) -> Iterator[Block]:
    if isinstance(figure, Curve):
        return curve(figure, {name: views.leading(name) for name in figure.settings}, path)
    if isinstance(figure, Overview):
        return overview(figure, views, path)
    return diagnostic(figure, views.leading(figure.setting), path)


def _headlines(views: Views, view: View) -> dict[str, tuple[Grid, str]]:
    if view.results.description.only_data:
        grid = next(block for block in tables.data(view) if isinstance(block, Grid))
        return {view.setting: (grid, "")}
    text = " ".join([legends.legend(view).text, *legends.cautions(views, view.setting)])
    headlines = {view.setting: (tables.headline(view), text)}
    for other in _further_views(views, view, [[metric] for metric in views.asked]):
        title = f"{view.setting}, {legends.metric_names(other)}"
        headlines[title] = tables.headline(other), legends.legend(other).text
    return headlines


def _setting(views: Views, view: View, verdicts: list[Verdict], picture: Path) -> Iterator[Block]:
    if (result := lead(view, verdicts)).text:
        yield result
    yield tables.headline(view)
    yield legends.legend(view)
    if cautions := legends.cautions(views, view.setting):
        yield Bullets(cautions)
    intervals(view, views.stated(view.setting), picture)
    interval = "95% interval over repeats" if view.repeated else "95% interval"
    yield Picture(picture.name, f"Each method's mean and its {interval}, on each dataset")
    yield from _section("Intervals over repeats", tables.repeat_intervals(view))
    for other in _further_views(views, view, [[metric] for metric in views.asked]):
        content = [tables.headline(other), legends.legend(other), *tables.repeat_intervals(other)]
        yield from _section(legends.metric_names(other), content)
    yield from _section("Claims", papers.claims(views, view.setting, verdicts))
    yield from _section("Beside the published figures", papers.beside(views, view.setting))
    yield from _section("Paired differences", tables.differences(view))
    yield from _section("Across datasets", tables.ranks(view))
    yield from _section("Other metrics", _other_metrics(views, view))
    yield from _section("Tuning", tables.tuning(view))
    yield from _section("Cost", tables.costs(view))
    yield from _section("Data", tables.data(view))


def _other_metrics(views: Views, leading: View) -> Iterator[Block]:
    asked = {metric.name for metric in views.asked}
    first = {name for names in FIRST_TABLES for name in names}
    groups = [*FIRST_TABLES, *((name,) for name in views.known if name not in first)]
    metrics = [[views.metric(name) for name in names if name not in asked] for names in groups]
    for view in _further_views(views, leading, metrics):
        grid, title = tables.scores(view, marks=False), legends.metric_names(view)
        yield Title(title, 4)
        yield grid._replace(header=[title, *grid.header[1:]])


def _further_views(views: Views, leading: View, groups: list[list[Metric]]) -> Iterator[View]:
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


def _section(title: str, blocks: Iterable[Block], level: int = 3) -> list[Block]:
    content = list(blocks)
    return [Title(title, level), *content] if content else []


def _file_name(name: str) -> str:
    plain = table_files.plain(name)
    return name if plain == name else f"{plain}-{digest(name)[:6]}"
