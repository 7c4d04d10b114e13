import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from fewtab import TargetScale
from fewtab_methods.carryover import classification, correction, regression
from fewtab_methods.carryover.inputs import Inputs


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@pytest.mark.parametrize("classes", [3, 10])
def test_the_logistic_fit_is_scikit_learns(classes):
    x, y = normal(30, 4), np.arange(30) % classes
    expected = LogisticRegression(fit_intercept=False, tol=1e-9).fit(x, y).coef_.T
    weights, _ = correction.logistic(x, np.zeros((30, classes)), y)
    np.testing.assert_allclose(weights, expected, atol=5e-3)


def test_the_logistic_evidence_is_the_integral():
    x, y, offset = normal(30, 1), np.arange(30) % 2, normal(30, 2)
    gaps = np.linspace(-9, 9, 2001)  # the two classes' weights differ by N(0, 2)
    margins = (2 * y - 1)[:, None] * (np.diff(offset) + x * gaps)
    integral = np.trapezoid(expit(margins).prod(axis=0) * stats.norm(0, 2**0.5).pdf(gaps), gaps)
    assert correction.logistic(x, offset, y)[1] == pytest.approx(np.log(integral), abs=0.05)


@pytest.mark.parametrize("columns", [3, 9])
def test_the_ridge_fit_is_scikit_learns_and_its_evidence_is_students_t(columns):
    x, y = normal(6, columns), normal(6, 2)
    weights, log_evidence, _ = correction.ridge(x, y, 0.3)
    np.testing.assert_allclose(weights.T, Ridge(fit_intercept=False).fit(x, y).coef_)
    student = stats.multivariate_t(shape=0.3 * (np.eye(6) + x @ x.T), df=correction.NOISE_ROWS)
    np.testing.assert_allclose(log_evidence, student.logpdf(y.T))


@pytest.mark.parametrize("landmarks", [np.arange(20), np.arange(0, 20, 4)])
def test_enough_landmarks_give_a_linear_kernel_exactly(landmarks):
    x = normal(20, 3)
    kernels = (x @ x[landmarks].T)[None]
    features, to_landmarks = correction.whitened([2.0], kernels, landmarks)
    np.testing.assert_allclose(features @ features.T, 4 * x @ x.T, atol=1e-3)
    weights = features.T @ normal(20, 1)
    found = correction.corrections([2.0], kernels, to_landmarks(weights))
    np.testing.assert_allclose(found, features @ weights, atol=1e-3)


def test_the_hypotheses_probabilities_sum_to_one():
    plain = [h for h in regression.HYPOTHESES if not h.log]
    for hypotheses in (classification.HYPOTHESES, plain):
        assert sum(h.probability for h in hypotheses) == pytest.approx(1)


@pytest.mark.parametrize(
    ("counts", "rare"),
    [((20, 20), 0.1), ((20, 19), 0.1), ((9, 1), 0.11), ((19, 21), 0.52), ((2, 38), 0.92)],
)
def test_only_unequal_counts_move_the_class_frequencies(counts, rare):
    found = classification.estimated_frequencies(np.repeat([0, 1], counts), np.array([0.9, 0.1]))
    assert found == pytest.approx([1 - rare, rare], abs=0.02)


def test_a_row_unlike_the_support_set_gets_no_explosive_prediction():
    """Its log is 30 deviations out, and its plain linear prediction is a few hundred."""
    x = normal(30, 1)
    y = np.exp(1 + x[:, 0])

    def inputs(rows):
        kernels, zeros = np.zeros((5, len(rows), len(x))), np.zeros((len(rows), 1))
        kernels[0], kernels[4] = rows @ x.T, 1
        return Inputs(kernels, zeros, zeros, np.ones(len(rows)))

    predict, _ = regression.regress(inputs(x), np.arange(30), y, TargetScale(4, 6), False, True)
    assert predict(inputs(np.array([[30.0]]))) < 20 * y.max()
