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

#: This share of the target's mean is added before taking logarithms, so that a count may be zero.
LOG_SHIFT = 0.4
#: The log hypotheses together get at most this weight. They fit a skewed target far better than
#: they predict its mean.
MAX_LOG_WEIGHT = 0.5
#: An exponential extrapolates without bound, so predictions are capped. The cap is this many times
#: the support set's highest target or the row's upstream prediction, whichever is larger.
CEILING = 2.0
#: The scale is integrated out over this grid, whose values are the logarithms of factors on it.
STEP = 0.25
GRID = np.arange(-10, 11) * STEP


class Hypothesis(NamedTuple):
    probability: float  # before the support set is seen
    log: bool
    moved: bool  # whether the level and the scale differ from the upstream ones
    trust: float  # the factor on the upstream prediction
    hint: float  # the factor on `Inputs.hints`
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
    """Fit each hypothesis, and return a predictor in the units of `y` and the mean trust."""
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
    # If the target has a natural zero, this change of unit would explain its new level.
    unit = y.mean() / expected if y.mean() > 0 and expected > 0 and h.moved else 1.0
    shift = LOG_SHIFT * known.mean * unit
    z, log_jacobian = (np.log(y + shift), -np.log(y + shift).sum()) if h.log else (y, 0.0)
    standard = known
    if h.log:
        mean, variance = _log_normal(known, np.zeros(1), np.ones(1))
        standard = TargetScale(mean.item(), np.sqrt(variance).item())

    def upstream(inputs: Inputs) -> tuple[Floats, Floats]:
        """Return the hypothesis's standardised upstream prediction, and its squared error."""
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
        # This gives a log-normal's mean. The term is capped in case the tail is long.
        mean += (noise_per_error * errors).clip(max=1) / 2
        highest = CEILING * np.maximum(y.max(), unit * known.undo(inputs.outputs[:, 0]))
        return np.asarray(np.exp(np.minimum(mean, np.log(highest + shift))) - shift)

    return Fit(logsumexp(log_joint) + log_jacobian + np.log(h.probability), predict)


def _log_prior(h: Hypothesis, log_factors: Floats, log_unit: float) -> Floats:
    """Return the log prior of each scale, which is a mixture of log-normals.

    `log_factors` gives the scales as log ratios to the upstream scale.
    """
    if not h.moved:
        parts = [(1.0, 0.0, 0.2)]
    elif h.log:
        parts = [(0.85, 0.0, 0.35), (0.15, 0.0, 1.5)]
    else:  # the scale is unchanged, or changed with the level, or is anything else
        parts = [(0.4, 0.0, 0.35), (0.45, log_unit, 0.4), (0.15, 0.0, 10.0)]
    each = [
        np.log(weight * STEP / deviation) - ((log_factors - mean) / deviation) ** 2 / 2
        for weight, mean, deviation in parts
    ]
    return np.asarray(np.logaddexp.reduce(each))


def _log_normal(known: TargetScale, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Convert the standardised target's mean and variance to those of the shifted target's log."""
    shifted = np.maximum(known.undo(mean), 0.05 * known.mean) + LOG_SHIFT * known.mean
    spread = np.log1p(variance * (known.deviation / shifted) ** 2)
    return np.log(shifted) - spread / 2, spread
