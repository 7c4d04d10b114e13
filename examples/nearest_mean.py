"""A whole method: each class is its mean. Run it with `-m nearest_mean.py:NearestMean`."""

import numpy as np
from scipy.special import softmax

from fewtab import Context, Method, Predictor, Table


class NearestMean(Method):
    temperature: float = 1.0
    tasks = ("binary", "multiclass")
    deterministic = True

    def fit(self, train: Table, context: Context) -> Predictor:
        x = train.one_hot()
        means = np.stack([x[train.y == c].mean(0) for c in range(len(train.target.classes))])
        return lambda rows: softmax(
            (rows.one_hot() @ means.T - (means**2).sum(1) / 2) / self.temperature, axis=1
        )
