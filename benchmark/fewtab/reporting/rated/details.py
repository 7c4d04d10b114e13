"""The pages that a rated report links to: a track, a track's setting, figures and notes."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from fewtab.reporting import claims, coverage, information, legends, notes, papers
from fewtab.reporting.document import Block, Bullets, Grid, Picture, Text, Title, p_value
from fewtab.reporting.plots import ranks
from fewtab.reporting.rated import grids, sentences
from fewtab.reporting.rated.leaderboard import Leaderboard, Ranking, Selection
from fewtab.reporting.sections import figure_of, section
from fewtab.reporting.view import View
from fewtab.reporting.views import Views
from fewtab.statistics.paired import LEVEL
from fewtab.statistics.ranks import critical_difference


def track_page(board: Leaderboard, track: str) -> Iterator[Block]:
    """Over all its settings."""
    selection, tables = Selection(track), list[Grid]()
    for held_out, shown in _scopes(board, selection).items():
        part = selection._replace(held_out=held_out)
        by_setting = {s: board.ranking(part._replace(setting=s)) for s in board.settings(track)}
        content: dict[str, list[Block]] = {
            "": [Text(sentences.answer(board, shown)), grids.ranking(board, shown)],
            "By setting": _side_by_side(board, by_setting),
            "By task type": _by_kind(board, part),
            "Win rates of the row against the column": (
                [grids.win_rates(board, shown)] if shown.ratings.methods else []
            ),
        }
        yield Title(_scope_title(board, shown), 2)
        for title, blocks in content.items():
            yield from section(title, blocks) if title else blocks
            tables += [block for block in blocks if isinstance(block, Grid)]
    yield Text(sentences.legend(board, tables))


def setting_page(board: Leaderboard, selection: Selection, picture: Path) -> Iterator[Block]:
    blocks: list[Block] = []
    for held_out, shown in _scopes(board, selection).items():
        blocks += [Title(_scope_title(board, shown), 2), Text(sentences.answer(board, shown))]
        blocks.append(grids.ranking(board, shown))
        blocks += section("By task type", _by_kind(board, selection._replace(held_out=held_out)))
    yield from blocks
    tasks = board.selected(selection)
    legend = sentences.legend(board, [block for block in blocks if isinstance(block, Grid)])
    yield Text(" ".join([legend, *information.sentences(tasks[0].view)]))
    yield from _diagram(board, board.preferred(selection), picture)
    yield Title("Each task", 2)
    yield (grid := grids.task_scores(board, tasks, grids.methods_on(board, tasks)))
    yield Text(sentences.task_legend(board, [grid]))


def evidence_page(views: Views, scored: Sequence[View], folder: Path) -> Iterator[Block]:
    """The experiment's claims, published figures and own figures, where it has any."""
    yield from section("Verdicts", claims.summary(views), 2)
    for setting in (view.setting for view in scored):
        yield from section(f"Claims, {setting}", claims.in_full(views, setting), 2)
        title = f"Beside the published figures, {setting}"
        yield from section(title, papers.beside(views, setting), 2)
    for position, figure in enumerate(views.results.description.figures, 1):
        yield from section(
            figure.title, figure_of(figure, views, folder / f"figure-{position}.png"), 2
        )


def notes_page(views: Views, every: Sequence[View]) -> Iterator[Block]:
    yield from coverage.incomplete(list(every))
    if found := cautions(views, every):
        yield from (Title("Cautions", 2), Bullets(found))
    yield from notes.closing(views.results, list(every))
    described = {name: cell for view in every for name, cell in view.anchors.items()}
    if described:
        yield Title("Datasets and credits", 2)
        rows = []
        for name, cell in described.items():
            title, credit = views.results.datasets.get(name, (name, "unknown"))
            facts = cell.facts.get("task", grids.NOTHING), cell.family or name
            rows.append([*map(Text, (title, name, *facts, credit))])
        yield Grid(["Dataset", "Name", "Task", "Family", "Source"], rows)


def cautions(views: Views, every: Sequence[View]) -> list[str]:
    found = (
        text for view in every if view.scores for text in legends.cautions(views, view.setting)
    )
    return list(dict.fromkeys(found))


def _scopes(board: Leaderboard, selection: Selection) -> dict[bool | None, Ranking]:
    """The held-out tasks, where they are some but not all, and then all."""
    held_out, whole = board.preferred(selection), board.ranking(selection)
    return {None: whole} if held_out is whole else {True: held_out, None: whole}


def _scope_title(board: Leaderboard, shown: Ranking) -> str:
    families = "1 family" if shown.families == 1 else f"{shown.families} families"
    return f"{sentences.scope(board, shown)}, in {families}"


def _by_kind(board: Leaderboard, selection: Selection) -> list[Block]:
    columns = {k.capitalize(): board.ranking(selection._replace(kind=k)) for k in board.kinds}
    return _side_by_side(board, columns)


def _side_by_side(board: Leaderboard, columns: dict[str, Ranking]) -> list[Block]:
    columns = {title: shown for title, shown in columns.items() if shown.ratings.methods}
    return [grids.side_by_side(board, columns)] if len(columns) > 1 else []


def _diagram(board: Leaderboard, shown: Ranking, picture: Path) -> Iterator[Block]:
    standing = shown.ratings.standing
    if not standing or math.isnan(standing.friedman):
        return
    if plot := ranks.plot(board.views[0], standing):
        plot.save(picture)
    text = (
        f"Mean ranks on {_scope_title(board, shown)}, of the methods that ran on all of them. "
        f"Friedman's test has p {p_value(standing.friedman)}"
    )
    if standing.friedman < LEVEL:
        gap = critical_difference(len(standing.ranks), len(standing.datasets))
        text += (
            ". A bar joins methods that Nemenyi's test of all pairs cannot tell apart at the 5% "
            f"level, as their ranks are within the critical difference (CD) of {gap:.2f}."
        )
    else:
        text += ", so one bar joins all methods."
    yield Title("Mean ranks", 2)
    yield from (Picture(picture.name, "The critical-difference diagram"), Text(text))
