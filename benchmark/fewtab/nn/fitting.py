"""Fitting a `NeuralMethod`: build its networks, train them and return their predictors."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from fewtab.core.method import Context, Predictor
from fewtab.core.scaling import TargetScale
from fewtab.core.table import Table
from fewtab.evaluation.metrics import BUILT_IN
from fewtab.evaluation.scoring import scorer
from fewtab.nn.batches import Batch, as_batch
from fewtab.nn.hooks import Trainable
from fewtab.nn.predicting import Member
from fewtab.nn.resnet import BatchNorm
from fewtab.nn.sizing import halving, models_per_stack, row_floats, rows_per_pass
from fewtab.nn.stack import Stack
from fewtab.nn.stacking import NotStackable, guarded, shared_names
from fewtab.nn.training import accumulate, epochs, keep_best

log = logging.getLogger(__name__)


class Fitted(NamedTuple):
    network: nn.Module
    predictors: list[Member]
    history: list[float]  # the validation score after each epoch


def fit_in_stacks(
    method: Trainable, trains: Sequence[Table], contexts: Sequence[Context]
) -> Iterator[Predictor]:
    """Fit a model for each table: in stacks where they are independent, and else one at a time."""
    chunk, size = _sizes(method, trains[0], contexts[0])
    size = ceil(len(trains) / ceil(len(trains) / size))  # evenly, with no small last stack
    done = 0
    if size > 1:
        try:
            shared = shared_names(method, trains, contexts)
            while done < len(trains):
                part = slice(done, done + size)
                yield from fit_stack(method, trains[part], contexts[part], chunk, shared).predictors
                done += size
        except NotStackable as reason:
            log.debug("%s is fitted one model at a time: %s.", type(method).__name__, reason)
    for train, context in zip(trains[done:], contexts[done:], strict=True):
        yield from fit_stack(method, [train], [context], chunk).predictors


def fit_stack(
    method: Trainable,
    trains: Sequence[Table],
    contexts: Sequence[Context],
    chunk: int | None = None,
    shared: frozenset[str] | None = None,
) -> Fitted:
    """Fit all the tables as one stack, and log the validation scores.

    Where memory runs out, training restarts with fewer rows per pass. If the smallest pass does
    not fit either, the error reaches the harness, which halves the stack.

    Args:
        method: What to build and how to train it.
        trains: One table for each model.
        contexts: One context for each model.
        chunk: Rows per forward pass. By default, as many as suit the device.
        shared: The result of `shared_names`, where the caller has it already.

    Raises:
        NotStackable: Where several models would not be independent.
    """
    chunk = chunk or _sizes(method, trains[0], contexts[0])[0]
    if shared is None:
        shared = shared_names(method, trains, contexts) if len(trains) > 1 else frozenset()
    fitted = halving(partial(_fit, method, trains, contexts, shared), chunk)
    for score in fitted.history:
        contexts[0].log(**{f"validation_{_validation_metric(method, trains[0])}": score})
    return fitted


def _fit(
    method: Trainable,
    trains: Sequence[Table],
    contexts: Sequence[Context],
    shared: frozenset[str],
    chunk: int,
) -> Fitted:
    stack = Stack([context.seed for context in contexts], contexts[0].device)
    alone = len(stack) == 1
    if alone:  # it may hold ordinary torch layers
        torch.manual_seed(contexts[0].seed)
    network = method.network(stack, trains[0], contexts)
    scales = list(map(method.target_scale, trains, contexts))
    data = as_batch(trains, scales, stack.device)
    # Predicting keeps nothing for a backward pass, so it takes more rows at a time.
    predictors = [
        Member(network, None if alone else i, trains[0].columns, scale, 4 * chunk, shared)
        for i, scale in enumerate(scales)
    ]
    validation = contexts[0].validation
    with nullcontext() if alone else guarded(network, len(stack), shared):
        method.prepare(network, stack, data, chunk)
        progress = _training(method, network, stack, data, chunk, validation is not None)
        if validation is None:
            for _ in progress:
                pass
            return Fitted(network, predictors, [])

    (predictor,) = predictors
    name = _validation_metric(method, validation)
    score, sign = scorer(validation, metrics={name: BUILT_IN[name]}), BUILT_IN[name].sign
    signed = keep_best(network, progress, lambda: sign * score(predictor)[name], method.patience)
    return Fitted(network, predictors, [sign * value for value in signed])


def _training(
    method: Trainable, network: nn.Module, stack: Stack, data: Batch, chunk: int, validated: bool
) -> Iterator[int]:
    """Train on the task as the result is iterated, an epoch an item."""
    needs_whole_batch = any(isinstance(module, BatchNorm) for module in network.modules())

    def backward(batch: Batch) -> None:
        rows = batch.rows if needs_whole_batch else chunk
        loss = partial(method.row_loss, network)
        accumulate(stack, rows, loss, batch.numbers, batch.codes, batch.y)
        penalty = method.penalty(network, stack, batch)
        if penalty is not None and penalty.requires_grad:
            penalty.sum().backward()

    return epochs(network, stack, data, method.schedule(validated), backward)


def _validation_metric(method: Trainable, table: Table) -> str:
    return method.select if table.target.classes else "rmse"


def _sizes(method: Trainable, train: Table, context: Context) -> tuple[int, int]:
    """Rows per pass and models per stack, from a trial model. Early stopping takes one model."""
    stack = Stack([context.seed], context.device)
    network = method.network(stack, train, [context])
    first_row = as_batch([train.take(np.arange(1))], [TargetScale()], stack.device)
    floats = row_floats(network, first_row.numbers, first_row.codes)
    chunk = rows_per_pass(floats, stack.device)
    if context.validation is not None or not method.stacks:
        return chunk, 1
    rows = min(len(train), method.batch_size, chunk)
    return chunk, models_per_stack(network, rows * floats, stack.device)
