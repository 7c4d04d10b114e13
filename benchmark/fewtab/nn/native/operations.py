"""The kernels as differentiable torch functions."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from fewtab.nn.native.building import library

MAX_HEAD_WIDTH = 64
#: With fewer inputs, a linear layer is quicker on torch's kernels.
MIN_INPUTS = 8
#: On Intel's processors torch is also quicker for a product of fewer multiplications than this, and
#: for a layer with more weights than this.
INTEL_MIN_PRODUCT, INTEL_MAX_WEIGHTS = 2**21, 2**20
#: In the order of activations.h.
ACTIVATIONS = ("relu", "gelu", "selu", "leaky_relu")

#: A layer's weight and bias. Either may be absent.
Pair = tuple[Tensor | None, Tensor | None]
#: Dropout's sequence of factors, and where each model's window starts in it.
Window = tuple[Tensor, Tensor]
#: Numbers (S, N, T) and their columns' vectors (S, T, K), whose products are a layer's tokens.
Factors = tuple[Tensor, Tensor]

_enabled = ContextVar("kernels_enabled", default=True)


@contextmanager
def enabled(on: bool) -> Iterator[None]:
    """Turn the kernels on or off within a block."""
    token = _enabled.set(on)
    try:
        yield
    finally:
        _enabled.reset(token)


def usable(*tensors: Tensor | None) -> bool:
    given = (x for x in tensors if x is not None)
    supported = all(x.is_cpu and x.dtype == torch.float32 and x.numel() for x in given)
    return supported and _enabled.get() and library() is not None


def fits(x: Tensor, pairs: Sequence[Pair], shapes: Sequence[tuple[int, ...]]) -> bool:
    """Return whether a kernel can run these layers, whose weights should have these shapes.

    A kernel does not check sizes. Other shapes are left to torch, which broadcasts or refuses them.
    """
    models = len(x)
    for (weight, bias), shape in zip(pairs, shapes, strict=True):
        if weight is not None and weight.shape != (models, *shape):
            return False
        if bias is not None and (weight is None or bias.shape != (models, shape[-1])):
            return False
        if bias is None and weight is not None and len(shape) == 1:
            return False
    return x.dim() >= 3 and usable(x, *(tensor for pair in pairs for tensor in pair))


class Call(NamedTuple):
    """A function of kernels.cpp, with its sizes in the order that it takes them."""

    name: str
    sizes: tuple[int, ...]
    outputs: int  # the width of y
    keeps: bool = False  # its backward pass needs activations of the forward pass
    constants: Sequence[Window | Factors | None] = ()  # they get no gradient from it

    def __call__(self, x: Tensor, pairs: Sequence[Pair]) -> Tensor:
        tensors = [t if t is None else t.contiguous() for pair in pairs for t in pair]
        if torch.is_grad_enabled():
            y: Tensor = Kernel.apply(self, x.contiguous(), *tensors)  # type: ignore[no-untyped-call]
            return y
        return self.forward(x.contiguous(), tensors, None)

    def forward(self, x: Tensor, tensors: Sequence[Tensor | None], kept: Tensor | None) -> Tensor:
        y = x.new_empty(*x.shape[:-1], self.outputs)
        self.run(tensors, [None] * len(tensors), x, kept, None, y)
        return y

    def run(
        self,
        tensors: Sequence[Tensor | None],
        gradients: Sequence[Tensor | None],
        *arrays: Tensor | None,
    ) -> None:
        table = [
            t
            for i in range(0, len(tensors), 2)
            for t in (*tensors[i : i + 2], *gradients[i : i + 2])
        ]
        table += [t for pair in self.constants for t in pair or (None, None)]
        pointers = (ctypes.c_void_p * len(table))(*map(_address, table))
        addresses = (ctypes.c_void_p(_address(array)) for array in arrays)
        getattr(library(), self.name)(self._sizes(), pointers, *addresses)

    def floats_kept(self) -> int:
        """Return how many floats the forward pass keeps per token for the backward pass."""
        return int(getattr(library(), f"{self.name}_kept")(self._sizes()))

    def _sizes(self) -> "ctypes.Array[ctypes.c_int64]":
        return (ctypes.c_int64 * len(self.sizes))(*self.sizes)


class Kernel(Function):
    @staticmethod
    def forward(ctx: Any, call: Call, x: Tensor, *tensors: Tensor | None) -> Tensor:
        keeps = call.keeps and any(ctx.needs_input_grad)
        kept = x.new_empty(*x.shape[:-1], call.floats_kept()) if keeps else None
        ctx.call = call
        ctx.save_for_backward(x, kept, *tensors)
        return call.forward(x, tensors, kept)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, kept, *tensors = ctx.saved_tensors
        _, wants_dx, *wanted = ctx.needs_input_grad
        gradients = [
            torch.empty_like(t) if w else None for t, w in zip(tensors, wanted, strict=True)
        ]
        dx = torch.empty_like(x) if wants_dx or ctx.call.name != "linear" else None
        ctx.call.run(tensors, gradients, x, kept, dy.contiguous(), dx)
        return None, dx, *gradients


def beats_torch(x: Tensor, outputs: int) -> bool:
    """Return whether `linear` is the quicker way to multiply x, which must be `usable`.

    The number of models plays no part, so a model takes the same way in every stack. Small
    products stay here during training, because torch rounds them differently in stacks of different
    sizes, and training magnifies that.
    """
    inputs = x.shape[-1]
    if inputs < MIN_INPUTS:
        return False
    small = prod(x.shape[1:]) * outputs < INTEL_MIN_PRODUCT and not torch.is_grad_enabled()
    return not ((small or inputs * outputs > INTEL_MAX_WEIGHTS) and on_intel())


def on_intel() -> bool:
    return (kernels := library()) is not None and bool(kernels.is_intel())


def linear(x: Tensor, pair: Pair, outputs: int) -> Tensor:
    return Call("linear", (len(x), prod(x.shape[1:-1]), x.shape[-1], outputs), outputs)(x, [pair])


def layer_norm(x: Tensor, pair: Pair) -> Tensor:
    width = x.shape[-1]
    return Call("norm", (len(x), prod(x.shape[1:-1]), width, width), width)(x, [pair])


def transformer_layer(
    x: Tensor,
    sizes: tuple[int, int, int],
    gate: str,
    pairs: Sequence[Pair],
    windows: Sequence[Window | None],
    factors: Factors | None = None,
) -> Tensor:
    """Apply a transformer layer to (S, N, T, K). The arguments are ordered as in transformer.h.

    With x's `factors`, and no norm before attention, each column's vector is projected only once.
    """
    models, _, tokens, width = x.shape
    shapes = [x.shape[:3], (models, tokens, width)]
    if factors and [t.shape for t in factors] == shapes and usable(*factors):
        factors = factors[0].detach().contiguous(), factors[1].detach().contiguous()
    else:
        factors = None
    constants = *windows, factors if pairs[0][0] is None else None
    every = (*x.shape, *sizes, ACTIVATIONS.index(gate))
    return Call("transformer_layer", every, width, True, constants)(x, pairs)


def gated_block(x: Tensor, half: int, activation: str, pairs: Sequence[Pair]) -> Tensor:
    """Apply a gMLP block to (S, N, T, K). The arguments are ordered as in gmlp.h."""
    return Call("gated_block", (*x.shape, half, ACTIVATIONS.index(activation)), x.shape[3], True)(
        x, pairs
    )


def _address(tensor: Tensor | None) -> int | None:
    return None if tensor is None else tensor.data_ptr()
