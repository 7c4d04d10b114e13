"""The page for developing a method: ratings on validation rows, and the method's own scores."""

import math
from collections.abc import Iterator

from fewtab.analysis.leaderboard import Part, parts
from fewtab.analysis.tasks import Task
from fewtab.analysis.validation import Development
from fewtab.reporting.document import Block, Grid, Text, Title
from fewtab.reporting.formatting import NOTHING, number
from fewtab.reporting.pages import first
from fewtab.reporting.pages.rated import grids, sentences
from fewtab.utils.words import counted, listed

#: Each task's scores are shown for this many methods, and in tables of this many rows, at most.
MOST_METHODS, MOST_TASKS = 3, 30


def page(found: Development) -> Iterator[Block]:
    analysis, own = found.analysis, found.own if len(found.own) <= MOST_METHODS else []
    yield Title(f"{analysis.experiment}, {analysis.profile} profile: scores on validation rows", 1)
    if found.withheld:
        yield Text(
            f"We leave out the scores on {counted(found.withheld, 'held-out task')}, which must "
            "not guide the design of a method. -d group:development runs only the others."
        )
    if not (every := parts(analysis)):
        yield Text("No development task has a score on validation rows.")
        return
    yield Text(" ".join(sentences.status(every[0].board)))
    yield first.cautions(analysis, analysis.tables)
    made = []
    for part in every:
        made.append(grids.brief(part))
        yield Title(f"{part.title}: {sentences.scope(part.board, part.shown)}", 2)
        yield from (Text(sentences.answer(part.board, part.shown)), made[-1])
        for method in own:
            yield from _each_task(part, method)
    yield Text(sentences.legend(every[0].board, made))
    if places := [text for method in own for part in every for text in _place(part, method)]:
        yield Title("In short", 2)
        yield from map(Text, places)


def _place(part: Part, method: str) -> Iterator[str]:
    board, shown = part.board, part.shown
    means = [
        f"{measure} {grids.mean(shown, measure, method).text}"
        for measure, found in shown.means.items()
        if method in found
    ]
    said = [f"the mean{'s' * (len(means) > 1)} {listed(means)}"] if means else []
    if (rating := shown.ratings.methods.get(method)) and not math.isnan(rating.elo):
        place = 1 + sum(other.elo > rating.elo for other in shown.ratings.methods.values())
        said.append(
            f"the rating {grids.rated(board, shown, method).text} by "
            f"{grids.rated_by(shown.metrics)}, which is place {place} of "
            f"{len(shown.ratings.methods)}"
        )
    if said:
        where = f"{part.title}, {sentences.scope(board, shown)}"
        yield f"{where}: {board.label(method)} has {', and '.join(said)}."


def _each_task(part: Part, method: str) -> Iterator[Block]:
    """Show datasets down and settings across."""
    rows: dict[str, dict[str, Task]] = {}
    for task in part.board.selected(part.subset):
        rows.setdefault(task.dataset, {})[task.table.short_name] = task
    has_scores = any(method in task.means for row in rows.values() for task in row.values())
    if not has_scores or len(rows) > MOST_TASKS:
        return
    settings = [*dict.fromkeys(name for row in rows.values() for name in row)]

    def entry(task: Task | None) -> Text:
        if task is None:
            return Text(NOTHING)
        text = grids.score(task, method, best=False)
        best = task.best(name for name in part.board.methods if name != method)
        rival = "".join(f" ({number(task.common_means[name], task.places)})" for name in best[:1])
        return text._replace(text=text.text + rival)

    body = []
    for row in rows.values():
        task = next(iter(row.values()))
        names = Text(task.column.title.removesuffix(" (development)")), Text(grids.measure(task))
        body.append([*names, *(entry(row.get(name)) for name in settings)])
    yield Title(f"{part.board.label(method)} on each task, with the best other method's mean", 3)
    yield Grid(["Task", "Metric", *settings], body, words=2)
