"""The random numbers of a stack of models."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from threading import Lock, get_ident
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fewtab.nn.copies import upload
from fewtab.nn.variants import PerModel

CYCLE = 1_048_573  # a prime, so that no two rows of a batch get the same dropout factors
PREFETCHED_OFFSETS = 256

_drawing = Lock()


class Stack:
    """One random generator per model, so its weights and dropout depend only on its seed.

    Args:
        seeds: One seed for each model. `len(stack)` is their number, S.
        device: Where its tensors go. The values drawn are the same on every device.

    >>> alone, second = Stack([7]).uniform(3, bound=1), Stack([5, 7]).uniform(3, bound=1)[1]
    >>> torch.equal(alone[0], second)
    True
    """

    def __init__(self, seeds: Sequence[int], device: str = "cpu") -> None:
        self.device = torch.device(device)
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._prefetched: list[Tensor] = []
        self._batch_offsets: list[Tensor] = []
        #: For each thread, its pass's first row and the number of masks that the pass has had.
        self._passes: dict[int, tuple[int, int]] = {}

    def __len__(self) -> int:
        return len(self._generators)

    def draw(self, sample: Callable[[np.random.Generator], NDArray[Any]]) -> Tensor:
        """Draw from each model's generator.

        Args:
            sample: Given a NumPy generator, returns one model's array.

        Returns:
            The arrays, stacked on the device, (S, ...).

        >>> Stack([0, 1]).draw(lambda rng: rng.permutation(5)).shape
        torch.Size([2, 5])
        """
        return upload(np.stack([sample(rng) for rng in self._generators]), self.device)

    def uniform(self, *shape: int, bound: float) -> nn.Parameter:
        """Make a parameter of uniform random values.

        Args:
            *shape: One model's shape.
            bound: The values lie between `-bound` and `bound`.

        Returns:
            The parameter, (S, *shape).
        """
        unit = self.draw(lambda rng: rng.random(shape, np.float32))
        return nn.Parameter(unit.sub_(0.5).mul_(2 * bound))

    def normal(self, *shape: int) -> nn.Parameter:
        """Make a parameter of standard normal values.

        Args:
            *shape: One model's shape.

        Returns:
            The parameter, (S, *shape).
        """
        return nn.Parameter(self.draw(lambda rng: rng.standard_normal(shape, np.float32)))

    def full(self, *shape: int, value: float) -> nn.Parameter:
        """Make a parameter of one value.

        Args:
            *shape: One model's shape.
            value: Its starting value.

        Returns:
            The parameter, (S, *shape).
        """
        return nn.Parameter(torch.full((len(self), *shape), float(value), device=self.device))

    def start_batch(self) -> None:
        """Begin a batch, which gets new dropout masks. `epochs` and `accumulate` call it."""
        self._batch_offsets = []
        self.start_pass(0)

    def start_pass(self, first_row: int) -> None:
        """Begin a forward pass on a part of the batch. `passes` calls it.

        A row then gets the same masks however the batch is cut, and in every pass that it is in.

        Args:
            first_row: The position in the batch of the pass's first row.
        """
        self._passes[get_ident()] = first_row, 0

    def mask(self, shape: Sequence[int], rate: float, per_row: int) -> Tensor:
        """Get the next dropout mask of this pass.

        Each is a window at a random offset into one cycle of a million independent factors.
        Copying a window costs a small fraction of drawing as many numbers.

        Args:
            shape: One model's shape.
            rate: The probability of dropping a value.
            per_row: The number of factors that one row takes.

        Returns:
            Factors of 0 with probability `rate`, and else 1 / (1 - rate), (S, *shape).
        """
        size = prod(shape)
        offsets = self._offsets(per_row)
        if not isinstance(rate, PerModel):
            factors = _factors(rate, size // CYCLE + 2, self.device)
            return factors.unfold(0, size, 1).index_select(0, offsets).view(len(self), *shape)
        draws = _draws(size // CYCLE + 2, self.device).unfold(0, size, 1).index_select(0, offsets)
        rates, scales = _rates_and_scales(rate.values, self.device)
        return torch.mul(draws >= rates, scales).view(len(self), *shape)

    def _window(self, size: int, rate: float, per_row: int) -> tuple[Tensor, Tensor]:
        """Return the cycle of factors, and where each model's next mask starts in it."""
        return _factors(rate, size // CYCLE + 2, self.device), self._offsets(per_row)

    def _offsets(self, per_row: int) -> Tensor:
        first_row, index = self._passes.get(get_ident(), (0, 0))
        self._passes[get_ident()] = first_row, index + 1
        with _drawing:
            if index == len(self._batch_offsets):
                if not self._prefetched:
                    drawn = self.draw(lambda rng: rng.integers(CYCLE, size=PREFETCHED_OFFSETS))
                    self._prefetched = list(drawn.T.contiguous())
                self._batch_offsets.append(self._prefetched.pop())
        offsets = self._batch_offsets[index]
        return (offsets + first_row * per_row) % CYCLE if first_row else offsets

    def _states(self) -> object:
        """Return the generators' state, which changes with every draw."""
        return [rng.bit_generator.state for rng in self._generators], len(self._prefetched)


@lru_cache(maxsize=4)
def _draws(cycles: int, device: torch.device) -> Tensor:
    return upload(np.random.default_rng(0).random(CYCLE, np.float32), device).repeat(cycles)


@lru_cache(maxsize=16)
def _factors(rate: float, cycles: int, device: torch.device) -> Tensor:
    rates, scales = _rates_and_scales((rate,), device)
    return torch.mul(_draws(1, device) >= rates[0], scales[0]).repeat(cycles)


@lru_cache(maxsize=16)
def _rates_and_scales(rates: tuple[float, ...], device: torch.device) -> Tensor:
    """Return each model's dropout rate and its scale 1 / (1 - rate), (2, S, 1)."""
    return upload(np.array([rates, 1 / (1 - np.array(rates))], np.float32)[..., None], device)
