"""Scoring stored runs on further metrics, from their predictions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fewtab.core.failures import described, stop_if_debugging
from fewtab.evaluation.metrics import METRICS, Metric
from fewtab.evaluation.scoring import score
from fewtab.plugins import metrics as metric_plugins
from fewtab.results import predictions
from fewtab.results.cell import Cell
from fewtab.results.predictions import Predicted
from fewtab.results.runs import Run, RunId, raised
from fewtab.results.schema import Results, StoredMetric
from fewtab.utils.errors import InputError


def for_task(metrics: Mapping[str, Metric], cell: Cell) -> dict[str, Metric]:
    """Return the metrics that suit this cell's task and are computed from predictions."""
    task = cell.facts.get("task")
    return {key: m for key, m in metrics.items() if m.function is not None and task in m.tasks}


def lacks(run: Run, metrics: Mapping[str, Metric]) -> bool:
    return run.status == "ok" and not metrics.keys() <= run.scores.keys()


def rescored(
    found: Iterable[tuple[Run, Predicted]], metrics: Mapping[str, Metric], errors: dict[str, str]
) -> dict[RunId, Run]:
    """Return the runs with their missing metrics added. A metric that raises goes in `errors`."""
    runs = {}
    for run, predicted in found:
        scores = dict(run.scores)
        for key in metrics.keys() - scores.keys():
            try:
                scores |= score(predicted.truth, predicted.predictions, {key: metrics[key]})
            except (Exception, SystemExit) as error:
                stop_if_debugging(error)
                scores[raised(key)] = None
                errors.setdefault(metrics[key].name, described(error))
        runs[run.id] = run._replace(scores=scores)
    return runs


def stored_metrics(metrics: Mapping[str, Metric]) -> dict[str, StoredMetric]:
    """Return users' metrics in the form that a manifest stores."""
    return {
        metric.name: StoredMetric(key=key, definition=replace(metric, function=None))
        for key, metric in metrics.items()
        if key not in METRICS
    }


def with_metrics(results: Results, targets: Sequence[str]) -> tuple[Results, list[str]]:
    """Return a copy of the results with these metrics added, and the metrics' names.

    Only runs with cached predictions get new scores, and nothing is fitted or stored. A target may
    be the name of a stored metric.
    """
    names, metrics = [], {}
    for target in targets:
        if target in results.metrics:
            names.append(target)
        else:
            key, metrics[key] = metric_plugins.load(target, Path())
            names.append(metrics[key].name)
    errors: dict[str, str] = {}
    results = with_loaded_metrics(results, metrics, errors)
    for name, text in errors.items():
        raise InputError(f"The metric {name} failed:\n{text}")
    return results, list(dict.fromkeys(names))


def with_loaded_metrics(
    results: Results, metrics: Mapping[str, Metric], errors: dict[str, str]
) -> Results:
    """Return a copy with these metrics, given by key, added. One that raises goes in `errors`."""
    cells = []
    for cell in results.cells:
        wanted = for_task(metrics, cell)
        if lacking := [run for run in cell.runs if lacks(run, wanted)]:
            runs = rescored(predictions.kept(cell, lacking), wanted, errors)
            cell = cell.model_copy(update={"runs": [runs.get(run.id, run) for run in cell.runs]})
        cells.append(cell)
    changes = {"cells": cells, "metrics": results.metrics | stored_metrics(metrics)}
    return results.model_copy(update=changes)
