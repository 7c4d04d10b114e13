"""Nearest neighbours, with a neighbourhood that grows with the rows."""

import math

import numpy as np
from pydantic import PositiveInt

from fewtab import Context, Method, Predictor, Table, fit_estimator


class KNN(Method):
    """The nearest rows on one-hot columns, each weighted by the inverse of its Euclidean distance.

    Args:
        n_neighbors: How many rows vote, up to the number available. By default it is twice the
            square root of the average class size, rounded up.
    """

    n_neighbors: PositiveInt | None = None

    devices = ("cpu",)
    reads = ()
    deterministic = True

    def fit(self, train: Table, context: Context) -> Predictor:
        """Keep the rows.

        Args:
            train: The labelled rows.
            context: Unused.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

        count = self.n_neighbors or math.ceil(2 * math.sqrt(len(train) / train.target.outputs))
        kind = KNeighborsClassifier if train.target.classes else KNeighborsRegressor
        model = kind(min(count, len(train)), weights="distance", algorithm="brute")
        return fit_estimator(model, train, lambda rows: rows.one_hot().astype(np.float64))
