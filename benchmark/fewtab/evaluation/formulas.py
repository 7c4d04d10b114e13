"""The built-in metrics' formulas. They work on groups of equal test rows, which is quicker."""

import math
from functools import lru_cache

import numpy as np

from fewtab.evaluation.predictions import BadPrediction, Floats, Predictions, Truth

CALIBRATION_BINS = 15


def accuracy(truth: Truth, predictions: Predictions) -> float:
    return float(_hits(truth, predictions).sum() / len(truth.y))


def balanced_accuracy(truth: Truth, predictions: Predictions) -> float:
    present = truth.class_sizes > 0
    return float(np.mean(_hits(truth, predictions)[present] / truth.class_sizes[present]))


def f1(truth: Truth, predictions: Predictions) -> float:
    """Compute F1 for the second of two classes, or else the macro average.

    The average is over the classes that occur or are predicted.
    """
    classes = len(truth.classes)
    sizes = truth.class_sizes + np.bincount(predictions.labels, truth.group_sizes, classes)
    counted = (sizes > 0) & ((np.arange(classes) == 1) | (classes > 2))
    if not counted.any():
        return math.nan
    return float(np.mean(2 * _hits(truth, predictions)[counted] / sizes[counted]))


def auroc(truth: Truth, predictions: Predictions) -> float:
    """Compute the probability that a positive row outranks a negative one. A tie counts as half."""
    areas = [
        (positive * (negative.cumsum() - negative / 2)).sum() / positive.sum() / negative.sum()
        for positive, negative in _one_against_rest(truth, predictions)
    ]
    return float(np.mean(areas)) if areas else math.nan


def auprc(truth: Truth, predictions: Predictions) -> float:
    """Compute average precision, weighting each threshold by the recall that it adds."""
    areas = []
    for positive, negative in _one_against_rest(truth, predictions):
        found, flagged = positive[::-1].cumsum(), (positive + negative)[::-1].cumsum()
        areas.append((positive[::-1] * found / flagged).sum() / found[-1])
    return float(np.mean(areas)) if areas else math.nan


def log_loss(truth: Truth, predictions: Predictions) -> float:
    return float(-(truth.counts * np.log(predictions.values.clip(1e-15, 1))).sum() / len(truth.y))


def brier(truth: Truth, predictions: Predictions) -> float:
    """Compute the squared error summed over classes. For two classes it is halved, as is usual."""
    p, rows = predictions.values, len(truth.y)
    total = (truth.group_sizes @ np.square(p)).sum() - 2 * (truth.counts * p).sum() + rows
    return max(float(total / rows / (2 if p.shape[1] == 2 else 1)), 0.0)


def ece(truth: Truth, predictions: Predictions) -> float:
    """Compute the gap between confidence and accuracy, in equal-width bins (Guo et al. 2017)."""
    predicted = np.arange(len(predictions.labels)), predictions.labels
    confidence = predictions.values[predicted]
    bins = np.ceil(confidence.clip(max=1) * CALIBRATION_BINS).astype(np.int64)
    gaps = np.bincount(bins, truth.counts[predicted] - confidence * truth.group_sizes)
    return float(np.abs(gaps).sum() / len(truth.y))


def rmse(truth: Truth, predictions: Predictions) -> float:
    return float(_squared_error(truth, predictions) ** 0.5)


def mae(truth: Truth, predictions: Predictions) -> float:
    return float(np.abs(predictions.values[truth.group] - truth.y).mean())


def r2(truth: Truth, predictions: Predictions) -> float:
    if truth.y.min() == truth.y.max():
        return math.nan
    return 1 - _squared_error(truth, predictions) / float(truth.y.var())


def _squared_error(truth: Truth, predictions: Predictions) -> float:
    with np.errstate(over="ignore"):
        squared = float(np.mean((predictions.values[truth.group] - truth.y) ** 2))
    if not np.isfinite(squared):
        raise BadPrediction("predictions are so large that their error overflows")
    return squared


@lru_cache(maxsize=1)  # several metrics call this for the same run
def _hits(truth: Truth, predictions: Predictions) -> Floats:
    """Count the correctly predicted rows of each class."""
    labels = predictions.labels
    right = truth.counts[np.arange(len(labels)), labels]
    return np.asarray(np.bincount(labels, right, len(truth.classes)))


@lru_cache(maxsize=1)
def _one_against_rest(truth: Truth, predictions: Predictions) -> list[tuple[Floats, Floats]]:
    """For each positive class, count its rows and the other rows at each score, lowest first."""
    present = np.flatnonzero(truth.class_sizes)
    if len(present) < 2:
        return []
    tallies = []
    for label in present[1:] if len(truth.classes) == 2 else present:
        _, tie = np.unique(predictions.values[:, label], return_inverse=True)
        positive = truth.counts[:, label]
        tallies.append((np.bincount(tie, positive), np.bincount(tie, truth.group_sizes - positive)))
    return tallies  # type: ignore[return-value]
