"""The kernels as differentiable torch functions."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from math import prod
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from fewtab.nn.native.building import library

MAX_HEAD_WIDTH = 64

_enabled = ContextVar("kernels_enabled", default=True)


@contextmanager
def enabled(on: bool) -> Iterator[None]:
    """Turn the kernels on or off within a block."""
    token = _enabled.set(on)
    try:
        yield
    finally:
        _enabled.reset(token)


def usable(*tensors: Tensor) -> bool:
    supported = all(x.is_cpu and x.dtype == torch.float32 and x.numel() for x in tensors)
    return supported and _enabled.get() and library() is not None


def _call(name: str, sizes: Sequence[int], *tensors: Tensor | None) -> None:
    pointers = [ctypes.c_void_p(None if x is None else x.data_ptr()) for x in tensors]
    getattr(library(), name)(*map(ctypes.c_int64, sizes), *pointers)


def _contiguous(*tensors: Tensor | None) -> list[Any]:
    return [None if x is None else x.contiguous() for x in tensors]


def _models_and_rows(x: Tensor, weight: Tensor) -> tuple[int, int]:
    """A kernel trusts its sizes, so a mismatch must stop here."""
    if (len(x), x.shape[-1]) != weight.shape[:2]:
        raise ValueError(f"inputs {tuple(x.shape)} do not fit weights {tuple(weight.shape)}")
    return len(x), prod(x.shape[1:-1])


class Linear(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        x, weight, bias = _contiguous(x, weight, bias)
        ctx.sizes = *_models_and_rows(x, weight), *weight.shape[1:]
        ctx.save_for_backward(x, weight)
        y: Tensor = x.new_empty(*x.shape[:-1], weight.shape[2])
        _call("linear", ctx.sizes, x, weight, bias, y)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        dx = torch.empty_like(x) if ctx.needs_input_grad[0] else None
        dbias = x.new_empty(len(x), weight.shape[2]) if ctx.needs_input_grad[2] else None
        gradients = dx, torch.empty_like(weight) if ctx.needs_input_grad[1] else None, dbias
        _call("linear_back", ctx.sizes, x, weight, dy.contiguous(), *gradients)
        return gradients


class LayerNorm(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        x, gain, bias = _contiguous(x, gain, bias)
        ctx.sizes = *_models_and_rows(x, gain), x.shape[-1]
        ctx.save_for_backward(x, gain)
        y = torch.empty_like(x)
        _call("norm", ctx.sizes, x, gain, bias, y)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, ...]:
        x, gain = ctx.saved_tensors
        gradients = tuple(map(torch.empty_like, (x, gain, gain)))
        _call("norm_back", ctx.sizes, x, gain, dy.contiguous(), *gradients)
        return gradients


class ReGLU(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, mask: Tensor | None) -> Tensor:
        x, mask = _contiguous(x, mask)
        ctx.sizes = prod(x.shape[:-1]), x.shape[-1] // 2
        ctx.save_for_backward(x, mask)
        y: Tensor = x.new_empty(*x.shape[:-1], ctx.sizes[1])
        _call("reglu", ctx.sizes, x, mask, y)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None]:
        x, mask = ctx.saved_tensors
        dx = torch.empty_like(x)
        _call("reglu_back", ctx.sizes, x, mask, dy.contiguous(), dx)
        return dx, None


class Attend(Function):
    @staticmethod
    def forward(ctx: Any, qkv: Tensor, mask: Tensor | None, heads: int) -> Tensor:
        qkv, mask = _contiguous(qkv, mask)
        models, rows, tokens, channels = qkv.shape
        ctx.sizes = models, rows, tokens, heads, channels // (3 * heads)
        ctx.save_for_backward(qkv, mask)
        y: Tensor = qkv.new_empty(models, rows, tokens, channels // 3)
        _call("attend", ctx.sizes, qkv, mask, y)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor, None, None]:
        qkv, mask = ctx.saved_tensors
        dqkv = torch.empty_like(qkv)
        _call("attend_back", ctx.sizes, qkv, mask, dy.contiguous(), dqkv)
        return dqkv, None, None


linear: Callable[[Tensor, Tensor, Tensor | None], Tensor] = Linear.apply
layer_norm: Callable[[Tensor, Tensor, Tensor], Tensor] = LayerNorm.apply
reglu: Callable[[Tensor, Tensor | None], Tensor] = ReGLU.apply
attend: Callable[[Tensor, Tensor | None, int], Tensor] = Attend.apply


def score_layer(x: Tensor, sizes: tuple[int, int, int], parts: Sequence[torch.nn.Module]) -> Tensor:
    """One model's layer on (1, N, T, K). `sizes` and `parts` follow `score_layer` in C++."""
    tensors = _contiguous(
        *(getattr(part, name, None) for part in parts for name in ("weight", "bias"))
    )
    width, inner, hidden = x.shape[3], sizes[0] * sizes[1], sizes[2]
    shapes = [
        (width,),
        (width, 3 * inner),
        (inner, width),
        (width,),
        (width, 2 * hidden),
        (hidden, width),
        (width,),
    ]
    if any(w is not None and w.shape != (1, *s) for w, s in zip(tensors[::2], shapes, strict=True)):
        raise ValueError("a layer's weights do not fit its layout or its inputs")
    pointers = torch.tensor([0 if tensor is None else tensor.data_ptr() for tensor in tensors])
    x = x.contiguous()
    y = torch.empty_like(x)
    _call("score_layer", (*x.shape[1:], *sizes), pointers, x, y)
    return y
