"""AdamW and gradient clipping, which keep the models of a stack apart."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from fewtab.nn.copies import upload


class AdamW:
    """AdamW on torch's fused step.

    torch's own class imports the compiler stack, which costs each worker seconds. Give one weight
    decay and learning rate for all models, or one for each.
    """

    def __init__(
        self, network: nn.Module, weight_decays: Sequence[float], amsgrad: bool = False
    ) -> None:
        self.weight_decays, moments = weight_decays, 3 if amsgrad else 2
        self.states = [
            (p, p.new_zeros((), dtype=torch.float32), *map(torch.zeros_like, [p] * moments))
            for p in network.parameters()
            if p.requires_grad
        ]

    @torch.no_grad()
    def step(self, rates: Sequence[float]) -> None:
        """Update the weights from their gradients, and clear the gradients."""
        used = [(p, p.grad, *rest) for p, *rest in self.states if p.grad is not None]
        weights, *state = map(list, zip(*used, strict=True))
        if len(rates) == 1:
            _fused_step(weights, state, rates[0], self.weight_decays[0])
        else:  # the fused step takes only one rate, so apply it to zeros at rate 1, then scale
            changes = [torch.zeros_like(weight) for weight in weights]
            _fused_step(changes, state, 1, 0)
            factors = np.array([rates, 1 - np.multiply(rates, self.weight_decays)], np.float32)
            rate, kept = upload(factors, weights[0].device)
            for weight, change in zip(weights, changes, strict=True):
                weight.mul_(_by_model(kept, weight)).addcmul_(change, _by_model(rate, weight))
        for weight in weights:
            weight.grad = None


def clip_gradients(network: nn.Module, models: int, limit: float) -> None:
    """Scale each model's gradient down to this norm."""
    if models == 1:  # it may hold ordinary torch layers, with no model axis
        nn.utils.clip_grad_norm_(network.parameters(), limit)
        return
    gradients = [p.grad for p in network.parameters() if p.grad is not None]
    norms = torch.stack([g.reshape(models, -1).norm(dim=1) for g in gradients]).norm(dim=0)
    factors = (limit / (norms + 1e-6)).clamp(max=1)
    for gradient in gradients:
        gradient.mul_(_by_model(factors, gradient))


def _fused_step(
    weights: list[Tensor], state: list[list[Tensor]], rate: float, decay: float
) -> None:
    gradients, steps, means, squares, *amsgrad = state
    adamw(
        weights, gradients, means, squares, amsgrad[0] if amsgrad else [], steps, fused=True,
        amsgrad=bool(amsgrad), maximize=False, lr=rate, weight_decay=decay, beta1=0.9, beta2=0.999,
        eps=1e-8,
    )  # fmt: skip


def _by_model(values: Tensor, like: Tensor) -> Tensor:
    return values.view(-1, *[1] * (like.dim() - 1))
