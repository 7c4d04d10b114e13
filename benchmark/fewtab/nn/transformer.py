"""Transformers over a row's tokens."""

from dataclasses import dataclass
from math import ceil
from numbers import Real
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewtab.nn import fusing
from fewtab.nn.layers import ACTIVATIONS, Dropout, LayerNorm, Linear
from fewtab.nn.native import operations as native
from fewtab.nn.stack import Stack

#: CUDA limits the grid axis that torch's fused attention uses for rows to this size.
MAX_FUSED_ROWS = 65_535


@dataclass(frozen=True)
class Layout:
    """The sizes of a transformer. The defaults are TabToken's Table 17.

    Args:
        width: A token's width, K.
        layers: The number of layers.
        heads: The number of attention heads.
        head_width: The width of one head.
        hidden: The feed-forward block's width, after its gate.
        gate: The gate's activation, a key of `ACTIVATIONS`: `relu` is ReGLU, and `gelu` GEGLU.
        attention_bias: Whether queries, keys and values have a bias.
        attention_dropout: The dropout rate on attention weights.
        hidden_dropout: The dropout rate inside the feed-forward block.
        residual_dropout: The dropout rate on each residual branch.
    """

    width: int = 64
    layers: int = 3
    heads: int = 8
    head_width: int = 8
    hidden: int = 85
    gate: str = "relu"
    attention_bias: bool = True
    attention_dropout: float = 0.08
    hidden_dropout: float = 0.3
    residual_dropout: float = 0.1


def attend(qkv: Tensor, mask: Tensor | None, heads: int) -> Tensor:
    """Compute each head's softmax(QK' / sqrt(d)) V.

    It maps (S, N, T, 3 * heads * d) to (S, N, T, heads * d). Dropout's mask comes in blocks of 16
    pairs of row and head, (S, blocks, T, T, 16), which is how the CPU's kernel reads it. So every
    device drops the same weights.
    """
    q, k, v = qkv.unflatten(-1, (3, heads, -1)).permute(3, 0, 1, 4, 2, 5)
    if mask is None and not torch.is_grad_enabled():
        return _fused_attention(q, k, v).transpose(2, 3).flatten(-2)
    weights = (q @ k.mT * q.shape[-1] ** -0.5).softmax(dim=-1)
    if mask is not None:
        pairs = mask.movedim(-1, 2).flatten(1, 2)[:, : qkv.shape[1] * heads]
        weights = weights * pairs.unflatten(1, (-1, heads))
    return torch.matmul(weights, v).transpose(2, 3).flatten(-2)


def _fused_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Attend with torch's kernel, which stores no weights. Each argument is (S, N, heads, T, d)."""
    parts = zip(*(x.flatten(0, 1).split(MAX_FUSED_ROWS) for x in (q, k, v)), strict=True)
    outputs = [F.scaled_dot_product_attention(*part) for part in parts]
    return (torch.cat(outputs) if len(outputs) > 1 else outputs[0]).reshape(q.shape)


def gated_unit(x: Tensor, mask: Tensor | None, gate: str) -> Tensor:
    """Multiply the last axis's first half by its activated second half, and apply dropout."""
    first, second = x.chunk(2, dim=-1)
    y = first * ACTIVATIONS[gate](second)
    return y if mask is None else y * mask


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
        _, rows, tokens, _ = x.shape
        blocks = ceil(rows * self.heads / 16)
        mask = self.dropout.mask(blocks, tokens, tokens, 16, per_row=self.heads * tokens**2)
        y: Tensor = self.output(attend(self.project(x), mask, self.heads))
        return y


class FeedForward(nn.Module):
    """Linear, a gated linear unit, dropout, linear."""

    def __init__(self, stack: Stack, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        self.expand = Linear(stack, layout.width, 2 * layout.hidden)
        self.dropout = Dropout(stack, layout.hidden_dropout)
        self.output = Linear(stack, layout.hidden, layout.width)

    def forward(self, x: Tensor) -> Tensor:
        mask = self.dropout.mask(*x.shape[1:-1], self.layout.hidden)
        y: Tensor = self.output(gated_unit(self.expand(x), mask, self.layout.gate))
        return y


class Layer(nn.Module):
    """One transformer layer: self-attention, then a gated feed-forward block, each a residual.

    Args:
        stack: The models' random generators and device.
        layout: The layer's sizes.
        *norms: Where it has a LayerNorm: `before` on attention's input, `between` on the
            feed-forward block's input, and `after` on the layer's output.

    >>> Layer(Stack([0]), Layout(), "before", "between")(torch.ones(1, 5, 7, 64)).shape
    torch.Size([1, 5, 7, 64])
    """

    def __init__(self, stack: Stack, layout: Layout, *norms: str) -> None:
        super().__init__()
        self.layout = layout
        self.attention, self.feed_forward = Attention(stack, layout), FeedForward(stack, layout)
        self.dropout = Dropout(stack, layout.residual_dropout)
        self.before, self.between, self.after = (
            LayerNorm(stack, layout.width) if place in norms else nn.Identity()
            for place in ("before", "between", "after")
        )

    def forward(self, x: Tensor) -> Tensor:
        """Mix the tokens of each row.

        Args:
            x: The tokens, (S, N, T, K).

        Returns:
            The new tokens, of the same shape.
        """
        if (fused := self._fused(x)) is not None:
            return fused
        x = self.dropout.residual(x, self.attention(self.before(x)))
        x = self.dropout.residual(x, self.feed_forward(self.between(x)))
        y: Tensor = self.after(x)
        return y

    def _fused(self, x: Tensor, factors: native.Factors | None = None) -> Tensor | None:
        """Run the whole layer as one CPU kernel, or return None if the kernel does not apply."""
        attention, feed, layout = self.attention, self.feed_forward, self.layout
        standard = fusing.unchanged(attention, Attention) and fusing.unchanged(feed, FeedForward)
        if not (standard and native.usable(x)) or layout.head_width > native.MAX_HEAD_WIDTH:
            return None
        heads, hidden, width = attention.heads, feed.layout.hidden, x.shape[-1]
        inner, norm = heads * layout.head_width, (width,)
        parts = [self.before, attention.project, attention.output]
        parts += [self.between, feed.expand, feed.output, self.after]
        shapes = [norm, (width, 3 * inner), (inner, width)]
        shapes += [norm, (width, 2 * hidden), (hidden, width), norm]
        pairs = fusing.parameters(x, parts, shapes)
        gate = fusing.activation_name(ACTIVATIONS.get(feed.layout.gate))
        dropouts = attention.dropout, self.dropout, feed.dropout, self.dropout
        ours = all(fusing.unchanged(d, Dropout) and isinstance(d.rate, Real) for d in dropouts)
        if not (pairs and gate and ours):
            return None
        if any(
            d.training and (len(d.stack), d.stack.device) != (len(x), x.device) for d in dropouts
        ):
            return None
        _, rows, tokens, _ = x.shape
        per_row = heads * tokens**2, tokens * width, tokens * hidden, tokens * width
        sizes = ceil(rows * heads / 16) * 16 * tokens**2, *(rows * n for n in per_row[1:])
        windows = list(map(Dropout._window, dropouts, sizes, per_row))
        head_sizes = heads, layout.head_width, hidden
        return native.transformer_layer(x, head_sizes, gate, pairs, windows, factors)


def encoder(stack: Stack, layout: Layout) -> nn.Sequential:
    """Build FT-Transformer's layers: pre-norm, but with no norm before the first attention.

    Args:
        stack: The models' random generators and device.
        layout: The transformer's sizes.

    Returns:
        A module from tokens (S, N, T, K) to tokens of the same shape.
    """
    first = Layer(stack, layout, "between")
    rest = (Layer(stack, layout, "before", "between") for _ in range(layout.layers - 1))
    return nn.Sequential(first, *rest)


class MeanTransformer(nn.Module):
    """A post-norm transformer that predicts from the mean token: TabToken's Appendix C.3.

    Args:
        stack: The models' random generators and device.
        layout: The transformer's sizes.
        outputs: The number of outputs.

    >>> MeanTransformer(Stack([0]), Layout(), outputs=3)(torch.ones(1, 5, 7, 64)).shape
    torch.Size([1, 5, 3])
    """

    def __init__(self, stack: Stack, layout: Layout, outputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(Layer(stack, layout, "after") for _ in range(layout.layers)))
        self.head = Linear(stack, layout.width, outputs)

    def forward(self, tokens: Tensor) -> Tensor:
        """Predict from each row's tokens.

        Args:
            tokens: The feature tokens, (S, N, T, K).

        Returns:
            The outputs, (S, N, outputs).
        """
        return self._pooled(self.layers(tokens))

    def _of_numbers(self, numbers: Tensor, vectors: Tensor) -> Tensor:
        """Run `forward` on numeric tokens, for which the first layer skips most of a product."""
        tokens, x = numbers[..., None] * vectors[:, None], None
        layers = list(self.layers) if fusing.unchanged(self.layers, nn.Sequential) else []
        if layers and fusing.unchanged(layers[0], Layer):
            x = cast(Layer, layers[0])._fused(tokens, (numbers, vectors))
        if x is None:
            return self.forward(tokens)
        for layer in layers[1:]:
            x = layer(x)
        return self._pooled(x)

    def _pooled(self, tokens: Tensor) -> Tensor:
        y: Tensor = self.head(tokens.mean(dim=2).relu())
        return y


class ClsTransformer(nn.Module):
    """A pre-norm transformer that predicts from a CLS token (Gorishniy et al. 2021).

    Args:
        stack: The models' random generators and device.
        layout: The transformer's sizes.
        outputs: The number of outputs.
    """

    def __init__(self, stack: Stack, layout: Layout, outputs: int) -> None:
        super().__init__()
        self.cls = stack.uniform(layout.width, bound=layout.width**-0.5)
        self.layers = encoder(stack, layout)
        self.norm = LayerNorm(stack, layout.width)
        self.head = Linear(stack, layout.width, outputs)

    def forward(self, tokens: Tensor) -> Tensor:
        """Predict from each row's tokens.

        Args:
            tokens: The feature tokens, (S, N, T, K).

        Returns:
            The outputs, (S, N, outputs).
        """
        cls = self.cls[:, None, None].expand_as(tokens[:, :, :1])
        y: Tensor = self.head(
            self.norm(self.layers(torch.cat([cls, tokens], dim=2))[:, :, 0]).relu()
        )
        return y
