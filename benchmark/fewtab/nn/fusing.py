"""Handing a whole block of layers to one CPU kernel, where that computes the same."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn

from fewtab.nn.layers import ACTIVATIONS, LayerNorm, Linear
from fewtab.nn.native import operations as native

_NAMES = {ACTIVATIONS[name]: name for name in native.ACTIVATIONS}


def unchanged(module: nn.Module, kind: type[nn.Module]) -> bool:
    """Return whether a module is of exactly this class, with no hook that a kernel would bypass."""
    hooks = (
        module._forward_hooks, module._forward_pre_hooks,
        module._backward_hooks, module._backward_pre_hooks,
    )  # fmt: skip
    return type(module) is kind and not any(hooks) and "forward" not in vars(module)


def activation_name(function: Callable[[Tensor], Tensor] | None) -> str | None:
    """Return the kernels' name for an activation function, or None if they lack it."""
    return _NAMES.get(function) if function else None


def parameters(
    x: Tensor, parts: Sequence[nn.Module], shapes: Sequence[tuple[int, ...]]
) -> list[native.Pair] | None:
    """Return each part's weight and bias, or None if a kernel cannot replace the parts.

    A shape with two axes describes a `Linear`. A shape with one axis describes a `LayerNorm`, which
    may be absent.
    """
    pairs: list[native.Pair] = []
    for part, shape in zip(parts, shapes, strict=True):
        if unchanged(part, Linear if len(shape) == 2 else LayerNorm):
            pairs.append((getattr(part, "weight"), getattr(part, "bias")))  # noqa: B009
        elif len(shape) == 1 and unchanged(part, nn.Identity):
            pairs.append((None, None))
        else:
            return None
    return pairs if x.dim() == 4 and native.fits(x, pairs, shapes) else None


def gmlp_block(
    x: Tensor, parts: Sequence[nn.Module], activation: Callable[[Tensor], Tensor]
) -> Tensor | None:
    """Apply a residual gMLP block to (S, N, T, K), or return None if the kernel does not apply.

    `parts` are its norm, its expansion to 4K, the gate's norm and its mix of the tokens, and the
    contraction from 2K.
    """
    tokens, width = x.shape[-2:]
    shapes = [(width,), (width, 4 * width), (2 * width,), (tokens, tokens), (2 * width, width)]
    pairs, name = parameters(x, parts, shapes), activation_name(activation)
    if not (pairs and name) or any(tensor is None for pair in pairs for tensor in pair):
        return None
    return native.gated_block(x, 2 * width, name, pairs)
