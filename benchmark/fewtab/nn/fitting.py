"""Carrying out a `NeuralMethod`: build, train and hand back predictors."""

from collections.abc import Iterator, Sequence
from math import ceil
from typing import NamedTuple

from torch import nn

from fewtab.method import Context, Predictor
from fewtab.metrics import METRICS
from fewtab.nn.batches import as_batch
from fewtab.nn.method import NeuralMethod
from fewtab.nn.predicting import predictor
from fewtab.nn.sizing import models_per_stack, row_floats, rows_per_pass
from fewtab.nn.stack import Stack
from fewtab.nn.training import Schedule, epochs, keep_best
from fewtab.scoring import scorer
from fewtab.table import Table


class Fitted(NamedTuple):
    network: nn.Module
    predictors: list[Predictor]
    history: list[float]


def fit_in_stacks(
    method: NeuralMethod, trains: Sequence[Table], contexts: Sequence[Context]
) -> Iterator[Predictor]:
    alone = len(trains) == 1 or contexts[0].validation is not None
    size = 1 if alone else _stack_size(method, trains[0], contexts[0])
    size = ceil(len(trains) / ceil(len(trains) / size))  # evenly, with no small last stack
    for start in range(0, len(trains), size):
        part = slice(start, start + size)
        yield from fit_stack(method, trains[part], contexts[part]).predictors


def fit_stack(method: NeuralMethod, trains: Sequence[Table], contexts: Sequence[Context]) -> Fitted:
    stack = Stack([context.seed for context in contexts], contexts[0].device)
    network = method.network(stack, trains[0], contexts)
    scales = list(map(method.target_scale, trains, contexts))
    data = as_batch(trains, scales, stack.device)
    chunk = rows_per_pass(row_floats(network, data.numbers, data.codes), stack.device)
    predictors: list[Predictor] = [predictor(network, i, s, chunk) for i, s in enumerate(scales)]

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


def _stack_size(method: NeuralMethod, train: Table, context: Context) -> int:
    stack = Stack([context.seed], context.device)
    network = method.network(stack, train, [context])
    data = as_batch([train], [method.target_scale(train, context)], stack.device)
    floats = row_floats(network, data.numbers, data.codes)
    rows = min(len(train), method.batch_size, rows_per_pass(floats, stack.device))
    return models_per_stack(network, rows * floats, stack.device)
