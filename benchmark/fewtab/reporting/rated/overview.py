"""A rated report's first page: the answer, each track's ranking, and links to the details."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

from fewtab.reporting.document import Block, Grid, Picture, Text, Title
from fewtab.reporting.plots import ratings as plots
from fewtab.reporting.rated import grids, sentences
from fewtab.reporting.rated.leaderboard import Leaderboard, Ranking, Selection
from fewtab.utils.words import listed


def selections(board: Leaderboard) -> dict[str, Selection]:
    """Each track, and each of its settings that is not rated with the others, by title."""
    found = {}
    for track in board.tracks:
        title, settings = board.track_title(track), board.settings(track)
        if {*settings} & {*board.pooled}:
            found[title] = Selection(track)
        found |= {f"{title}, {s}": Selection(track, s) for s in settings if s not in board.pooled}
    return found


def table(board: Leaderboard, selection: Selection) -> Grid:
    shown, whole = board.preferred(selection), board.ranking(selection)
    return grids.ranking(board, shown, None if shown is whole else whole)


def answers(board: Leaderboard) -> Iterator[Block]:
    for title, selection in selections(board).items():
        yield Text(f"{title}. {sentences.answer(board, board.preferred(selection))}")


def rankings(board: Leaderboard) -> Iterator[Block]:
    tables = []
    for title, selection in selections(board).items():
        yield Title(f"{title}: {sentences.scope(board, board.preferred(selection))}", 2)
        tables.append(table(board, selection))
        yield tables[-1]
    yield Text(sentences.legend(board, tables))


def rating_plot(board: Leaderboard, path: Path) -> Iterator[Block]:
    panels: plots.Panels = {}
    for title, selection in selections(board).items():
        shown, whole = board.preferred(selection), board.ranking(selection)
        sets = {} if shown is whole else {"Held-out tasks": points(board, shown)}
        sets["All tasks"] = points(board, whole)
        if any(sets.values()):
            panels[title] = sets
    if panels:
        plots.intervals(panels, board.label(board.anchor)).save(path)
        yield Picture(path.name, "Ratings with their 95% intervals")


def cost_plot(board: Leaderboard, path: Path) -> Iterator[Block]:
    panels = {
        f"{title}: {sentences.scope(board, shown)}": found
        for title, selection in selections(board).items()
        for shown in [board.preferred(selection)]
        if (found := [point for point in points(board, shown) if not math.isnan(point.seconds)])
    }
    if panels:
        plots.costs(panels).save(path)
        yield Title("Rating against cost", 2)
        yield Picture(path.name, "Each method's rating against its seconds a run")


def points(board: Leaderboard, shown: Ranking) -> list[plots.Point]:
    """Rounded, so that a picture is not redrawn for a difference that cannot be seen."""
    return [
        plots.Point(
            board.label(method),
            grids.PARTIAL if rating.partial else "",
            round(rating.elo, 1),
            round(rating.low, 1),
            round(rating.high, 1),
            float(f"{shown.seconds.get(method, math.nan):.3g}"),
        )
        for method, rating in shown.ratings.methods.items()
        if not math.isnan(rating.elo)
    ]


def situations(board: Leaderboard, links: Mapping[Selection, str]) -> Iterator[Block]:
    """The leader in each setting and task type. `links` has the pages of details."""
    without = [name for name in board.methods if "upstream" not in board.reads[name]]
    among = [board.methods, *([without] if 0 < len(without) < len(board.methods) else [])]
    rows = []
    for track in board.tracks:
        parts = {setting: Selection(track, setting) for setting in board.settings(track)}
        kinds = [kind for kind in board.kinds if board.selected(Selection(track, kind=kind))]
        parts |= {kind: Selection(track, kind=kind) for kind in kinds if len(kinds) > 1}
        for name, selection in parts.items():
            shown = board.preferred(selection)
            link = links.get(selection) or links[Selection(track)]
            rows.append(
                [
                    Text(f"{board.track_title(track)}, {name}", link=link),
                    Text(sentences.scope(board, shown).rpartition(" ")[0]),
                    *(Text(_leader(board, shown, methods)) for methods in among),
                ]
            )
    titles = ["Highest rating", "With no upstream rows when fitting"][: len(among)]
    yield Title("By setting and task type", 2)
    yield Text(
        "Of the methods that ran on all of a row's tasks. A lead may be luck: the links have whole "
        "rankings, and each task's scores."
    )
    yield Grid(["Selection", "Tasks", *titles], rows)


def _leader(board: Leaderboard, shown: Ranking, among: list[str]) -> str:
    if not (first := sentences.leaders(shown, among)):
        return grids.NOTHING
    rating = grids.rated(board, shown, first[0], interval=len(first) == 1)
    return f"{listed([*map(board.label, first)])}, {rating}"
