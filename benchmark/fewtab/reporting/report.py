"""An experiment's report: the result first, then the evidence, then the notes."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fewtab.evaluation.metrics import Metric
from fewtab.reporting import claims, coverage, formats, legends, notes, papers, table_files, tables
from fewtab.reporting.document import Block, Bullets, Grid, Picture, Text, Title
from fewtab.reporting.html import page as html_page
from fewtab.reporting.latex import files
from fewtab.reporting.lead import lead
from fewtab.reporting.page_files import is_ours, replace_details, replace_page
from fewtab.reporting.places import inside
from fewtab.reporting.plots import intervals, ranks, training
from fewtab.reporting.rated import pages as rated
from fewtab.reporting.rated.leaderboards import Leaderboards
from fewtab.reporting.sections import figure_of, further_views, section
from fewtab.reporting.table_files import file_name
from fewtab.reporting.view import View
from fewtab.reporting.views import Views
from fewtab.results import selection
from fewtab.results.narrowing import EVERYTHING, Choice, narrowed
from fewtab.results.schema import Results
from fewtab.statistics.verdicts import Verdict
from fewtab.utils.hashing import digest

log = logging.getLogger(__name__)

#: The folder of an experiment's view.
VIEW = "view"
PREFACE = (
    "This is a view of the stored results. Its tests, Holm's correction and its ranks are over "
    "what it shows, and so can differ from the full report's. Claims are judged only there."
)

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
    #: The page for a browser, if there is one.
    html: Path | None = None


def write(
    results: Results,
    folder: Path,
    metrics: Sequence[Metric] = (),
    choice: Choice = EVERYTHING,
    html: bool = False,
) -> Written:
    """Write a report, with its pictures, its tables as files, and LaTeX. Nothing is fitted.

    Args:
        results: Every stored cell of an experiment and profile.
        folder: The reports folder. Nothing outside it is written or deleted.
        metrics: Those asked for. Each dataset leads with the first that suits its task.
        choice: It makes a view, which has a folder of its own and leaves the full report alone.
        html: Write a page for a browser too. One that is already there is always rewritten.

    Returns:
        The report's path, and what to print in a terminal.
    """
    place = (results.experiment, VIEW) if choice else (results.experiment,)
    path = inside(folder, *place, f"{results.profile}.md")
    views = Views(chosen(results, choice), metrics)
    description = results.description
    blocks: list[Block] = [Title(description.title, 1), *([Text(PREFACE)] if choice else [])]
    boards = Leaderboards(results, views, choice)
    if description.rated_against and boards.has_scores:
        headlines, latex = rated.write(boards, blocks, path)
        written = Written(path, headlines, views.results.remarks, latex)
    else:
        replace_details(path, {})
        written = _write_tables(views, blocks, path, choice)
    page = path.with_suffix(".html")
    if (html or is_ours(page)) and boards.has_scores:
        html_page.write(boards, page)
        return written._replace(html=page)
    if html:
        log.warning("%s has no scores to show, and so no HTML page.", results.experiment)
    if is_ours(page):
        page.unlink()
    return written


def _write_tables(views: Views, blocks: list[Block], path: Path, choice: Choice) -> Written:
    results, description = views.results, views.results.description
    every = [views.leading(setting) for setting in results.settings]
    scored = [view for view in every if view.scores]
    verdicts = [] if choice else views.verdicts
    if not scored:
        blocks.append(Text("No run has a score yet."))
    blocks += [*coverage.opening(every), *section("Verdicts", claims.summary(views), 2)]
    evidence: list[Block] = []  # ROC curves back a table up. The other figures are the result.
    for position, figure in enumerate(results.description.figures, 1):
        content = figure_of(figure, views, _picture(path, f"figure-{position}"))
        (evidence if figure.kind == "roc" else blocks).extend(section(figure.title, content, 2))
    headlines: dict[str, tuple[Grid, str]] = {}
    for_papers: list[files.Setting] = []
    drawn: set[str] = set()
    for view in scored:
        blocks.append(Title(view.setting[:1].upper() + view.setting[1:], 2))
        if description.only_data:
            blocks += tables.data(view)
        else:
            blocks += _setting(views, view, verdicts, path, published=not choice)
            blocks += section("Training curves", _curves(view, path, drawn))
            others = further_views(views, view, [[metric] for metric in views.asked])
            for_papers.append(files.Setting(view, list(others), _diagrams(view, path)))
        headlines |= _headlines(views, view)
    blocks += [*evidence, *notes.closing(results, every)]
    table_files.write(blocks, path.with_name(f"{results.profile}-tables"))
    files.write(for_papers, latex := path.with_name(f"{results.profile}-latex"))
    replace_page(path, formats.markdown(blocks))
    return Written(path, headlines, results.remarks, latex if for_papers else None)


def chosen(results: Results, choice: Choice) -> Results:
    """The cells that a report shows."""
    named = choice and (choice.methods or choice.against)
    shown = selection.shown(results if named else coverage.without_hidden(results))
    shown = narrowed(shown, choice) if choice else shown
    if (anchor := results.description.rated_against) and choice.against is None:
        # Means are marked where they are over other runs than the compared method's.
        changes = {"compare_to": anchor}
        shown.settings = {name: h.model_copy(update=changes) for name, h in shown.settings.items()}
    return shown


def _picture(page: Path, name: str) -> Path:
    """`name` must be fit for a file."""
    return page.with_name(f"{page.stem}-{name}.png")


def _headlines(views: Views, view: View) -> dict[str, tuple[Grid, str]]:
    if view.results.description.only_data:
        grid = next(block for block in tables.data(view) if isinstance(block, Grid))
        return {view.setting: (grid, "")}
    text = " ".join([legends.legend(view).text, *legends.cautions(views, view.setting)])
    headlines = {view.setting: (tables.headline(view), text)}
    for other in further_views(views, view, [[metric] for metric in views.asked]):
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
    yield from section("Intervals over repeats", tables.repeat_intervals(view))
    for other in further_views(views, view, [[metric] for metric in views.asked]):
        content = [tables.headline(other), legends.legend(other), *tables.repeat_intervals(other)]
        yield from section(legends.metric_names(other), content)
    yield from section("Claims", claims.in_full(views, view.setting))
    yield from section("Beside the published figures", papers.beside(views, view.setting))
    yield from section("Paired differences", tables.differences(view))
    yield from section("Across datasets", _ranks(view, page))
    yield from section("Other metrics", _other_metrics(views, view))
    yield from section("Tuning", tables.tuning(view))
    yield from section("Cost", tables.costs(view))
    yield from section("Data", tables.data(view))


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
    for view in further_views(views, leading, metrics):
        grid, title = tables.scores(view, marks=False), legends.metric_names(view)
        yield Title(title, 4)
        yield grid._replace(header=[title, *grid.header[1:]])
