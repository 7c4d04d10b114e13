"""What a rated report says in words: its answer, what it rests on, and its legends."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fewtab.analysis import coverage, gaps
from fewtab.analysis.entries import Entry, Flag, Gap
from fewtab.analysis.leaderboard import Leaderboard, Ranking
from fewtab.analysis.tasks import Task
from fewtab.reporting.document import Grid, flags_in
from fewtab.reporting.formatting import in_a_sentence, marks_sentence, number
from fewtab.reporting.pages.first import incomplete
from fewtab.reporting.pages.rated.grids import rated_by
from fewtab.statistics.ratings import FEWEST_FAMILIES
from fewtab.utils.words import counted, listed

MOST_NAMES = 4
GAP = (
    "A gap is a method's score minus the leader's on the same runs (a point is 0.01), and brackets "
    f"hold 95% intervals, which need {FEWEST_FAMILIES} unrelated tasks in that metric."
)
HOW_RATED = [
    "Ratings come from the Bradley-Terry model, on the Elo scale. Two methods play one match in "
    "each repeat of a task, on the runs that both have, and the better mean wins it.",
    "Tasks weigh alike, and a family of tasks that share rows counts once. Intervals resample the "
    f"families and need {FEWEST_FAMILIES} of them. No test is corrected for many comparisons.",
    "A gap is a method's mean minus the leader's, on the runs that both have. Its interval is "
    "Student's t over the families. A point is 0.01. For an error such as RMSE, a gap of +5% means "
    "that the error is 1.05 times the leader's, as a geometric mean. A method with a failed run "
    "has no gap.",
    "Settings are rated together if they lead with one metric and draw their rows in one way.",
    "Held-out tasks are those that were not used to develop a method.",
    "A method that lacks some tasks or settings is rated on the rest, and has no mean rank.",
    "A relative error is divided by the error of the reference row constant. On a real pair, that "
    "row predicts the mean of the unscored downstream rows, which no other method knows.",
]


def scope(board: Leaderboard, shown: Ranking, noun: str = "task") -> str:
    """Count the tasks, as in `12 held-out tasks`."""
    held_out = {task.held_out for task in shown.tasks}
    if len(held_out) == 1 and board.analysis.description.design_datasets:
        noun = f"{'held-out' if True in held_out else 'development'} {noun}"
    return counted(shown.datasets, noun)


def headline(board: Leaderboard, shown: Ranking) -> str:
    """Say in one sentence which method leads."""
    if not shown.ratings.methods:
        return "No two methods have runs in common, so none is rated."
    if all(math.isnan(rating.elo) for rating in shown.ratings.methods.values()):
        return f"{board.label(board.anchor)} has no match here, so no method has a rating."
    if not (first := shown.leaders()):
        return f"On {scope(board, shown)}, no method leads, as each lacks some of the runs."
    rating = shown.ratings.methods[first[0]]
    text = f"On {scope(board, shown)}, {_names(board, first)}"
    text += f" {'has' if len(first) == 1 else 'share'} the highest rating"
    text += f" by {rated_by(shown.metrics)}"
    text += " of the methods that ran on all" * bool(_partial_ahead(shown, first[0]))
    text += f", {number(rating.elo, 0)}"
    if rating.separated:
        text += " (unbounded)"
    elif first[0] != board.anchor and len(first) == 1 and not math.isnan(rating.low):
        text += f" (95% interval {number(rating.low, 0)} to {number(rating.high, 0)})"
    if board.anchor not in first:
        text += f", where {board.label(board.anchor)} has 1000"
    return f"{text}."


def next_one(board: Leaderboard, shown: Ranking) -> list[str]:
    """Say how far the runner-up is from the leader, if that is known."""
    if not ((second := runner_up(shown)) and (behind := gap_in_words(board, shown, second))):
        return []
    skips = any(shown.ratings.methods[name].partial for name in _partial_ahead(shown, second))
    return [f"Next{' on all tasks' * skips} is {board.label(second)}, with a gap of {behind}."]


def lead(board: Leaderboard, shown: Ranking) -> str:
    """Say without figures which method leads, and how surely."""
    if not (first := shown.leaders()):
        return headline(board, shown)
    ahead, verb = _partial_ahead(shown, first[0]), "leads" if len(first) == 1 else "lead"
    text = f"By {rated_by(shown.metrics)}, {_names(board, first)} {verb}"
    text += " the methods that ran on all" * bool(ahead)
    return " ".join([f"{text}.", *_certainty(board, shown, first, ahead)])


def drawn(board: Leaderboard) -> list[str]:
    text = "These labelled rows are drawn at random, until every class is present."
    return [text] * board.tables[0].is_random


def runner_up(shown: Ranking) -> str | None:
    first = shown.leaders()[:1]
    return next(iter(shown.leaders(m for m in shown.ratings.methods if m not in first)), None)


def gap_in_words(board: Leaderboard, shown: Ranking, method: str) -> str:
    """Write a method's gaps, as in `−0.4 points of AUROC (−0.7 to −0.1) and +2.0% in RMSE`."""
    units = {gaps.Unit.POINTS: " points of", gaps.Unit.PERCENT: "% in", gaps.Unit.OWN: " in"}
    texts = []
    for found in (one for one in gaps.to_leader(board, shown) if method in one.methods):
        mean, low, high = (number(x, found.places, signed=True) for x in found.methods[method])
        interval = "" if math.isnan(found.methods[method].low) else f" ({low} to {high})"
        texts.append(f"{mean}{units[found.unit]} {in_a_sentence(found.metric)}{interval}")
    return listed(texts)


def answer(board: Leaderboard, shown: Ranking) -> str:
    """Say which method leads, how surely, and which reference rows do as well."""
    sentences = [headline(board, shown)]
    if first := shown.leaders():
        if ahead := _partial_ahead(shown, first[0]):
            verb = "is" if len(ahead) == 1 else "are"
            sentences.append(f"{_names(board, ahead)} {verb} rated higher, on a part of them.")
        sentences += _certainty(board, shown, first, ahead)
    return " ".join([*sentences, *next_one(board, shown), *_references_ahead(board, shown)])


def status(board: Leaderboard) -> Iterator[str]:
    """Say briefly what the ratings lack."""
    analysis = board.analysis
    entries = [(key, entry) for table in analysis.every for key, entry in table.entries.items()]

    def having(flag: Flag) -> list[str]:
        tables = analysis.tables if analysis.description.rated_against else board.tables
        return [m for one in tables for (_, m), e in one.entries.items() if flag in e.flags]

    yield from incomplete(analysis)
    if single := [entry.repeats == 1 for _, entry in entries if not entry.gap]:
        yield from [f"{'All' if all(single) else 'Some'} scores rest on one split."] * any(single)
    if stale := coverage.outdated_datasets(analysis):
        yield (
            f"The scores on {counted(len(stale), 'task')} are out of date and may be too high, as "
            "they were made before fewtab had its safeguards against leaks."
        )
    if board.wanted and board.anchor and board.wanted != board.anchor:
        wanted, anchor = board.label(board.wanted), board.label(board.anchor)
        yield f"{wanted} has no scores here, so {anchor} is put at 1000."
    if failed := having(Flag.FAILED):
        yield (
            f"Runs of {_names(board, failed)} failed, in {counted(len(failed), 'cell')}. A method "
            "loses every match of a repeat in which one of its runs failed."
        )
    if left := [method for (_, method), entry in entries for _ in range(entry.runs.unfinished)]:
        count = counted(len(left), "unfinished run")
        yield f"The ratings leave out {count} of {_names(board, left)}."
    if apart := having(Flag.OTHER_DATA):
        count = counted(len(apart), "cell")
        yield f"The ratings leave out {count} of {_names(board, apart)}, from other data or splits."
    met = ~np.isnan([task.matches.wins for task in board.tasks]).all(axis=(0, 2))
    if met.any() and not met.all():
        alone = _names(board, (board.methods[index] for index in np.flatnonzero(~met).tolist()))
        yield f"We cannot rate {alone}, for lack of runs in common with another method."
    absent = coverage.unavailable_methods(analysis)
    if names := _names(board, (method for (_, method), _ in entries if method in absent)):
        yield f"We could not run {names}, for lack of weights or packages."
    if lacking := _without_data(entries, absent):
        yield f"{counted(len(lacking), 'dataset')} could not be had."
    if len({entry.runs.on_gpu for _, entry in entries if not entry.gap}) > 1:
        yield "Some methods ran on a GPU, so not all times can be compared."


def legend(board: Leaderboard, grids: Sequence[Grid]) -> str:
    """Explain tables of ratings in three sentences at the most."""
    text = (
        f"A rating says how often a method beats the others: {board.label(board.anchor)} has 1000, "
        f"and a lead of 400 means odds of ten to one. {GAP.removesuffix('.')}"
    )
    titles = [title for grid in grids for title in grid.header]
    if any(title.startswith("Relative") for title in titles):
        text += "; a relative error is divided by a constant's"
    text += "; seconds are to tune, pre-train, fit and score once" * ("Seconds" in titles) + "."
    return f"{text} {marks_sentence(flags_in(*grids))}".strip()


def task_legend(tasks: Sequence[Task], grid: Grid) -> str:
    narrowed = any(task.narrowed for task in tasks)
    runs = "the runs that all methods in its row have" if narrowed else "its runs"
    text = f"Each cell gives a method's mean over {runs}, and the best is in bold."
    text += " A relative error is divided by that of a constant." * any(t.relative for t in tasks)
    return f"{text} {marks_sentence(flags_in(grid))}".strip()


def _without_data(entries: list[tuple[tuple[str, str], Entry]], absent: set[str]) -> set[str]:
    return {name for (name, m), entry in entries if entry.gap is Gap.NO_DATA and m not in absent}


def _partial_ahead(shown: Ranking, leader: str) -> list[str]:
    methods = shown.ratings.methods
    return [method for method, rating in methods.items() if rating.elo > methods[leader].elo]


def _certainty(
    board: Leaderboard, shown: Ranking, first: list[str], ahead: list[str]
) -> Iterator[str]:
    ratings = shown.ratings
    families = ratings.methods[first[0]].families
    if families < FEWEST_FAMILIES or np.isnan(ratings.resampled[first[0]]).all():
        yield "These are too few tasks for intervals, so the order may be luck."
    elif others := [method for method in ratings.methods if method not in (*first, *ahead)]:
        subject = "It is" if len(first) == 1 and not ahead else f"{board.label(first[0])} is"
        untested = [m for m in others if ratings.methods[m].families < FEWEST_FAMILIES]
        tested = [method for method in others if method not in untested]
        if close := [method for method in tested if not ratings.is_ahead(first[0], method)]:
            yield f"{subject} not significantly ahead of {_names(board, close)}."
        elif tested:
            which = "that can be tested" if untested else "below it"
            yield f"{subject} significantly ahead of every method {which}."
        if untested:
            yield f"{_names(board, untested)} ran on too few tasks for a test."


def _references_ahead(board: Leaderboard, shown: Ranking) -> Iterator[str]:
    found: dict[str, list[str]] = {}
    for measure, means in shown.means.items():
        metric = next(task.metric for task in shown.tasks if task.measure == measure)
        best = max((metric.sign * means[m] for m in board.methods if m in means), default=math.inf)
        even = [m for m in board.references if Flag.OTHER_RUNS not in shown.flags(m, measure)]
        if ahead := [name for name in even if name in means and metric.sign * means[name] > best]:
            found.setdefault(_names(board, ahead), []).append(in_a_sentence(metric))
    for names, metrics in found.items():
        yield f"No method's mean {listed(metrics, 'or')} is as good as that of {names}."


def _names(board: Leaderboard, methods: Iterable[str]) -> str:
    labels = [board.label(method) for method in dict.fromkeys(methods)]
    if len(labels) > MOST_NAMES:
        labels[MOST_NAMES - 1 :] = [f"{len(labels) - MOST_NAMES + 1} others"]
    return listed(labels)
