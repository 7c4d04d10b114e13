"""Builds the correction's inputs: upstream predictions, and similarities to support rows."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from fewtab import Rows
from fewtab_methods.carryover.correction import Floats, Indices

#: Values are softly clipped at this many deviations, so that no outlier dominates a support set.
CLIP = 3.0
#: When a spread is estimated, each distance is clipped at this many times the median distance.
FAR = 5.0
#: A column's variance is estimated as a mix of the support set's and the unit variance from
#: preprocessing. The latter has this share.
STANDARD_SHARE = 0.5
#: The value of a level's indicator, and the squared length scale of the smooth kernel.
INDICATOR, WIDTH = 1.3, 0.7
#: Rows are compared with landmarks, which are a sample of the support set if it is large. Their
#: number is chosen so that a kernel matrix has about `MAX_ENTRIES` entries.
MIN_LANDMARKS, MAX_LANDMARKS, MAX_ENTRIES = 100, 600, 5_000_000


class Deviations(NamedTuple):
    """Each kernel's prior standard deviation, in logits or in multiples of the noise."""

    unseen: float  # linear in the columns that upstream lacks
    shared: float  # linear in the shared columns
    smooth: float  # any smooth function of all columns
    outputs: float  # linear in the upstream model's outputs
    intercept: float


class Inputs(NamedTuple):
    kernels: Floats  # (5, rows, landmarks), in the order of `Deviations`
    outputs: Floats  # (rows, upstream outputs)
    #: The sum over unseen columns of each value times the column's covariance with `outputs`. A
    #: column that correlates with the upstream prediction probably correlates with the target, so a
    #: correction may start from this.
    hints: Floats
    variances: Floats  # (rows,): in regression, the expected squared errors of `outputs`


def prepare(
    support: Rows,
    shared: Collection[str],
    read_upstream: Callable[[Rows], tuple[Floats, Floats]],
) -> tuple[Inputs, Indices, Callable[[Rows], Inputs]]:
    """Return the support set's inputs, its landmarks' positions, and a function for other rows."""
    count = np.clip(MAX_ENTRIES // len(support), MIN_LANDMARKS, MAX_LANDMARKS)
    landmarks = np.sort(np.random.default_rng(0).permutation(len(support))[:count])
    features, chosen = _scaler(support), support.take(landmarks)
    sizes = [column.size for column in support.columns]
    is_shared = np.repeat([column.name in shared for column in support.columns], sizes).astype(bool)
    known, on_landmarks = features(chosen), read_upstream(chosen)[0]
    centre, size = on_landmarks.mean(axis=0), np.sqrt(on_landmarks.var(axis=0).sum() + 0.1)
    known_outputs = (on_landmarks - centre) / size
    weights = known_outputs / len(landmarks)

    def inputs(rows: Rows) -> Inputs:
        x, (outputs, variances) = features(rows), read_upstream(rows)
        unseen, common = (x[:, part] @ known[:, part].T for part in (~is_shared, is_shared))
        squares = np.square(x).sum(axis=1)[:, None] + np.square(known).sum(axis=1)
        smooth = np.exp((2 * (unseen + common) - squares) / WIDTH)
        by_outputs = (outputs - centre) / size @ known_outputs.T
        kernels = np.stack([unseen, common, smooth, by_outputs, np.ones_like(smooth)])
        return Inputs(kernels, outputs, unseen @ weights, variances)

    own = inputs(support)
    # Remove each landmark's contribution to its own hint.
    own.hints[landmarks] -= own.kernels[0, landmarks].diagonal()[:, None] * weights
    return own, landmarks, inputs


def spread_of(values: Floats) -> float:
    """Estimate the standard deviation robustly, from clipped distances to the median.

    The estimate is calibrated for normal values.
    """
    distances = np.abs(values - np.median(values))
    if not distances.any():
        return 0.0
    return float(1.25 * distances.clip(max=FAR * np.median(distances[distances > 0])).mean())


def _scaler(support: Rows) -> Callable[[Rows], Floats]:
    """Return a function that centres features on the support set, with a total variance near 1."""
    count, median = support.numbers.shape[1], np.median(support.numbers, axis=0)
    spread = np.array([*map(spread_of, support.numbers.T.astype(np.float64))])
    # An outlier inflates the unit variance from preprocessing, so cap it.
    standard = np.where(spread > 0, (FAR * spread).clip(max=1), 1)
    spread = np.sqrt((1 - STANDARD_SHARE) * spread**2 + STANDARD_SHARE * standard**2)

    def clipped(rows: Rows) -> Floats:
        x = rows.one_hot().astype(np.float64) * INDICATOR
        x[:, :count] = CLIP * np.tanh((rows.numbers - median) / spread / CLIP)
        return x

    centre, size = clipped(support).mean(axis=0), np.sqrt(max(len(support.columns), 1))
    return lambda rows: (clipped(rows) - centre) / size
