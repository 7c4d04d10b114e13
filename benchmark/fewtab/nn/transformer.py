"""Transformers over a row's tokens."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from fewtab.nn.layers import ACTIVATIONS, Dropout, LayerNorm, Linear
from fewtab.nn.stack import Stack


@dataclass(frozen=True)
class Layout:
    """The sizes of a transformer. The defaults are TabToken's Table 17."""

    width: int = 64
    layers: int = 3
    heads: int = 8
    head_width: int = 8
    hidden: int = 85
    gate: str = "relu"  # ReGLU; "gelu" gives GEGLU
    attention_bias: bool = True
    attention_dropout: float = 0.08
    hidden_dropout: float = 0.3
    residual_dropout: float = 0.1


class Attention(nn.Module):
    """Multi-head self-attention over the tokens of (S, N, T, K)."""

    def __init__(self, stack: Stack, layout: Layout) -> None:
        super().__init__()
        inner = layout.heads * layout.head_width
        self.heads = layout.heads
        self.project = Linear(stack, layout.width, 3 * inner, layout.attention_bias)
        self.dropout = Dropout(stack, layout.attention_dropout)
        self.output = Linear(stack, inner, layout.width)
        if self.project.bias is not None:
            self.project.bias = stack.full(3 * inner, value=0)
            self.output.bias = stack.full(layout.width, value=0)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.project(x).unflatten(-1, (3, self.heads, -1)).permute(3, 0, 1, 4, 2, 5)
        weights = self.dropout((q @ k.mT * q.shape[-1] ** -0.5).softmax(dim=-1))
        y: Tensor = self.output((weights @ v).transpose(2, 3).flatten(-2))
        return y


class FeedForward(nn.Module):
    """Linear, a gated linear unit, dropout, linear."""

    def __init__(self, stack: Stack, layout: Layout) -> None:
        super().__init__()
        self.expand = Linear(stack, layout.width, 2 * layout.hidden)
        self.gate = ACTIVATIONS[layout.gate]
        self.dropout = Dropout(stack, layout.hidden_dropout)
        self.output = Linear(stack, layout.hidden, layout.width)

    def forward(self, x: Tensor) -> Tensor:
        value, gate = self.expand(x).chunk(2, dim=-1)
        y: Tensor = self.output(self.dropout(value * self.gate(gate)))
        return y


class Layer(nn.Module):
    """Attention and a feed-forward as residuals, with a LayerNorm at each place named."""

    def __init__(self, stack: Stack, layout: Layout, *norms: str) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(stack, layout), FeedForward(stack, layout)
        self.dropout = Dropout(stack, layout.residual_dropout)
        self.before, self.between, self.after = (
            LayerNorm(stack, layout.width) if place in norms else nn.Identity()
            for place in ("before", "between", "after")
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.dropout(self.attention(self.before(x)))
        x = x + self.dropout(self.feed_forward(self.between(x)))
        y: Tensor = self.after(x)
        return y


class MeanTransformer(nn.Module):
    """TabToken's Appendix C.3: tokens (S, N, T, K) to (S, N, outputs) through their mean.

    >>> MeanTransformer(Stack([0]), Layout(), outputs=3)(torch.ones(1, 5, 7, 64)).shape
    torch.Size([1, 5, 3])
    """

    def __init__(self, stack: Stack, layout: Layout, outputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(Layer(stack, layout, "after") for _ in range(layout.layers)))
        self.head = Linear(stack, layout.width, outputs)

    def forward(self, tokens: Tensor) -> Tensor:
        y: Tensor = self.head(self.layers(tokens).mean(dim=2).relu())
        return y


class ClsTransformer(nn.Module):
    """FT-Transformer (Gorishniy et al. 2021): tokens to (S, N, outputs) through a CLS token."""

    def __init__(self, stack: Stack, layout: Layout, outputs: int) -> None:
        super().__init__()
        self.cls = stack.uniform(layout.width, bound=layout.width**-0.5)
        self.layers = nn.Sequential(
            Layer(stack, layout, "between"),
            *(Layer(stack, layout, "before", "between") for _ in range(layout.layers - 1)),
        )
        self.norm = LayerNorm(stack, layout.width)
        self.head = Linear(stack, layout.width, outputs)

    def forward(self, tokens: Tensor) -> Tensor:
        cls = self.cls[:, None, None].expand_as(tokens[:, :, :1])
        y: Tensor = self.head(
            self.norm(self.layers(torch.cat([cls, tokens], dim=2))[:, :, 0]).relu()
        )
        return y
