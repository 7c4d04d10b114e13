"""Stored runs as one table, from which each metric's scores are taken when first needed."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from fewtab.evaluation.metrics import Metric
from fewtab.results.cell import Address, Cell
from fewtab.results.schema import Results
from fewtab.statistics import Scores, cells

TEXT = ["dataset", "setting", "method", "status", "split"]
COLUMNS = [*TEXT, "test_fraction", "repeat", "seed", "subset", "seedless", "reference"]
#: A larger score counts as undefined, as no mean or interval can be taken of it.
LARGEST = 1e300


class RunTable:
    """One row a run, where `Results.frame` has one for each run and metric.

    The results must have one cell for each address, as those from `selection` have.
    """

    def __init__(self, results: Results) -> None:
        self._results = results
        self._run_scores = [run.scores for cell in results.cells for run in cell.runs]
        self._stored_keys = set[str]().union(*self._run_scores)
        frame = pd.DataFrame(_rows(results.cells), columns=COLUMNS)
        self._frame = frame.astype(dict.fromkeys(TEXT, "category"))
        self._by_metric: dict[str, dict[Address, Scores]] = {}

    def scores(self, metric: Metric) -> dict[Address, Scores]:
        """A cell with no score in the metric is left out."""
        key = self._results.key_of(metric.name)
        if key not in self._stored_keys:
            return {}
        if key not in self._by_metric:
            values = np.array([scores.get(key) for scores in self._run_scores], dtype=float)
            values[np.abs(values) > LARGEST] = np.nan
            frame = self._frame.assign(metric=metric.name, value=values)
            self._by_metric[key] = cells(frame, metric)
        return self._by_metric[key]


def _rows(stored: Iterable[Cell]) -> Iterator[tuple[Any, ...]]:
    for cell in stored:
        address, traits = cell.address, (cell.seedless, cell.reference)
        splits = {n: (repeat.split, repeat.test_fraction) for n, repeat in cell.repeats.items()}
        for run in cell.runs:
            split = splits.get(run.repeat, ("", None))
            yield (*address, run.status, *split, run.repeat, run.seed, run.subset, *traits)
