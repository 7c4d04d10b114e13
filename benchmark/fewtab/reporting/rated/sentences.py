"""What a rated report says in words: its answer, what it rests on, and its legends."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fewtab.reporting import coverage
from fewtab.reporting.document import Grid, number
from fewtab.reporting.legends import FAILED, ON_FAILURES, READS
from fewtab.reporting.rated import grids
from fewtab.reporting.rated.leaderboard import Leaderboard, Ranking
from fewtab.reporting.rated.tasks import PAIRS
from fewtab.reporting.view import View, unavailable
from fewtab.statistics.ratings import FEWEST_FAMILIES
from fewtab.utils.words import counted, listed

MOST_NAMES = 4
MARKS = {
    grids.PARTIAL: "* marks a method that lacks some of the tasks or settings, and is rated on "
    "the rest. It has no mean rank, nor a mean score where it lacks a task.",
    grids.SEPARATED: "A rating is unbounded where all wins between its side and the anchor's go "
    "one way, so only its direction is known.",
    "‡": "‡ marks a method with unfinished runs, or other repeats or support sets than the "
    "anchor's. A match uses only the runs that both methods have.",
    "†": "† marks scores from other data, splits or protocols, which are not compared.",
    "§": "§ marks outdated scores, shown because a later attempt has fewer or none.",
    FAILED: ON_FAILURES,
}


def scope(board: Leaderboard, shown: Ranking) -> str:
    """As `12 held-out tasks`."""
    held_out = {task.held_out for task in shown.tasks}
    if len(held_out) > 1 or not board.views[0].results.description.design_datasets:
        return counted(shown.datasets, "task")
    return counted(shown.datasets, "held-out task" if True in held_out else "development task")


def leaders(shown: Ranking, among: Iterable[str] | None = None) -> list[str]:
    """Those with the highest rating, of the methods that ran on all the tasks."""
    found = {m: r for m, r in shown.ratings.methods.items() if not math.isnan(r.elo)}
    if among is not None:
        found = {method: found[method] for method in among if method in found}
    found = {method: rating for method, rating in found.items() if not rating.partial}
    best = max((rating.elo for rating in found.values()), default=None)
    return [method for method, rating in found.items() if rating.elo == best]


def headline(board: Leaderboard, shown: Ranking) -> str:
    """One sentence on who leads."""
    if not shown.ratings.methods:
        return "No two methods have runs in common, so none is rated."
    if all(math.isnan(rating.elo) for rating in shown.ratings.methods.values()):
        return f"{board.label(board.anchor)} has no match here, so no method has a rating."
    if not (first := leaders(shown)):
        return f"On {scope(board, shown)}, no method leads, as each lacks some of the runs."
    rating = shown.ratings.methods[first[0]]
    text = f"On {scope(board, shown)}, {_names(board, first)}"
    text += f" {'has' if len(first) == 1 else 'share'} the highest rating"
    if _partial_ahead(shown, first[0]):
        text += " of the methods that ran on all"
    text += f", {number(rating.elo, 0)}"
    if rating.separated:
        text += f" {grids.SEPARATED}"
    elif first[0] != board.anchor and len(first) == 1 and not math.isnan(rating.low):
        text += f" (95% interval {number(rating.low, 0)} to {number(rating.high, 0)})"
    if board.anchor not in first:
        text += f", where {board.label(board.anchor)} has 1000"
    return f"{text}."


def answer(board: Leaderboard, shown: Ranking) -> str:
    """Who leads, how surely, and which reference rows do as well."""
    sentences = [headline(board, shown)]
    if first := leaders(shown):
        if ahead := _partial_ahead(shown, first[0]):
            verb = "is" if len(ahead) == 1 else "are"
            sentences.append(f"{_names(board, ahead)} {verb} rated higher, on a part of them.")
        sentences += _certainty(board, shown, first, ahead)
    return " ".join([*sentences, *_references_ahead(board, shown)])


def status(board: Leaderboard, every: Sequence[View]) -> Iterator[str]:
    """What the ratings lack, briefly. `every` includes settings that have no score."""
    if every[0].results.profile == "study" and (gaps := coverage.gaps(list(every))):
        yield (
            f"The study is incomplete: {counted(len(gaps), 'cell')} "
            f"{'lacks' if len(gaps) == 1 else 'lack'} runs, so the ratings may still change."
        )
    counts = Counter(count == 1 for view in board.views for count in view.repeats.values())
    if counts[True]:
        yield f"{'Some' if counts[False] else 'All'} scores rest on one split."
    if board.wanted and board.anchor and board.wanted != board.anchor:
        wanted, anchor = board.label(board.wanted), board.label(board.anchor)
        yield f"{wanted} has no scores here, so {anchor} is put at 1000."
    cells = [cell for view in every for cell in view.cells.values()]
    if failed := [key[1] for view in board.views for key in view.cells if key in view.failed]:
        yield (
            f"Runs of {_names(board, failed)} failed, in {counted(len(failed), 'cell')}. A method "
            "loses every match of a repeat in which one of its runs failed."
        )
    if left := [cell.method for cell in cells for run in cell.runs if run.status == "pending"]:
        count = counted(len(left), "unfinished run")
        yield f"The ratings leave out {count} of {_names(board, left)}."
    unpaired = [key for view in board.views for key in view.scores if key not in view.comparable]
    if unpaired:
        names = _names(board, (method for _, method in unpaired))
        yield f"Left out for other data or splits: {counted(len(unpaired), 'cell')} of {names}."
    met = ~np.isnan([task.matches.wins for task in board.tasks]).all(axis=(0, 2))
    if met.any() and not met.all():
        alone = [board.methods[index] for index in np.flatnonzero(~met).tolist()]
        yield f"Not rated, with no runs in common with another method: {_names(board, alone)}."
    tried = {cell.method for cell in cells} - coverage.unavailable_methods(cells)
    if absent := [cell.method for cell in cells if cell.method not in tried]:
        yield f"Unavailable: {_names(board, absent)}."
    found = {cell.dataset for cell in cells if not unavailable(cell)}
    if lacking := {cell.dataset for cell in cells if cell.method in tried} - found:
        yield f"{counted(len(lacking), 'dataset')} could not be had."
    if len({cell.recipe.device for cell in cells if cell.recipe and cell.scored}) > 1:
        yield "Some methods ran on a GPU, so not all times compare."


def legend(board: Leaderboard, tables: Sequence[Grid]) -> str:
    """For tables of ratings. It explains only the columns and marks that they have."""
    headers = {title for grid in tables for title in grid.header}
    sentences = [
        f"Ratings are Bradley-Terry on the Elo scale: the anchor, {board.label(board.anchor)}, has "
        "1000, and a lead of 400 means odds of ten to one of winning a match. Each repeat is a "
        "match. Tasks weigh alike, and a family of tasks that share rows counts once. Intervals "
        f"resample the families and need {FEWEST_FAMILIES} of them. No test is corrected for many "
        "comparisons."
    ]
    if any(not task.held_out for task in board.tasks):
        sentences.append("Held-out tasks are those that were not used to develop a method.")
    if "Win rate" in headers:
        sentences.append("The win rate is against all other methods.")
    if "Seconds" in headers:
        sentences.append("Seconds are one worker's to tune, pre-train, fit and score once.")
    if headers & {task.measure for task in board.tasks if task.relative}:
        sentences += _relative(board, "is the geometric mean of the ratio to")
    reads = dict.fromkeys(name for names in board.reads.values() for name in names)
    if reads and "Win rate" in headers:
        rows = " or ".join(f"{READS.get(name, name)} ({name})" for name in reads)
        sentences.append(f"When fitting, some methods also read {rows}.")
    return " ".join([*sentences, *_marks(tables)])


def task_legend(board: Leaderboard, tables: Sequence[Grid]) -> str:
    sentences = ["Each method's mean over its runs, with the best in bold."]
    if any(task.relative for task in board.tasks):
        sentences += _relative(board, "is the ratio to")
    if any("/" in entry.text for grid in tables for row in grid.rows for entry in row[2:]):
        sentences.append("A fraction gives the runs that have a score, out of those planned.")
    return " ".join([*sentences, *_marks(tables, first=2)])


def _relative(board: Leaderboard, meaning: str) -> Iterator[str]:
    yield f"A relative error {meaning} the error of the reference row constant."
    if any(task.relative and task.track == PAIRS for task in board.tasks):
        yield "On a real pair, that row predicts the mean of the unscored downstream rows."


def _marks(tables: Sequence[Grid], first: int = 1) -> Iterator[str]:
    """Columns before `first` have names, which may hold any character."""
    entries = [entry for grid in tables for row in grid.rows for entry in row[first:]]
    if any(entry.italic for entry in entries):
        yield "Italics are reference rows, which use no support set and are not rated."
    yield from (text for mark, text in MARKS.items() if any(mark in e.text for e in entries))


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
    for measure, means in shown.means.items():
        tasks = [task for task in shown.tasks if task.measure == measure]
        sign, title = tasks[0].metric.sign, tasks[0].metric.title
        even = {
            m: sign * v for m, v in means.items() if not any(grids.is_uneven(t, m) for t in tasks)
        }
        best = max(
            (sign * means[name] for name in board.methods if name in means), default=math.inf
        )
        if ahead := [name for name in board.references if even.get(name, best) > best]:
            yield f"No method's mean {title} is as good as that of {_names(board, ahead)}."


def _names(board: Leaderboard, methods: Iterable[str]) -> str:
    labels = [board.label(method) for method in dict.fromkeys(methods)]
    if len(labels) > MOST_NAMES:
        labels[MOST_NAMES - 1 :] = [f"{len(labels) - MOST_NAMES + 1} others"]
    return listed(labels)
