"""The random numbers of a stack of models."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

CYCLE = 1_048_573  # a prime, so that no two rows of a batch get the same dropout factors
PREFETCHED_OFFSETS = 256


class Stack:
    """One random rng a model: what a model draws depends on neither its company nor the device.

    >>> alone, second = Stack([7]).uniform(3, bound=1), Stack([5, 7]).uniform(3, bound=1)[1]
    >>> torch.equal(alone[0], second)
    True
    """

    def __init__(self, seeds: Sequence[int], device: str = "cpu") -> None:
        self.device = torch.device(device)
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._prefetched: list[Tensor] = []
        self._batch_offsets: list[Tensor] = []
        self._first_row = self._mask_index = 0

    def __len__(self) -> int:
        return len(self._generators)

    def draw(self, sample: Callable[[np.random.Generator], NDArray[Any]]) -> Tensor:
        """One sample from each model's rng, stacked on the device."""
        values = torch.from_numpy(np.stack([sample(rng) for rng in self._generators]))
        return values.to(self.device, non_blocking=True)

    def uniform(self, *shape: int, bound: float) -> nn.Parameter:
        unit = self.draw(lambda rng: rng.random(shape, np.float32))
        return nn.Parameter(unit.sub_(0.5).mul_(2 * bound))

    def normal(self, *shape: int) -> nn.Parameter:
        return nn.Parameter(self.draw(lambda rng: rng.standard_normal(shape, np.float32)))

    def full(self, *shape: int, value: float) -> nn.Parameter:
        return nn.Parameter(torch.full((len(self), *shape), float(value), device=self.device))

    def start_batch(self) -> None:
        self._batch_offsets = []
        self.start_pass(0)

    def start_pass(self, first_row: int) -> None:
        """Say where in its batch the next forward pass begins.

        A row then gets the same masks however the batch is cut, and each time that it passes.
        """
        self._first_row, self._mask_index = first_row, 0

    def mask(self, shape: Sequence[int], rate: float, per_row: int) -> Tensor:
        """Dropout's factors, (S, *shape): 0 with probability `rate`, and else 1 / (1 - rate).

        Each is a window at a random offset into one cycle of a million independent factors.
        Copying a window costs a small fraction of drawing as many numbers.
        """
        if self._mask_index == len(self._batch_offsets):
            if not self._prefetched:
                drawn = self.draw(lambda rng: rng.integers(CYCLE, size=PREFETCHED_OFFSETS))
                self._prefetched = list(drawn.T.contiguous())
            self._batch_offsets.append(self._prefetched.pop())
        offsets = self._batch_offsets[self._mask_index]
        if self._first_row:
            offsets = (offsets + self._first_row * per_row) % CYCLE
        self._mask_index += 1
        size = prod(shape)
        windows = _factors(rate, size // CYCLE + 2, self.device).unfold(0, size, 1)
        return windows.index_select(0, offsets).view(len(self), *shape)


@lru_cache(maxsize=16)
def _factors(rate: float, cycles: int, device: torch.device) -> Tensor:
    kept = np.random.default_rng(0).random(CYCLE, np.float32) >= rate
    return torch.from_numpy(kept * np.float32(1 / (1 - rate))).to(device).repeat(cycles)
