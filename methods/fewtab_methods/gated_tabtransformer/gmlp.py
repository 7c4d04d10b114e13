"""The gated MLP: Equations 2 to 4 of the GatedTabTransformer paper."""

import torch
from torch import Tensor
from torch.nn import Module, Sequential

from fewtab import nn
from fewtab.nn import fusing


class SpatialGate(Module):
    """The spatial gate of Equations 3 and 4, which splits Z in half as in Figure 1.

    It maps (S, N, T, 2K) to (S, N, T, K).
    """

    def __init__(self, stack: nn.Stack, tokens: int, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(stack, width)
        self.mix = nn.Linear(stack, tokens, tokens)
        self.mix.weight = stack.uniform(tokens, tokens, bound=1e-3 / tokens)
        self.mix.bias = stack.full(tokens, value=1)

    def forward(self, z: Tensor) -> Tensor:
        u, v = z.chunk(2, dim=-1)
        gate: Tensor = self.mix(self.norm(v).mT).mT
        return u * gate


class GatedBlock(Module):
    """A residual block around Equation 2: Z = activation(XU), Y = s(Z)V."""

    def __init__(self, stack: nn.Stack, tokens: int, width: int, activation: str) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(stack, width)
        self.u = nn.Linear(stack, width, 4 * width)
        self.activation = nn.ACTIVATIONS[activation]
        self.gate = SpatialGate(stack, tokens, 2 * width)
        self.v = nn.Linear(stack, 2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        if fusing.unchanged(self.gate, SpatialGate):
            parts = self.norm, self.u, self.gate.norm, self.gate.mix, self.v
            if (fused := fusing.gmlp_block(x, parts, self.activation)) is not None:
                return fused  # the formula below, as one CPU kernel
        y: Tensor = self.v(self.gate(self.activation(self.u(self.norm(x)))))
        return x + y


class GatedMLP(Module):
    """A gMLP from (S, N, T) to (S, N, outputs). Each of the T scalars becomes a token.

    >>> GatedMLP(nn.Stack([0]), 9, 16, 2, "relu", outputs=2)(torch.ones(1, 5, 9)).shape
    torch.Size([1, 5, 2])
    """

    def __init__(
        self, stack: nn.Stack, tokens: int, width: int, layers: int, activation: str, outputs: int
    ) -> None:
        super().__init__()
        self.embed = nn.Linear(stack, 1, width)
        self.blocks = Sequential(
            *(GatedBlock(stack, tokens, width, activation) for _ in range(layers))
        )
        self.norm = nn.LayerNorm(stack, width)
        self.output = nn.Linear(stack, width, outputs)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.output(torch.mean(self.norm(self.blocks(self.embed(x[..., None]))), dim=2))
        return y
