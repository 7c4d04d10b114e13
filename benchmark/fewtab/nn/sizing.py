"""How many rows and models to handle at a time."""

import psutil
import torch
from torch import Tensor, nn

from fewtab.nn.layers import Dropout, Linear

#: Activations in one pass, in floats. On a CPU they should stay in its caches. The figure is fixed
#: for each device type, because it decides where dropout's masks start.
PASS_FLOATS = {"cpu": 2**21, "cuda": 2**28, "meta": 2**28}


def row_floats(network: nn.Module, numbers: Tensor, codes: Tensor) -> int:
    """Roughly how many activations one model makes for one row."""
    sizes: list[int] = []
    hooks = [
        module.register_forward_hook(lambda _, __, output: sizes.append(output[0].numel()))
        for module in network.modules()
        if isinstance(module, Linear | Dropout)
    ]
    with torch.no_grad():
        network.eval()(numbers[:, :1], codes[:, :1])
    for hook in hooks:
        hook.remove()
    return max(sum(sizes), 1)


def rows_per_pass(floats: int, device: torch.device) -> int:
    return max(PASS_FLOATS[device.type] // floats, 16)


def models_per_stack(network: nn.Module, pass_floats: int, device: torch.device) -> int:
    """From a stack of one. Weights, gradients and Adam's two moments count beside activations."""
    floats = 4 * sum(parameter.numel() for parameter in network.parameters()) + 3 * pass_floats
    if device.type == "cuda":
        room = torch.cuda.mem_get_info(device)[0] // 2
    else:
        room = min(psutil.virtual_memory().available // 8, 2**26)
    return max(int(room) // (4 * floats), 1)
