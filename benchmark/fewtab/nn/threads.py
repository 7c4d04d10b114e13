"""Spreading the passes of one model over idle cores, with the same result to the last bit."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor, nn

from fewtab.core.calling import SPARE_THREADS
from fewtab.nn.stack import Stack

#: Like the modules of `fewtab.nn`, these keep no state in a forward pass.
_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.Identity, nn.ReLU)

T = TypeVar("T")
R = TypeVar("R")


def available(network: nn.Module) -> int:
    """Return how many threads may call this network at once: one, unless it is known to be safe."""
    if (count := 1 + SPARE_THREADS.get()) == 1:
        return 1
    kinds = {type(module) for module in network.modules()}
    ours = all(kind in _CONTAINERS or kind.__module__.startswith("fewtab.nn.") for kind in kinds)
    return count if ours and next(network.parameters()).is_cpu else 1


def in_order(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    return _pool(threads).map(function, items) if threads > 1 else map(function, items)


def accumulate(
    network: nn.Module, stack: Stack, chunk: int, row_loss: Callable[..., Tensor], *tensors: Tensor
) -> None:
    """Do what `training.accumulate` does on several threads, adding gradients in the same order."""
    trained, rows = [p for p in network.parameters() if p.requires_grad], tensors[0].shape[1]

    def gradients(first: int) -> tuple[Tensor | None, ...]:
        stack.start_pass(first)
        loss = row_loss(*(x[:, first : first + chunk] for x in tensors)).sum() / rows
        return torch.autograd.grad(loss, trained, allow_unused=True)

    for of_pass in in_order(gradients, range(0, rows, chunk), available(network)):
        for parameter, gradient in zip(trained, of_pass, strict=True):
            if gradient is None:
                continue
            if parameter.grad is None:
                parameter.grad = gradient.clone(memory_format=torch.contiguous_format)
            else:
                parameter.grad += gradient
    stack.start_batch()


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)
