"""A Bayesian linear model of the support set, whose prior is centred on the upstream score.

Its outputs are a factor times the upstream score, plus an intercept and a weight for each column.
It is fitted under several priors, and the fits are averaged by their evidence.
"""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy.special import log_softmax, softmax

from fewtab import Rows, Table, TargetScale, scale_of

Array = np.ndarray
Fit = tuple[float, Array, Array, float]  # the log evidence, the weights, the bias and the factor

#: The prior mean and standard deviation of the factor on the upstream score.
FACTOR, FACTOR_DEVIATION = 0.8, 0.3
#: Prior standard deviations of all that the columns add, in logits.
DEVIATIONS = (0.35, 0.7, 1.4, 2.8)
#: Where there is an upstream score for the same classes, the columns seldom add much to it. A
#: deviation's prior probability then falls as this power of it.
FALL = 2
#: For a standardised numeric target, those are divided by the first. The second has the variances
#: that its noise may have.
PER_LOGIT, NOISES = 4, (0.1, 0.3, 0.6, 1.0)
#: The intercept's standard deviation, if the upstream level has been kept.
KEPT_LEVEL = 0.3
#: The log prior odds that a numeric target has a new level and scale. They are low because the new
#: ones are fitted to the support set, which flatters their evidence.
MOVED = -3.5
#: A number is clipped at this distance from the support set's median, in standard units.
LIMIT = 2.0


def corrected(
    train: Table, score: Array, upstream: TargetScale | None
) -> Callable[[Rows, Array], Array]:
    """Fit the model, and return a function from rows and their scores to logits or numbers.

    `upstream` is the upstream target's scale. It is None if that is another target, and the score
    then counts as further columns.
    """
    median = np.median(train.numbers, axis=0)

    def split(rows: Rows, score: Array) -> tuple[Array, Array]:
        x = rows.one_hot().astype(np.float64)
        x[:, : len(median)] = (rows.numbers - median).clip(-LIMIT, LIMIT)
        if upstream is None:
            return np.hstack([x, score]), np.zeros((len(x), train.target.outputs))
        return x, score

    x, offset = split(train, score)
    centre = x.mean(axis=0)
    # The weights lie in the span of the rows, so few rows make a small problem.
    left, lengths, right = np.linalg.svd(x - centre, full_matrices=False)
    size = max(np.sqrt(np.square(lengths).sum() / len(x)), 1e-3)
    fit = _classes if train.target.classes else _numbers
    evidence, *parts = zip(*fit(left * lengths / size, offset, train, upstream), strict=True)
    weights, bias, factor = (np.tensordot(softmax(evidence), part, 1) for part in parts)
    weights = right.T @ weights / size

    def predict(rows: Rows, score: Array) -> Array:
        x, offset = split(rows, score)
        return np.asarray((x - centre) @ weights + bias + factor * offset)

    return predict


def _numbers(x: Array, offset: Array, train: Table, upstream: TargetScale | None) -> list[Fit]:
    """Fit the target in the support set's own level and scale, and also in the upstream ones."""
    levels = [(scale_of(train), offset.mean(), 1.0, MOVED)]
    levels += [(upstream, 0.0, KEPT_LEVEL, 0.0)] if upstream else []
    fits = []
    for level, deviation, noise in product(levels, DEVIATIONS, NOISES):
        scale, mean, intercept, log_prior = level
        spreads = np.array([*[deviation / PER_LOGIT] * x.shape[1], intercept, FACTOR_DEVIATION])
        design = np.column_stack([x, np.ones(len(x)), offset - mean]) * spreads
        residual = scale.apply(train.y) - FACTOR * (offset[:, 0] - mean)
        precision = design.T @ design + noise * np.eye(len(spreads))
        found = np.linalg.solve(precision, design.T @ residual)
        evidence = -(
            residual @ (residual - design @ found) / noise
            + np.linalg.slogdet(precision / noise)[1]
            + len(x) * np.log(noise * scale.deviation**2)
        )
        found *= spreads * scale.deviation
        factor = FACTOR * scale.deviation + found[-1]
        bias = scale.mean + found[-2:-1] - factor * mean
        fits.append((evidence / 2 + log_prior, found[:-2, None], bias, factor))
    return fits


def _classes(x: Array, offset: Array, train: Table, upstream: TargetScale | None) -> list[Fit]:
    """Fit the logits around the support set's own mean score, and also as they come."""
    levels = [(offset.mean(axis=0), 1.0)]
    levels += [(np.zeros(offset.shape[1]), KEPT_LEVEL)] if upstream else []
    fits = []
    for (mean, intercept), deviation in product(levels, DEVIATIONS):
        # The difference of two classes' logits then has the stated deviations.
        spreads = np.repeat([deviation, intercept], [x.shape[1], 1]) / np.sqrt(2)
        design = np.column_stack([x, np.ones(len(x))]) * spreads
        evidence, found, factor = _logistic(design, offset - mean, train.y)
        found *= spreads[:, None]
        log_prior = -FALL * np.log(deviation) if upstream else 0.0
        fits.append((evidence + log_prior, found[:-1], found[-1] - factor * mean, factor))
    return fits


def _logistic(x: Array, offset: Array, y: Array) -> tuple[float, Array, float]:
    """Return the log evidence, and the most probable weights and factor.

    The evidence is Laplace's approximation, with one curvature for all classes of a row.
    """
    from scipy.optimize import minimize

    classes = offset.shape[1]
    wanted = np.eye(classes)[y]

    def logs(flat: Array) -> Array:
        factor = FACTOR + FACTOR_DEVIATION * flat[-1]
        return np.asarray(log_softmax(x @ flat[:-1].reshape(-1, classes) + factor * offset, axis=1))

    def loss(flat: Array) -> tuple[float, Array]:
        errors = np.exp(found := logs(flat)) - wanted
        gradient = np.append(x.T @ errors, FACTOR_DEVIATION * np.vdot(errors, offset))
        return flat @ flat / 2 - np.vdot(wanted, found), gradient + flat

    start = np.zeros(x.shape[1] * classes + 1)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    curvature = (1 - np.exp(2 * logs(best.x)).sum(axis=1, keepdims=True)) / (classes - 1)
    volume = (classes - 1) * np.linalg.slogdet(np.eye(x.shape[1]) + x.T @ (curvature * x))[1] / 2
    factor = FACTOR + FACTOR_DEVIATION * best.x[-1]
    return -best.fun - volume, best.x[:-1].reshape(-1, classes), factor
