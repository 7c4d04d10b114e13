"""Checking and scoring predictions. This is the only code that reads test labels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewtab.core.method import Prediction, Predictor, Ranking
from fewtab.core.table import Index, Rows, Table

Floats = NDArray[np.float64]


class BadPrediction(ValueError):
    """A prediction that must not be scored."""


def scorer(test: Table, rowwise: bool = True) -> Callable[[Predictor], dict[str, float]]:
    """A function that scores predictors on `test`, showing each its own copy of the rows."""
    shown, position = _distinct(test) if rowwise else (np.arange(len(test)),) * 2
    rows = Rows(test.numbers, test.codes, test.columns)
    if not test.target.classes:
        return lambda predict: _regression(
            checked_numbers(predict(rows.take(shown)), len(shown))[position], test.y
        )
    counts = np.zeros((len(shown), len(test.target.classes)))
    np.add.at(counts, (position, test.y), 1)
    return lambda predict: _classification(predict(rows.take(shown)), counts)


def roc_curve(test: Table, predict: Predictor) -> Floats:
    """A binary task's true positive rate at 101 evenly spaced false positive rates."""
    from sklearn import metrics

    prediction = predict(Rows(test.numbers.copy(), test.codes.copy(), test.columns))
    scores = prediction.scores if isinstance(prediction, Ranking) else prediction
    false, true, _ = metrics.roc_curve(test.y, _checked(scores, "scores", len(test), 2)[:, 1])
    return np.asarray(np.interp(np.linspace(0, 1, 101), false, true))


def checked_numbers(prediction: Prediction, n: int) -> Floats:
    return _checked(prediction, "predictions", n)


def checked_classes(prediction: Prediction, n: int, classes: int) -> tuple[Index, Floats]:
    """Each row's label, and its probabilities or ranking scores."""
    if isinstance(prediction, Ranking):
        ranks = _checked(prediction.scores, "ranking scores", n, classes)
        return _labels(prediction.labels, n, classes), ranks
    ranks = _checked(prediction, "probabilities", n, classes)
    if ranks.min() < 0 or np.abs(ranks @ np.ones(classes) - 1).max() > 1e-4:
        raise BadPrediction("probabilities must be at least 0, and each row must sum to 1")
    return ranks.argmax(axis=1), ranks


def _distinct(rows: Rows) -> tuple[Index, Index]:
    """One row of each group of equal rows, and every row's group."""
    matrix = np.column_stack([np.zeros(len(rows)), rows.numbers, rows.codes])
    as_bytes = np.ascontiguousarray(matrix).view(f"V{8 * matrix.shape[1]}").ravel()
    _, first, group = np.unique(as_bytes, return_index=True, return_inverse=True)
    return first, group


def _checked(values: Prediction, what: str, *shape: int) -> Floats:
    if isinstance(values, Ranking):
        raise BadPrediction("a Ranking is for classification; regression needs one number a row")
    array = np.asarray(values, np.float64)
    if array.shape != shape:
        raise BadPrediction(f"{what} have the shape {array.shape}, and must have {shape}")
    if not np.isfinite(array).all():
        raise BadPrediction(f"{what} hold NaN or infinity")
    return array


def _regression(predicted: Floats, y: Floats) -> dict[str, float]:
    with np.errstate(over="ignore"):
        squared = float(np.mean((predicted - y) ** 2))
    if not np.isfinite(squared):
        raise BadPrediction("predictions are so large that their error overflows")
    scores = {"rmse": squared**0.5}
    if y.min() < y.max():
        scores["r2"] = 1 - squared / float(y.var())
    return scores


def _classification(prediction: Prediction, counts: Floats) -> dict[str, float]:
    """`counts[i, c]` is the number of test rows of class `c` that prediction `i` stands for."""
    n, classes = counts.shape
    sizes = counts.sum(axis=0)
    labels, ranks = checked_classes(prediction, n, classes)
    scores = {}
    if not isinstance(prediction, Ranking):
        scores["log_loss"] = -(counts * np.log(ranks.clip(1e-15, 1))).sum() / sizes.sum()
    hits = np.bincount(labels, counts[np.arange(n), labels], classes)
    present = np.flatnonzero(sizes)
    scores["accuracy"] = hits.sum() / sizes.sum()
    scores["balanced_accuracy"] = np.mean(hits[present] / sizes[present])
    if len(present) > 1:
        totals = counts @ np.ones(classes)
        positives = present[1:] if classes == 2 else present
        scores["auroc"] = np.mean([_auroc(ranks[:, c], counts[:, c], totals) for c in positives])
    return {name: float(value) for name, value in scores.items()}


def _labels(values: ArrayLike, n: int, classes: int) -> Index:
    labels = _checked(values, "labels", n)
    if labels.min() < 0 or labels.max() >= classes or (labels != labels.round()).any():
        raise BadPrediction(f"labels must be whole numbers from 0 to {classes - 1}")
    return labels.astype(np.int64)


def _auroc(scores: Floats, positives: Floats, totals: Floats) -> Any:
    """The chance that a positive row outranks a negative one, with half a point for a tie."""
    _, tie = np.unique(scores, return_inverse=True)
    positive, negative = np.bincount(tie, positives), np.bincount(tie, totals - positives)
    return (positive * (negative.cumsum() - negative / 2)).sum() / positive.sum() / negative.sum()
