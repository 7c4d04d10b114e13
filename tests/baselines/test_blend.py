"""The shrunk linear model, the blend, the arena's ceiling, and XGBoost for few rows."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, r2_score

from fewtab import Context, Target, TargetScale
from fewtab_baselines.blend import Blend, ShrunkLinear, correction
from fewtab_baselines.blend import upstream as models
from fewtab_baselines.blend.ceiling import FullDataBlend
from fewtab_baselines.linear import Linear
from fewtab_baselines.references import FullData
from fewtab_baselines.xgboost import XGBoost
from fewtab_baselines.xgboost_few_rows import XGBoostFewRows
from tests.baselines.test_few_rows import blobs, table, transferred

BOTH = pytest.mark.parametrize("method", [ShrunkLinear(), Blend(trees=10)])


def quality(predict, test):
    if test.target.classes:
        return np.mean(predict(test).argmax(axis=1) == test.y)
    return r2_score(test.y, predict(test))


def one_useful_column(rows, classes, seed):
    rng, useful = np.random.default_rng([seed, 1]), blobs(rows, classes, seed, "a")
    noise = {f"noise{i}": rng.normal(size=rows) for i in range(15)}
    return table(useful.y, classes, a=useful.numbers[:, 0] - useful.numbers.mean(), **noise)


@BOTH
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_upstream_table_helps_a_few_rows(method, classes):
    upstream, train, test = (one_useful_column(n, classes, n) for n in (600, 6, 900))
    alone = quality(Linear().fit(train, Context(0)), test)
    assert quality(transferred(method, upstream, train), test) > max(alone + 0.1, 0.6)


def test_columns_of_noise_cost_a_good_upstream_score_little():
    upstream, test = (one_useful_column(rows, 2, rows) for rows in (600, 900))

    def accuracy(width):
        found = []
        for seed in range(30):
            train, rows = (
                replace(part, numbers=part.numbers[:, :width], columns=part.columns[:width])
                for part in (one_useful_column(10, 2, seed), test)
            )
            found.append(quality(transferred(ShrunkLinear(), upstream, train), rows))
        return np.mean(found)

    # With equally likely priors, fifteen such columns cost 0.02.
    assert 0 < accuracy(1) - accuracy(16) < 0.015


@BOTH
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_enough_rows_overrule_the_upstream_table(method, classes):
    upstream, train, test = (blobs(rows, classes, rows) for rows in (300, 150, 600))
    reversed_ = replace(upstream, numbers=-upstream.numbers)
    assert quality(transferred(method, reversed_, train), test) > 0.75


@BOTH
def test_a_target_in_another_currency_gets_the_support_sets_scale(method):
    upstream, train, test = (blobs(rows, 0, rows) for rows in (300, 8, 600))
    train, test = (replace(part, y=500 + 100 * part.y) for part in (train, test))
    assert quality(transferred(method, upstream, train), test) > 0.7


@BOTH
@pytest.mark.parametrize(("classes", "names"), [(3, "ab"), (0, "ab"), (2, "cd")])
def test_another_target_or_no_shared_column_leaves_a_model_that_learns(method, classes, names):
    upstream = replace(blobs(300, 2), target=Target("other", ("no", "yes")))
    train, test = (blobs(rows, classes, rows, names) for rows in (30, 600))
    assert quality(transferred(method, upstream, train), test) > 0.7


@pytest.mark.parametrize("labels", [(0, 1, 2), (0, 2)])
def test_the_stored_linear_model_is_scikit_learns_even_if_a_class_has_no_row(labels):
    rows = blobs(90, 3)
    rows = rows.take(np.flatnonzero(np.isin(rows.y, labels)))
    state = models.linear(rows.numbers, rows)
    odds = np.exp(rows.numbers @ state["linear.weights"] + state["linear.bias"])[:, labels]
    expected = LogisticRegression(C=0.1).fit(rows.numbers, rows.y).predict_proba(rows.numbers)
    np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), expected, atol=1e-3)


def test_the_evidence_for_a_numeric_target_is_its_gaussian_density():
    train = blobs(7, 0)
    x, score = train.numbers.astype(float), np.linspace(-1, 1, 7)[:, None]
    found = correction._numbers(x, score, train, TargetScale(2.0, 3.0))[-1][0]
    covariance = (correction.DEVIATIONS[-1] / correction.PER_LOGIT) ** 2 * x @ x.T
    covariance += correction.KEPT_LEVEL**2 + correction.FACTOR_DEVIATION**2 * score @ score.T
    covariance += correction.NOISES[-1] * np.eye(7)
    density = multivariate_normal(2 + 3 * correction.FACTOR * score[:, 0], 9 * covariance)
    assert found - 3.5 * np.log(2 * np.pi) == pytest.approx(density.logpdf(train.y))


def test_the_ceiling_does_not_overfit_a_small_noisy_table():
    rng = np.random.default_rng(0)
    upstream, train, test = (
        replace(rows, numbers=rows.numbers + np.float32(rng.normal(size=rows.numbers.shape)))
        for rows in (one_useful_column(n, 2, n) for n in (500, 300, 3000))
    )
    ours = log_loss(test.y, transferred(FullDataBlend(), upstream, train)(test))
    assert ours < np.log(2) < log_loss(test.y, FullData().fit(train, Context(0))(test))


def test_the_ceiling_learns_what_no_linear_model_can():
    def board(rows):
        a, b = np.random.default_rng(rows).normal(size=(2, rows))
        return table(np.int64((a > 0.3) ^ (b > 0.3)), 2, a=a, b=b)

    predict = transferred(FullDataBlend(), blobs(100, 2, names="c"), board(1500))
    assert quality(predict, board(1000)) > 0.95


def test_xgboost_for_few_rows_splits_six_rows_where_the_defaults_cannot():
    train, test = blobs(6, 2), blobs(400, 2, seed=1)
    assert quality(XGBoost().fit(train, Context(0)), test) == 0.5
    assert quality(XGBoostFewRows().fit(train, Context(0)), test) > 0.75
