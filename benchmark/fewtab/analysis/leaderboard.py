"""Ratings, mean scores and costs over any subset of an experiment's tasks."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fewtab.analysis.entries import Flag
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table
from fewtab.analysis.tasks import LEAST_RATIO, OTHER_TASKS, Task, tasks_of
from fewtab.config.description import USUAL_TRACKS, Track
from fewtab.evaluation.metrics import Metric
from fewtab.statistics.comparability import Floats
from fewtab.statistics.gaps import means_in_common
from fewtab.statistics.matches import by_family, mean_of_known
from fewtab.statistics.ratings import Ratings, rate
from fewtab.utils.words import listed

KINDS = ("binary", "multiclass", "regression")


class Subset(NamedTuple):
    """Some of the tasks. None stands for all."""

    track: Track | None = None
    setting: str | None = None
    kind: str | None = None
    held_out: bool | None = None


class Ranking(NamedTuple):
    #: These are the tasks on which two methods met, or all that were chosen if none did.
    tasks: list[Task]
    ratings: Ratings
    #: For each `Task.measure`, it has the mean of each method that finished all of its tasks.
    means: dict[str, dict[str, float]]
    #: Each is a geometric mean over the tasks that the method has.
    seconds: dict[str, float]

    @property
    def datasets(self) -> int:
        return len({task.dataset for task in self.tasks})

    @property
    def families(self) -> int:
        return len({task.matches.family for task in self.tasks})

    @property
    def metrics(self) -> list[Metric]:
        return metrics_of(self.tasks)

    def leaders(self, among: Iterable[str] | None = None) -> list[str]:
        """Find the methods with the highest rating, of those that ran on all the tasks."""
        found = self.ratings.methods
        rated = [m for m in (found if among is None else among) if m in found]
        rated = [m for m in rated if not (found[m].partial or math.isnan(found[m].elo))]
        best = max((found[method].elo for method in rated), default=None)
        return [method for method in rated if found[method].elo == best]

    def flags(self, method: str, measure: str | None = None) -> Flag:
        """Return the flags of a method's rating, or of its mean in one measure.

        A failed run makes nothing uneven, as it costs the method its matches.
        """
        flags = Flag.NONE
        for task in (t for t in self.tasks if measure in (None, t.measure) and method in t.means):
            own = task.entry(method).flags
            if Flag.OTHER_RUNS in own or own & (Flag.INCOMPLETE | Flag.FAILED) == Flag.INCOMPLETE:
                flags |= Flag.OTHER_RUNS
            flags |= own & Flag.OUTDATED if measure else Flag.NONE
        if not measure and (rating := self.ratings.methods.get(method)):
            flags |= Flag.PARTIAL if rating.partial else Flag.NONE
            flags |= Flag.UNBOUNDED if rating.separated else Flag.NONE
        return flags


class Leaderboard:
    def __init__(
        self, analysis: Analysis, tables: Sequence[Table] = (), intervals: bool = True
    ) -> None:
        """Rate the methods of `tables` together. By default they are the first of `pools`."""
        self.analysis, self.intervals = analysis, intervals
        self.tables = tables = [table for table in tables or pools(analysis)[0] if table.scored]
        planned = (name for table in tables for name in table.heading.methods)
        order = dict.fromkeys([*planned, *(name for table in tables for name in table.methods)])
        scored = {method for table in tables for _, method in table.scored}
        failed = {method for table in tables for _, method in table.failed}
        references = {method for table in tables for method in table.references}
        self.methods = [name for name in order if name in (scored | failed) - references]
        self.references = [name for name in order if name in scored & references]
        self.rows = [*self.methods, *self.references]
        self.wanted = analysis.anchor or tables[0].against
        anchors = [name for name in self.methods if name in scored]
        self.anchor = self.wanted if self.wanted in anchors else next(iter(anchors), None)
        self.tasks = list(tasks_of(tables, self.methods, analysis.whole))
        used = {task.track for task in self.tasks}
        self.tracks = [one for one in (*analysis.description.tracks, OTHER_TASKS) if one in used]
        self.kinds = [k for k in KINDS if any(task.column.task == k for task in self.tasks)]
        self.reads = {
            method: [*dict.fromkeys(name for table in tables for name in table.reads(method))]
            for method in self.methods
        }
        self._rankings: dict[tuple[tuple[str, str], ...], Ranking] = {}
        self._paired: dict[tuple[str, str], Floats] = {}
        self._others: dict[tuple[str, bool], Leaderboard | None] = {}

    def by(self, metric: Metric, intervals: bool = True) -> "Leaderboard | None":
        """Rate the same settings by another metric, if any of them has a score in it."""
        if (key := (metric.name, intervals)) not in self._others:
            tables = [self.analysis.of(table.setting, metric) for table in self.tables]
            scored = any(table.scored for table in tables)
            self._others[key] = Leaderboard(self.analysis, tables, intervals) if scored else None
        return self._others[key]

    def paired(self, task: Task) -> Floats:
        """Give `means_in_common` for the `rows` of one task."""
        if (key := (task.dataset, task.table.setting)) not in self._paired:
            scores = {method: task.table.scores[task.dataset, method] for method in task.means}
            self._paired[key] = means_in_common(scores, self.rows)
        return self._paired[key]

    def label(self, method: str | None) -> str:
        return self.tables[0].label(method)

    def track_title(self, track: Track) -> str:
        """Name a track. Ordinary tables need no name of their own where there are no pairs."""
        return "All tables" if self.tracks == [USUAL_TRACKS[-1]] else track.name

    def settings(self, track: Track | None) -> list[str]:
        return [*dict.fromkeys(t.table.setting for t in self.tasks if track in (None, t.track))]

    def selected(self, subset: Subset) -> list[Task]:
        track, setting, kind, held_out = subset
        return [
            task
            for task in self.tasks
            if setting in (None, task.table.setting)
            if track in (None, task.track) and kind in (None, task.column.task)
            if held_out in (None, task.held_out)
        ]

    def ranking(self, subset: Subset) -> Ranking:
        """Rank the methods. Subsets that have the same tasks give the same object."""
        tasks = self.selected(subset)
        tasks = [task for task in tasks if task.has_matches] or tasks
        key = tuple((task.dataset, task.table.setting) for task in tasks)
        if key not in self._rankings:
            self._rankings[key] = self._ranking(tasks)
        return self._rankings[key]

    def preferred(self, subset: Subset) -> Ranking:
        """Rank on the held-out tasks, or on all tasks where the held-out ones rate nothing."""
        held_out = self.ranking(subset._replace(held_out=True))
        return held_out if held_out.ratings.methods else self.ranking(subset)

    def _ranking(self, tasks: list[Task]) -> Ranking:
        means = {}
        for metric in metrics_of(tasks):
            part = [task for task in tasks if task.metric.name == metric.name]
            measures = {(t.measure, t.dataset if t.has_own_units else "") for t in part}
            if len(measures) == 1:
                found = self._mean(part, [task.means for task in part], part[0].relative)
                means[part[0].measure] = {
                    m: mean
                    for m, mean in found.items()
                    if all(m in t.means and Flag.FAILED not in t.entry(m).flags for t in part)
                }
        matches = [task.matches for task in tasks]
        ratings = rate(matches, self.methods, self.anchor or "", intervals=self.intervals)
        costs = [{m: task.entry(m).runs.seconds for m in task.means} for task in tasks]
        return Ranking(tasks, ratings, means, self._mean(tasks, costs, geometric=True))

    def _mean(
        self, tasks: list[Task], values: list[dict[str, float]], geometric: bool
    ) -> dict[str, float]:
        """Average with the matches' weights, to nine digits, in which all processors agree."""
        if not tasks:
            return {}
        rows = self.rows
        table = np.array([[entries.get(row, np.nan) for row in rows] for entries in values])
        table = np.log(np.maximum(table, LEAST_RATIO)) if geometric else table
        means = mean_of_known(by_family(table, [task.matches for task in tasks]))
        found = zip(rows, np.exp(means) if geometric else means, strict=True)
        return {row: float(f"{mean:.9g}") for row, mean in found if not np.isnan(mean)}


class Part(NamedTuple):
    """One track in settings that are rated together, which has one table of ratings."""

    title: str
    board: Leaderboard
    subset: Subset

    @property
    def shown(self) -> Ranking:
        return self.board.preferred(self.subset)

    def by(self, metric: Metric, intervals: bool = True) -> tuple[Leaderboard, Ranking] | None:
        """Rank on the tasks of `shown` by another metric, if that rates any method."""
        held_out = all(task.held_out for task in self.shown.tasks) or None
        if board := self.board.by(metric, intervals):
            shown = board.ranking(self.subset._replace(held_out=held_out))
            return (board, shown) if shown.ratings.methods else None
        return None


def pools(analysis: Analysis) -> list[list[Table]]:
    """Group the settings that are rated together. The largest group on test rows comes first.

    They have the same leading metric, draw their rows in the same way, and score the same kind of
    rows. `--metric` does not change the groups.
    """
    found: dict[tuple[str, bool, bool], list[Table]] = {}
    for table in analysis.tables:
        key = table.heading.metric, table.is_random, table.on_validation_rows
        found.setdefault(key, []).append(table)
    return sorted(found.values(), key=lambda pool: (pool[0].on_validation_rows, -len(pool)))


def parts(analysis: Analysis) -> list[Part]:
    """List each track of each of the `pools`. After the first pool, a title names its settings."""
    found = []
    for position, tables in enumerate(pools(analysis)):
        board = Leaderboard(analysis, tables)
        for track in board.tracks:
            settings = listed(task.table.short_name for task in board.selected(Subset(track)))
            title = board.track_title(track) + f", {settings}" * bool(position)
            found.append(Part(title, board, Subset(track)))
    return found


def metrics_of(tasks: Iterable[Task]) -> list[Metric]:
    """List the metrics in which these tasks are rated, with those for classes first."""
    ordered = sorted(tasks, key=lambda task: task.column.task == "regression")
    return [*{task.metric.name: task.metric for task in ordered}.values()]
