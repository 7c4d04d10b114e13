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
    """Export one model's weights, for `pretrain` to return.

    Args:
        network: A stack. Its first model is taken.

    Returns:
        The arrays of its `state_dict`, without the model axis.

    >>> from fewtab.nn import Linear, Stack
    >>> state_of(Linear(Stack([0]), 3, 2))["weight"].shape
    (3, 2)
    """
    model_axes = {parameter.shape[:1] for parameter in network.parameters()}
    return {
        name: (value[0] if value.shape[:1] in model_axes else value).cpu().numpy()
        for name, value in network.state_dict().items()
    }


@torch.no_grad()
def load(module: nn.Module, prefix: str, states: Sequence[State]) -> None:
    """Copy pre-trained weights into a module's parameters. Buffers are left as they are.

    Args:
        module: A stack, or a part of one.
        prefix: That part's dotted name in the states, or "" for the whole network.
        states: One result of `state_of` for each model.

    >>> from fewtab.nn import Linear, Stack
    >>> source, stacked = Linear(Stack([0]), 3, 2), Linear(Stack([1, 2]), 3, 2)
    >>> load(stacked, "", [state_of(source)] * 2)
    >>> torch.equal(stacked.weight[1], source.weight[0])
    True
    """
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
    """Freeze some rows of a parameter, so that they stay bit-identical from now on.

    They are read from outside the parameter, where weight decay cannot reach them.

    Args:
        module: The module that has the parameter.
        name: The parameter's name there. Its shape is (S, rows, K).
        frozen: True for each row to freeze, (S, rows).
    """
    parameter = getattr(module, name)
    rows = FrozenRows(parameter.detach().clone(), frozen.to(parameter.device)[..., None])
    parametrize.register_parametrization(module, name, rows, unsafe=True)


def release(network: nn.Module) -> None:
    """After training, make each parametrized weight a plain one, which can be pickled."""
    for module in list(network.modules()):
        for name in list(getattr(module, "parametrizations", ())):
            parametrize.remove_parametrizations(module, name)
