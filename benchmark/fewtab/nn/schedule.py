"""How long and how fast to train."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """
    >>> warm = Schedule(4, 32, 1.0, 0, warmup=2, cosine=True)
    >>> [round(warm.rate(epoch, 1), 2) for epoch in range(4)]
    [0.5, 1.0, 1.0, 0.5]
    """

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    decay: float = 1.0  # multiplies the learning rate every `decay_epochs`
    decay_epochs: int = 1
    warmup: int = 0  # epochs over which the rate rises from zero
    cosine: bool = False
    clip: float | None = None  # on the gradient's norm, for a stack of one

    def rate(self, epoch: int, done: float) -> float:
        """The rate for the step after which this fraction of the epoch is done."""
        rate = self.learning_rate * self.decay ** (epoch // self.decay_epochs)
        if epoch < self.warmup:
            return rate * (epoch + done) / self.warmup
        if self.cosine:
            rate *= (
                1 + math.cos(math.pi * (epoch - self.warmup) / (self.epochs - self.warmup))
            ) / 2
        return rate
