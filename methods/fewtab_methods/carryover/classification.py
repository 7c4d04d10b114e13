"""Predicts class probabilities, averaged over hypotheses on how well upstream transfers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from fewtab_methods.carryover import correction
from fewtab_methods.carryover.correction import Floats, Indices
from fewtab_methods.carryover.inputs import Deviations, Inputs

#: If the class frequencies have changed, the prior on them has the weight of this many rows per
#: class.
FREQUENCY_ROWS = 1.0


class Hypothesis(NamedTuple):
    probability: float  # before the support set is seen
    trust: float  # the factor on the upstream logits
    hint: float  # the factor on `Inputs.hints`
    deviations: Deviations


HYPOTHESES = [
    Hypothesis(0.30, 1.0, 4.0, Deviations(0.4, 0.2, 0.4, 0.2, 0.1)),
    Hypothesis(0.37, 1.0, 4.0, Deviations(1.0, 0.4, 0.8, 0.25, 0.5)),
    Hypothesis(0.10, 1.0, 4.0, Deviations(2.5, 2.0, 1.0, 0.4, 0.8)),
    Hypothesis(0.12, 0.5, 2.0, Deviations(0.5, 0.4, 0.3, 0.2, 0.4)),
    Hypothesis(0.01, 0.5, 2.0, Deviations(6.0, 6.0, 5.0, 0.5, 1.0)),
    Hypothesis(0.07, 0.0, 0.0, Deviations(0.7, 0.7, 0.3, 0.6, 0.3)),
    Hypothesis(0.025, 0.0, 0.0, Deviations(2.5, 2.5, 1.0, 1.2, 0.5)),
    Hypothesis(0.005, 0.0, 0.0, Deviations(5.0, 5.0, 5.0, 2.0, 1.0)),
]


def classify(
    support: Inputs, landmarks: Indices, y: Indices, frequencies: Floats, trusted: bool
) -> tuple[Callable[[Inputs], Floats], float]:
    """Fit each hypothesis, and return a predictor and the posterior mean of the trust.

    The predictor gives probabilities under these class `frequencies`. The support set's own class
    counts enter the fit as an offset, so the correction learns nothing from its class balance.
    """
    hypotheses = [h for h in HYPOTHESES if trusted or not h.trust]
    log_counts = np.log(np.bincount(y, minlength=len(frequencies)).clip(min=1e-3))

    def offset(h: Hypothesis, inputs: Inputs, log_priors: Floats) -> Floats:
        if h.trust:
            return h.trust * inputs.outputs + h.hint * inputs.hints + log_priors
        return np.tile(log_priors, (len(inputs.outputs), 1))

    def fit(h: Hypothesis) -> tuple[Floats, float]:
        x, to_landmarks = correction.whitened(h.deviations, support.kernels, landmarks)
        weights, log_evidence = correction.logistic(x, offset(h, support, log_counts), y)
        return to_landmarks(weights), log_evidence + np.log(h.probability)

    weights, log_posteriors = zip(*map(fit, hypotheses), strict=True)
    posteriors = softmax(log_posteriors)
    fits = zip(hypotheses, weights, posteriors, strict=True)
    likely = [fit for fit in fits if fit[2] > correction.MIN_PROBABILITY]

    def predict(inputs: Inputs) -> Floats:
        total = np.zeros((len(inputs.outputs), len(frequencies)))
        for h, weights, posterior in likely:
            added = correction.corrections(h.deviations, inputs.kernels, weights)
            total += posterior * softmax(offset(h, inputs, np.log(frequencies)) + added, axis=1)
        return np.asarray(total / total.sum(axis=1, keepdims=True))

    return predict, float(posteriors @ [h.trust for h in hypotheses])


def estimated_frequencies(y: Indices, expected: Floats) -> Floats:
    """Estimate the downstream class frequencies from the support set's labels.

    If the class counts are within one of each other, the set is assumed to be balanced by design,
    and `expected` is returned. Otherwise it is treated as a random sample, and the result averages
    two hypotheses with equal prior odds: the frequencies are as `expected`, or they have changed.
    """
    counts = np.bincount(y, minlength=len(expected))
    if np.ptp(counts) <= 1:
        return expected
    before = FREQUENCY_ROWS * (len(expected) * expected + 1) / 2
    after = before + counts
    changed = (
        (gammaln(after) - gammaln(before)).sum() + gammaln(before.sum()) - gammaln(after.sum())
    )
    odds = softmax([counts @ np.log(expected), changed])
    return np.asarray(odds @ [expected, after / after.sum()])
