"""Numeric predictions, averaged over hypotheses on the target's level, scale and skew.

Under a hypothesis the target, or its logarithm, is a level plus a scale times the sum of the
standardised upstream prediction, a correction and noise.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from fewtab import TargetScale
from fewtab_methods.carryover import correction
from fewtab_methods.carryover.correction import Floats, Indices
from fewtab_methods.carryover.inputs import Deviations, Inputs

#: The logarithm is of the target plus this share of its mean, so that a count may be zero.
LOG_SHIFT = 0.4
#: The logarithm fits a skewed target far better than it predicts its mean, so it gets at most this.
MAX_LOG_WEIGHT = 0.5
#: An exponential extrapolates without bound. It stops at this many times the larger of the support
#: set's highest target and the row's upstream prediction.
CEILING = 2.0
#: The scale is integrated out over these logarithms of a factor.
STEP = 0.25
GRID = np.arange(-10, 11) * STEP


class Hypothesis(NamedTuple):
    probability: float  # before the support set is seen
    log: bool
    moved: bool  # the level and the scale are not the upstream ones
    trust: float  # the factor on the upstream prediction
    hint: float  # that on `Inputs.hints`
    deviations: Deviations


#: Probability, trust, hint, and the first four of `Deviations`.
CORRECTIONS = [
    (0.28, 1.0, 0.0, (0.3, 0.15, 0.15, 0.2)),
    (0.38, 1.0, 1.0, (0.8, 0.3, 0.4, 0.3)),
    (0.04, 1.0, 1.0, (1.8, 1.2, 0.9, 0.4)),
    (0.01, 1.0, 1.0, (4.0, 4.0, 2.0, 0.6)),
    (0.19, 0.5, 1.0, (0.8, 0.3, 0.4, 0.3)),
    (0.04, 0.0, 0.0, (0.25, 0.25, 0.2, 0.2)),
    (0.04, 0.0, 0.0, (0.6, 0.6, 0.4, 0.5)),
    (0.015, 0.0, 0.0, (1.8, 1.8, 0.9, 1.2)),
    (0.005, 0.0, 0.0, (6.0, 6.0, 2.0, 3.0)),
]
#: Probability, whether the level has moved, and the intercept's deviation.
LEVELS = [(0.82, False, 0.15), (0.18, True, 2.0)]
HYPOTHESES = [
    Hypothesis(p * q, log, moved, trust, hint, Deviations(*deviations, intercept))
    for log, (p, moved, intercept), (q, trust, hint, deviations) in product(
        (False, True), LEVELS, CORRECTIONS
    )
]


class Fit(NamedTuple):
    log_posterior: float
    predict: Callable[[Inputs], Floats]


def regress(
    support: Inputs,
    landmarks: Indices,
    y: Floats,
    upstream: TargetScale,
    trusted: bool,
    same_target: bool,
) -> tuple[Callable[[Inputs], Floats], float]:
    """A function to numbers in the units of `y`, and the mean trust."""
    positive = upstream.mean > 0 and y.min() >= 0 and y.max() > 0
    hypotheses = [
        h
        for h in HYPOTHESES
        if (trusted or not h.trust) and (same_target or h.moved) and (positive or not h.log)
    ]
    fits = [_fit(h, support, landmarks, y, upstream) for h in hypotheses]
    log_posteriors = np.array([fit.log_posterior for fit in fits])
    is_log = np.array([h.log for h in hypotheses])
    shares = MAX_LOG_WEIGHT * softmax(log_posteriors) * is_log
    shares[~is_log] = (1 - shares.sum()) * softmax(log_posteriors[~is_log])
    likely = np.flatnonzero(shares > correction.MIN_PROBABILITY)

    def predict(inputs: Inputs) -> Floats:
        return np.average([fits[i].predict(inputs) for i in likely], axis=0, weights=shares[likely])

    return predict, float(shares @ [h.trust for h in hypotheses])


def _fit(h: Hypothesis, support: Inputs, landmarks: Indices, y: Floats, known: TargetScale) -> Fit:
    expected = known.undo(h.trust * support.outputs[:, 0]).mean()
    # The change of unit that would explain the level, for a target that has a natural zero.
    unit = y.mean() / expected if y.mean() > 0 and expected > 0 and h.moved else 1.0
    shift = LOG_SHIFT * known.mean * unit
    z, log_jacobian = (np.log(y + shift), -np.log(y + shift).sum()) if h.log else (y, 0.0)
    standard = known
    if h.log:
        mean, variance = _log_normal(known, np.zeros(1), np.ones(1))
        standard = TargetScale(mean.item(), np.sqrt(variance).item())

    def upstream(inputs: Inputs) -> tuple[Floats, Floats]:
        """The standardised prediction that the hypothesis starts from, and its squared error."""
        mean, variance = (inputs.outputs + h.hint * inputs.hints)[:, 0], inputs.variances
        if h.log:
            mean, variance = _log_normal(known, mean, variance)
            mean, variance = standard.apply(mean), variance / standard.deviation**2
        return h.trust * mean, h.trust * variance + 1 - h.trust

    offsets, errors = upstream(support)
    centre = (
        z.std() if h.moved and z.min() < z.max() else standard.deviation * (1 if h.log else unit)
    )
    scales = centre * np.exp(GRID)
    levels = z.mean() - scales * offsets.mean() if h.moved else np.full(len(GRID), standard.mean)
    residuals = (z[:, None] - levels) / scales - offsets[:, None]

    spreads = np.sqrt(errors / errors.mean())[:, None]  # a noisier row counts less
    x, to_landmarks = correction.whitened(h.deviations, support.kernels, landmarks)
    unseen, shared, smooth = np.square(h.deviations[:3])
    noise = errors.mean() / (1 + (unseen + shared) / 2 + smooth)
    weights, log_joint, noises = correction.ridge(x / spreads, residuals / spreads, noise)
    log_joint += _log_prior(h, np.log(scales / standard.deviation), np.log(unit))
    log_joint -= len(y) * np.log(scales) + np.log(spreads).sum()

    posterior = softmax(log_joint)
    level, scale = posterior @ levels, posterior @ scales
    added = to_landmarks(weights @ (posterior * scales))
    noise_per_error = posterior @ (noises * scales**2) / errors.mean()

    def predict(inputs: Inputs) -> Floats:
        offsets, errors = upstream(inputs)
        mean = level + scale * offsets + correction.corrections(h.deviations, inputs.kernels, added)
        if not h.log:
            return np.asarray(mean)
        mean += (noise_per_error * errors).clip(max=1) / 2  # a log-normal's, but for a long tail
        highest = CEILING * np.maximum(y.max(), unit * known.undo(inputs.outputs[:, 0]))
        return np.asarray(np.exp(np.minimum(mean, np.log(highest + shift))) - shift)

    return Fit(logsumexp(log_joint) + log_jacobian + np.log(h.probability), predict)


def _log_prior(h: Hypothesis, log_factors: Floats, log_unit: float) -> Floats:
    """Of each scale, given as a factor on the upstream one. It is a mixture of log-normals."""
    if not h.moved:
        parts = [(1.0, 0.0, 0.2)]
    elif h.log:
        parts = [(0.85, 0.0, 0.35), (0.15, 0.0, 1.5)]
    else:  # as it was, changed with the level, or any other
        parts = [(0.4, 0.0, 0.35), (0.45, log_unit, 0.4), (0.15, 0.0, 10.0)]
    each = [
        np.log(weight * STEP / deviation) - ((log_factors - mean) / deviation) ** 2 / 2
        for weight, mean, deviation in parts
    ]
    return np.asarray(np.logaddexp.reduce(each))


def _log_normal(known: TargetScale, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of the shifted target's logarithm, from those of the standard one."""
    shifted = np.maximum(known.undo(mean), 0.05 * known.mean) + LOG_SHIFT * known.mean
    spread = np.log1p(variance * (known.deviation / shifted) ** 2)
    return np.log(shifted) - spread / 2, spread
