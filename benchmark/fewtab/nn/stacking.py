"""Whether the models of a stack are independent, and which of its tensors have a model axis.

One shape cannot tell: a (3, 3) buffer in a stack of three may hold a row for each model, or be one
matrix for all. So trial networks of one and of two models are compared. Everything that a network
stores must be one of:

- per model: a tensor whose first axis follows the stack's size, and whose slice is what that model
  would hold alone;
- shared: the same for every stack, seed and table, and never changed.
"""

import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Number
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fewtab.core.method import Context
from fewtab.core.scaling import scale_of
from fewtab.core.table import Table
from fewtab.nn.batches import Batch, as_batch
from fewtab.nn.hooks import Trainable
from fewtab.nn.native import operations as native
from fewtab.nn.sizing import ROW_STEP
from fewtab.nn.stack import Stack

TRIAL_ROWS = 8
_MODULE_INTERNALS = frozenset(vars(nn.Module()))


class NotStackable(Exception):
    """A model in the stack might differ from the same model fitted alone."""


def shared_names(
    method: Trainable, trains: Sequence[Table], contexts: Sequence[Context]
) -> frozenset[str]:
    """Name the attributes that a stack's models share. All others are per model.

    The trials run on the CPU, so they never wait for a GPU.

    Raises:
        NotStackable: Where the trials do not show that the models are independent.
    """
    tables = [trains[0], trains[-1]]
    trial_contexts = [
        replace(context, seed=seed, device="cpu", curves={})
        for seed, context in enumerate([contexts[0], contexts[-1]])
    ]
    # Fitting on a GPU should not have to compile the CPU's kernels.
    kernels = native.enabled(contexts[0].device == "cpu")
    try:
        with kernels, _no_global_draws(), warnings.catch_warnings(action="ignore"):
            return _compare_trials(method, tables, trial_contexts)
    except NotStackable:
        raise
    except Exception as error:  # a fault of the method will be raised again when it fits alone
        raise NotStackable(f"a trial network raised {error!r}") from error


def per_model_tensors(network: nn.Module, shared: Collection[str]) -> dict[str, Tensor]:
    named = _attributes(network)
    return {
        name: value for name, value in named if isinstance(value, Tensor) and name not in shared
    }


def model_tensors(network: nn.Module, index: int, shared: Collection[str]) -> dict[str, Tensor]:
    """Return one model's slice of each per-model tensor, as a stack of one."""
    return {name: x[index : index + 1] for name, x in per_model_tensors(network, shared).items()}


def call_with(network: nn.Module, tensors: dict[str, Tensor], *inputs: Tensor) -> Tensor:
    """Call the network with these tensors in place of its own tensors of the same names."""
    outputs: Tensor = torch.func.functional_call(network, tensors, inputs, tie_weights=False)
    return outputs


@contextmanager
def guarded(network: nn.Module, models: int, shared: Collection[str]) -> Iterator[None]:
    """Raise `NotStackable` if the block lets one model of the stack affect another."""
    before = _contents(network)
    snapshots = {name: _snapshot(value) for name, value in before.items() if name in shared}
    shapes = {name: np.shape(value) for name, value in before.items() if name not in shared}
    with _no_global_draws(next((p.device for p in network.parameters() if p.is_cuda), None)):
        yield
    after = _contents(network)
    if names := before.keys() ^ after.keys():
        raise NotStackable(f"{min(names)} was added or removed in training")
    for name, value in after.items():
        if name in shared:
            if not _equal(snapshots[name], _snapshot(value)):
                raise NotStackable(f"{name} is shared, and changed in training")
        elif np.shape(value) != shapes[name] or shapes[name][:1] != (models,):
            raise NotStackable(f"{name} did not keep its model axis")


def _compare_trials(
    method: Trainable, tables: Sequence[Table], contexts: Sequence[Context]
) -> frozenset[str]:
    """Compare a stack of two with each of its models alone, before and after a forward pass."""
    stacks = [Stack([context.seed]) for context in contexts]
    singles = [
        method.network(stack, table, [context])
        for stack, table, context in zip(stacks, tables, contexts, strict=True)
    ]
    # Built on blank rows, so that anything computed from one table's rows shows as a difference.
    pair_stack = Stack([context.seed for context in contexts])
    pair = method.network(pair_stack, _blank(tables[0]), contexts)
    if any(type(module).__module__ == nn.Dropout.__module__ for module in pair.modules()):
        raise NotStackable("torch's dropout draws from the global random generator")
    shared = _classify(pair, singles)

    samples = [table.take(np.arange(min(len(table), TRIAL_ROWS))) for table in tables]
    batch = as_batch(samples, [scale_of(table) for table in tables], pair_stack.device)
    with guarded(pair, len(pair_stack), shared):
        losses = _training_pass(method, pair, pair_stack, batch)
        for i, (single, stack) in enumerate(zip(singles, stacks, strict=True)):
            rows = Batch(*(tensor[i : i + 1] for tensor in batch))
            own_losses = _training_pass(method, single, stack, rows)
            for both, one in zip(losses, own_losses, strict=True):
                if both.shape[:1] != (2,) or not _close(both[i : i + 1], one):
                    raise NotStackable("a loss differs from that of the model alone")
            with torch.no_grad():
                tensors = model_tensors(pair, i, shared)
                stacked = call_with(pair.eval(), tensors, rows.numbers, rows.codes)
                alone = single.eval()(rows.numbers, rows.codes)
            buffers = [(tensors[n], b) for n, b in single.named_buffers() if n not in shared]
            if not all(_close(a, b) for a, b in [(stacked, alone), *buffers]):
                raise NotStackable("a forward pass differs from that of the model alone")
    return shared


def _classify(pair: nn.Module, singles: Sequence[nn.Module]) -> frozenset[str]:
    """Name what is shared, and check that all the rest is per model."""
    stacked, alone = _contents(pair), [_contents(single) for single in singles]
    if any(contents.keys() != stacked.keys() for contents in alone):
        raise NotStackable("the network's attributes depend on the stack's size or on the table")
    sliceable = {name for name, value in _attributes(pair) if isinstance(value, Tensor)}
    shared = set()
    for name, value in stacked.items():
        values = [contents[name] for contents in alone]
        if not isinstance(value, nn.Parameter) and all(_equal(value, one) for one in values):
            shared.add(name)
        elif not (
            name in sliceable
            and value.shape[:1] == (len(singles),)
            and all(map(_equal, value.split(1), values))
        ):
            raise NotStackable(f"{name} is neither per model nor the same for all models")
    return frozenset(shared)


def _training_pass(
    method: Trainable, network: nn.Module, stack: Stack, batch: Batch
) -> list[Tensor]:
    """Return a batch's loss and any penalty, and apply side effects such as running statistics."""
    method.prepare(network, stack, batch, ROW_STEP)
    stack.start_batch()
    loss = method.row_loss(network.train(), batch.numbers, batch.codes, batch.y)
    stack.start_batch()
    return [x.detach() for x in (loss, method.penalty(network, stack, batch)) if x is not None]


@contextmanager
def _no_global_draws(gpu: torch.device | None = None) -> Iterator[None]:
    def states() -> list[Tensor]:
        return [torch.get_rng_state(), *([torch.cuda.get_rng_state(gpu)] if gpu else [])]

    before = states()
    yield
    if not all(map(torch.equal, before, states())):
        raise NotStackable("the network draws from torch's global random generator")


def _blank(table: Table) -> Table:
    numbers, codes, y = map(np.zeros_like, (table.numbers, table.codes, table.y))
    return replace(table, numbers=numbers, codes=codes, y=y)


def _attributes(network: nn.Module) -> Iterator[tuple[str, Any]]:
    """Yield each module's parameters, buffers and plain attributes, with their dotted names."""
    for path, module in network.named_modules():
        for name, value in (vars(module) | module._parameters | module._buffers).items():
            if name not in _MODULE_INTERNALS:
                yield f"{path}.{name}" if path else name, value


def _contents(network: nn.Module) -> dict[str, Any]:
    """Return all the data that a network stores, even inside lists, dictionaries and objects."""
    return dict(leaf for name, value in _attributes(network) for leaf in _leaves(name, value))


def _leaves(name: str, value: object) -> Iterator[tuple[str, Any]]:
    if value is None or isinstance(value, Tensor | np.ndarray | np.generic | Number | str):
        yield name, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(f"{name}[{key!r}]", item)
    elif isinstance(value, Collection):
        for i, item in enumerate(value):
            yield from _leaves(f"{name}[{i}]", item)
    elif not (callable(value) or isinstance(value, Stack | ModuleType)):
        yield from _leaves(name, getattr(value, "__dict__", {}))


def _snapshot(value: object) -> object:
    """Return a copy to compare with later.

    For a GPU tensor it is the write count, to avoid a wait.
    """
    if isinstance(value, Tensor):
        if value.is_cpu:
            return value.detach().clone()
        return id(value), value.data_ptr(), value._version
    return value.copy() if isinstance(value, np.ndarray) else value


def _equal(a: Any, b: Any) -> bool:
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return a.dtype == b.dtype and torch.equal(a, b)
    if type(a) is not type(b):
        return False
    return np.array_equal(a, b) if isinstance(a, np.ndarray) else bool(a == b)


def _close(a: Tensor, b: Tensor) -> bool:
    """Return whether two tensors are equal up to rounding, which can depend on the stack's size."""
    if a.shape != b.shape or not b.is_floating_point():
        return _equal(a, b)
    return torch.equal(a, b) or bool((a - b).norm() <= 1e-3 * b.norm() + 1e-6)
