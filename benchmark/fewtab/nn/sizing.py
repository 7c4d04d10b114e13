"""How many rows a forward pass takes, and how many models a stack holds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import ceil
from typing import TypeVar

import psutil
import torch
from torch import Tensor, nn

from fewtab.nn.layers import Dropout, Linear
from fewtab.nn.native import operations as native
from fewtab.nn.tokens import Tokenizer
from fewtab.nn.transformer import Attention, Layer
from fewtab.plugins.sources import BUILT_IN_PACKAGES

#: On a CPU, the activations of a pass and all the floats of a stack should stay in its caches.
CPU_PASS_FLOATS, CPU_STACK_FLOATS = 2**21, 2**24
#: Passes are cut at multiples of this, where a block of attention's dropout mask begins.
ROW_STEP = 16
#: A layer's kernel keeps its own work in the cache, so its passes may be this many times as long,
#: which saves calls. Past `KERNEL_ROWS` that saves little, and leaves threads too few passes.
KERNEL_FACTOR, KERNEL_ROWS = 4, 128
ANY_ROWS = 2**40
#: What torch and CUDA's libraries say where the error is not `torch.OutOfMemoryError`.
NO_MEMORY = ("can't allocate memory", "out of memory", "_ALLOC_FAILED")

T = TypeVar("T")

_most_rows = ContextVar("most_rows", default=ANY_ROWS)


def prefers_stacks(device: torch.device) -> bool:
    """Return whether stacking pays off, as on a GPU, where launching kernels takes most time."""
    return device.type != "cpu"


@contextmanager
def passes_of_at_most(rows: int) -> Iterator[None]:
    """Cap the result of `rows_per_pass` within the block."""
    token = _most_rows.set(rows)
    try:
        yield
    finally:
        _most_rows.reset(token)


def row_floats(network: nn.Module, numbers: Tensor, codes: Tensor) -> int:
    """Estimate how many activations one model computes for one row."""
    sizes: list[int] = []
    hooks = [
        module.register_forward_hook(lambda _, __, output: sizes.append(output.numel()))
        for module in network.modules()
        if isinstance(module, Linear | Dropout | Tokenizer | nn.Linear | nn.Dropout)
    ]
    hooks += [  # attention's weights, and their mask
        module.register_forward_hook(
            lambda layer, _, y: sizes.append(layer.heads * y.shape[2] ** 2)
        )
        for module in network.modules()
        if isinstance(module, Attention)
    ]
    with torch.no_grad():
        network.eval()(numbers[:, :1], codes[:, :1])
    for hook in hooks:
        hook.remove()
    return max(sum(sizes), 1)


def rows_per_pass(floats: int, device: torch.device) -> int:
    """Return how many rows a training pass should take, if each has this many activations."""
    budget = _budget(device, CPU_PASS_FLOATS * 8) // 8  # gradients and temporaries come on top
    return min(max(budget // floats // ROW_STEP, 1) * ROW_STEP, _most_rows.get())


def rows_per_pass_of(method: object, network: nn.Module, floats: int, device: torch.device) -> int:
    """Return `rows_per_pass`, or more for a built-in method's transformer on the CPU kernels.

    A plugin gets no more, because its scores may depend on the length of a pass, as with torch's
    own dropout.
    """
    rows = rows_per_pass(floats, device)
    built_in = type(method).__module__.partition(".")[0] in BUILT_IN_PACKAGES
    layers = any(type(module) is Layer for module in network.modules())
    if not (built_in and layers and native.usable(*network.parameters())):
        return rows
    return max(rows, min(rows_per_pass(ceil(floats / KERNEL_FACTOR), device), KERNEL_ROWS))


def models_per_stack(
    network: nn.Module, pass_floats: int, table_floats: int, device: torch.device
) -> int:
    """Return how many copies of a one-model network fit, with gradients and Adam's moments."""
    floats = 4 * sum(parameter.numel() for parameter in network.parameters()) + 3 * pass_floats
    return max(_budget(device, CPU_STACK_FLOATS) // (floats + table_floats), 1)


def halving(attempt: Callable[[int], T], rows: int, needed: int) -> T:
    """Call `attempt` with a number of rows per pass, halving it whenever memory runs out.

    A pass has at most `needed` rows in any case, so halving starts from there.
    """
    while True:
        try:
            return attempt(rows)
        except (MemoryError, RuntimeError) as error:
            out_of_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
            rows = min(rows, needed)
            if rows <= ROW_STEP or not (out_of_memory or any(s in str(error) for s in NO_MEMORY)):
                raise
        rows = max(rows // ROW_STEP // 2, 1) * ROW_STEP


def _budget(device: torch.device, cpu_limit: int) -> int:
    """Return the usable floats: half of a GPU's free memory, or an eighth of the host's."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return (torch.cuda.mem_get_info(device)[0] + cached) // 2 // 4
    return min(int(psutil.virtual_memory().available) // 8 // 4, cpu_limit)
