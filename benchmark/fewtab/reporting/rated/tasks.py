"""Each dataset in each setting, with its matches, mean scores and costs."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from fewtab.evaluation.metrics import R2, Metric
from fewtab.reporting.document import arrow
from fewtab.reporting.run_table import RunTable
from fewtab.reporting.timing import pretrainings
from fewtab.reporting.view import View
from fewtab.results.cell import Cell
from fewtab.results.schema import Results
from fewtab.statistics import Scores
from fewtab.statistics.cells import repeat_means
from fewtab.statistics.matches import Matches, win_shares

PAIRS, SPLIT_TABLES = "Real pairs", "Split tables"
#: The reference row by whose error others are divided.
CONSTANT = "constant"
#: In seconds, so that a cost has a logarithm.
LEAST_COST = 1e-5

#: For a dataset, metric, repeat and split.
ConstantErrors = dict[tuple[str, str, int, str], float]


class Task(NamedTuple):
    """One dataset in one setting. A method has entries only where its cell can be paired."""

    view: View
    dataset: str
    track: str
    #: `binary`, `multiclass` or `regression`.
    kind: str
    held_out: bool
    matches: Matches
    #: Whether `means` are divided by the constant's.
    relative: bool
    means: dict[str, float]
    #: To tune, pre-train, fit and score once.
    seconds: dict[str, float]

    @property
    def metric(self) -> Metric:
        return self.view.metrics[self.dataset]

    @property
    def measure(self) -> str:
        """The title of `means`."""
        return f"{'Relative ' if self.relative else ''}{self.metric.title} {arrow(self.metric)}"

    @property
    def has_own_units(self) -> bool:
        """Then its means cannot be averaged with those of other datasets."""
        return not self.relative and self.kind == "regression" and self.metric.name != R2.name

    def has_failed(self, method: str) -> bool:
        return (self.dataset, method) in self.view.failed

    @property
    def title(self) -> str:
        return self.view.results.datasets.get(self.dataset, (self.dataset, ""))[0]


def tasks_of(views: Sequence[View], methods: Sequence[str], stored: Results) -> Iterator[Task]:
    """`methods` are those to rate. `stored` has the constant's cells, which a view may not show."""
    families = _families(views)
    constants = _constant_errors(views, stored)
    for view in views:
        design = set(view.results.description.design_datasets)
        design |= {name for pair in view.copies.items() if design & {*pair} for name in pair}
        for dataset in view.datasets:
            keys = [key for name in view.methods if (key := (dataset, name)) in view.comparable]
            scores = {method: view.scores[dataset, method] for _, method in keys}
            kind = view.anchors[dataset].facts.get("task", "")
            ratios = _ratios(dataset, scores, constants) if kind == "regression" else {}
            contenders = {m: cell for (name, m), cell in view.contenders.items() if name == dataset}
            failed = tuple(i for i, name in enumerate(methods) if (dataset, name) in view.failed)
            wins = win_shares(contenders, methods)
            is_pair = any(view.cells[key].upstream for key in keys)
            yield Task(
                view,
                dataset,
                track=PAIRS if is_pair else SPLIT_TABLES,
                kind=kind,
                held_out=dataset not in design,
                matches=Matches(dataset, families[dataset], wins, failed),
                relative=bool(ratios),
                means=ratios or {key[1]: view.summaries[key].mean for key in keys},
                seconds={key[1]: _seconds(view.cells[key]) for key in keys},
            )


def _families(views: Sequence[View]) -> dict[str, str]:
    """Datasets are joined by a stored family, and by being one table under two names."""
    links = {pair for view in views for pair in view.copies.items()}
    links |= {(c.dataset, c.family) for view in views for c in view.cells.values() if c.family}
    members = {name: {name} for view in views for name in view.datasets}
    for pair in links:
        joined = set[str]().union(*(members.get(name, {name}) for name in pair))
        members |= dict.fromkeys(joined, joined)
    return {name: min(family) for name, family in members.items()}


def _constant_errors(views: Sequence[View], stored: Results) -> ConstantErrors:
    cells = [cell for cell in stored.cells if cell.reference and cell.method == CONSTANT]
    runs = RunTable(stored.model_copy(update={"cells": cells}))
    metrics = {m.name: m for view in views for m in view.shown_metrics if m.relative}
    return {
        (dataset, name, repeat, part.split): fmean(part.values.values())
        for name, metric in metrics.items()
        for (dataset, _, _), scores in runs.scores(metric).items()
        for repeat, part in scores.by_repeat().items()
    }


def _ratios(dataset: str, scores: dict[str, Scores], constants: ConstantErrors) -> dict[str, float]:
    """Over each method's own repeats. Empty unless the constant has all of them."""
    ratios = {}
    for method, cell in scores.items():
        means = repeat_means(cell)
        splits = ((repeat, cell.per_repeat.get(repeat, cell).split) for repeat in means)
        base = fmean(constants.get((dataset, cell.metric, *split), math.nan) for split in splits)
        if not base > 0:
            return {}
        ratios[method] = fmean(means.values()) / base
    return ratios


def _seconds(cell: Cell) -> float:
    tuning = fmean(sum(t.seconds for t in one.trials) for one in cell.repeats.values())
    pretraining = fmean([checkpoint.seconds for checkpoint in pretrainings(cell)] or [0])
    fitting = median(run.seconds for run in cell.runs if run.status == "ok")
    return max(tuning + pretraining + fitting, LEAST_COST)


def has_matches(task: Task) -> bool:
    return not np.isnan(task.matches.wins).all()
