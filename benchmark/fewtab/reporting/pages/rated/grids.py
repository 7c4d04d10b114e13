"""The tables of a rated report."""

import math
from collections.abc import Mapping, Sequence

from fewtab.analysis.entries import Flag
from fewtab.analysis.leaderboard import Leaderboard, Ranking
from fewtab.analysis.tasks import Task
from fewtab.reporting import formatting
from fewtab.reporting.document import Grid, Text, plain_row
from fewtab.reporting.formatting import NOTHING, number, seconds

RATING = "Rating (95% interval)"


def ranking(board: Leaderboard, shown: Ranking, beside: Ranking | None = None) -> Grid:
    """Make a row for each of `rows`. `beside` adds the ratings on all tasks."""
    tasks = {task.measure: task for task in shown.tasks}
    means = {measure: found for measure, found in shown.means.items() if found}
    ranks = shown.ratings.standing.ranks if shown.ratings.standing else {}

    def mean(measure: str, method: str) -> Text:
        if method not in means[measure]:
            return Text(NOTHING)
        flags, text = (
            shown.flags(method, measure),
            number(means[measure][method], tasks[measure].places),
        )
        return Text(text + formatting.symbols(flags), flags=flags)

    body = []
    for method in rows(board, shown, beside):
        rating = shown.ratings.methods.get(method)
        count = len({task.dataset for task in shown.tasks if method in task.means})
        row = [
            Text(row_label(board, method)),
            rated(board, shown, method),
            *([rated(board, beside, method, interval=False)] if beside else []),
            Text(f"{rating.win_rate:.0%}" if rating else NOTHING),
            Text(number(ranks[method], 1) if method in ranks else NOTHING),
            *(mean(measure, method) for measure in means),
            Text(seconds(shown.seconds[method]) if method in shown.seconds else NOTHING),
            Text(str(rating.datasets if rating else count)),
        ]
        if method in board.references:
            row = [
                Text(t.text, italic=t.text != NOTHING, flags=t.flags | Flag.REFERENCE) for t in row
            ]
        body.append(row)
    header = ["Method", RATING, *["On all tasks"] * bool(beside), "Win rate", "Mean rank"]
    return Grid([*header, *(measure(tasks[name]) for name in means), "Seconds", "Tasks"], body)


def rows(board: Leaderboard, *rankings: Ranking | None) -> list[str]:
    """List the methods by their rating, then any that met no other, then the references."""
    given = [one for one in rankings if one]
    order = [name for one in given for name in one.ratings.methods]
    order += [m for m in (*board.methods, *board.references) if any(m in x.seconds for x in given)]
    return list(dict.fromkeys(order))


def side_by_side(board: Leaderboard, columns: Mapping[str, Ranking]) -> Grid:
    body = [
        [Text(board.label(method)), *(rated(board, one, method) for one in columns.values())]
        for method in rows(board, *columns.values())
        if method in board.methods
    ]
    counts = plain_row("Tasks", *(str(one.datasets) for one in columns.values()))
    return Grid(["Method", *columns], [*body, counts])


def win_rates(board: Leaderboard, shown: Ranking) -> Grid:
    methods, found = list(shown.ratings.methods), shown.ratings.win_rates
    body = [
        plain_row(
            board.label(a), *(f"{found[a, b]:.0%}" if (a, b) in found else NOTHING for b in methods)
        )
        for a in methods
    ]
    return Grid(["Method", *map(board.label, methods)], body)


def task_scores(board: Leaderboard, tasks: Sequence[Task], methods: Sequence[str]) -> Grid:
    """Show tasks down and methods across, on the runs that each row's methods have in common."""
    body = []
    for task in tasks:
        best = task.best(name for name in methods if name in board.methods)
        entries = [score(task, method, method in best) for method in methods]
        body.append([Text(task_title(task)), Text(measure(task)), *entries])
    return Grid(["Task", "Metric", *map(board.label, methods)], body, words=2)


def task_details(board: Leaderboard, task: Task) -> Grid:
    """Show one task's scores in the metric's own units, each over all of the method's runs."""
    body = []
    for method in methods_on(board, [task]):
        entry = task.entry(method)
        mean, _, low, high, _ = entry.summary
        figure = formatting.marked(
            entry, formatting.with_interval(mean, low, high, task.column.places)
        )
        counts = [NOTHING] * 3
        if not entry.gap:
            counts = [str(entry.repeats), str(entry.scored), seconds(entry.runs.seconds)]
        label = Text(row_label(board, method), italic=method in board.references)
        body.append([label, figure, *plain_row(*counts)])
    return Grid(
        ["Method", f"{task.metric.title} (95% interval)", "Repeats", "Runs", "Seconds"], body
    )


def methods_on(board: Leaderboard, tasks: Sequence[Task]) -> list[str]:
    """List the methods that were tried on any of these tasks, whatever came of it."""
    every = [*board.methods, *(m for table in board.tables for m in table.compared)]
    return [
        method
        for method in dict.fromkeys([*every, *board.references])
        if any((task.dataset, method) in task.table.entries for task in tasks)
    ]


def score(task: Task, method: str, best: bool) -> Text:
    entry = task.entry(method)
    if Flag.OTHER_DATA in entry.flags:
        return Text("†", flags=Flag.OTHER_DATA)
    even = (task.dataset, method) in task.table.on_common_runs
    hidden = Flag.CONSTANT | (Flag.OTHER_RUNS if even else Flag.NONE)
    figure = "" if entry.gap else number(task.common_means[method], task.places)
    return formatting.marked(entry._replace(flags=entry.flags & ~hidden), figure, best)


def rated(board: Leaderboard, shown: Ranking, method: str, interval: bool = True) -> Text:
    rating, flags = shown.ratings.methods.get(method), shown.flags(method)
    if rating is None or math.isnan(rating.elo):
        return Text(NOTHING)
    low = rating.low if interval and method != board.anchor else math.nan
    text = formatting.with_interval(rating.elo, low, rating.high, 0) + formatting.symbols(flags)
    return Text(text + " (unbounded)" * rating.separated, flags=flags)


def measure(task: Task) -> str:
    return f"{task.measure} {formatting.arrow(task.metric)}"


def row_label(board: Leaderboard, method: str) -> str:
    mixed = any(method in table.mixed for table in board.tables)
    return formatting.row_label(board.label(method), board.reads.get(method, ()), mixed)


def task_title(task: Task) -> str:
    title = task.column.title
    return title if task.held_out or title.endswith("(development)") else f"{title} (development)"
