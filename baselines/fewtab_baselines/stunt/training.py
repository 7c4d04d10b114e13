"""STUNT's self-generated tasks, and training a prototypical network on them."""

import copy
import math
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor
from torch.nn import functional as F

from fewtab import Rows

Array = np.ndarray

#: One k-means takes at most this many rows, so that a step's cost does not grow with the table.
CLUSTERED_ROWS = 1000
VALIDATION_SHARE, VALIDATION_TASKS = 0.2, 100


class Settings(NamedTuple):
    """The parameters of `STUNT`."""

    hidden: int
    steps: int
    learning_rate: float
    tasks_per_step: int
    ways: int
    shots: int
    queries: int
    least_share: float
    most_share: float
    check_every: int
    patience: int
    scaling: str
    training_seed: int


class Task(NamedTuple):
    """A few-shot task: the positions of its support rows (ways, shots) and queries, with labels."""

    support: Array
    queries: Array
    labels: Array


def clusters(x: Array, count: int, rng: Generator, starts: int = 1) -> Array:
    """Return each row's k-means cluster. There are fewer than `count` if few rows are distinct."""
    seed = int(rng.integers(2**31))
    model = KMeans(min(count, len(x)), init="random", n_init=starts, max_iter=20, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.asarray(model.fit(x).labels_)


def draw_task(labels: Array, shots: int, queries: int, rng: Generator) -> Task | None:
    """Draw a task from the clusters that have a row to spare for a query.

    Return None if fewer than two clusters do.
    """
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    drawn = [rng.permutation(rows)[: shots + queries] for rows in members if len(rows) > shots]
    if len(drawn) < 2:
        return None
    return Task(
        np.stack([rows[:shots] for rows in drawn]),
        np.concatenate([rows[shots:] for rows in drawn]),
        np.repeat(np.arange(len(drawn)), [len(rows) - shots for rows in drawn]),
    )


def labelled_by_some_columns(
    x: Array, column_of: Array, settings: Settings, rng: Generator
) -> tuple[Array, Array]:
    """Sample rows, label them by clustering a random subset of the columns, and return both.

    Those columns would give the labels away, so each is then shuffled over the rows. `column_of`
    says which column each position of `x` encodes.
    """
    columns, share = column_of.max() + 1, rng.uniform(settings.least_share, settings.most_share)
    chosen = rng.choice(columns, max(math.floor(share * columns), 1), replace=False)
    rows = x[rng.choice(len(x), min(len(x), CLUSTERED_ROWS), replace=False)]
    labels = clusters(rows[:, np.isin(column_of, chosen)], settings.ways, rng)
    for column in chosen:
        part = column_of == column
        rows[:, part] = rng.permutation(rows[:, part])
    return rows, labels


def logits(support: Tensor, queries: Tensor) -> Tensor:
    """Return minus the squared distance to each class's mean, up to a term common to all."""
    means = support.mean(dim=1)
    return 2 * queries @ means.T - means.square().sum(dim=1)


def learn(
    pool: Rows, classes: int, settings: Settings
) -> tuple[Callable[[Rows], Array], list[float]]:
    """Train the embedding, and return the best one with all the pseudo-validation accuracies.

    The pseudo-validation tasks have one shot. Their classes are the k-means clusters of held-out
    rows on all columns, as many as the real task has classes.
    """
    rng, inputs = np.random.default_rng(settings.training_seed), _scaler(pool, settings.scaling)
    held, x = np.split(rng.permutation(inputs(pool)), [int(VALIDATION_SHARE * len(pool))])
    held = held[:CLUSTERED_ROWS]
    labels = clusters(held, classes, rng, starts=10) if len(held) else np.zeros(0)
    drawn = (draw_task(labels, 1, settings.queries, rng) for _ in range(VALIDATION_TASKS))
    validation = [task for task in drawn if task]
    column_of = np.repeat(np.arange(len(pool.columns)), [column.size for column in pool.columns])

    network = _mlp(x.shape[1], settings.hidden, rng)
    optimiser = torch.optim.Adam(network.parameters(), settings.learning_rate)
    best, scores = network, list[float]()
    for step in range(1, settings.steps + 1):
        optimiser.zero_grad()
        for _ in range(settings.tasks_per_step):
            rows, labels = labelled_by_some_columns(x, column_of, settings, rng)
            if task := draw_task(labels, settings.shots, settings.queries, rng):
                support, queries = (network(torch.from_numpy(rows[part])) for part in task[:2])
                loss = F.cross_entropy(logits(support, queries), torch.from_numpy(task.labels))
                (loss / settings.tasks_per_step).backward()
        optimiser.step()
        if validation and (step % settings.check_every == 0 or step == settings.steps):
            scores.append(_accuracy(network, held, validation))
            since_best = len(scores) - 1 - np.argmax(scores)
            if not since_best:
                best = copy.deepcopy(network)
            elif since_best >= settings.patience:
                break
    # In double precision, a row's result does not depend on the other rows in its batch.
    best.double().requires_grad_(False)
    return lambda rows: best(torch.from_numpy(inputs(rows)).double()).numpy(), scores


def _scaler(pool: Rows, scaling: str) -> Callable[[Rows], Array]:
    if scaling == "standard":
        return Rows.one_hot
    x = pool.one_hot()
    low, span = x.min(axis=0), np.ptp(x, axis=0)
    span[span == 0] = 1
    return lambda rows: (rows.one_hot() - low) / span


def _mlp(inputs: int, hidden: int, rng: Generator) -> torch.nn.Module:
    """Build a two-layer MLP with torch's usual initial weights, drawn from `rng`."""
    first, second = torch.nn.Linear(inputs, hidden), torch.nn.Linear(hidden, hidden)
    for layer in (first, second):
        for weight in layer.parameters():
            values = rng.uniform(-1, 1, weight.shape) / math.sqrt(layer.in_features)
            weight.data.copy_(torch.from_numpy(values))
    return torch.nn.Sequential(first, torch.nn.ReLU(), second)


@torch.no_grad()
def _accuracy(network: torch.nn.Module, x: Array, tasks: list[Task]) -> float:
    embedded = network(torch.from_numpy(x))
    chosen = (logits(embedded[t.support], embedded[t.queries]).argmax(dim=1) for t in tasks)
    shares = [np.mean(c.numpy() == task.labels) for c, task in zip(chosen, tasks, strict=True)]
    return float(np.mean(shares))
