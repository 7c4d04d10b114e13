"""Where a nightly series moved to a new level."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median


def steps(
    values: Sequence[float], tolerance: Callable[[float], float]
) -> Iterator[tuple[int, float]]:
    """Each position at which a step began, with the level before it.

    A step begins with the first of two values in a row that lie beyond `tolerance(level)` on one
    side of the median since the last step. The newest value needs no second.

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
