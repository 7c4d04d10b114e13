"""Tables as tensors, with a model axis."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewtab.core.scaling import TargetScale
from fewtab.core.table import Table
from fewtab.nn.copies import upload


class Batch(NamedTuple):
    """Each model's rows, as tensors on the device.

    Args:
        numbers: The numeric columns, (S, N, numeric).
        codes: The categorical columns, (S, N, categorical).
        y: Class indices, or standardised targets, (S, N).
        membership: One-hot classes, (S, N, C). For regression, the two sides of the median.
    """

    numbers: Tensor
    codes: Tensor
    y: Tensor
    membership: Tensor

    @property
    def rows(self) -> int:
        """N, the number of rows that each model has."""
        return self.y.shape[1]

    def take(self, order: Tensor) -> "Batch":
        """Select rows for each model.

        Args:
            order: Each model's row positions, (S, n).

        Returns:
            A batch of n rows.
        """
        models = torch.arange(len(order), device=order.device)[:, None]
        return Batch(*(tensor[models, order] for tensor in self))

    def split(self, size: int) -> list["Batch"]:
        """Cut the rows into consecutive batches.

        Args:
            size: The rows in a batch.

        Returns:
            The batches. The last may be smaller, and is never dropped.
        """
        return [Batch(*parts) for parts in zip(*(t.split(size, dim=1) for t in self), strict=True)]


def as_batch(tables: Sequence[Table], scales: Sequence[TargetScale], device: torch.device) -> Batch:
    """Stack tables as tensors.

    Args:
        tables: One for each model, all with the same columns and number of rows.
        scales: Each table's scale for a regression target. Classification ignores them.
        device: Where the tensors go.

    Returns:
        All their rows, (S, N, ...).
    """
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
    return Batch(*(upload(array, device) for array in arrays))
