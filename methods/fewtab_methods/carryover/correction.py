"""What the support set adds to the prior: Bayesian linear models, averaged by their evidence.

Under a hypothesis the outputs are `trust` x the prior's + features x W, where W is standard normal
and each group of features is scaled to explain a stated deviation.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, log_softmax, softmax

Floats = NDArray[np.float64]

#: Newton's method takes at most this many weights. Further directions have the least variance.
MAX_WEIGHTS = 600


class Inputs(NamedTuple):
    """Centred features, each group with a total variance of about 1, and the prior's outputs."""

    unseen: Floats
    shared: Floats
    prior_features: Floats  # the prior's outputs, which serve another target too
    prior: Floats  # (rows, outputs): logits without class priors, or a standardised target


class Hypothesis(NamedTuple):
    """One Bayesian linear model of what the support set adds."""

    probability: float  # before the support set is seen
    trust: float  # the coefficient of the prior's outputs
    # Deviations: in logits, or for regression as multiples of the noise.
    unseen: float
    shared: float
    prior_features: float
    intercept: float

    def features(self, inputs: Inputs) -> Floats:
        ones = np.ones((len(inputs.prior), 1))
        parts = [
            (self.unseen, inputs.unseen),
            (self.shared, inputs.shared),
            (self.prior_features, inputs.prior_features),
            (self.intercept, ones),
        ]
        return np.hstack([deviation * part for deviation, part in parts])


class Fit(NamedTuple):
    weights: Floats
    log_evidence: float


#: The prior holds, and the unseen columns add little, something or much. Or it does not hold.
CLASSIFICATION = [
    Hypothesis(0.55, 1, 0.4, 0.1, 0.1, 0.1),
    Hypothesis(0.15, 1, 2.0, 0.3, 0.2, 0.3),
    Hypothesis(0.18, 1, 2.5, 0.8, 1.0, 0.8),
    Hypothesis(0.08, 0, 1.0, 0.5, 1.4, 0.5),
    Hypothesis(0.03, 0, 2.0, 2.5, 1.5, 1.0),
    Hypothesis(0.01, 0, 6.0, 6.0, 2.0, 2.0),
]
REGRESSION = [
    Hypothesis(0.54, 1, 0.3, 0.1, 0.1, 0.1),
    Hypothesis(0.14, 1, 0.8, 0.3, 0.2, 0.2),
    Hypothesis(0.02, 1, 1.25, 1.0, 2.8, 0.5),
    Hypothesis(0.22, 0, 0.5, 0.5, 1.0, 0.75),
    Hypothesis(0.07, 0, 1.5, 1.5, 1.5, 1.5),
    Hypothesis(0.01, 0, 5.0, 5.0, 3.0, 10.0),
]
#: The prior's estimate of its error counts as this many observed rows.
NOISE_ROWS = 4


def classify(
    hypotheses: Sequence[Hypothesis], support: Inputs, y: NDArray[np.int64], log_priors: Floats
) -> Callable[[Inputs], Floats]:
    """The support set's class frequencies are an offset, so its balance teaches nothing."""
    log_counts = np.log(np.bincount(y, minlength=len(log_priors)).clip(min=1e-3))
    fits = [
        logistic(h.features(support), h.trust * support.prior + log_counts, y) for h in hypotheses
    ]
    return _averaged(hypotheses, fits, lambda logits: softmax(logits + log_priors, axis=1))


def regress(
    hypotheses: Sequence[Hypothesis], support: Inputs, y: Floats, variances: Floats
) -> Callable[[Inputs], Floats]:
    """`variances` are the prior's estimates of its squared errors. The target's variance is 1."""

    def fit(h: Hypothesis) -> Fit:
        errors = variances if h.trust else np.ones(len(y))
        spreads = np.sqrt(errors / errors.mean())[:, None]  # a noisier row counts less
        x, residuals = h.features(support), y[:, None] - h.trust * support.prior
        noise = errors.mean() / (1 + h.unseen**2 + h.shared**2)
        weights, log_evidence = ridge(x / spreads, residuals / spreads, noise)
        return Fit(weights, log_evidence - np.log(spreads).sum())

    return _averaged(hypotheses, [*map(fit, hypotheses)], lambda outputs: outputs[:, 0])


def logistic(x: Floats, offset: Floats, y: NDArray[np.int64]) -> Fit:
    """The maximum a posteriori weights, and the evidence by Laplace's approximation."""
    classes = offset.shape[1]
    basis = np.linalg.svd(x, full_matrices=False)[2][: MAX_WEIGHTS // classes].T
    z, one_hot = x @ basis, np.eye(classes)[y]
    weights = np.zeros((z.shape[1], classes))

    def objective(w: Floats) -> tuple[float, Floats]:
        logs = log_softmax(offset + z @ w, axis=1)
        return float((logs * one_hot).sum() - np.square(w).sum() / 2), np.exp(logs)

    value, p = objective(weights)
    while True:
        hessian = _curvature(z, p)
        gradient = (z.T @ (one_hot - p) - weights).ravel()
        step = np.linalg.solve(hessian, gradient)
        if not step @ gradient > 1e-6:
            return Fit(basis @ weights, value - np.linalg.slogdet(hessian)[1] / 2)
        step = step.reshape(weights.shape)
        while (trial := objective(weights + step))[0] < value:
            step /= 2
        weights, (value, p) = weights + step, trial


def ridge(x: Floats, y: Floats, noise: float) -> Fit:
    """The noise's variance is inverse-gamma about `noise`, so the evidence is Student's t."""
    left, values, right = np.linalg.svd(x, full_matrices=False)
    along = left.T @ y[:, 0]
    residual_squares = np.square(y).sum() - np.sum(along**2 * values**2 / (1 + values**2))
    rows, prior_squares = len(y), NOISE_ROWS * noise
    log_evidence = (
        gammaln((NOISE_ROWS + rows) / 2)
        - gammaln(NOISE_ROWS / 2)
        - (rows * np.log(np.pi * prior_squares) + np.log1p(values**2).sum()) / 2
        - (NOISE_ROWS + rows) * np.log1p(residual_squares / prior_squares) / 2
    )
    return Fit(right.T @ (along * values / (1 + values**2))[:, None], float(log_evidence))


def _curvature(z: Floats, p: Floats) -> Floats:
    """Minus the objective's Hessian, with the class as the faster index."""
    both = z[:, :, None] * p[:, None, :]
    flat, classes = both.reshape(len(z), -1), p.shape[1]
    hessian: Floats = np.eye(flat.shape[1]) - flat.T @ flat
    for c in range(classes):
        hessian[c::classes, c::classes] += z.T @ both[:, :, c]
    return hessian


def _averaged(
    hypotheses: Sequence[Hypothesis], fits: Sequence[Fit], link: Callable[[Floats], Floats]
) -> Callable[[Inputs], Floats]:
    pairs = list(zip(hypotheses, fits, strict=True))
    shares = softmax([np.log(h.probability) + fit.log_evidence for h, fit in pairs])

    def predict(inputs: Inputs) -> Floats:
        each = [link(h.trust * inputs.prior + h.features(inputs) @ fit.weights) for h, fit in pairs]
        return np.tensordot(shares, each, 1)

    return predict
