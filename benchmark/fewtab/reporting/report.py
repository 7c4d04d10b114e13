"""An experiment's report: the result first, then the evidence, then the notes."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fewtab.config.figures import Curve, Figure, Overview
from fewtab.evaluation.metrics import Metric
from fewtab.reporting import claims, coverage, formats, legends, notes, papers, table_files, tables
from fewtab.reporting.document import Block, Bullets, Grid, Picture, Text, Title
from fewtab.reporting.latex import files
from fewtab.reporting.lead import lead
from fewtab.reporting.places import inside
from fewtab.reporting.plots import canvas, intervals, ranks, training
from fewtab.reporting.plots.curves import curve
from fewtab.reporting.plots.diagnostics import diagnostic
from fewtab.reporting.plots.overview import overview
from fewtab.reporting.table_files import file_name
from fewtab.reporting.view import View
from fewtab.reporting.views import Views
from fewtab.results import selection
from fewtab.results.narrowing import EVERYTHING, Choice, narrowed
from fewtab.results.schema import Results
from fewtab.statistics.verdicts import Verdict
from fewtab.utils.disk import write_atomically
from fewtab.utils.garbage import fewer_collections
from fewtab.utils.hashing import digest

log = logging.getLogger(__name__)

#: The folder of an experiment's view.
VIEW = "view"
PREFACE = (
    "This is a view of the stored results. Its tests, Holm's correction and its ranks are over "
    "what it shows, and so can differ from the full report's. Claims are judged only there."
)
PICTURE = re.compile(r"^!\[.*\]\(([\w-]+\.png)\)$", re.MULTILINE)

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


class Written(NamedTuple):
    path: Path
    #: For each setting, and each further metric asked for, a table and its legend.
    headlines: dict[str, tuple[Grid, str]]
    #: Sentences on what is shown where a cell is stored more than once.
    remarks: list[str]
    #: The folder of fragments for a paper, where there are scores to show.
    latex: Path | None


@fewer_collections()
def write(
    results: Results, folder: Path, metrics: Sequence[Metric] = (), choice: Choice = EVERYTHING
) -> Written:
    """Write a report, with its pictures, its tables as files, and LaTeX. Nothing is fitted.

    Args:
        results: Every stored cell of an experiment and profile.
        folder: The reports folder. Nothing outside it is written or deleted.
        metrics: Those asked for. Each dataset leads with the first that suits its task.
        choice: It makes a view, which has a folder of its own and leaves the full report alone.

    Returns:
        The report's path, and what to print in a terminal.
    """
    place = (results.experiment, VIEW) if choice else (results.experiment,)
    path = inside(folder, *place, f"{results.profile}.md")
    views = Views(chosen(results, choice), metrics)
    results, description = views.results, results.description
    every = [views.leading(setting) for setting in results.settings]
    scored = [view for view in every if view.scores]
    verdicts = [] if choice else views.verdicts

    blocks: list[Block] = [Title(description.title, 1), *([Text(PREFACE)] if choice else [])]
    if not scored:
        blocks.append(Text("No run has a score yet."))
    blocks += [*coverage.opening(every), *_section("Verdicts", claims.summary(views), 2)]
    evidence: list[Block] = []  # ROC curves back a table up. The other figures are the result.
    for position, figure in enumerate(results.description.figures, 1):
        content = _figure(figure, views, _picture(path, f"figure-{position}"))
        (evidence if figure.kind == "roc" else blocks).extend(_section(figure.title, content, 2))
    headlines: dict[str, tuple[Grid, str]] = {}
    for_papers: list[files.Setting] = []
    drawn: set[str] = set()
    for view in scored:
        blocks.append(Title(view.setting[:1].upper() + view.setting[1:], 2))
        if description.only_data:
            blocks += tables.data(view)
        else:
            blocks += _setting(views, view, verdicts, path, published=not choice)
            blocks += _section("Training curves", _curves(view, path, drawn))
            others = _further_views(views, view, [[metric] for metric in views.asked])
            for_papers.append(files.Setting(view, list(others), _diagrams(view, path)))
        headlines |= _headlines(views, view)
    blocks += [*evidence, *notes.closing(results, every)]
    table_files.write(blocks, path.with_name(f"{results.profile}-tables"))
    files.write(for_papers, latex := path.with_name(f"{results.profile}-latex"))
    _replace_page(path, formats.markdown(blocks))
    return Written(path, headlines, results.remarks, latex if for_papers else None)


def chosen(results: Results, choice: Choice) -> Results:
    """The cells that a report shows."""
    named = choice and (choice.methods or choice.against)
    shown = selection.shown(results if named else coverage.without_hidden(results))
    return narrowed(shown, choice) if choice else shown


def _picture(page: Path, name: str) -> Path:
    """`name` must be fit for a file."""
    return page.with_name(f"{page.stem}-{name}.png")


def _replace_page(path: Path, text: str) -> None:
    """Pictures that only the old page had go, so that a paper cannot include an outdated one."""
    old = path.read_text("utf-8", "replace") if path.is_file() else ""
    write_atomically(path, text.encode())
    for name in {*PICTURE.findall(old)} - {*PICTURE.findall(text)}:
        canvas.remove(path.with_name(name))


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


def _setting(
    views: Views, view: View, verdicts: list[Verdict], page: Path, published: bool
) -> Iterator[Block]:
    """With `published`, the picture has the published figures beside the means."""
    if (result := lead(view, verdicts)).text:
        yield result
    yield tables.headline(view)
    yield legends.legend(view)
    if cautions := legends.cautions(views, view.setting):
        yield Bullets(cautions)
    picture = _picture(page, file_name(view.setting))
    intervals.plot(view, views.stated(view.setting) if published else None).save(picture)
    interval = "95% interval over repeats" if view.repeated else "95% interval"
    yield Picture(picture.name, f"Each method's mean and its {interval}, on each dataset")
    yield from _section("Intervals over repeats", tables.repeat_intervals(view))
    for other in _further_views(views, view, [[metric] for metric in views.asked]):
        content = [tables.headline(other), legends.legend(other), *tables.repeat_intervals(other)]
        yield from _section(legends.metric_names(other), content)
    yield from _section("Claims", claims.in_full(views, view.setting))
    yield from _section("Beside the published figures", papers.beside(views, view.setting))
    yield from _section("Paired differences", tables.differences(view))
    yield from _section("Across datasets", _ranks(view, page))
    yield from _section("Other metrics", _other_metrics(views, view))
    yield from _section("Tuning", tables.tuning(view))
    yield from _section("Cost", tables.costs(view))
    yield from _section("Data", tables.data(view))


def _ranks(view: View, page: Path) -> Iterator[Block]:
    others = {method for _, method in view.comparable if method in view.compared} - {view.against}
    if others and not any(method in others for _, method in view.ranked):
        text = (
            f"{view.setting} has no ranks and no critical-difference diagram, as no method has the "
            f"repeats and training rows of {view.label(view.against)}. Run it with their counts."
        )
        log.warning("%s", text)
        yield Text(text)
    for ranking in tables.rankings(view):
        yield from tables.ranks(view, ranking)
        if plot := ranks.plot(view, ranking.standing):
            plot.save(picture := _picture(page, _diagram_name(view, ranking)))
            yield Picture(picture.name, "The critical-difference diagram")
            yield Text(ranks.caption(view, ranking.standing))
        elif len(view.compared) > 1:
            yield Text(f"A critical-difference diagram needs {ranks.NEEDS}.")


def _diagram_name(view: View, ranking: tables.Ranking) -> str:
    return f"{'held-out-' if ranking.held_out else ''}ranks-{file_name(view.setting)}"


def _diagrams(view: View, page: Path) -> dict[str, files.Diagram]:
    """Those that `_ranks` drew, with captions that stand alone."""
    diagrams = {}
    for ranking in tables.rankings(view):
        standing, name = ranking.standing, _diagram_name(view, ranking)
        if ranks.plot(view, standing):
            caption = [
                f"{view.setting[:1].upper()}{view.setting[1:]}.",
                ranks.caption(view, standing),
            ]
            if ranking.held_out:
                caption.append("Datasets that were used to develop a method are left out.")
            caption += tables.left_out(view, standing, ranking.datasets)
            file, inches = _picture(page, name).name, ranks.width(view, standing)
            diagrams[name] = files.Diagram(file, " ".join(caption), inches)
    return diagrams


def _curves(view: View, page: Path, drawn: set[str]) -> Iterator[Block]:
    """Settings often share their pre-training, which is `drawn` for the first of them only."""
    for stage in training.STAGES:
        if found := training.logged(view, stage):
            plot = training.plot(view, stage, found)
            if (content := digest(plot.content)) not in drawn:
                drawn.add(content)
                plot.save(picture := _picture(page, f"{stage}-{file_name(view.setting)}"))
                yield Picture(picture.name, f"{training.STAGES[stage].title} curves")
                yield Text(training.caption(view, stage, found))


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
