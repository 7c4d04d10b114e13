"""How many rows and models to handle at a time."""

from collections.abc import Callable
from typing import TypeVar

import psutil
import torch
from torch import Tensor, nn

from fewtab.nn.layers import Dropout, Linear
from fewtab.nn.tokens import Tokenizer
from fewtab.nn.transformer import Attention

#: On a CPU, the activations of a pass and all the floats of a stack should stay in its caches.
CPU_PASS_FLOATS, CPU_STACK_FLOATS = 2**21, 2**24
#: Passes are cut at multiples of this, where a block of attention's dropout mask begins.
ROW_STEP = 16

T = TypeVar("T")


def row_floats(network: nn.Module, numbers: Tensor, codes: Tensor) -> int:
    """Roughly how many activations a stack of one makes for one row."""
    sizes: list[int] = []
    hooks = [
        module.register_forward_hook(lambda _, __, output: sizes.append(output.numel()))
        for module in network.modules()
        if isinstance(module, Linear | Dropout | Tokenizer | nn.Linear | nn.Dropout)
    ]
    hooks += [  # attention's weights, and their mask
        module.register_forward_hook(lambda own, _, y: sizes.append(own.heads * y.shape[2] ** 2))
        for module in network.modules()
        if isinstance(module, Attention)
    ]
    with torch.enable_grad():  # without gradients, fused layers would bypass the hooks
        network.eval()(numbers[:, :1], codes[:, :1])
    for hook in hooks:
        hook.remove()
    return max(sum(sizes), 1)


def rows_per_pass(floats: int, device: torch.device) -> int:
    room = _room(device, CPU_PASS_FLOATS * 8) // 8  # gradients and temporaries come on top
    return max(room // floats // ROW_STEP, 1) * ROW_STEP


def models_per_stack(network: nn.Module, pass_floats: int, device: torch.device) -> int:
    """From a stack of one. Weights, gradients and Adam's two moments count beside activations."""
    floats = 4 * sum(parameter.numel() for parameter in network.parameters()) + 3 * pass_floats
    return max(_room(device, CPU_STACK_FLOATS) // floats, 1)


def halving(attempt: Callable[[int], T], rows: int) -> T:
    """Call `attempt` with half as many rows a pass each time that memory runs out."""
    while True:
        try:
            return attempt(rows)
        except (MemoryError, RuntimeError) as error:
            lacking = isinstance(error, MemoryError | torch.OutOfMemoryError)
            if rows <= ROW_STEP or not (lacking or "can't allocate memory" in str(error)):
                raise
        rows = max(rows // ROW_STEP // 2, 1) * ROW_STEP


def _room(device: torch.device, cpu_limit: int) -> int:
    """Floats that may be used: half of a card's free memory, or an eighth of the machine's."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return (torch.cuda.mem_get_info(device)[0] + cached) // 2 // 4
    return min(int(psutil.virtual_memory().available) // 8 // 4, cpu_limit)
