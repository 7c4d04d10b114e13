"""Tables as tensors, with a model axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewtab.core.scaling import TargetScale
from fewtab.core.table import Table


class Batch(NamedTuple):
    numbers: Tensor  # (S, N, p)
    codes: Tensor  # (S, N, q)
    y: Tensor  # (S, N): class indices, or scaled targets
    membership: Tensor  # (S, N, C): one-hot classes, or the sides of the median for regression

    @property
    def rows(self) -> int:
        return self.y.shape[1]

    def take(self, order: Tensor) -> "Batch":
        """Each model's own choice (S, n) of its rows."""
        models = torch.arange(len(order), device=order.device)[:, None]
        return Batch(*(tensor[models, order] for tensor in self))

    def split(self, size: int) -> list["Batch"]:
        """Consecutive batches of `size` rows. The last may be smaller, and is never dropped."""
        return [Batch(*parts) for parts in zip(*(t.split(size, dim=1) for t in self), strict=True)]


def as_batch(tables: Sequence[Table], scales: Sequence[TargetScale], device: torch.device) -> Batch:
    classes = len(tables[0].target.classes)
    y = groups = np.stack([table.y for table in tables])
    if not classes:
        groups = y > np.median(y, axis=1, keepdims=True)
        y = np.stack(
            [scale.apply(row) for scale, row in zip(scales, y, strict=True)], dtype=np.float32
        )
    arrays = (
        np.stack([table.numbers for table in tables]),
        np.stack([table.codes for table in tables]),
        y,
        (groups[..., None] == np.arange(classes or 2)).astype(np.float32),
    )
    return Batch(*(torch.from_numpy(array).to(device) for array in arrays))
