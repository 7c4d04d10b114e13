"""Checks a run's predictions, and holds the test labels that they are scored against."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewtab.core.method import Prediction, Predictor, Ranking
from fewtab.core.table import Index, Rows, Table, without_labels
from fewtab.utils.hashing import shuffled

Floats = NDArray[np.float64]


class BadPrediction(ValueError):
    """A prediction that must not be scored."""


@dataclass(frozen=True, eq=False)
class Truth:
    """The test labels. Equal test rows form a group, which is predicted once."""

    y: NDArray[Any]  # (rows,)
    group: Index  # (rows,)
    classes: tuple[str, ...]  # none for regression

    @cached_property
    def counts(self) -> Floats:
        """How many rows of each class each group has, (groups, classes)."""
        counts = np.zeros((self.group.max() + 1, len(self.classes)))
        np.add.at(counts, (self.group, self.y), 1)
        return counts

    @cached_property
    def class_sizes(self) -> Floats:
        return np.asarray(self.counts.sum(axis=0))

    @cached_property
    def group_sizes(self) -> Floats:
        return self.counts @ np.ones(len(self.classes))


@dataclass(frozen=True, eq=False)
class Predictions:
    """One run's predictions, for each group of `Truth`."""

    values: Floats  # numbers (groups,), or probabilities or ranking scores (groups, classes)
    ranked_labels: Index | None = None  # a `Ranking`'s labels, (groups,)

    @property
    def has_probabilities(self) -> bool:
        return self.values.ndim == 2 and self.ranked_labels is None

    @property
    def is_constant(self) -> bool:
        """Whether every group has the same prediction, apart from rounding."""
        values, labels = self.values, self.ranked_labels
        if labels is not None and (labels != labels[0]).any():
            return False
        first, tolerance = values[0], 1e-12 * abs(values[0])
        return all((abs(part - first) <= tolerance).all() for part in (values[-1], values))

    @cached_property
    def labels(self) -> NDArray[Any]:
        """The predicted classes, or for regression the numbers."""
        if self.has_probabilities:
            return np.asarray(self.values.argmax(axis=1))
        return self.values if self.ranked_labels is None else self.ranked_labels


class TestRows:
    """Gives each predictor its own copy of a table's rows, without their labels.

    The rows are never in the file's order, since the file may be sorted by label.
    """

    __test__ = False  # despite its name, pytest must not collect it

    def __init__(self, test: Table, rowwise: bool = True) -> None:
        shown, group = _distinct(test) if rowwise else _shuffled(test)
        self.rows = without_labels(test).take(shown)
        self.truth = Truth(test.y, group, test.target.classes)
        self.rows_differ = any((part != part[:1]).any() for part in (test.numbers, test.codes))

    def predict(self, predictor: Predictor) -> Predictions:
        return self.checked(predictor(self.rows.take(np.arange(len(self.rows)))))

    def checked(self, prediction: Prediction) -> Predictions:
        return checked(prediction, len(self.rows), len(self.truth.classes))


def checked(prediction: Prediction, rows: int, classes: int) -> Predictions:
    """Validate a predictor's output, and return a copy of it. For regression, `classes` is 0."""
    if not classes:
        return Predictions(_finite(prediction, "predictions", rows))
    if isinstance(prediction, Ranking):
        scores = _finite(prediction.scores, "ranking scores", rows, classes)
        return Predictions(scores, _labels(prediction.labels, rows, classes))
    probabilities = _finite(prediction, "probabilities", rows, classes)
    if probabilities.min() < 0 or np.abs(probabilities @ np.ones(classes) - 1).max() > 1e-4:
        raise BadPrediction("probabilities must be at least 0, and each row must sum to 1")
    return Predictions(probabilities)


def _shuffled(rows: Rows) -> tuple[Index, Index]:
    """Return a seeded shuffle of the rows, and each row's position in it."""
    order = shuffled(np.arange(len(rows)), "test rows")
    return order, np.argsort(order)


def _distinct(rows: Rows) -> tuple[Index, Index]:
    """Return one row from each group of equal rows, and every row's group."""
    # Compare the raw values too, since encoding merges some: all unknown levels, or a missing
    # number and the mean.
    raw = [] if rows.frame is None else [c.factorize(sort=True)[0] for _, c in rows.frame.items()]
    matrix = np.column_stack([np.zeros(len(rows)), rows.numbers, rows.codes, *raw])
    as_bytes = np.ascontiguousarray(matrix).view(f"V{8 * matrix.shape[1]}").ravel()
    _, first, group = np.unique(as_bytes, return_index=True, return_inverse=True)
    return first, group


def _finite(values: Prediction, what: str, *shape: int) -> Floats:
    if isinstance(values, Ranking):
        raise BadPrediction("a Ranking is for classification; regression needs one number a row")
    array = np.asarray(values, np.float64).copy(order="K")
    if array.shape != shape:
        raise BadPrediction(f"{what} have the shape {array.shape}, and must have {shape}")
    if not np.isfinite(array).all():
        raise BadPrediction(f"{what} hold NaN or infinity")
    return array


def _labels(values: ArrayLike, rows: int, classes: int) -> Index:
    labels = _finite(values, "labels", rows)
    if labels.min() < 0 or labels.max() >= classes or (labels != labels.round()).any():
        raise BadPrediction(f"labels must be whole numbers from 0 to {classes - 1}")
    return labels.astype(np.int64)
