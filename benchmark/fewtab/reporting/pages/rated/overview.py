"""A rated report's first page, which has the answer, each track's ranking, and links."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain

from fewtab.analysis import coverage, paper_tables
from fewtab.analysis.answers import answers as answers_of
from fewtab.analysis.leaderboard import Leaderboard, Ranking, Subset
from fewtab.analysis.selection import Analysis
from fewtab.reporting.document import Block, Bullets, Grid, Picture, Text, Title, section
from fewtab.reporting.formatting import NOTHING
from fewtab.reporting.pages import answers, figures, first, paper, setup, tests
from fewtab.reporting.pages.rated import details, grids, sentences
from fewtab.reporting.places import file_name, plain
from fewtab.reporting.plots import costs, forest
from fewtab.statistics.ratings import ANCHOR_RATING
from fewtab.utils.words import listed


def pages(analysis: Analysis) -> tuple[list[Block], first.Details]:
    board, linked, links = Leaderboard(analysis), first.Details(), {}
    for track in board.tracks:
        title = board.track_title(track)
        for setting in (*board.settings(track), None):
            if board.selected(subset := Subset(track, setting)):
                name = plain(title) + (f"-{file_name(setting)}" if setting else "")
                heading = (
                    f"{title}, {setting}" if setting else f"{title}: all ratings and win rates"
                )
                linked[name] = heading, details.page(board, subset, name)
                links[subset] = f"{analysis.profile}-details/{name}.md"
    for title, other in board.further().items():
        linked[f"metric-{file_name(title)}"] = (
            f"Ratings by {title}",
            [*_answers(other), *_rankings(other)],
        )
    linked["figures"] = "Verdicts and figures", _evidence(analysis)
    notes = section("How methods are rated", [Bullets(sentences.HOW_RATED)], 2)
    notes += section(
        "Tasks that are out of date", [Text(listed(coverage.outdated_datasets(analysis)))], 2
    )
    linked["notes"] = "The set-up", [*notes, *setup.page(analysis, by_setting=False)]
    blocks = [
        *_answers(board),
        Text(" ".join(sentences.status(board))),
        *_rating_plot(board),
        *_rankings(board),
        first.cautions(analysis, analysis.tables),
        *_situations(board, links),
        *_cost_plot(board),
    ]
    return blocks, linked


def subsets(board: Leaderboard) -> dict[str, Subset]:
    """Title each track, and each of its settings that is not rated with the others."""
    found = {}
    for track in board.tracks:
        title, settings = board.track_title(track), board.settings(track)
        if {*settings} & {*board.pooled}:
            found[title] = Subset(track)
        found |= {f"{title}, {s}": Subset(track, s) for s in settings if s not in board.pooled}
    return found


def _answers(board: Leaderboard) -> Iterator[Block]:
    for title, subset in subsets(board).items():
        yield Text(f"{title}: {sentences.answer(board, board.preferred(subset))}")


def _rankings(board: Leaderboard) -> Iterator[Block]:
    made = []
    for title, subset in subsets(board).items():
        shown, whole = board.preferred(subset), board.ranking(subset)
        made.append(grids.ranking(board, shown, None if shown is whole else whole))
        about = subset.track.about if subset.track and len(board.tracks) > 1 else ""
        yield from (Title(f"{title}: {sentences.scope(board, shown)}", 2), Text(about), made[-1])
    yield Text(sentences.legend(board, made))


def _rating_plot(board: Leaderboard) -> Iterator[Block]:
    """The figures are rounded, so that the picture is not redrawn for an invisible change."""
    styles, panels = {"Held-out tasks": forest.BLUE, "All tasks": forest.HOLLOW}, []
    pairs = {title: (board.preferred(s), board.ranking(s)) for title, s in subsets(board).items()}
    order = [m for m in grids.rows(board, *chain(*pairs.values())) if m in board.methods]
    for title, (shown, whole) in pairs.items():
        sets, points = (
            dict(zip(styles, [None if shown is whole else shown, whole], strict=True)),
            [],
        )
        for shift, (name, ranking) in zip((-0.17, 0.17), sets.items(), strict=True):
            for method, rating in ranking.ratings.methods.items() if ranking else ():
                figures = rating.elo, rating.elo - rating.low, rating.high - rating.elo
                row = order.index(method) + shift * (shown is not whole)
                values = (0 if math.isnan(value) else round(value, 1) for value in figures)
                points += [forest.Point(name, row, *values)] * (not math.isnan(rating.elo))
        axis = f"Rating ({board.label(board.anchor)} = 1000)"
        panels += [forest.Panel(title, points, axis, ANCHOR_RATING)] * bool(points)
    if panels:
        plot = forest.plot(panels, [*map(board.label, order)], styles)
        yield Picture("ratings", "Ratings with their 95% intervals", plot)


def _cost_plot(board: Leaderboard) -> Iterator[Block]:
    panels: costs.Panels = {}
    for title, subset in subsets(board).items():
        shown = board.preferred(subset)
        for method, rating in shown.ratings.methods.items():
            if method in shown.seconds and not math.isnan(rating.elo):
                point = (
                    board.label(method),
                    float(f"{shown.seconds[method]:.3g}"),
                    round(rating.elo),
                )
                panels.setdefault(f"{title}: {sentences.scope(board, shown)}", []).append(point)
    if panels:
        yield Title("Rating against cost", 2)
        yield Picture("cost", "Ratings against seconds", costs.plot(panels, "Rating"))


def _situations(board: Leaderboard, links: Mapping[Subset, str]) -> Iterator[Block]:
    """Name the leader in each setting and task type. `links` has the pages of details."""

    def leader(shown: Ranking, among: list[str]) -> Text:
        if not (best := shown.leaders(among)):
            return Text(NOTHING)
        rating = grids.rated(board, shown, best[0], interval=len(best) == 1)
        return Text(f"{listed(map(board.label, best))}, {rating.text}")

    without = [name for name in board.methods if "upstream" not in board.reads[name]]
    groups = [board.methods, *[without] * (0 < len(without) < len(board.methods))]
    rows = []
    for track in board.tracks:
        parts = {setting: Subset(track, setting) for setting in board.settings(track)}
        kinds = [kind for kind in board.kinds if board.selected(Subset(track, kind=kind))]
        parts |= {kind: Subset(track, kind=kind) for kind in kinds if len(kinds) > 1}
        for name, subset in parts.items():
            shown, link = board.preferred(subset), links.get(subset) or links[Subset(track)]
            row = [Text(f"{board.track_title(track)}, {name}", link=link)]
            rows.append(
                [*row, Text(sentences.scope(board, shown)), *(leader(shown, g) for g in groups)]
            )
    titles = ["Highest rating", "Highest of those that read no upstream rows"][: len(groups)]
    yield from (Title("By setting and task type", 2), Grid(["Selection", "Tasks", *titles], rows))
    yield Text("A lead here may be luck. Each link has the whole ranking.")


def _evidence(analysis: Analysis) -> Iterator[Block]:
    """Show the experiment's questions, claims, published figures and own figures, if it has any."""
    yield from section("Answers", answers.in_full(answers_of(analysis)), 2)
    yield from section("Verdicts on single datasets", tests.tally(analysis), 2)
    for setting in analysis.settings:
        yield from section(f"Claims, {setting}", tests.claims(analysis, setting), 2)
    yield from paper.tables(
        analysis, [*paper_tables.declared(analysis), *paper_tables.of_sources(analysis)]
    )
    yield from figures.figures(analysis)
