"""Two methods on one dataset."""

import math
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from fewtab.evaluation.metrics import METRICS
from fewtab.statistics.cells import Place, Scores
from fewtab.statistics.crossed import Estimate, complete_block, crossed

LEVEL = 0.05

K = TypeVar("K")


class Comparison(NamedTuple):
    """The first method's scores minus the second's, on the runs that both completed."""

    difference: Estimate
    subsets: int
    seeds: int
    sign: int  # +1 where the first is better, whichever way the metric points

    def winner(self, p: float) -> int:
        """`sign` where the corrected `p` is significant, and else 0."""
        return self.sign if p < LEVEL else 0


def compare(first: Scores, second: Scores) -> Comparison | None:
    """None where the runs cannot be paired, or are too few to test."""
    if (first.split, first.metric) != (second.split, second.metric):
        return None
    if first.metric not in METRICS:
        raise ValueError(f"It is not known which way {first.metric} is better: {[*METRICS]}.")
    richer = min(first, second, key=lambda scores: (scores.reference, scores.seedless))
    one, other = _lookup(first), _lookup(second)
    differences = {
        place: _difference(one[_own(first, place)], other[_own(second, place)])
        for place in sorted(richer.values)
        if _own(first, place) in one and _own(second, place) in other
    }
    subsets, seeds, table = complete_block(differences)
    if table.size < 2:
        return None
    estimate = crossed(table)
    sign = METRICS[first.metric].sign * ((estimate.mean > 0) - (estimate.mean < 0))
    return Comparison(estimate, len(subsets), len(seeds), sign)


def holm(p_values: Mapping[K, float]) -> dict[K, float]:
    """Holm's step-down correction for a family of tests."""
    corrected, floor = {}, 0.0
    for rank, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        corrected[key] = floor = min(max(floor, (len(p_values) - rank) * p_values[key]), 1.0)
    return corrected


def _own(scores: Scores, place: Place) -> tuple[int, ...]:
    """The coordinates that matter to a method."""
    return place[: 0 if scores.reference else 1 if scores.seedless else 2]


def _lookup(scores: Scores) -> dict[tuple[int, ...], float]:
    return {_own(scores, place): value for place, value in scores.values.items()}


def _difference(a: float, b: float) -> float:
    return 0.0 if math.isclose(a, b, rel_tol=1e-12) else a - b
