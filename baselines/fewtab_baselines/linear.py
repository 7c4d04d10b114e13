"""Logistic or ridge regression, with scikit-learn's default penalty."""

import numpy as np
from pydantic import PositiveFloat

from fewtab import Context, Method, Predictor, Table, fit_estimator


class Linear(Method):
    C: PositiveFloat = 1.0

    devices = ("cpu",)
    deterministic = True

    def fit(self, train: Table, context: Context) -> Predictor:
        from sklearn.linear_model import LogisticRegression, Ridge

        # The default of 100 iterations stops short of the optimum on the larger tables.
        model = (
            LogisticRegression(C=self.C, max_iter=1000)
            if train.target.classes
            else Ridge(1 / self.C)
        )
        return fit_estimator(model, train, lambda rows: rows.one_hot().astype(np.float64))
