"""Results know this file by its bytes, so any edit fails the tests beside it."""

import numpy as np

from fewtab import Method


class Mean(Method):
    temperature: float = 10.0
    broken: bool = False

    def fit(self, train, context):
        assert not self.broken
        noise = np.random.default_rng(context.seed).normal(size=train.numbers.shape[1])
        weights = (2 * train.y - 1) @ train.numbers / len(train) + noise / 10

        def predict(rows):
            p = 1 / (1 + np.exp(-rows.numbers @ weights / self.temperature))
            return np.column_stack([1 - p, p])

        return predict
