"""The upstream model: a blend of the network and the linear model, weighted on validation rows."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from fewtab import Pretrained, Rows, State, Table, TargetScale
from fewtab_methods.carryover import linear, prior
from fewtab_methods.carryover.correction import Floats

#: The blend is judged on this many random halves of the columns, and at most this many rows.
HALVES, MAX_ROWS = 6, 1000
#: The prior on the network's share has a mean of one half and this standard deviation.
SHARE_DEVIATION = 0.2


class Outputs(NamedTuple):
    """The upstream model's predictions.

    For classification they are centred logits under equal class frequencies. For regression they
    are the standardised target and its expected squared error.
    """

    values: Floats  # (rows, outputs)
    variances: Floats  # (rows,), for regression


def reader(
    source: Pretrained, shared: Collection[str], like: Rows, hidden: list[int], device: str
) -> Callable[[Rows], Outputs]:
    """Return a function that gives the blended upstream outputs for rows.

    If the checkpoint has no linear model, it uses the network alone.
    """
    network = _network(source, shared, hidden, device)
    if "network_share" not in source.state:
        return network
    share = source.state["network_share"]
    line = linear.reader(source.state, source.columns, shared, like)

    def read(rows: Rows) -> Outputs:
        values, variances = network(rows)
        return Outputs(_centred(share * values + (1 - share) * line(rows)), variances)

    return read


def blend(source: Pretrained, validation: Table, hidden: list[int], seed: int) -> State:
    """Estimate the network's share of the blend.

    Also return the skill of the better of the two models.
    """
    if "covariance" not in source.state:
        return {}
    rng, names = np.random.default_rng(seed), [column.name for column in source.columns]
    rows = validation.take(rng.permutation(len(validation))[:MAX_ROWS])
    shares, losses = np.linspace(0, 1, 11), []

    def line(shown: Collection[str]) -> Floats:
        return linear.reader(source.state, source.columns, shown, rows)(rows)

    def loss(values: Floats) -> float:
        if source.target.classes:
            logs = log_softmax(values + np.log(source.state["frequencies"]), axis=1)
            return float(-logs[np.arange(len(rows)), rows.y].mean())
        y = TargetScale(*source.state["target_scale"].tolist()).apply(rows.y)
        return float(np.square(values[:, 0] - y).mean())

    for _ in range(HALVES):
        half = rng.permutation(names)[: (len(names) + 1) // 2].tolist()
        ends = _network(source, half, hidden, "cpu")(rows).values, line(half)
        losses.append([loss(share * ends[0] + (1 - share) * ends[1]) for share in shares])
    mean = np.mean(losses, axis=0)
    surprise = mean if source.target.classes else np.log(mean + 1e-12) / 2
    posterior = softmax(-len(rows) * surprise - ((shares - 0.5) / SHARE_DEVIATION) ** 2 / 2)
    skill = 1 - loss(line(names)) / max(loss(line(())), 1e-12)
    return {
        "network_share": np.array(posterior @ shares),
        "skill": np.maximum(source.state["skill"], skill),
    }


def _network(
    source: Pretrained, shared: Collection[str], hidden: list[int], device: str
) -> Callable[[Rows], Outputs]:
    network = prior.reader(source, shared, hidden, device)

    def read(rows: Rows) -> Outputs:
        outputs = network(rows)
        if source.target.classes:
            logits = outputs - np.log(source.state["frequencies"])
            return Outputs(_centred(logits), np.ones(len(rows)))
        return Outputs(outputs[:, :1], np.exp(outputs[:, 1]))

    return read


def _centred(values: Floats) -> Floats:
    return values - values.mean(axis=1, keepdims=True) if values.shape[1] > 1 else values
