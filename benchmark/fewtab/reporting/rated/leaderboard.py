"""Ratings, mean scores and costs over any selection of an experiment's tasks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fewtab.reporting.rated.tasks import PAIRS, SPLIT_TABLES, Task, has_matches, tasks_of
from fewtab.reporting.view import View
from fewtab.results.schema import Results
from fewtab.statistics.matches import by_family, mean_of_known
from fewtab.statistics.ratings import Ratings, rate

KINDS = ("binary", "multiclass", "regression")
#: An error of zero counts as this share of the constant's, so that it has a logarithm.
LEAST_RATIO = 1e-6


class Selection(NamedTuple):
    """None stands for all."""

    track: str | None = None
    setting: str | None = None
    kind: str | None = None
    held_out: bool | None = None


class Ranking(NamedTuple):
    #: Those on which two methods met, or where none did, all that were selected.
    tasks: list[Task]
    ratings: Ratings
    #: For each `Task.measure` that has a mean, that of each method which has all of its tasks and
    #: failed on none.
    means: dict[str, dict[str, float]]
    #: Each method's geometric mean over the tasks that it has.
    seconds: dict[str, float]

    @property
    def datasets(self) -> int:
        return len({task.dataset for task in self.tasks})

    @property
    def families(self) -> int:
        return len({task.matches.family for task in self.tasks})


class Leaderboard:
    def __init__(self, views: Sequence[View], stored: Results, wanted: str | None) -> None:
        """`views` has one for each setting, `stored` every cell, and `wanted` names the anchor."""
        self.views = views = [view for view in views if view.scores]
        listed = (name for view in views for name in view.heading.methods)
        order = dict.fromkeys([*listed, *(name for view in views for name in view.methods)])
        scored = {method for view in views for _, method in view.scores}
        failed = {method for view in views for _, method in view.failed}
        references = {method for view in views for method in view.references}
        self.methods = [name for name in order if name in (scored | failed) - references]
        self.references = [name for name in order if name in scored & references]
        self.wanted = wanted
        anchors = [name for name in self.methods if name in scored]
        self.anchor = wanted if wanted in anchors else next(iter(anchors), None)
        self.tasks = list(tasks_of(views, self.methods, stored))
        self.tracks = [t for t in (PAIRS, SPLIT_TABLES) if any(t == x.track for x in self.tasks)]
        self.kinds = [kind for kind in KINDS if any(task.kind == kind for task in self.tasks)]
        self.reads: dict[str, dict[str, None]] = {name: {} for name in self.methods}
        for cell in (view.cells[key] for view in views for key in view.scores | view.contenders):
            self.reads.get(cell.method, {}).update(dict.fromkeys(cell.reads))
        on_test_rows = [view.setting for view in views if not _on_validation_rows(view)]
        #: The settings that are rated together.
        self.pooled = on_test_rows or [view.setting for view in views]
        self._rankings: dict[tuple[tuple[str, str], ...], Ranking] = {}

    def label(self, method: str | None) -> str:
        return self.views[0].label(method)

    def track_title(self, track: str) -> str:
        return track if PAIRS in self.tracks else "All tables"

    def settings(self, track: str | None) -> list[str]:
        return [*dict.fromkeys(t.view.setting for t in self.tasks if track in (None, t.track))]

    def selected(self, selection: Selection) -> list[Task]:
        track, setting, kind, held_out = selection
        return [
            task
            for task in self.tasks
            if task.view.setting in (self.pooled if setting is None else [setting])
            if track in (None, task.track) and kind in (None, task.kind)
            if held_out in (None, task.held_out)
        ]

    def ranking(self, selection: Selection) -> Ranking:
        """Selections with the same tasks give the same object."""
        tasks = self.selected(selection)
        tasks = [task for task in tasks if has_matches(task)] or tasks
        key = tuple((task.dataset, task.view.setting) for task in tasks)
        if key not in self._rankings:
            self._rankings[key] = self._ranking(tasks)
        return self._rankings[key]

    def preferred(self, selection: Selection) -> Ranking:
        """On the held-out tasks, or where those rate nothing, on all."""
        held_out = self.ranking(selection._replace(held_out=True))
        return held_out if held_out.ratings.methods else self.ranking(selection)

    def _ranking(self, tasks: list[Task]) -> Ranking:
        means = {}
        ordered = sorted(tasks, key=lambda task: task.kind == "regression")
        for metric in dict.fromkeys(task.metric.name for task in ordered):
            part = [task for task in tasks if task.metric.name == metric]
            measures = {(t.measure, t.dataset if t.has_own_units else "") for t in part}
            if len(measures) == 1:
                found = self._mean(part, [task.means for task in part], part[0].relative)
                means[part[0].measure] = {
                    method: mean
                    for method, mean in found.items()
                    if all(method in task.means and not task.has_failed(method) for task in part)
                }
        ratings = rate([task.matches for task in tasks], self.methods, self.anchor or "")
        seconds = self._mean(tasks, [task.seconds for task in tasks], geometric=True)
        return Ranking(tasks, ratings, means, seconds)

    def _mean(
        self, tasks: list[Task], values: list[dict[str, float]], geometric: bool
    ) -> dict[str, float]:
        """Weighed as the matches are, and to nine digits, in which processors agree."""
        if not tasks:
            return {}
        rows = [*self.methods, *self.references]
        table = np.array([[entries.get(row, np.nan) for row in rows] for entries in values])
        table = np.log(np.maximum(table, LEAST_RATIO)) if geometric else table
        means = mean_of_known(by_family(table, [task.matches for task in tasks]))
        found = zip(rows, np.exp(means) if geometric else means, strict=True)
        return {row: float(f"{mean:.9g}") for row, mean in found if not np.isnan(mean)}


def _on_validation_rows(view: View) -> bool:
    return view.heading.protocol.get("score_on") == "validation"
