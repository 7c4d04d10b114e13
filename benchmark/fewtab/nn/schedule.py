"""How long and how fast to train."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    """The length of training, and the optimiser's settings.

    Args:
        epochs: The most epochs.
        batch_size: The rows of one optimiser step.
        learning_rate: The peak learning rate.
        weight_decay: AdamW's weight decay.
        decay: A factor on the learning rate, applied every `decay_epochs`.
        decay_epochs: The epochs between two decays.
        warmup: The epochs over which the learning rate rises from zero.
        cosine: Whether it then falls along a half cosine.
        clip: A limit on the norm of each model's gradient.
        amsgrad: Whether AdamW divides by the largest second moment so far (Reddi et al. 2018).
        shuffle: Whether each epoch draws its batches anew. Otherwise all have the first's.

    >>> warm = Schedule(4, 32, 1.0, 0, warmup=2, cosine=True)
    >>> [round(warm.rate(epoch, 1), 2) for epoch in range(4)]
    [0.5, 1.0, 1.0, 0.5]
    """

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    decay: float = 1.0
    decay_epochs: int = 1
    warmup: int = 0
    cosine: bool = False
    clip: float | None = None
    amsgrad: bool = False
    shuffle: bool = True

    def rate(self, epoch: int, done: float) -> float:
        """Compute one step's learning rate.

        Args:
            epoch: The epoch, counted from 0.
            done: The fraction of the epoch that is done after this step.

        Returns:
            The learning rate.
        """
        rate = self.learning_rate * self.decay ** (epoch // self.decay_epochs)
        if epoch < self.warmup:
            return rate * (epoch + done) / self.warmup
        if self.cosine:
            rate *= (
                1 + math.cos(math.pi * (epoch - self.warmup) / (self.epochs - self.warmup))
            ) / 2
        return rate
