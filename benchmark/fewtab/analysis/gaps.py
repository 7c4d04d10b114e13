"""How far each method's scores are from those of a ranking's leader."""

import enum
import math
from typing import NamedTuple

import numpy as np

from fewtab.analysis.entries import Flag
from fewtab.analysis.leaderboard import Leaderboard, Ranking
from fewtab.analysis.tasks import LEAST_RATIO, Task
from fewtab.evaluation.metrics import Metric
from fewtab.statistics.gaps import Difference, over_families


class Unit(enum.Enum):
    #: A point is 0.01 of a score whose best value is 1.
    POINTS = enum.auto()
    #: It is the share by which an error is larger than the leader's, as a geometric mean.
    PERCENT = enum.auto()
    OWN = enum.auto()


class Gaps(NamedTuple):
    """Each method's score minus the leader's, in one metric."""

    leader: str
    metric: Metric
    unit: Unit
    #: The decimal places to show.
    places: int
    #: A method with a failed run is left out, as its other runs would flatter it.
    methods: dict[str, Difference]
    flags: dict[str, Flag]


def to_leader(board: Leaderboard, shown: Ranking) -> list[Gaps]:
    """Measure the gaps in each metric whose differences can be averaged over its tasks."""
    found = []
    for leader in shown.leaders()[:1]:
        for metric in shown.metrics:
            tasks = [task for task in shown.tasks if task.metric.name == metric.name]
            if unit := _unit(tasks):
                found.append(_gaps(board, tasks, leader, unit))
    return found


def _unit(tasks: list[Task]) -> Unit | None:
    metric = tasks[0].metric
    if metric.relative and all(task.column.task == "regression" for task in tasks):
        return Unit.PERCENT
    if metric.higher_is_better and metric.ideal == 1:
        return Unit.POINTS
    own_units = any(task.column.task == "regression" for task in tasks)
    return None if own_units and len({task.dataset for task in tasks}) > 1 else Unit.OWN


def _gaps(board: Leaderboard, tasks: list[Task], leader: str, unit: Unit) -> Gaps:
    tables, column = np.array([board.paired(task) for task in tasks]), board.rows.index(leader)
    own, leaders = tables[:, :, column], tables[:, column]
    differences = own - leaders
    if unit is Unit.PERCENT:
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.where(own == leaders, 1, own / leaders)
        differences = np.log(ratios.clip(LEAST_RATIO, 1 / LEAST_RATIO))

    def in_unit(value: float) -> float:
        value = math.expm1(value) if unit is Unit.PERCENT else value
        return float(f"{value if unit is Unit.OWN else 100 * value:.9g}")

    def failed(method: str) -> bool:
        return any((task.dataset, method) in task.table.failed for task in tasks)

    methods, flags = {}, {}
    uneven = Flag.OTHER_RUNS if failed(leader) else Flag.NONE
    found = over_families(differences, [task.matches for task in tasks])
    for method, gap, lacks in zip(board.rows, found, np.isnan(differences).T, strict=True):
        if not (math.isnan(gap.mean) or failed(method)):
            methods[method] = Difference(*map(in_unit, gap))
            flags[method] = uneven | (Flag.PARTIAL if lacks.any() else Flag.NONE)
    places = tasks[0].places if unit is Unit.OWN else 1
    return Gaps(leader, tasks[0].metric, unit, places, methods, flags)
