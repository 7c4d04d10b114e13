"""The tables of a rated report."""

import math
from collections.abc import Iterable, Mapping, Sequence

from fewtab.reporting import tables
from fewtab.reporting.document import Grid, Text, number
from fewtab.reporting.rated.leaderboard import Leaderboard, Ranking
from fewtab.reporting.rated.tasks import Task

NOTHING = "–"
PARTIAL, SEPARATED = "*", "(unbounded)"
#: For a score, at the most.
PLACES = 3


def ranking(board: Leaderboard, shown: Ranking, beside: Ranking | None = None) -> Grid:
    """A row for each of `rows`. `beside` adds the ratings on all tasks."""
    means = {measure: found for measure, found in shown.means.items() if found}
    ranks = shown.ratings.standing.ranks if shown.ratings.standing else {}
    body = []
    for method in rows(board, shown, beside):
        rating = shown.ratings.methods.get(method)
        count = rating.datasets if rating else _datasets(shown.tasks, method)
        entries = [
            row_label(board, method),
            rated(board, shown, method),
            *([rated(board, beside, method, interval=False)] if beside else []),
            percent(rating.win_rate) if rating else NOTHING,
            number(ranks[method], 1) if method in ranks else NOTHING,
            *(_mean(shown, measure, method) for measure in means),
            seconds(shown.seconds[method]) if method in shown.seconds else NOTHING,
            str(count),
        ]
        italic = method in board.references
        body.append([Text(text, italic=italic and text != NOTHING) for text in entries])
    header = ["Method", "Rating (95% interval)", *(["On all tasks"] if beside else [])]
    return Grid([*header, "Win rate", "Mean rank", *means, "Seconds", "Tasks"], body)


def for_terminal(grid: Grid) -> Grid:
    """A `ranking` that fits 80 columns: without ranks, mean scores, costs and reference rows."""
    kept = [*range(grid.header.index("Mean rank")), -1]
    body = [row for row in grid.rows if not row[0].italic]
    return Grid([grid.header[i] for i in kept], [[row[i] for i in kept] for row in body])


def rows(board: Leaderboard, *rankings: Ranking | None) -> list[str]:
    """From the highest rating down, then methods that met no other, then the reference rows."""
    given = [one for one in rankings if one]
    order = [name for one in given for name in one.ratings.methods]
    order += [m for m in (*board.methods, *board.references) if any(m in x.seconds for x in given)]
    return list(dict.fromkeys(order))


def side_by_side(board: Leaderboard, columns: Mapping[str, Ranking]) -> Grid:
    """The ratings of several selections."""
    body = [
        [Text(board.label(method)), *(Text(rated(board, one, method)) for one in columns.values())]
        for method in rows(board, *columns.values())
        if method in board.methods
    ]
    counts = [Text("Tasks"), *(Text(str(one.datasets)) for one in columns.values())]
    return Grid(["Method", *columns], [*body, counts])


def win_rates(board: Leaderboard, shown: Ranking) -> Grid:
    methods, found = list(shown.ratings.methods), shown.ratings.win_rates
    body = [
        [
            Text(board.label(row)),
            *(Text(percent(found[row, m]) if (row, m) in found else NOTHING) for m in methods),
        ]
        for row in methods
    ]
    return Grid(["Method", *map(board.label, methods)], body)


def task_scores(board: Leaderboard, tasks: Sequence[Task], methods: Sequence[str]) -> Grid:
    """Tasks down and methods across, with the best mean in bold."""
    body = []
    for task in tasks:
        shown = {method: round(mean, _places(task)) for method, mean in task.means.items()}
        best = task.view.best(task.dataset, board.methods, shown)
        entries = [Text(score(task, m), m in best, m in board.references) for m in methods]
        body.append([Text(task_title(task)), Text(task.measure), *entries])
    return Grid(["Task", "Metric", *map(board.label, methods)], body)


def task_details(board: Leaderboard, task: Task) -> Grid:
    """One task's scores in the metric's own units. A row for each of `methods_on` it."""
    view, body = task.view, []
    for method in methods_on(board, [task]):
        if (key := (task.dataset, method)) in view.scores:
            entries = [
                tables.with_interval(view, *key) + tables.caveats(view, key),
                str(view.repeats[key]),
                f"{len(view.scores[key].values)} {tables.gaps(view, key)}".rstrip(),
                seconds(task.seconds[method]) if method in task.seconds else NOTHING,
            ]
        else:
            entries = [tables.why_empty(view, *key), *[NOTHING] * 3]
        italic = method in board.references
        body.append([Text(text, italic=italic) for text in (row_label(board, method), *entries)])
    title = f"{task.metric.title} (95% interval)"
    return Grid(["Method", title, "Repeats", "Runs", "Seconds"], body)


def methods_on(board: Leaderboard, tasks: Sequence[Task]) -> list[str]:
    """Those that were tried on one of these, whatever came of it."""
    every = dict.fromkeys([*board.methods, *(m for v in board.views for m in v.compared)])
    return [
        method
        for method in (*every, *board.references)
        if any((task.dataset, method) in task.view.cells for task in tasks)
    ]


def score(task: Task, method: str) -> str:
    view, key = task.view, (task.dataset, method)
    if key not in view.scores:
        return tables.why_empty(view, *key)
    if method not in task.means:
        return "†"
    text = number(task.means[method], _places(task)) + tables.caveats(view, key)
    return f"{text} {tables.missing_runs(view, key)}".rstrip()


def rated(board: Leaderboard, shown: Ranking, method: str, interval: bool = True) -> str:
    rating = shown.ratings.methods.get(method)
    if rating is None or math.isnan(rating.elo):
        return NOTHING
    text = number(rating.elo, 0) + (PARTIAL if rating.partial else "")
    if any(method in task.means and is_uneven(task, method) for task in shown.tasks):
        text += "‡"
    if rating.separated:
        return f"{text} {SEPARATED}"
    if interval and method != board.anchor and not math.isnan(rating.low):
        return f"{text} ({number(rating.low, 0)}, {number(rating.high, 0)})"
    return text


def row_label(board: Leaderboard, method: str) -> str:
    remarks = [f"reads {', '.join(reads)}"] if (reads := board.reads.get(method)) else []
    if any(method in view.mixed for view in board.views):
        remarks.append("mixed versions")
    return f"{board.label(method)} ({'; '.join(remarks)})" if remarks else board.label(method)


def task_title(task: Task) -> str:
    return task.title if task.held_out else f"{task.title} (development)"


def percent(share: float) -> str:
    return f"{share:.0%}"


def seconds(value: float) -> str:
    """
    >>> [seconds(value) for value in (0.0004, 0.0123, 1.26, 1234.5)]
    ['0.00040', '0.012', '1.3', '1234']
    """
    return number(value, max(1 - math.floor(math.log10(value)), 0))


def is_uneven(task: Task, method: str) -> bool:
    """Whether its mean there is over other runs than the other methods' means.

    A failed run leaves nothing uneven, as it costs the method its matches.
    """
    view, key = task.view, (task.dataset, method)
    return key not in view.ranked or not (view.is_even(key) or key in view.failed)


def _mean(shown: Ranking, measure: str, method: str) -> str:
    if method not in shown.means[measure]:
        return NOTHING
    tasks = [task for task in shown.tasks if task.measure == measure]
    text = number(shown.means[measure][method], _places(tasks[0]))
    if any(is_uneven(task, method) for task in tasks):
        text += " ‡"
    outdated = any(task.view.is_outdated((task.dataset, method)) for task in tasks)
    return f"{text} §" if outdated else text


def _places(task: Task) -> int:
    if task.relative:
        return PLACES
    places = task.view.places[task.dataset]
    return places if task.has_own_units or places != 4 else PLACES


def _datasets(tasks: Iterable[Task], method: str) -> int:
    return len({task.dataset for task in tasks if method in task.means})
