"""A linear model of the upstream target, for any subset of the columns.

Pre-training keeps only second moments, from which the model of a subset follows in closed form:
ridge regression, or linear discriminant analysis. It is steadier than the network on a small or
noisy table.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from fewtab import Column, Rows, State, Table, scale_of
from fewtab_methods.carryover.correction import Floats

#: The quantiles that are stored for each numeric column. Values are clipped to the outer two.
LEVELS = np.linspace(0.01, 0.99, 15)
#: A level gets a weight only if it has this share of the upstream rows, and at least five rows.
MIN_SHARE = 0.01
#: A wider table has no linear model, as its moments grow with the square of its width.
MAX_FEATURES = 2000
#: The ridge penalty is PENALTY + PENALTY_PER_COLUMN * shared columns / upstream rows.
PENALTY, PENALTY_PER_COLUMN = 0.1, 10.0


def moments(upstream: Table) -> State:
    """Compute the columns' quantiles, the features' covariance, and their link to the target."""
    common = [
        (i, code)
        for i, codes in enumerate(upstream.codes.T, upstream.numbers.shape[1])
        for code in np.flatnonzero(np.bincount(codes) >= max(MIN_SHARE * len(codes), 5))
    ]
    state: State = {
        "quantiles": np.quantile(upstream.numbers, LEVELS, axis=0).T,
        "common_levels": np.array(common, np.int64).reshape(-1, 2),
    }
    if 2 * len(state["quantiles"]) + len(common) > MAX_FEATURES:
        return state
    x = _features(state, upstream.columns, [c.name for c in upstream.columns], upstream)[0]
    mean = x.mean(axis=0)
    x -= mean
    if upstream.target.classes:
        one_hot = np.eye(upstream.target.outputs)[upstream.y]
        cross = x.T @ one_hot / one_hot.sum(axis=0).clip(min=1)  # each class's mean
        x -= cross.T[upstream.y]
    else:
        cross = x.T @ scale_of(upstream).apply(upstream.y)[:, None] / len(x)
    covariance = (x.T @ x / len(x)).astype(np.float32)
    return state | {
        "mean": mean,
        "cross": cross,
        "covariance": covariance,
        "rows": np.array(len(x)),
    }


def reader(
    state: State, columns: Sequence[Column], shared: Collection[str], like: Rows
) -> Callable[[Rows], Floats]:
    """Fit the model on the shared columns, and return a predictor for rows `like` these.

    It gives logits under equal class frequencies, or the standardised target.
    """
    kept = _features(state, columns, shared, like)[1]
    cross, penalty = (
        state["cross"][kept],
        PENALTY + PENALTY_PER_COLUMN * len(shared) / state["rows"],
    )
    covariance = state["covariance"][np.ix_(kept, kept)] + penalty * np.eye(len(kept))
    weights = np.linalg.solve(covariance, cross)
    intercepts = -state["mean"][kept] @ weights
    if cross.shape[1] > 1:
        intercepts -= (cross * weights).sum(axis=0) / 2
    return lambda rows: _features(state, columns, shared, rows)[0] @ weights + intercepts


def _features(
    state: State, columns: Sequence[Column], shared: Collection[str], rows: Rows
) -> tuple[Floats, list[int]]:
    """Return the shared columns' features, and their positions among all upstream features.

    A number gives its value and its rank, and each common level gives an indicator.
    """
    given = dict(zip((c.name for c in rows.columns), [*rows.numbers.T, *rows.codes.T], strict=True))
    features: dict[int, Floats] = {}
    for i, quantiles in enumerate(state["quantiles"]):
        if columns[i].name in shared:
            values = given[columns[i].name]
            features[2 * i] = values.clip(quantiles[0], quantiles[-1])
            distinct, ties = np.unique(quantiles, return_inverse=True)
            ranks = np.bincount(ties, LEVELS) / np.bincount(ties)
            features[2 * i + 1] = np.sqrt(12) * np.interp(values, distinct, ranks)
    for position, (i, code) in enumerate(state["common_levels"], 2 * len(state["quantiles"])):
        if columns[i].name in shared:
            features[position] = given[columns[i].name] == code
    return np.array([*features.values()], np.float64).reshape(len(features), len(rows)).T, [
        *features
    ]
