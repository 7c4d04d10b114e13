"""Builds the downstream model from the pre-trained one, as in Section 4.3."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils import parametrize

from fewtab import Column, Pretrained, Table, nn, shared_positions, slices


def trained_tokens(upstream: Table) -> NDArray[np.bool_]:
    """Mark the tokens that some upstream row uses.

    The reserved codes' tokens often go untrained.
    """
    used = [
        np.bincount(codes, minlength=column.size) > 0
        for codes, column in zip(upstream.codes.T, upstream.categorical, strict=True)
    ]
    return np.concatenate([np.ones(upstream.numbers.shape[1], bool), *used])


def mean_token(source: Pretrained) -> NDArray[np.float32]:
    """Average each column's trained tokens, and return the mean of those averages."""
    tokens, trained = source.state["tokenizer.weight"], source.state["trained"]
    means = [
        tokens[place][trained[place]].mean(axis=0) for place in slices(source.columns).values()
    ]
    mean: NDArray[np.float32] = np.mean(means, axis=0)
    return mean


def downstream_tokens(
    columns: Sequence[Column], source: Pretrained, shared: Collection[str]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Return the initial tokens and a mask of those to freeze.

    The shared columns' trained tokens are frozen.
    """
    tokens = np.tile(mean_token(source), (sum(column.size for column in columns), 1))
    frozen = np.zeros(len(tokens), bool)
    up, down = shared_positions(source.columns, columns, shared)
    frozen[down] = source.state["trained"][up]
    tokens[down] = np.where(frozen[down, None], source.state["tokenizer.weight"][up], tokens[down])
    return tokens, frozen


@torch.no_grad()
def reuse_tokens(
    tokenizer: nn.Tokenizer,
    columns: Sequence[Column],
    sources: Sequence[Pretrained],
    shared: Collection[str],
    freeze: bool,
) -> None:
    starts = {source: downstream_tokens(columns, source, shared) for source in set(sources)}
    tokens, frozen = zip(*(starts[source] for source in sources), strict=True)
    tokenizer.weight.copy_(torch.from_numpy(np.stack(tokens)))
    if freeze:
        nn.hold(tokenizer, "weight", torch.from_numpy(np.stack(frozen)))


class Library(torch.nn.Module):
    """Computes tokens as a learnt mix of fixed pre-trained tokens and new ones (Appendix E.3)."""

    pretrained: Tensor

    def __init__(self, stack: nn.Stack, pretrained: Tensor, new: int, tokens: int) -> None:
        super().__init__()
        _, size, width = pretrained.shape
        self.register_buffer("pretrained", pretrained.to(stack.device), False)
        self.new = stack.uniform(new, width, bound=width**-0.5)
        self.matching = stack.uniform(tokens, size + new, bound=(size + new) ** -0.5)

    def forward(self, replaced: Tensor) -> Tensor:
        return self.matching @ torch.cat([self.pretrained, self.new], dim=1)


def reweight_tokens(
    tokenizer: nn.Tokenizer, stack: nn.Stack, sources: Sequence[Pretrained], new: int
) -> None:
    trained = [source.state["tokenizer.weight"][source.state["trained"]] for source in sources]
    library = Library(stack, torch.from_numpy(np.stack(trained)), new, tokenizer.weight.shape[1])
    parametrize.register_parametrization(tokenizer, "weight", library, unsafe=True)


def reuse_top(network: nn.Network, sources: Sequence[Pretrained], tune: str, head: bool) -> None:
    """Load the pre-trained transformer, and its head where the target is the same (Table 12)."""
    top, states = network.top[0], [source.state for source in sources]
    layers = top.get_submodule("layers")
    nn.load(layers, "top.0.layers", states)
    if head:
        nn.load(top.get_submodule("head"), "top.0.head", states)
        top.get_submodule("head").requires_grad_(tune != "tokens")
    last = f"{len(list(layers.children())) - 1}."
    for name, parameter in layers.named_parameters():
        tuned = {
            "all": True,
            "last-layer": name.startswith(last),
            "attention": ".attention." in name,
            "linear": ".feed_forward." in name,
            "tokens": False,
        }
        parameter.requires_grad_(tuned[tune])
