"""Finds where a nightly series moved to a new level."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median


def steps(
    values: Sequence[float], tolerance: Callable[[float], float]
) -> Iterator[tuple[int, float]]:
    """Yield each position where the series moves to a new level, with the level before it.

    The level is the median of the values since the last step. A step is a value that differs from
    the level by more than `tolerance(level)`, if the next value does too and in the same direction.
    The newest value has no next one, so it counts on its own.

    >>> list(steps([1, 1, 5, 1, 3, 3, 3, 0], lambda level: 0.5))
    [(4, 1.0), (7, 3)]
    """
    start = 0
    for position in range(1, len(values)):
        level = median(values[start:position])
        gaps = [value - level for value in values[position : position + 2]]
        if min(gaps) > tolerance(level) or max(gaps) < -tolerance(level):
            yield position, level
            start = position
