"""Each dataset in each setting of a rated experiment, with its matches and mean scores."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from fewtab.analysis.entries import Column, Entry
from fewtab.analysis.runs import RunTable
from fewtab.analysis.table import Table
from fewtab.config.description import Track
from fewtab.evaluation.metrics import R2, Metric
from fewtab.results.schema import Results
from fewtab.statistics import Scores
from fewtab.statistics.cells import repeat_means
from fewtab.statistics.matches import Matches, win_shares

#: This is the reference row by whose error the others are divided.
CONSTANT = "constant"
OTHER_TASKS = Track(name="Other tables")
#: A mean score is shown with this many decimals at the most.
PLACES = 3
#: An error of zero counts as this share of another, so that their ratio has a logarithm.
LEAST_RATIO = 1e-6

#: The key is a dataset, a metric, a repeat and a split.
ConstantErrors = dict[tuple[str, str, int, str], float]


class Task(NamedTuple):
    """One dataset in one setting. A method has means only where its cell can be paired."""

    table: Table
    dataset: str
    track: Track
    held_out: bool
    matches: Matches
    #: Whether the means are divided by the constant's.
    relative: bool
    #: Each is over the method's own runs.
    means: dict[str, float]
    #: Each is over the runs that all methods have, unless the method lacks some of its own.
    common_means: dict[str, float]
    #: Whether that leaves out runs of any method.
    narrowed: bool

    @property
    def column(self) -> Column:
        return self.table.columns[self.dataset]

    @property
    def metric(self) -> Metric:
        return self.column.metric

    @property
    def measure(self) -> str:
        """The title of the means."""
        return f"{'Relative ' if self.relative else ''}{self.metric.title}"

    @property
    def has_own_units(self) -> bool:
        """Whether its means are in the target's units, and so cannot be averaged with others."""
        return not self.relative and self.column.task == "regression" and self.metric != R2

    @property
    def places(self) -> int:
        usual = self.relative or (self.column.places == 4 and not self.has_own_units)
        return PLACES if usual else self.column.places

    @property
    def has_matches(self) -> bool:
        return not np.isnan(self.matches.wins).all()

    def entry(self, method: str) -> Entry:
        return self.table.entry(self.dataset, method)

    def best(self, among: Iterable[str]) -> list[str]:
        return self.table.best(self.dataset, among, self.places, self.common_means)


def tasks_of(tables: Sequence[Table], methods: Sequence[str], whole: Results) -> Iterator[Task]:
    """`methods` are those to rate. `whole` has the constant's cells, which a view may not show."""
    families, constants = _families(tables), _constant_errors(tables, whole)
    for table in tables:
        design = set(table.description.design_datasets)
        design |= {name for pair in table.copies.items() if design & {*pair} for name in pair}
        for dataset, column in table.columns.items():
            keys = [key for name in table.methods if (key := (dataset, name)) in table.comparable]
            own = {key[1]: table.scores[key] for key in keys}
            common = {key[1]: table.on_common_runs.get(key, table.scores[key]) for key in keys}
            relative = column.task == "regression" and bool(_ratios(dataset, own, constants))
            means, common_means = (
                _ratios(dataset, cells, constants)
                if relative
                else {name: fmean(repeat_means(cell).values()) for name, cell in cells.items()}
                for cells in (own, common)
            )
            contenders = {
                m: cell for (name, m), cell in table.contenders.items() if name == dataset
            }
            failed = tuple(i for i, name in enumerate(methods) if (dataset, name) in table.failed)
            is_pair = any(table.cells[key].upstream for key in keys)
            tracks = (
                track
                for track in table.description.tracks
                if track.pairs in (None, is_pair) and dataset in (track.datasets or [dataset])
            )
            yield Task(
                table,
                dataset,
                track=next(tracks, OTHER_TASKS),
                held_out=dataset not in design,
                matches=Matches(
                    dataset, families[dataset], win_shares(contenders, methods), failed
                ),
                relative=relative,
                means=means,
                common_means=common_means,
                narrowed=any(len(common[m].values) < len(own[m].values) for m in own),
            )


def _families(tables: Sequence[Table]) -> dict[str, str]:
    """Join the datasets that have one stored family, and those that are one table."""
    links = {pair for table in tables for pair in table.copies.items()}
    links |= {(c.dataset, c.family) for table in tables for c in table.cells.values() if c.family}
    members = {name: {name} for table in tables for name in table.datasets}
    for pair in links:
        joined = set[str]().union(*(members.get(name, {name}) for name in pair))
        members |= dict.fromkeys(joined, joined)
    return {name: min(family) for name, family in members.items()}


def _constant_errors(tables: Sequence[Table], whole: Results) -> ConstantErrors:
    cells = [cell for cell in whole.cells if cell.reference and cell.method == CONSTANT]
    runs = RunTable(whole.model_copy(update={"cells": cells}))
    metrics = {m.name: m for table in tables for m in table.shown_metrics if m.relative}
    return {
        (dataset, name, repeat, part.split): fmean(part.values.values())
        for name, metric in metrics.items()
        for (dataset, _, _), scores in runs.scores(metric).items()
        for repeat, part in scores.by_repeat().items()
    }


def _ratios(
    dataset: str, scores: Mapping[str, Scores], constants: ConstantErrors
) -> dict[str, float]:
    """Divide each mean by the constant's on the same repeats. Return none if it lacks a repeat."""
    ratios = {}
    for method, cell in scores.items():
        means = repeat_means(cell)
        splits = ((repeat, cell.per_repeat.get(repeat, cell).split) for repeat in means)
        base = fmean(constants.get((dataset, cell.metric, *split), math.nan) for split in splits)
        if not base > 0:
            return {}
        ratios[method] = fmean(means.values()) / base
    return ratios
