"""The residual network of TabToken's Appendix C.2 and Table 17."""

import torch
from torch import Tensor, nn

from fewtab.nn.layers import Dropout, Linear
from fewtab.nn.stack import Stack


class BatchNorm(nn.Module):
    """Batch normalisation over the rows of (S, N, width). A single row uses running statistics."""

    mean: Tensor
    variance: Tensor

    def __init__(self, stack: Stack, width: int) -> None:
        super().__init__()
        self.weight, self.bias = stack.full(width, value=1), stack.full(width, value=0)
        self.register_buffer("mean", torch.zeros_like(self.bias))
        self.register_buffer("variance", torch.ones_like(self.bias))

    def forward(self, x: Tensor) -> Tensor:
        mean, variance, rows = self.mean, self.variance, x.shape[1]
        if self.training and rows > 1:
            mean = x.mean(dim=1)
            variance = (x - mean[:, None]).square().mean(dim=1)
            self.mean.lerp_(mean.detach(), 0.1)
            self.variance.lerp_(variance.detach() * rows / (rows - 1), 0.1)
        gain = self.weight * (variance + 1e-5).rsqrt()
        return torch.addcmul(self.bias[:, None], x - mean[:, None], gain[:, None])


class ResNet(nn.Module):
    """A residual network with batch normalisation. The defaults are TabToken's Table 17.

    Args:
        stack: The models' random generators and device.
        inputs: The input's width.
        outputs: The output's width.
        layers: The number of residual blocks.
        width: The width between blocks.
        factor: A block's hidden width, as a multiple of `width`.
        hidden_dropout: The dropout rate inside a block.
        residual_dropout: The dropout rate on a block's output.

    >>> ResNet(Stack([0]), 3, 2)(torch.ones(1, 5, 3)).shape
    torch.Size([1, 5, 2])
    """

    def __init__(
        self,
        stack: Stack,
        inputs: int,
        outputs: int,
        layers: int = 3,
        width: int = 168,
        factor: float = 2.9,
        hidden_dropout: float = 0.5,
        residual_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.first = Linear(stack, inputs, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                BatchNorm(stack, width),
                Linear(stack, width, int(factor * width)),
                nn.ReLU(),
                Dropout(stack, hidden_dropout),
                Linear(stack, int(factor * width), width),
                Dropout(stack, residual_dropout),
            )
            for _ in range(layers)
        )
        self.head = nn.Sequential(BatchNorm(stack, width), nn.ReLU(), Linear(stack, width, outputs))

    def forward(self, x: Tensor) -> Tensor:
        """Apply each model's blocks.

        Args:
            x: The inputs, (S, N, inputs).

        Returns:
            The outputs, (S, N, outputs).
        """
        x = self.first(x)
        for block in self.blocks:
            x = x + block(x)
        y: Tensor = self.head(x)
        return y
