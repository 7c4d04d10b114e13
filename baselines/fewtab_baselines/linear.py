"""Logistic or ridge regression, with scikit-learn's default penalty."""

import numpy as np
from pydantic import PositiveFloat

from fewtab import Context, Method, Predictor, Table, fit_estimator


class Linear(Method):
    """Logistic or ridge regression on one-hot columns.

    Args:
        C: The inverse of the L2 penalty's strength.
    """

    C: PositiveFloat = 1.0

    devices = ("cpu",)
    reads = ()
    deterministic = True

    def fit(self, train: Table, context: Context) -> Predictor:
        """Fit logistic regression for classes, and ridge regression for numbers.

        Args:
            train: The labelled rows.
            context: Unused.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from sklearn.linear_model import LogisticRegression, Ridge

        # The default of 100 iterations stops short of the optimum on the larger tables.
        model = (
            LogisticRegression(C=self.C, max_iter=1000)
            if train.target.classes
            else Ridge(1 / self.C)
        )
        return fit_estimator(model, train, lambda rows: rows.one_hot().astype(np.float64))
