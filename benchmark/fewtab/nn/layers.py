"""The basic layers, with a model axis."""

from collections.abc import Callable
from itertools import pairwise
from math import prod

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewtab.nn.native import operations as native
from fewtab.nn.stack import Stack

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "selu": F.selu,
    "leaky_relu": F.leaky_relu,
}


class Linear(nn.Module):
    """(S, ..., inputs) to (S, ..., outputs). It starts as `torch.nn.Linear` does.

    >>> Linear(Stack([1, 2]), 3, 4)(torch.ones(2, 5, 3)).shape
    torch.Size([2, 5, 4])
    """

    def __init__(self, stack: Stack, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = stack.uniform(inputs, outputs, bound=inputs**-0.5)
        self.bias = stack.uniform(outputs, bound=inputs**-0.5) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        if native.usable(x, self.weight):
            return native.linear(x, self.weight, self.bias)
        rows = x.flatten(1, -2)
        if self.bias is None:
            y = torch.bmm(rows, self.weight)
        else:
            y = torch.baddbmm(self.bias[:, None], rows, self.weight)
        return y.view(*x.shape[:-1], y.shape[-1])


class LayerNorm(nn.Module):
    """Normalises the last axis of (S, ..., width)."""

    def __init__(self, stack: Stack, width: int) -> None:
        super().__init__()
        self.weight = stack.full(width, value=1)
        self.bias = stack.full(width, value=0)

    def forward(self, x: Tensor) -> Tensor:
        if native.usable(x, self.weight):
            return native.layer_norm(x, self.weight, self.bias)
        normal = F.layer_norm(x, x.shape[-1:]).flatten(1, -2)
        return torch.addcmul(self.bias[:, None], normal, self.weight[:, None]).view(x.shape)


class Dropout(nn.Module):
    """Dropout with each model's masks from its own stream."""

    def __init__(self, stack: Stack, rate: float) -> None:
        super().__init__()
        self.stack, self.rate = stack, rate

    def mask(self, *shape: int, per_row: int | None = None) -> Tensor | None:
        """Each model's factors, (S, *shape), or None where nothing is dropped.

        `per_row` is the number of factors for one row, where the first axis is not rows.
        """
        if not (self.training and self.rate):
            return None
        return self.stack.mask(shape, self.rate, per_row or prod(shape[1:]))

    def forward(self, x: Tensor) -> Tensor:
        mask = self.mask(*x.shape[1:])
        return x if mask is None else x * mask

    def residual(self, x: Tensor, change: Tensor) -> Tensor:
        """x + dropout(change), in one pass."""
        mask = self.mask(*x.shape[1:])
        return x + change if mask is None else x.addcmul(change, mask)


class MLP(nn.Module):
    """(S, N, widths[0]) to (S, N, widths[-1]), through blocks of linear, activation, dropout.

    >>> MLP(Stack([0]), [3, 16, 16, 2], dropout=0.2)(torch.ones(1, 5, 3)).shape
    torch.Size([1, 5, 2])
    """

    def __init__(
        self, stack: Stack, widths: list[int], dropout: float, activation: str = "relu"
    ) -> None:
        super().__init__()
        *hidden, output = (Linear(stack, *pair) for pair in pairwise(widths))
        self.hidden, self.output = nn.ModuleList(hidden), output
        self.activation, self.dropout = ACTIVATIONS[activation], Dropout(stack, dropout)

    def forward(self, x: Tensor) -> Tensor:
        for linear in self.hidden:
            x = self.dropout(self.activation(linear(x)))
        y: Tensor = self.output(x)
        return y
