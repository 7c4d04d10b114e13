"""Two methods on one dataset."""

import math
from collections.abc import Mapping
from statistics import stdev
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewtab.statistics.cells import Place, Scores, known_metric
from fewtab.statistics.crossed import ROUNDING, Estimate, complete_block, crossed
from fewtab.statistics.repeated import over_repeats

LEVEL = 0.05

K = TypeVar("K")


class Comparison(NamedTuple):
    """The first method's scores minus the second's, on the runs that both completed.

    It unpacks to these four fields. `repeats` is an attribute only.

    Args:
        difference: The mean difference, with its interval and p-value.
        subsets: The number of support sets used in a repeat; the fewest, where repeats differ.
        seeds: The same for seeds.
        sign: +1 where the first is better, whichever way the metric points, -1 where it is worse,
            and 0 where the means are equal. It is also 0 where the method that is ahead has a
            failed run, as it may be ahead only because its bad runs have no score.
    """

    difference: Estimate
    subsets: int
    seeds: int
    sign: int

    @property
    def repeats(self) -> int:
        """The number of repeats used."""
        return 1

    @property
    def is_void(self) -> bool:
        """Whether the method that is ahead has a failed run, so that the test shows nothing."""
        return self.sign == 0 and self.difference.mean != 0

    def winner(self, p: float) -> int:
        """Say which method is significantly better, at the 5% level.

        Args:
            p: The p-value, after any correction for other tests.

        Returns:
            `sign` where `p` is significant, and else 0.
        """
        return self.sign if p < LEVEL else 0


class RepeatedComparison(Comparison):
    """A `Comparison` whose unit is the repeat."""

    __slots__ = ()

    @property
    def repeats(self) -> int:
        """The number of repeats used."""
        return int(self.difference.freedom) + 1


def compare(first: Scores, second: Scores) -> Comparison | None:
    """Test the difference between two methods on one dataset.

    Runs are paired within each repeat that both have on an equal split. With two or more such
    repeats the test is over their mean differences, and with one it is `crossed`.

    Args:
        first: One method's scores.
        second: The scores to subtract from them.

    Returns:
        The comparison, or None where the runs cannot be paired or are too few to test.

    Raises:
        ValueError: Where the metric's direction is not known.

    >>> first = Scores("rmse", {(0, 0, 0): 1.0, (0, 0, 1): 2.0, (0, 0, 2): 3.0}, 3)
    >>> second = Scores("rmse", {(0, 0, 0): 2.0, (0, 0, 1): 4.0}, 2)
    >>> comparison = compare(first, second)
    >>> comparison.difference.mean, comparison.sign, comparison.repeats
    (-1.5, 1, 2)
    """
    pairs = _common_repeats(first, second)
    if first.metric != second.metric or not pairs:
        return None
    metric = known_metric(first, second)
    tables, fractions = [], []
    for one, other in pairs:
        if (table := _differences(one, other)).size:
            tables.append(table)
            fractions.append(max(one.test_fraction, other.test_fraction))
    if sum(table.size for table in tables) < 2:
        return None
    kind: type[Comparison]
    if len(tables) == 1:
        kind, estimate = Comparison, crossed(tables[0])
    else:
        kind, estimate = RepeatedComparison, over_repeats([*map(_mean, tables)], fractions)
    subsets, seeds = map(min, zip(*(table.shape for table in tables), strict=True))
    sign = metric.sign * ((estimate.mean > 0) - (estimate.mean < 0))
    ahead = first if sign > 0 else second
    return kind(estimate, subsets, seeds, 0 if ahead.failed else sign)


def spread_between_repeats(first: Scores, second: Scores) -> float:
    """The standard deviation of the repeats' mean differences, of which there must be two."""
    tables = (_differences(*pair) for pair in _common_repeats(first, second))
    return stdev(_mean(table) for table in tables if table.size)


def against_baseline(
    scores: Mapping[tuple[str, str], Scores], baseline: str | None
) -> dict[tuple[str, str], tuple[Comparison, float]]:
    """Compare every method with one baseline on every dataset, as one family of tests.

    Args:
        scores: The cells, by (dataset, method).
        baseline: The method to subtract. None, or a method with no scores, gives no tests.

    Returns:
        By (dataset, method), the comparison and its p-value after Holm's correction. The baseline,
        reference rows and cells that cannot be paired are left out. A void comparison has NaN. A
        test that failed runs prevent still counts in the family, so that no other gains by that.

    >>> runs = {"a": {(0, 0): 1.0, (1, 0): 2.0}, "b": {(0, 0): 2.0, (1, 0): 3.0}}
    >>> scores = {("iris", method): Scores("rmse", values, 2) for method, values in runs.items()}
    >>> comparison, p = against_baseline(scores, "b")["iris", "a"]
    >>> comparison.difference.mean, p
    (-1.0, 0.5)
    """
    baselines = {dataset: cell for (dataset, method), cell in scores.items() if method == baseline}
    tests, family = {}, {}
    for (dataset, method), cell in scores.items():
        if method == baseline or cell.reference or dataset not in baselines:
            continue
        if test := compare(cell, baselines[dataset]):
            tests[dataset, method] = test
            family[dataset, method] = 1.0 if test.is_void else test.difference.p()
        elif cell.failed or baselines[dataset].failed:
            family[dataset, method] = 1.0
    corrected = holm(family)
    return {k: (test, math.nan if test.is_void else corrected[k]) for k, test in tests.items()}


def holm(p_values: Mapping[K, float]) -> dict[K, float]:
    """Apply Holm's step-down correction to a family of tests.

    Args:
        p_values: Each test's p-value, under any key.

    Returns:
        The corrected p-values under the same keys, smallest first.

    >>> holm({"a": 0.04, "b": 0.01})
    {'b': 0.02, 'a': 0.04}
    """
    corrected, floor = {}, 0.0
    for rank, key in enumerate(sorted(p_values, key=p_values.__getitem__)):
        corrected[key] = floor = min(max(floor, (len(p_values) - rank) * p_values[key]), 1.0)
    return corrected


def _common_repeats(first: Scores, second: Scores) -> list[tuple[Scores, Scores]]:
    others = second.by_repeat()
    return [
        (part, others[repeat])
        for repeat, part in first.by_repeat().items()
        if repeat in others and part.split == others[repeat].split
    ]


def _differences(first: Scores, second: Scores) -> NDArray[np.float64]:
    """One repeat's paired differences, (subsets, seeds), with no gap."""
    richer = min(first, second, key=lambda scores: (scores.reference, scores.seedless))
    one, other = _lookup(first), _lookup(second)
    differences = {}
    for place in sorted(richer.values):
        a, b = one.get(_coordinates(first, place)), other.get(_coordinates(second, place))
        if a is not None and b is not None:
            differences[place[0], place[1]] = 0.0 if math.isclose(a, b, rel_tol=1e-12) else a - b
    return complete_block(differences)[2]


def _mean(differences: NDArray[np.float64]) -> float:
    """The mean, which is exactly zero where gains and losses cancel but for rounding."""
    mean = float(differences.mean())
    return 0.0 if abs(mean) < ROUNDING * np.abs(differences).max() else mean


def _coordinates(scores: Scores, place: Place) -> Place:
    """Those of (subset, seed) that matter to a method."""
    return place[: 0 if scores.reference else 1 if scores.seedless else 2]


def _lookup(scores: Scores) -> dict[Place, float]:
    return {_coordinates(scores, place): value for place, value in scores.values.items()}
