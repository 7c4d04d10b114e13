"""Fits the Gaussian process that corrects the upstream model, and computes its evidence."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import gammaln, log_softmax

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Factor = tuple[Floats, bool]  # as `cho_factor` gives it

#: The prior on the noise variance has the weight of this many rows.
NOISE_ROWS = 4
#: With many classes, Laplace's approximation underestimates the evidence of large weights by far.
#: So it is mixed with the leave-one-out likelihood, which gets up to this share.
MAX_LEFT_OUT_SHARE = 0.75
#: A hypothesis with a lower posterior probability is left out of predictions.
MIN_PROBABILITY = 1e-4


def whitened(
    deviations: Sequence[float], kernels: Floats, landmarks: Indices
) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Turn a kernel into features whose weights have a standard normal prior.

    Return the features, and a function that converts their weights to weights on the landmarks.
    This is exact if every row is a landmark, and is Nyström's approximation otherwise.
    """
    kernel = np.tensordot(np.square(deviations), kernels, 1)
    own = kernel[landmarks]
    root = np.linalg.cholesky(own + 1e-8 * (1 + own.trace()) * np.eye(len(own)))
    exact = len(kernel) == len(own)
    features = root if exact else solve_triangular(root, kernel.T, lower=True).T
    return features, lambda weights: solve_triangular(root.T, weights)


def corrections(deviations: Sequence[float], kernels: Floats, weights: Floats) -> Floats:
    """Return what the landmarks' `weights` add to each row's outputs."""
    return np.tensordot(np.square(deviations), kernels @ weights, 1)


def logistic(x: Floats, offset: Floats, y: Indices) -> tuple[Floats, float]:
    """Fit a logistic model, and return the most probable weights and the log evidence.

    The evidence uses Laplace's approximation. A row's curvature is averaged over the classes, which
    is exact for two, so the cost hardly grows with the number of classes.
    """
    classes = offset.shape[1]
    one_hot, weights = np.eye(classes)[y], np.zeros((x.shape[1], classes))

    def objective(w: Floats) -> tuple[float, Floats]:
        logs = log_softmax(offset + x @ w, axis=1)
        return float(np.vdot(logs, one_hot) - np.vdot(w, w) / 2), np.exp(logs)

    value, p = objective(weights)
    while True:
        curvature = (1 - np.square(p).sum(axis=1, keepdims=True)).clip(min=0) / (classes - 1)
        scaled = x * np.sqrt(curvature)
        factor = cho_factor(np.eye(x.shape[1]) + scaled.T @ scaled, check_finite=False)
        gradient = x.T @ (one_hot - p) - weights
        step = _newton_step(x, p, gradient, factor)
        if not np.vdot(step, gradient) > 1e-4 * len(x):
            volume = (classes - 1) * np.log(factor[0].diagonal()).sum()
            share = MAX_LEFT_OUT_SHARE * (1 - 2 / classes)
            left_out = _left_out(x, p, y, curvature, factor) if share else 0.0
            return weights + step, (1 - share) * (value - volume) + share * left_out
        while (trial := objective(weights + step))[0] < value:
            step /= 2
        weights, (value, p) = weights + step, trial


def _left_out(x: Floats, p: Floats, y: Indices, curvature: Floats, factor: Factor) -> float:
    """Approximate the leave-one-out log likelihood, with one Newton step for each row."""
    variances = np.sum(x * cho_solve(factor, x.T).T, axis=1, keepdims=True)
    one_hot = np.eye(p.shape[1])[y]
    own_pull = variances / (1 - variances * curvature) * (one_hot - p)
    return float(np.vdot(log_softmax(np.log(p + 1e-300) - own_pull, axis=1), one_hot))


def _newton_step(x: Floats, p: Floats, gradient: Floats, factor: Factor) -> Floats:
    """Solve for the Newton step by conjugate gradients.

    The preconditioner is `factor`, the Cholesky factor of the averaged curvature.
    """

    def approximate(flat: Floats) -> Floats:
        return np.asarray(cho_solve(factor, flat.reshape(gradient.shape), check_finite=False))

    if p.shape[1] == 2:
        return approximate(gradient)

    def hessian(flat: Floats) -> Floats:
        change = p * (x @ flat.reshape(gradient.shape))
        return np.asarray(flat + (x.T @ (change - p * change.sum(axis=1, keepdims=True))).ravel())

    shape = gradient.size, gradient.size
    exact, inverse = (LinearOperator(shape, f, dtype=float) for f in (hessian, approximate))
    step = cg(exact, gradient.ravel(), rtol=0.1, maxiter=10, M=inverse)[0]
    return np.asarray(step).reshape(gradient.shape)


def ridge(x: Floats, y: Floats, noise: float) -> tuple[Floats, Floats, Floats]:
    """Fit Bayesian ridge regression to each column of `y`.

    Return the weights, the log evidence and the noise variance. The variance has an inverse-gamma
    prior around `noise`, so the evidence is a Student's t density.
    """
    factor = cho_factor(np.eye(x.shape[1]) + x.T @ x)
    weights = cho_solve(factor, x.T @ y)
    squares = np.square(y - x @ weights).sum(axis=0) + np.square(weights).sum(axis=0)
    rows, prior_squares = len(y), NOISE_ROWS * noise
    log_evidence = (
        gammaln((NOISE_ROWS + rows) / 2)
        - gammaln(NOISE_ROWS / 2)
        - rows * np.log(np.pi * prior_squares) / 2
        - np.log(factor[0].diagonal()).sum()
        - (NOISE_ROWS + rows) * np.log1p(squares / prior_squares) / 2
    )
    return weights, log_evidence, (prior_squares + squares) / (NOISE_ROWS + rows)
