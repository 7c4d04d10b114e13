"""The tables of a rated report."""

import math
from collections.abc import Iterable, Mapping, Sequence

from fewtab.analysis import gaps
from fewtab.analysis.entries import Flag
from fewtab.analysis.leaderboard import Leaderboard, Part, Ranking
from fewtab.analysis.tasks import Task
from fewtab.evaluation.metrics import ACCURACY, LOG_LOSS, Metric
from fewtab.reporting import formatting
from fewtab.reporting.document import Grid, Text, plain_row
from fewtab.reporting.formatting import NOTHING, number, seconds
from fewtab.utils.words import listed

UNITS = {gaps.Unit.POINTS: " (points)", gaps.Unit.PERCENT: " (%)", gaps.Unit.OWN: ""}
#: These can be compared fairly only where the rows are drawn at random, so they are shown there.
ON_RANDOM_ROWS = LOG_LOSS, ACCURACY

#: By its title, each column has a cell for each row.
Columns = dict[str, list[Text]]


def ranking(board: Leaderboard, shown: Ranking) -> Grid:
    """Make a row for each of `rows`, with every figure of a ranking."""
    methods, found = rows(board, shown), shown.ratings.methods
    ranks = shown.ratings.standing.ranks if shown.ratings.standing else {}
    columns = _rating_and_gaps(board, shown, methods)
    columns["Win rate"] = [
        Text(f"{found[m].win_rate:.0%}" if m in found else NOTHING) for m in methods
    ]
    columns["Mean rank"] = [Text(number(ranks[m], 1) if m in ranks else NOTHING) for m in methods]
    columns |= _means(shown, methods) | _seconds(shown, methods)
    columns["Tasks"] = [Text(str(task_count(shown, method))) for method in methods]
    return _grid(board, methods, columns)


def brief(part: Part) -> Grid:
    """Show the ratings, gaps and means, and either the cost or the metrics for random rows."""
    board, shown = part.board, part.shown
    others = further(part)
    methods = rows(board, shown, *(other for _, other in others))
    columns: Columns = {}
    for one in [(board, shown), *others]:
        columns |= _rating_and_gaps(*one, methods) | _means(one[1], methods)
    columns |= {} if others else _seconds(shown, methods)
    if any(rating.partial for rating in shown.ratings.methods.values()):
        counts = (task_count(shown, method) for method in methods)
        columns["Tasks"] = [Text(str(count or NOTHING)) for count in counts]
    return _grid(board, methods, columns)


def further(part: Part) -> list[tuple[Leaderboard, Ranking]]:
    """Rank by the metrics that a part on random rows shows beside its leading one."""
    leading = {metric.name for metric in part.shown.metrics}
    wanted = ON_RANDOM_ROWS if part.board.tables[0].is_random else ()
    return [one for metric in wanted if metric.name not in leading and (one := part.by(metric))]


def task_count(shown: Ranking, method: str) -> int:
    if rating := shown.ratings.methods.get(method):
        return rating.datasets
    return len({task.dataset for task in shown.tasks if method in task.means})


def _rating_and_gaps(board: Leaderboard, shown: Ranking, methods: list[str]) -> Columns:
    columns = {rating_title(shown.metrics): [rated(board, shown, method) for method in methods]}
    for found in gaps.to_leader(board, shown):
        columns[gap_title(found)] = [gap(found, method) for method in methods]
    return columns


def _means(shown: Ranking, methods: list[str]) -> Columns:
    tasks = {task.measure: task for task in shown.tasks}
    return {
        measure(tasks[name]): [mean(shown, name, method) for method in methods]
        for name, found in shown.means.items()
        if found
    }


def _seconds(shown: Ranking, methods: list[str]) -> Columns:
    found = shown.seconds
    return {"Seconds": [Text(seconds(found[m]) if m in found else NOTHING) for m in methods]}


def _grid(board: Leaderboard, methods: list[str], columns: Columns) -> Grid:
    body = [
        styled(board, method, [Text(row_label(board, method)), *cells])
        for method, *cells in zip(methods, *columns.values(), strict=True)
    ]
    return Grid(["Method", *columns], body)


def styled(board: Leaderboard, method: str, row: list[Text]) -> list[Text]:
    """Put a reference's row in italics."""
    if method not in board.references:
        return row
    return [Text(t.text, italic=t.text != NOTHING, flags=t.flags | Flag.REFERENCE) for t in row]


def mean(shown: Ranking, name: str, method: str) -> Text:
    """Write a method's mean in one `Task.measure`."""
    if method not in shown.means[name]:
        return Text(NOTHING)
    places = [task.places for task in shown.tasks if task.measure == name][-1]
    flags = shown.flags(method, name)
    return Text(number(shown.means[name][method], places) + formatting.symbols(flags), flags=flags)


def gap(found: gaps.Gaps, method: str) -> Text:
    if method == found.leader or method not in found.methods:
        return Text("leader" if method == found.leader else NOTHING)
    text = formatting.with_interval(*found.methods[method], found.places, signed=True)
    return Text(text + formatting.symbols(found.flags[method]), flags=found.flags[method])


def gap_title(found: gaps.Gaps) -> str:
    return f"{found.metric.title} gap{UNITS[found.unit]}"


def rated_by(metrics: Iterable[Metric]) -> str:
    return listed(map(formatting.in_a_sentence, metrics))


def rating_title(metrics: Iterable[Metric]) -> str:
    return f"Rating by {rated_by(metrics)}"


def rows(board: Leaderboard, *rankings: Ranking | None) -> list[str]:
    """List the methods by their rating, then any that met no other, then the references."""
    given = [one for one in rankings if one]
    order = [name for one in given for name in one.ratings.methods]
    order += [m for m in board.methods if any(m in one.seconds for one in given)]
    tasks = [task for one in given for task in one.tasks if task.metric.needs == "probabilities"]
    if tasks:  # Their rows say why they have no rating.
        lacking = board.analysis.without_probabilities - {*board.tables[0].references}
        order += [method for method in methods_on(board, tasks) if method in lacking]
    order += [m for m in board.references if any(m in one.seconds for one in given)]
    return list(dict.fromkeys(order))


def side_by_side(board: Leaderboard, columns: Mapping[str, Ranking]) -> Grid:
    body = [
        [Text(board.label(method)), *(rated(board, one, method) for one in columns.values())]
        for method in rows(board, *columns.values())
        if method in board.methods
    ]
    counts = plain_row("Tasks", *(str(one.datasets) for one in columns.values()))
    metrics = plain_row("Rated by", *(rated_by(one.metrics) for one in columns.values()))
    return Grid(["Method", *columns], [*body, metrics, counts])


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
        needed = all(metric.needs == "probabilities" for metric in shown.metrics)
        lacks = needed and method in board.analysis.without_probabilities
        return Text("no probabilities" if lacks else NOTHING)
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
