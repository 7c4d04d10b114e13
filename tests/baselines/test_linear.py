"""`linear` has the same penalty, and no warning, however scikit-learn spells its parameter."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from fewtab import Column, Context, Table, Target
from fewtab_baselines.linear import Linear


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("c", [0.05, 1, 20])
def test_c_is_the_inverse_of_the_penalty(c):
    x = np.random.default_rng(0).normal(size=(40, 2)).astype(np.float32)
    y = (x[:, 0] + np.random.default_rng(1).normal(size=40) > 0) * 1

    def loss(w):
        margins = x @ w[:2] + w[2]
        return (np.logaddexp(0, margins) - y * margins).sum() + w[:2] @ w[:2] / (2 * c)

    best = minimize(loss, np.zeros(3)).x
    columns = Column("a", None), Column("b", None)
    train = Table(x, np.zeros((40, 0), np.int64), columns, y, Target("y", ("no", "yes")))
    probabilities = Linear(C=c).fit(train, Context(0))(train)
    np.testing.assert_allclose(probabilities[:, 1], expit(x @ best[:2] + best[2]), atol=1e-3)
