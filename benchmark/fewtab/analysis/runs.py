"""Stored runs as one table, from which each metric's scores are taken when first needed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd

from fewtab.evaluation.metrics import LOG_LOSS, OF_TOKENS, Metric, on_task
from fewtab.results.cell import Address, Cell
from fewtab.results.runs import LARGEST, Status
from fewtab.results.schema import Results
from fewtab.statistics import Scores, cells

TEXT = ["dataset", "setting", "method", "status", "split"]
COLUMNS = [*TEXT, "test_fraction", "repeat", "seed", "subset", "seedless", "reference"]
COLUMNS += ["declined"]
#: The status of a finished run in a metric that it could not be scored in.
GAP: Status = "unavailable"


class RunTable:
    """A table with one row for each run, which is smaller than `Results.frame`.

    The results must have one cell for each address, as those from `selection` have.
    """

    def __init__(self, results: Results) -> None:
        self._results = results
        self._runs = [(cell, run) for cell in results.cells for run in cell.runs]
        self._stored_keys = set[str]().union(*(run.scores for _, run in self._runs))
        frame = pd.DataFrame(_rows(results.cells), columns=COLUMNS)
        kinds = dict.fromkeys(TEXT, "category") | {
            "status": pd.CategoricalDtype([*get_args(Status)])
        }
        self._frame = frame.astype(kinds)
        self._by_metric: dict[str, dict[Address, Scores]] = {}

    def scores(self, metric: Metric) -> dict[Address, Scores]:
        """Return the scores of each cell that has any in this metric."""
        return {address: cell for address, cell in self.outcomes(metric).items() if cell.values}

    def outcomes(self, metric: Metric) -> dict[Address, Scores]:
        """Return `scores`, together with the cells that have no score because they failed."""
        key = self._results.key_of(metric.name)
        if key not in self._stored_keys:
            return {}
        if key not in self._by_metric:
            values = np.array([run.scores.get(key) for _, run in self._runs], dtype=float)
            values[np.abs(values) > LARGEST] = np.nan
            frame = self._frame.assign(metric=metric.name, value=values)
            rows = np.flatnonzero(np.isnan(values) & (frame["status"] == "ok")).tolist()
            frame.loc[self._gaps(rows, metric, key), "status"] = GAP
            if metric.needs == "probabilities":
                frame.loc[frame["method"].isin(self.without_probabilities), "status"] = GAP
            found = cells(frame, metric)
            self._by_metric[key] = {
                cell.address: self._finished(found[cell.address], cell, metric)
                for cell in self._results.cells
                if cell.address in found
            }
        return self._by_metric[key]

    @cached_property
    def without_probabilities(self) -> set[str]:
        """The methods that only ever rank. They neither win nor lose where probabilities count.

        A constant run shows nothing, as the harness may have predicted the prior in its place.
        """
        name = LOG_LOSS.name
        seen = {
            (cell.method, run.scores[name] is None)
            for cell, run in self._runs
            if name in run.scores and not run.constant
        }
        return {method for method, _ in seen if (method, False) not in seen}

    def _gaps(self, rows: list[int], metric: Metric, key: str) -> list[int]:
        """Find those of these finished runs whose lack of a value is not the method's doing."""
        if metric.name in OF_TOKENS:
            return rows
        rankers = set()
        if rows and metric.needs == "probabilities":
            stored = self._results.cells
            rankers = {id(cell) for cell in stored if _only_ranks(cell, key)}
        runs = ((row, *self._runs[row]) for row in rows)
        return [row for row, cell, run in runs if id(cell) in rankers or not run.was_scored_in(key)]

    def _finished(self, scores: Scores, cell: Cell, metric: Metric) -> Scores:
        """Add what the table does not hold: the task's bounds, and a later attempt's failures."""
        later = {
            number: repeat.split
            for number, repeat in cell.repeats.items()
            if (cell.address, number) in self._results.failed_since
        }
        definition = on_task(metric, cell.facts.get("task"))
        return replace(scores, definition=definition, failed={**scores.failed, **later})


def _only_ranks(cell: Cell, key: str) -> bool:
    """Whether the method never gave probabilities. `key` is that of a metric which needs them.

    A constant run shows nothing, as the harness may have predicted the prior in its place.
    """
    runs = [run for run in cell.runs if not run.constant] or cell.runs
    return all(run.value(name) is None for run in runs for name in (LOG_LOSS.name, key))


def _rows(stored: Iterable[Cell]) -> Iterator[tuple[Any, ...]]:
    for cell in stored:
        address, traits = cell.address, (cell.seedless, cell.reference)
        splits = {n: (repeat.split, repeat.test_fraction) for n, repeat in cell.repeats.items()}
        for run in cell.runs:
            split = splits.get(run.repeat, ("", None))
            yield (*address, run.status, *split, *run.id, *traits, run.declined)
