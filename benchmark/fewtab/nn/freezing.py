"""Starting from pre-trained weights, and freezing some of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils import parametrize

State = Mapping[str, NDArray[Any]]


def state_of(network: nn.Module) -> dict[str, NDArray[Any]]:
    """The first model's weights, without the model axis."""
    model_axes = {parameter.shape[:1] for parameter in network.parameters()}
    return {
        name: (value[0] if value.shape[:1] in model_axes else value).cpu().numpy()
        for name, value in network.state_dict().items()
    }


@torch.no_grad()
def load(module: nn.Module, prefix: str, states: Sequence[State]) -> None:
    """Give each model the weights that its state has under `prefix`."""
    for name, parameter in module.named_parameters(prefix):
        parameter.copy_(torch.from_numpy(np.stack([state[name] for state in states])))


class FrozenRows(nn.Module):
    """A parametrization that takes the frozen rows of a weight from a fixed copy."""

    fixed: Tensor
    frozen: Tensor

    def __init__(self, fixed: Tensor, frozen: Tensor) -> None:
        super().__init__()
        self.register_buffer("fixed", fixed, False)
        self.register_buffer("frozen", frozen, False)

    def forward(self, trained: Tensor) -> Tensor:
        return self.fixed.where(self.frozen, trained)


def hold(module: nn.Module, name: str, frozen: Tensor) -> None:
    """Keep the `frozen` (S, rows) of a parameter (S, rows, K) bit-identical from now on.

    They are read from outside the parameter, where weight decay cannot reach them.
    """
    parameter = getattr(module, name)
    rows = FrozenRows(parameter.detach().clone(), frozen.to(parameter.device)[..., None])
    parametrize.register_parametrization(module, name, rows, unsafe=True)


def release(network: nn.Module) -> None:
    """After training, make each parametrized weight a plain one, which can be pickled."""
    for module in list(network.modules()):
        for name in list(getattr(module, "parametrizations", ())):
            parametrize.remove_parametrizations(module, name)
