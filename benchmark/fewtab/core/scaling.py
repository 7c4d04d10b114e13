"""Regression targets between their original units and standard ones."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtab.core.table import Table


class TargetScale(NamedTuple):
    """Standardises a regression target, and undoes that. The default changes nothing.

    Args:
        mean: What is subtracted.
        deviation: What the result is divided by.

    >>> scale = TargetScale(mean=10, deviation=2)
    >>> scale.apply(np.array([14])).tolist(), scale.undo(np.array([2])).tolist()
    ([2.0], [14.0])
    """

    mean: float = 0.0
    deviation: float = 1.0

    def apply(self, y: NDArray[Any]) -> NDArray[np.float64]:
        """Standardise targets.

        Args:
            y: Numbers in the target's units, of any shape.

        Returns:
            The standardised numbers, of that shape.
        """
        return (y.astype(np.float64) - self.mean) / self.deviation

    def undo(self, outputs: NDArray[Any]) -> NDArray[np.float64]:
        """Bring a model's outputs back to the target's units.

        Args:
            outputs: Standardised numbers, of any shape.

        Returns:
            The numbers in the target's units, of that shape.
        """
        return outputs.astype(np.float64) * self.deviation + self.mean


def scale_of(table: Table) -> TargetScale:
    """Find the scale that standardises a table's target.

    Args:
        table: The training rows.

    Returns:
        The target's mean and standard deviation. For classification, the identity.
    """
    if table.target.classes:
        return TargetScale()
    # A constant has no spread to scale by, so its magnitude keeps the units right.
    deviation = table.y.std() if table.y.min() < table.y.max() else abs(table.y[0]) or 1.0
    return TargetScale(float(table.y.mean()), float(deviation))
