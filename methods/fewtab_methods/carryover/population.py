"""Builds the correction's inputs from what unlabelled rows say about the new table."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from fewtab import Pretrained, Rows
from fewtab_methods.carryover import inputs
from fewtab_methods.carryover.alignment import MIN_VALUES, MISSING
from fewtab_methods.carryover.correction import Floats, Indices
from fewtab_methods.carryover.inputs import Inputs
from fewtab_methods.carryover.linear import LEVELS

#: The factors on the hints of a column that the upstream table lacks, and of a shared one.
UNSEEN_HINT, SHARED_HINT = 1.4, 0.35


def rank_matcher(
    source: Pretrained, shared: Collection[str], others: Rows
) -> Callable[[Rows], Rows]:
    """Return a function that replaces each shared number by the upstream value of the same rank.

    Its rank is taken among the `others`. This undoes inflation, or another way of measuring.
    """
    quantiles = source.state.get("present_quantiles", ())  # the first release did not store them
    known = {column.name: q[0] for column, q in zip(source.columns, quantiles, strict=False)}
    maps = {}
    for i, (column, values) in enumerate(zip(others.columns, others.numbers.T, strict=False)):
        distinct, counts = np.unique(values[values != MISSING], return_counts=True)
        if column.name in shared and column.name in known and counts.sum() > MIN_VALUES:
            ranks = (counts.cumsum() - counts / 2) / counts.sum()
            maps[i] = distinct, np.interp(ranks, LEVELS, known[column.name])

    def match(rows: Rows) -> Rows:
        numbers = rows.numbers.copy()
        for i, points in maps.items():
            present = numbers[:, i] != MISSING
            numbers[present, i] = np.interp(numbers[present, i], *points)
        return replace(rows, numbers=numbers)

    return match


def prepare(
    support: Rows,
    others: Rows,
    shared: Collection[str],
    read_upstream: Callable[[Rows], tuple[Floats, Floats]],
    weights: Floats | None = None,
) -> tuple[Inputs, Indices, Callable[[Rows], Inputs]]:
    """Do as `inputs.prepare` does, but take every scale and covariance from the `others`.

    `weights` says how much of the population each support row stands for. The weighted support set
    should have the others' mean, so its chance difference from that is removed from the unseen
    columns. Where a class is rare, the many unlabelled rows so stand in for the common one.
    """
    features, sizes = inputs._scaler(others), [column.size for column in support.columns]
    is_shared = np.repeat([column.name in shared for column in support.columns], sizes).astype(bool)
    outputs = read_upstream(others)[0]
    centre, size = outputs.mean(axis=0), np.sqrt(outputs.var(axis=0).sum() + 0.1)
    # This is near each column's slope on the upstream output, so a weak model's hints count too.
    slopes = features(others).T @ (outputs - centre) / len(others) / size**2
    hints = slopes * np.where(is_shared, SHARED_HINT, UNSEEN_HINT)[:, None]

    own, (own_outputs, own_variances) = features(support), read_upstream(support)
    own_unseen = own[:, ~is_shared]
    if weights is not None:
        own_unseen = own_unseen - np.outer(weights, weights @ own_unseen) / (weights @ weights)
    count = np.clip(inputs.MAX_ENTRIES // len(support), inputs.MIN_LANDMARKS, inputs.MAX_LANDMARKS)
    landmarks = np.sort(np.random.default_rng(0).permutation(len(support))[:count])
    known, known_outputs = own[landmarks], (own_outputs[landmarks] - centre) / size

    def assembled(x: Floats, unseen: Floats, outputs: Floats, variances: Floats) -> Inputs:
        squares = np.square(x).sum(axis=1)[:, None] + np.square(known).sum(axis=1)
        kernels = [
            unseen @ own_unseen[landmarks].T,
            x[:, is_shared] @ known[:, is_shared].T,
            np.exp((2 * x @ known.T - squares) / inputs.WIDTH),
            (outputs - centre) / size @ known_outputs.T,
            np.ones_like(squares),
        ]
        return Inputs(np.stack(kernels), outputs, x @ hints, variances)

    def inputs_of(rows: Rows) -> Inputs:
        x = features(rows)
        return assembled(x, x[:, ~is_shared], *read_upstream(rows))

    return assembled(own, own_unseen, own_outputs, own_variances), landmarks, inputs_of
