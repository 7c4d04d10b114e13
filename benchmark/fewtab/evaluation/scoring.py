"""Applies metrics to a run's predictions."""

import math
from collections.abc import Callable, Mapping

from fewtab.core.method import Predictor
from fewtab.core.table import Table, Target
from fewtab.evaluation.metrics import BUILT_IN, Metric
from fewtab.evaluation.predictions import Predictions, TestRows, Truth

#: None marks a metric that was computed and is undefined, such as a `Ranking`'s log loss.
RunScores = dict[str, float | None]


def score(
    truth: Truth, predictions: Predictions, metrics: Mapping[str, Metric] = BUILT_IN
) -> RunScores:
    """Compute each metric that applies to the task."""
    task = Target("", truth.classes).task
    return {
        name: _value(metric, truth, predictions)
        for name, metric in metrics.items()
        if task in metric.tasks
    }


def scorer(
    test: Table, rowwise: bool = True, metrics: Mapping[str, Metric] = BUILT_IN
) -> Callable[[Predictor], dict[str, float]]:
    """Return a function that scores a predictor on `test`, leaving out undefined scores."""
    rows = TestRows(test, rowwise)

    def scores(predictor: Predictor) -> dict[str, float]:
        found = score(rows.truth, rows.predict(predictor), metrics)
        return {name: value for name, value in found.items() if value is not None}

    return scores


def _value(metric: Metric, truth: Truth, predictions: Predictions) -> float | None:
    assert metric.function is not None
    if metric.needs == "probabilities" and not predictions.has_probabilities:
        return None
    if metric.grouped:
        value = metric.function(truth, predictions)
    else:
        predicted = predictions.labels if metric.needs == "labels" else predictions.values
        value = float(metric.function(truth.y.copy(), predicted[truth.group]))
    return value if math.isfinite(value) else None
