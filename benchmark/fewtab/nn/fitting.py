"""Fitting a `NeuralMethod`: build its networks, train them and return their predictors."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from math import ceil
from typing import Any, NamedTuple, cast

import numpy as np
from torch import nn

from fewtab.core.generators import seed_torch
from fewtab.core.method import Context
from fewtab.core.scaling import TargetScale, scale_of
from fewtab.core.table import Rows, Table
from fewtab.evaluation.metrics import BUILT_IN
from fewtab.evaluation.predictions import Truth, checked
from fewtab.evaluation.scoring import score
from fewtab.nn import predicting, sizing, threads, variants
from fewtab.nn.batches import Batch, as_batch
from fewtab.nn.hooks import Trainable
from fewtab.nn.predicting import Member
from fewtab.nn.resnet import BatchNorm
from fewtab.nn.stack import Stack
from fewtab.nn.stacking import NotStackable, guarded, shared_names
from fewtab.nn.stopping import Judge, keep_best_of_each
from fewtab.nn.training import accumulate, epochs_of_each, keep_best

log = logging.getLogger(__name__)

#: On a GPU, more support sets than this make two stacks. The host then draws the second's weights
#: while the first is scored, and computes the first's metrics while the second is.
OVERLAP_FROM = 100


class Fitted(NamedTuple):
    network: nn.Module
    predictors: list[Member]
    histories: list[list[float]]  # for each model, the validation score after each epoch


def fit_in_stacks(
    methods: Sequence[Trainable], trains: Sequence[Table], contexts: Sequence[Context]
) -> Iterator[Member]:
    """Fit a model for each table: in stacks if the models are independent, or else one at a time.

    The methods must be the same, or variants with equal `_shape`.
    """
    chunk, size = _sizes(methods[0], trains, contexts[0])
    size = ceil(len(trains) / ceil(len(trains) / size))  # evenly, with no small last stack
    done = 0
    if size > 1:
        try:
            shared = shared_names(methods[0], trains, contexts)
            while done < len(trains):
                part = slice(done, done + size)
                yield from fit_stack(
                    methods[done], trains[part], contexts[part], chunk, shared, methods[part]
                ).predictors
                done += size
        except NotStackable as reason:
            log.debug("%s is fitted one model at a time: %s.", type(methods[0]).__name__, reason)
    for i in range(done, len(trains)):
        same = chunk if methods[i] == methods[0] else None
        yield from fit_stack(methods[i], [trains[i]], [contexts[i]], same).predictors


def fit_stack(
    method: Trainable,
    trains: Sequence[Table],
    contexts: Sequence[Context],
    chunk: int | None = None,
    shared: frozenset[str] | None = None,
    methods: Sequence[Trainable] = (),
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
        methods: Each model's variant of the method, where they differ.

    Raises:
        NotStackable: Where several models would not be independent.
    """
    methods = methods or [method] * len(trains)
    chunk = chunk or _sizes(method, trains, contexts[0])[0]
    if shared is None:
        shared = shared_names(method, trains, contexts) if len(trains) > 1 else frozenset()
    method = cast(Trainable, variants.merged(cast(Any, methods)))
    attempt = partial(_fit, method, methods, trains, contexts, shared)
    try:
        fitted = sizing.halving(attempt, chunk, min(len(trains[0]), method.batch_size))
    except (TypeError, AttributeError, ValueError) as error:
        if method is methods[0]:
            raise
        raise NotStackable(f"its variants differ in more than rates: {error}") from error
    for context, history in zip(contexts, fitted.histories, strict=True):
        for value in history:
            context.log(**{f"validation_{_validation_metric(method, trains[0])}": value})
    return fitted


def _fit(
    method: Trainable,
    methods: Sequence[Trainable],
    trains: Sequence[Table],
    contexts: Sequence[Context],
    shared: frozenset[str],
    chunk: int,
) -> Fitted:
    """Build and train one stack. `method` is the result of `variants.merged(methods)`."""
    stack = Stack([context.seed for context in contexts], contexts[0].device)
    alone = len(stack) == 1
    if alone:  # it may hold ordinary torch layers
        seed_torch(contexts[0].seed, contexts[0].device)
    network = method.network(stack, trains[0], contexts)
    scales = [
        scale_of(table) if context.scaled_by_support else each.target_scale(table, context)
        for each, table, context in zip(methods, trains, contexts, strict=True)
    ]
    data = as_batch(trains, scales, stack.device)
    together = len(stack) if sizing.prefers_stacks(stack.device) else 0
    # Predicting keeps nothing for a backward pass, so it takes more rows at a time.
    members = [
        Member(network, None if alone else i, trains[0].columns, scale, 4 * chunk, shared, together)
        for i, scale in enumerate(scales)
    ]
    validations = [c.validation for c in contexts if c.validation is not None]
    schedules = [each.schedule(bool(validations)) for each in methods]
    with nullcontext() if alone else guarded(network, len(stack), shared):
        method.prepare(network, stack, data, chunk)
        backward = partial(_backward, method, network, stack, chunk)
        progress = epochs_of_each(network, stack, data, schedules, backward)
        if not validations:
            for _ in progress:
                pass
            return Fitted(network, members, [[] for _ in members])

        name = _validation_metric(method, validations[0])
        judge, patience = _judge(members, validations, name), [each.patience for each in methods]
        if alone:
            signed = [keep_best(network, progress, lambda: judge([0])[0], patience[0])]
        else:
            signed = keep_best_of_each(network, shared, progress, judge, patience)
    return Fitted(network, members, [[BUILT_IN[name].sign * v for v in one] for one in signed])


def _backward(
    method: Trainable, network: nn.Module, stack: Stack, chunk: int, batch: Batch
) -> None:
    """Leave the gradient of a batch's loss and penalty on the network."""
    loss, tensors = partial(method.row_loss, network), (batch.numbers, batch.codes, batch.y)
    default_loss = method.row_loss.__module__ == "fewtab.nn.method"
    if any(isinstance(module, BatchNorm) for module in network.modules()):
        accumulate(stack, batch.rows, loss, *tensors)
    elif default_loss and threads.available(network) > 1:
        threads.accumulate(network, stack, chunk, loss, *tensors)
    else:
        accumulate(stack, chunk, loss, *tensors)
    penalty = method.penalty(network, stack, batch)
    if penalty is not None and penalty.requires_grad:
        penalty.sum().backward()


def _judge(members: Sequence[Member], validations: Sequence[Table], name: str) -> Judge:
    """Return a function that scores the stack's models on their validation rows.

    The rows are uploaded once, and each epoch's predictions come back in one copy.
    """
    rows: Sequence[Rows] = validations
    inputs, metric = predicting.Inputs.of(rows, members[0].network), BUILT_IN[name]
    truths = [Truth(table.y, np.arange(len(table)), table.target.classes) for table in validations]

    def judge(models: list[int]) -> list[float]:
        predicted, scores = predicting.start(members, inputs)(), []
        for i in models:
            predictions = checked(predicted[i], len(truths[i].y), len(truths[i].classes))
            if (value := score(truths[i], predictions, {name: metric})[name]) is None:
                raise ValueError(
                    f"{name} is undefined on the validation rows. Set another `select`."
                )
            scores.append(metric.sign * value)
        return scores

    return judge


def _validation_metric(method: Trainable, table: Table) -> str:
    return method.select if table.target.classes else "rmse"


def _sizes(method: Trainable, trains: Sequence[Table], context: Context) -> tuple[int, int]:
    """Return the rows per pass and the models per stack, estimated from a trial model."""
    stack, train = Stack([context.seed], context.device), trains[0]
    network = method.network(stack, train, [context])
    first_row = as_batch([train.take(np.arange(1))], [TargetScale()], stack.device)
    floats = sizing.row_floats(network, first_row.numbers, first_row.codes)
    chunk = sizing.rows_per_pass_of(method, network, floats, stack.device)
    on_gpu = sizing.prefers_stacks(stack.device)
    # On a CPU, a model that has stopped early would cost its full time while the stack trains on.
    if not method.stacks or (context.validation is not None and not on_gpu):
        return chunk, 1
    rows = min(len(train), method.batch_size, chunk)
    # A model's rows are there twice while they are shuffled, and a code takes two floats' room.
    table_floats = 2 * (train.numbers.size + 2 * train.codes.size)
    size = sizing.models_per_stack(network, rows * floats, table_floats, stack.device)
    if on_gpu and context.validation is None and len(trains) > OVERLAP_FROM:
        size = min(size, ceil(len(trains) / 2))
    return chunk, size
