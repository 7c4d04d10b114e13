"""ORCA's first stage, which minimises the optimal transport distance from embedded rows to text."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ot
import pandas as pd
import torch
from torch import Tensor

from fewtab import nn

EPSILON = 0.1
MAX_ROWS = 256


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    distances: Tensor = ot.dist(a, b)
    return distances


def transport_cost(a: Sequence[Tensor], b: Sequence[Tensor]) -> Tensor:
    """Compute the entropic transport cost between two labelled sets, given as one tensor per class.

    Moving a point costs its squared distance, plus the squared Wasserstein distance of the two
    points' classes (Alvarez-Melis and Fusi 2020).
    """
    blocks = [[squared_distances(x, y) for y in b] for x in a]
    costs = torch.cat(
        [torch.cat([block + ot.solve(block).value for block in row], dim=1) for row in blocks]
    )
    with warnings.catch_warnings(action="ignore"):  # the plan need not converge fully
        value: Tensor = ot.solve(costs, reg=EPSILON, grad="envelope", max_iter=100, tol=1e-5).value
    return value


def distance(rows: Sequence[Tensor], texts: Sequence[Tensor], within_texts: Tensor) -> Tensor:
    """Average each class's debiased distance from all the texts, weighted by the class's size."""
    debiased = [
        len(members)
        * (
            transport_cost([members], texts)
            - (transport_cost([members], [members]) + within_texts) / 2
        )
        for members in rows
    ]
    return torch.stack(debiased).sum() / sum(map(len, rows))


def align(
    network: Any, stack: nn.Stack, data: nn.Batch, text: Path, steps: int, rate: float
) -> list[float]:
    """Train the embedder, and list the distance before each step."""
    lines = pd.read_csv(text, sep="\t", names=["label", "text"], dtype=str, quoting=3).dropna()
    if lines.empty:
        raise ValueError(f"{text.name} needs lines of a label, a tab and a text")
    texts = [
        network.embed_texts(list(group["text"])).double() for _, group in lines.groupby("label")
    ]
    within_texts, history = transport_cost(texts, texts), []

    def backward(batch: nn.Batch) -> None:
        embedded = network.embed_rows(batch.numbers[0], batch.codes[0]).double()
        classes = [embedded[member > 0] for member in batch.membership[0].T if member.any()]
        loss = distance(classes, texts, within_texts)
        loss.backward()
        history.append(loss.item())

    sample = data.take(stack.draw(lambda rng: rng.permutation(data.rows)[:MAX_ROWS]))
    for _ in nn.epochs(network, stack, sample, nn.Schedule(steps, MAX_ROWS, rate, 0), backward):
        pass
    return history
