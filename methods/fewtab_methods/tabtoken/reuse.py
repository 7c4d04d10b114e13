"""Section 4.3: the downstream model from the pre-trained one."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from fewtab import Column, Pretrained, Table, nn


def trained_tokens(upstream: Table) -> NDArray[np.bool_]:
    """Which tokens some upstream row uses. The reserved codes' tokens often stay as they began."""
    used = [
        np.bincount(codes, minlength=column.size) > 0
        for codes, column in zip(upstream.codes.T, upstream.categorical, strict=True)
    ]
    return np.concatenate([np.ones(upstream.numbers.shape[1], bool), *used])


def mean_token(source: Pretrained) -> NDArray[np.float32]:
    """The mean over columns of each column's mean trained token."""
    tokens, trained = source.state["tokenizer.weight"], source.state["trained"]
    means = [
        tokens[own][trained[own]].mean(axis=0) for own in nn.token_slices(source.columns).values()
    ]
    mean: NDArray[np.float32] = np.mean(means, axis=0)
    return mean


def downstream_tokens(
    columns: Sequence[Column], source: Pretrained, shared: Collection[str]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The starting tokens, and which are frozen: a shared column's trained ones."""
    tokens = np.tile(mean_token(source), (sum(column.size for column in columns), 1))
    frozen = np.zeros(len(tokens), bool)
    upstream, downstream = nn.token_slices(source.columns), nn.token_slices(columns)
    for name in shared:
        codes = np.flatnonzero(source.state["trained"][upstream[name]])
        tokens[downstream[name]][codes] = source.state["tokenizer.weight"][upstream[name]][codes]
        frozen[downstream[name]][codes] = True
    return tokens, frozen


def reuse_tokens(
    tokenizer: nn.Tokenizer,
    columns: Sequence[Column],
    sources: Sequence[Pretrained],
    shared: Collection[str],
) -> None:
    starts = {source: downstream_tokens(columns, source, shared) for source in set(sources)}
    tokens, frozen = zip(*(starts[source] for source in sources), strict=True)
    tokenizer.start_from(torch.from_numpy(np.stack(tokens)), torch.from_numpy(np.stack(frozen)))


@torch.no_grad()
def reuse_top(network: nn.Network, sources: Sequence[Pretrained], head: bool) -> None:
    """Load the pre-trained transformer, and its head only where the target is the same."""
    for name, parameter in network.top.named_parameters("top"):
        if head or ".head." not in name:
            parameter.copy_(torch.from_numpy(np.stack([source.state[name] for source in sources])))
