"""Carrying out a `NeuralMethod`: build, train and hand back predictors."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from fewtab.core.method import Context, Predictor
from fewtab.core.scaling import TargetScale
from fewtab.core.table import Table
from fewtab.evaluation.metrics import METRICS
from fewtab.evaluation.scoring import scorer
from fewtab.nn.batches import Batch, as_batch
from fewtab.nn.method import NeuralMethod
from fewtab.nn.predicting import Member
from fewtab.nn.resnet import BatchNorm
from fewtab.nn.sizing import halving, models_per_stack, row_floats, rows_per_pass
from fewtab.nn.stack import Stack
from fewtab.nn.training import accumulate, epochs, keep_best


class Fitted(NamedTuple):
    network: nn.Module
    predictors: list[Member]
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
    return halving(partial(_fit, method, trains, contexts), chunk)


def _fit(
    method: NeuralMethod, trains: Sequence[Table], contexts: Sequence[Context], chunk: int
) -> Fitted:
    stack = Stack([context.seed for context in contexts], contexts[0].device)
    if len(stack) == 1:  # it may hold ordinary torch layers
        torch.manual_seed(contexts[0].seed)
    network = method.network(stack, trains[0], contexts)
    scales = list(map(method.target_scale, trains, contexts))
    data = as_batch(trains, scales, stack.device)
    # Scoring keeps nothing for a backward pass, so it takes more rows at a time.
    predictors = [
        Member(network, i if len(stack) > 1 else None, trains[0].columns, scale, 4 * chunk)
        for i, scale in enumerate(scales)
    ]
    method.prepare(network, stack, data, chunk)
    whole = any(isinstance(module, BatchNorm) for module in network.modules())

    def backward(batch: Batch) -> None:
        loss = partial(method.row_loss, network)
        accumulate(stack, batch.rows if whole else chunk, loss, batch.numbers, batch.codes, batch.y)
        extra = method.penalty(network, stack, batch)
        if extra is not None and extra.requires_grad:
            extra.sum().backward()

    validation = contexts[0].validation
    progress = epochs(network, stack, data, method.schedule(validation is not None), backward)
    if validation is None:
        for _ in progress:
            pass
        return Fitted(network, predictors, [])

    (only,) = predictors
    metric = method.select if validation.target.classes else "rmse"
    score, sign = scorer(validation), METRICS[metric].sign
    signed = keep_best(network, progress, lambda: sign * score(only)[metric], method.patience)
    return Fitted(network, predictors, [sign * value for value in signed])


def _sizes(method: NeuralMethod, train: Table, context: Context) -> tuple[int, int]:
    """Rows a pass and models a stack, from a trial model. Early stopping takes one at a time."""
    stack = Stack([context.seed], context.device)
    network = method.network(stack, train, [context])
    one = as_batch([train.take(np.arange(1))], [TargetScale()], stack.device)
    floats = row_floats(network, one.numbers, one.codes)
    chunk = rows_per_pass(floats, stack.device)
    rows = min(len(train), method.batch_size, chunk)
    if context.validation is not None or not method.stacks:
        return chunk, 1
    pair = method.network(Stack([0, 1], context.device), train, [context] * 2)
    return chunk, models_per_stack(network, rows * floats, stack.device) if _apart(
        network, pair
    ) else 1


def _apart(one: nn.Module, two: nn.Module) -> bool:
    """Whether each model has its own weights and masks. An ordinary torch layer would be shared."""
    sizes = zip(one.parameters(), two.parameters(), strict=True)
    stock = any(type(module).__module__ == nn.Dropout.__module__ for module in one.modules())
    return not stock and all(a.shape[:1] == (1,) and b.shape[:1] == (2,) for a, b in sizes)
