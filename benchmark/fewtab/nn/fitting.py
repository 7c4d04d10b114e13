"""Carrying out a `NeuralMethod`: build, train and hand back predictors."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from torch import nn

from fewtab.method import Context, Predictor
from fewtab.metrics import METRICS
from fewtab.nn.batches import as_batch
from fewtab.nn.method import NeuralMethod
from fewtab.nn.predicting import predictor
from fewtab.nn.sizing import halving, models_per_stack, row_floats, rows_per_pass
from fewtab.nn.stack import Stack
from fewtab.nn.training import Schedule, epochs, keep_best
from fewtab.scaling import TargetScale
from fewtab.scoring import scorer
from fewtab.table import Table


class Fitted(NamedTuple):
    network: nn.Module
    predictors: list[Predictor]
    history: list[float]


def fit_in_stacks(
    method: NeuralMethod, trains: Sequence[Table], contexts: Sequence[Context]
) -> Iterator[Predictor]:
    chunk, size = _sizes(method, trains[0], contexts[0])
    size = ceil(len(trains) / ceil(len(trains) / size))  # evenly, with no small last stack
    for start in range(0, len(trains), size):
        part = slice(start, start + size)
        yield from fit_stack(method, trains[part], contexts[part], chunk).predictors


def fit_stack(
    method: NeuralMethod,
    trains: Sequence[Table],
    contexts: Sequence[Context],
    chunk: int | None = None,
) -> Fitted:
    """Fit all as one stack. If the smallest pass lacks memory, the harness halves the stack."""
    chunk = chunk or _sizes(method, trains[0], contexts[0])[0]
    return halving(lambda rows: _fit(method, trains, contexts, rows), chunk)


def _fit(
    method: NeuralMethod, trains: Sequence[Table], contexts: Sequence[Context], chunk: int
) -> Fitted:
    stack = Stack([context.seed for context in contexts], contexts[0].device)
    network = method.network(stack, trains[0], contexts)
    scales = list(map(method.target_scale, trains, contexts))
    data = as_batch(trains, scales, stack.device)
    # Scoring keeps nothing for a backward pass, so it takes more rows at a time.
    predictors: list[Predictor] = [
        predictor(network, i, s, 4 * chunk) for i, s in enumerate(scales)
    ]

    validation = contexts[0].validation
    progress = epochs(network, stack, data, _schedule(method, validation), method.penalty, chunk)
    if validation is None:
        for _ in progress:
            pass
        return Fitted(network, predictors, [])

    (only,) = predictors
    metric = method.select if validation.target.classes else "rmse"
    score, sign = scorer(validation), METRICS[metric].sign
    signed = keep_best(network, progress, lambda: sign * score(only)[metric], method.patience)
    return Fitted(network, predictors, [sign * value for value in signed])


def _schedule(method: NeuralMethod, validation: Table | None) -> Schedule:
    if validation is None:
        return Schedule(
            method.fit_epochs, method.batch_size, method.fit_learning_rate, method.weight_decay
        )
    return Schedule(
        method.epochs,
        method.batch_size,
        method.learning_rate,
        method.weight_decay,
        method.decay,
        method.decay_epochs,
    )


def _sizes(method: NeuralMethod, train: Table, context: Context) -> tuple[int, int]:
    """Rows a pass and models a stack, from a trial model. Early stopping takes one at a time."""
    stack = Stack([context.seed], context.device)
    network = method.network(stack, train, [context])
    one = as_batch([train.take(np.arange(1))], [TargetScale()], stack.device)
    floats = row_floats(network, one.numbers, one.codes)
    chunk = rows_per_pass(floats, stack.device)
    rows = min(len(train), method.batch_size, chunk)
    alone = context.validation is not None
    return chunk, 1 if alone else models_per_stack(network, rows * floats, stack.device)
