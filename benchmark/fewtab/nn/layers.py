"""The basic layers, with a model axis."""

from collections.abc import Callable
from itertools import pairwise
from math import gcd, prod

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewtab.nn.native import operations as native
from fewtab.nn.stack import Stack

#: The activation functions, by the names that layers and methods take.
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "selu": F.selu,
    "leaky_relu": F.leaky_relu,
}
#: When `_parts` splits a product, each part has at least this many rows per input or output.
ROWS_PER_WIDTH = 8


class Linear(nn.Module):
    """A linear layer for each model, initialised as `torch.nn.Linear` is.

    Its `weight` is (S, inputs, outputs), and its `bias` (S, outputs).

    Args:
        stack: The models' random generators and device.
        inputs: The input's width.
        outputs: The output's width.
        bias: Whether it adds a bias.

    >>> Linear(Stack([1, 2]), 3, 4)(torch.ones(2, 5, 3)).shape
    torch.Size([2, 5, 4])
    """

    def __init__(self, stack: Stack, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.weight = stack.uniform(inputs, outputs, bound=inputs**-0.5)
        self.bias = stack.uniform(outputs, bound=inputs**-0.5) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        """Apply each model's layer.

        Args:
            x: The inputs, (S, ..., inputs).

        Returns:
            The outputs, (S, ..., outputs).
        """
        weight: Tensor = self.weight
        bias: Tensor | None = self.bias
        pair, outputs = (weight, bias), weight.shape[-1]
        if native.fits(x, [pair], [(x.shape[-1], outputs)]) and native.beats_torch(x, outputs):
            return native.linear(x, pair, outputs)
        rows = x.flatten(1, -2)
        if (parts := _parts(rows, weight)) > 1:
            rows = rows.reshape(len(rows) * parts, -1, rows.shape[-1])
            weight = weight[:, None].expand(-1, parts, -1, -1).flatten(0, 1)
            bias = None if bias is None else bias[:, None].expand(-1, parts, -1).flatten(0, 1)
        y = torch.bmm(rows, weight) if bias is None else torch.baddbmm(bias[:, None], rows, weight)
        return y.view(*x.shape[:-1], y.shape[-1])


def _parts(rows: Tensor, weight: Tensor) -> int:
    """Return how many products a GPU should split a model's rows into during training.

    A weight's gradient is a small matrix that sums over all rows, so as one product it would keep
    only a few of the GPU's multiprocessors busy.
    """
    if rows.is_cpu or not (torch.is_grad_enabled() and weight.requires_grad):
        return 1
    most = rows.shape[1] // (ROWS_PER_WIDTH * max(*weight.shape[1:], 64))
    return (
        gcd(rows.shape[1], 1 << most.bit_length() - 1) if most and len(rows) == len(weight) else 1
    )


class LayerNorm(nn.Module):
    """Layer normalisation, with a gain and a bias for each model.

    Args:
        stack: The models' random generators and device.
        width: The size of the last axis.
    """

    def __init__(self, stack: Stack, width: int) -> None:
        super().__init__()
        self.weight = stack.full(width, value=1)
        self.bias = stack.full(width, value=0)

    def forward(self, x: Tensor) -> Tensor:
        """Normalise the last axis.

        Args:
            x: The inputs, (S, ..., width).

        Returns:
            The outputs, of the same shape.
        """
        if native.fits(x, [pair := (self.weight, self.bias)], [x.shape[-1:]]):
            return native.layer_norm(x, pair)
        normal = F.layer_norm(x, x.shape[-1:]).flatten(1, -2)
        return torch.addcmul(self.bias[:, None], normal, self.weight[:, None]).view(x.shape)


class Dropout(nn.Module):
    """Dropout whose masks come from each model's random generator.

    Args:
        stack: The models' random generators and device.
        rate: The probability of dropping a value.
    """

    def __init__(self, stack: Stack, rate: float) -> None:
        super().__init__()
        self.stack, self.rate = stack, rate

    def mask(self, *shape: int, per_row: int | None = None) -> Tensor | None:
        """Draw a mask, for a layer that applies it itself.

        Args:
            *shape: One model's shape, with rows first.
            per_row: The number of factors for one row, where the first axis is not rows.

        Returns:
            Factors of 0 or 1 / (1 - rate), (S, *shape). None in evaluation, or at a rate of 0.
        """
        if not (self.training and self.rate):
            return None
        return self.stack.mask(shape, self.rate, per_row or prod(shape[1:]))

    def _window(self, size: int, per_row: int) -> native.Window | None:
        """Draw the same mask as `mask`, but as a window that a kernel reads without copying."""
        if not (self.training and self.rate):
            return None
        return self.stack._window(size, self.rate, per_row)

    def forward(self, x: Tensor) -> Tensor:
        """Drop values in training, and change nothing in evaluation.

        Args:
            x: The inputs, (S, N, ...).

        Returns:
            The outputs, of the same shape.
        """
        mask = self.mask(*x.shape[1:])
        return x if mask is None else x * mask

    def residual(self, x: Tensor, change: Tensor) -> Tensor:
        """Compute `x + dropout(change)` in one operation.

        Args:
            x: A residual block's input, (S, N, ...).
            change: The output of its branch, of the same shape.

        Returns:
            The sum, of the same shape.
        """
        mask = self.mask(*x.shape[1:])
        return x + change if mask is None else x.addcmul(change, mask)


class MLP(nn.Module):
    """Blocks of linear layer, activation and dropout, then a linear layer.

    Args:
        stack: The models' random generators and device.
        widths: The widths of the input, of each hidden layer and of the output.
        dropout: The dropout rate.
        activation: A key of `ACTIVATIONS`.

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
        """Apply each model's layers.

        Args:
            x: The inputs, (S, N, widths[0]).

        Returns:
            The outputs, (S, N, widths[-1]).
        """
        for linear in self.hidden:
            x = self.dropout(self.activation(linear(x)))
        y: Tensor = self.output(x)
        return y
