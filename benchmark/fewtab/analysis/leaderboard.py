"""Ratings, mean scores and costs over any subset of an experiment's tasks."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fewtab.analysis.entries import Flag
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table
from fewtab.analysis.tasks import OTHER_TASKS, Task, tasks_of
from fewtab.config.description import USUAL_TRACKS, Track
from fewtab.statistics.matches import by_family, mean_of_known
from fewtab.statistics.ratings import Ratings, rate

KINDS = ("binary", "multiclass", "regression")
#: An error of zero counts as this share of the constant's, so that it has a logarithm.
LEAST_RATIO = 1e-6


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
    def __init__(self, analysis: Analysis, tables: Sequence[Table] = ()) -> None:
        """Rate the methods of `tables`, which are by default each setting's leading table."""
        self.analysis = analysis
        self.tables = tables = [table for table in tables or analysis.tables if table.scored]
        listed = (name for table in tables for name in table.heading.methods)
        order = dict.fromkeys([*listed, *(name for table in tables for name in table.methods)])
        scored = {method for table in tables for _, method in table.scored}
        failed = {method for table in tables for _, method in table.failed}
        references = {method for table in tables for method in table.references}
        self.methods = [name for name in order if name in (scored | failed) - references]
        self.references = [name for name in order if name in scored & references]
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
        on_test_rows = [table.setting for table in tables if not table.on_validation_rows]
        #: These settings are rated together.
        self.pooled = on_test_rows or [table.setting for table in tables]
        self._rankings: dict[tuple[tuple[str, str], ...], Ranking] = {}

    def further(self) -> dict[str, "Leaderboard"]:
        """Rate the methods in each further metric that was asked for, by its title."""
        analysis = self.analysis
        return {
            metric.title: Leaderboard(analysis, [analysis.of(s, metric) for s in analysis.settings])
            for metric in analysis.asked
            if any(any(analysis.further(table, [[metric]])) for table in self.tables)
        }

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
            if task.table.setting in (self.pooled if setting is None else [setting])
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
        ordered = sorted(tasks, key=lambda task: task.column.task == "regression")
        for metric in dict.fromkeys(task.metric.name for task in ordered):
            part = [task for task in tasks if task.metric.name == metric]
            measures = {(t.measure, t.dataset if t.has_own_units else "") for t in part}
            if len(measures) == 1:
                found = self._mean(part, [task.means for task in part], part[0].relative)
                means[part[0].measure] = {
                    m: mean
                    for m, mean in found.items()
                    if all(m in t.means and Flag.FAILED not in t.entry(m).flags for t in part)
                }
        ratings = rate([task.matches for task in tasks], self.methods, self.anchor or "")
        costs = [{m: task.entry(m).runs.seconds for m in task.means} for task in tasks]
        return Ranking(tasks, ratings, means, self._mean(tasks, costs, geometric=True))

    def _mean(
        self, tasks: list[Task], values: list[dict[str, float]], geometric: bool
    ) -> dict[str, float]:
        """Average with the matches' weights, to nine digits, in which all processors agree."""
        if not tasks:
            return {}
        rows = [*self.methods, *self.references]
        table = np.array([[entries.get(row, np.nan) for row in rows] for entries in values])
        table = np.log(np.maximum(table, LEAST_RATIO)) if geometric else table
        means = mean_of_known(by_family(table, [task.matches for task in tasks]))
        found = zip(rows, np.exp(means) if geometric else means, strict=True)
        return {row: float(f"{mean:.9g}") for row, mean in found if not np.isnan(mean)}
