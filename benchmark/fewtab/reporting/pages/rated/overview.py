"""A rated report's first page, which has the answer, each track's ranking, and links."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from fewtab.analysis import coverage, paper_tables
from fewtab.analysis.answers import answers as answers_of
from fewtab.analysis.leaderboard import Part, Ranking, Subset, metrics_of
from fewtab.analysis.selection import Analysis
from fewtab.reporting.document import Block, Bullets, Grid, Picture, Text, Title, plain_row, section
from fewtab.reporting.formatting import NOTHING
from fewtab.reporting.pages import answers, figures, first, paper, setup, tests
from fewtab.reporting.pages.rated import details, grids, metrics, sentences
from fewtab.reporting.places import file_name, plain
from fewtab.reporting.plots import costs, forest
from fewtab.statistics.ratings import ANCHOR_RATING
from fewtab.utils.words import listed

#: For each part's title and setting, or None for all its settings, this has its page of details.
Links = Mapping[tuple[str, str | None], str]


def pages(analysis: Analysis, every: Sequence[Part]) -> tuple[list[Block], first.Details]:
    linked, links = first.Details(), {}
    main = [part for part in every if part.board is every[0].board]
    for part in every:
        board, track = part.board, part.subset.track
        settings, title = board.settings(track), board.track_title(track or board.tracks[0])
        for setting in (*settings, *[None] * (part in main or len(settings) > 1)):
            name = f"{plain(title)}-{file_name(setting)}" if setting else plain(part.title)
            heading = (
                f"{title}, {setting}" if setting else f"{part.title}: all ratings and win rates"
            )
            linked[name] = heading, details.page(board, Subset(track, setting), name)
            links[part.title, setting] = f"{analysis.profile}-details/{name}.md"
    linked["metrics"] = metrics.TITLE, metrics.page(every)
    for metric in analysis.asked:
        if any(any(analysis.further(table, [[metric]])) for table in analysis.tables):
            others = [
                part._replace(board=other)
                for part in every
                if (other := part.board.by(metric)) and other.selected(part.subset)
            ]
            linked[f"metric-{file_name(metric.title)}"] = (
                f"Ratings by {metric.title}",
                [*_answers(others), *_rankings(others, others)],
            )
    linked["figures"] = "Verdicts and figures", _evidence(analysis)
    notes = section("How methods are rated", [Bullets(sentences.HOW_RATED)], 2)
    notes += section(
        "Tasks that are out of date", [Text(listed(coverage.outdated_datasets(analysis)))], 2
    )
    linked["notes"] = "The set-up", [*notes, *setup.page(analysis, by_setting=False)]
    blocks = [
        *_answers(main),
        Text(" ".join(sentences.status(every[0].board))),
        *_development_only(every, links),
        *_rating_plot(main),
        *_rankings(every, main),
        *metrics.first(every[0], f"{analysis.profile}-details/metrics.md"),
        *_situations(every, links),
        *_cost_plot(main),
    ]
    blocks.insert(len(main) + 1, first.cautions(analysis, analysis.tables, blocks))
    return blocks, linked


def _answers(shown: Sequence[Part]) -> Iterator[Block]:
    for part in shown:
        yield Text(f"{part.title}: {sentences.answer(part.board, part.shown)}")


def _development_only(every: Sequence[Part], links: Links) -> Iterator[Block]:
    """Say where to find the methods that this page lacks, since it rates on held-out tasks."""
    shown = {method for part in every for task in part.shown.tasks for method in task.means}
    for part in every:
        scored = {method for task in part.board.selected(part.subset) for method in task.means}
        if absent := [method for method in part.board.methods if method in scored - shown]:
            shown.update(absent)
            link = links.get((part.title, None)) or next(
                page for (title, _), page in links.items() if title == part.title
            )
            names = listed(map(part.board.label, absent))
            yield Text(f"This page leaves out {names}, which ran only on development tasks.")
            yield Text(f"See the ratings on all tasks, in {link}.", link=link)


def _rankings(every: Sequence[Part], answered: Sequence[Part]) -> Iterator[Block]:
    """A part that is not `answered` at the top of the page says here which method leads."""
    made = []
    for part in every:
        board, track = part.board, part.subset.track
        text = track.about if track and len(board.tracks) > 1 else ""
        if part not in answered:
            found = [(board, part.shown), *grids.further(part)]
            text = " ".join([*sentences.drawn(board), *(sentences.lead(*one) for one in found)])
        made.append(grids.brief(part))
        yield Title(f"{part.title}: {sentences.scope(board, part.shown)}", 2)
        yield from (Text(text), made[-1])
    if made:
        yield Text(sentences.legend(every[0].board, made))


def _rating_plot(main: Sequence[Part]) -> Iterator[Block]:
    """The figures are rounded, so that the picture is not redrawn for an invisible change."""
    styles, panels = {"Held-out tasks": forest.BLUE, "All tasks": forest.HOLLOW}, []
    board = main[0].board
    pairs = {part.title: (part.shown, board.ranking(part.subset)) for part in main}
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
        axis = grids.rating_title(whole.metrics)
        panels += [forest.Panel(title, points, axis, ANCHOR_RATING)] * bool(points)
    if panels:
        plot = forest.plot(panels, [*map(board.label, order)], styles)
        yield Picture("ratings", "Ratings with their 95% intervals", plot)


def _cost_plot(main: Sequence[Part]) -> Iterator[Block]:
    panels: costs.Panels = {}
    for part in main:
        board, shown = part.board, part.shown
        title = f"{part.title}: {sentences.scope(board, shown)}"
        for method, rating in shown.ratings.methods.items():
            if method in shown.seconds and not math.isnan(rating.elo):
                seconds = float(f"{shown.seconds[method]:.3g}")
                panels.setdefault(title, []).append(
                    (board.label(method), seconds, round(rating.elo))
                )
    if panels:
        axis = grids.rating_title(metrics_of(task for part in main for task in part.shown.tasks))
        yield Title("Rating against cost", 2)
        yield Picture("cost", "Ratings against seconds", costs.plot(panels, axis))


def _situations(every: Sequence[Part], links: Links) -> Iterator[Block]:
    """Name the leader and the next method in each setting and task type."""

    def leaders(part: Part, shown: Ranking) -> list[Text]:
        board, best, second = part.board, shown.leaders(), sentences.runner_up(shown)
        if not best:
            return plain_row(NOTHING, NOTHING)
        rating = grids.rated(board, shown, best[0], interval=False)
        behind = second and [board.label(second), sentences.gap_in_words(board, shown, second)]
        return plain_row(
            f"{listed(map(board.label, best))}, {rating.text}",
            ", ".join(filter(None, behind or [NOTHING])),
        )

    rows = []
    for part in every:
        board, track = part.board, part.subset.track
        title = board.track_title(track or board.tracks[0])
        chosen = {f"{title}, {one}": Subset(track, one) for one in board.settings(track)}
        kinds = [kind for kind in board.kinds if board.selected(Subset(track, kind=kind))]
        if len(kinds) > 1 and board is every[0].board:
            chosen |= {f"{title}, {kind}": Subset(track, kind=kind) for kind in kinds}
        for name, subset in chosen.items():
            shown = board.preferred(subset)
            about = plain_row(sentences.scope(board, shown), grids.rated_by(shown.metrics))
            link = Text(name, link=links[part.title, subset.setting])
            rows.append([link, *about, *leaders(part, shown)])
    header = ["Selection", "Tasks", "Rated by", "Highest rating", "Next, with its gap"]
    yield from (Title("By setting and task type", 2), Grid(header, rows, words=len(header)))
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
