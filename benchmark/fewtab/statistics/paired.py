"""Two methods on one dataset."""

import math
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fewtab.statistics.cells import Scores, known_metric
from fewtab.statistics.comparability import PairedRepeat, paired
from fewtab.statistics.crossed import ROUNDING, Estimate, complete_block, crossed
from fewtab.statistics.repeated import over_repeats

LEVEL = 0.05

K = TypeVar("K")


class Comparison(NamedTuple):
    """The first method's scores minus the second's, on the runs that both completed.

    Args:
        difference: The mean difference, with its interval and p-value.
        subsets: The number of support sets used in a repeat; the fewest, where repeats differ.
        seeds: The same for seeds.
        sign: +1 where the first is better, whichever way the metric points, -1 where it is worse,
            and 0 where the means are equal. It is also 0 where the method that is ahead has a
            failed run, as it may be ahead only because its bad runs have no score.
        repeats: The number of repeats used.
    """

    difference: Estimate
    subsets: int
    seeds: int
    sign: int
    repeats: int = 1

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
    if first.metric != second.metric or not (repeats := paired(first, second)):
        return None
    metric, tables = known_metric(first, second), [*map(_differences, repeats)]
    if sum(table.size for table in tables) < 2:
        return None
    if len(tables) == 1:
        estimate = crossed(tables[0])
    else:
        estimate = over_repeats([*map(_mean, tables)], [one.test_fraction for one in repeats])
    subsets, seeds = map(min, zip(*(table.shape for table in tables), strict=True))
    sign = metric.sign * ((estimate.mean > 0) - (estimate.mean < 0))
    ahead = first if sign > 0 else second
    return Comparison(estimate, subsets, seeds, 0 if ahead.failed else sign, len(tables))


def differences(first: Scores, second: Scores) -> Scores:
    """Subtract the second method's score from the first's in each run that a test would use."""
    values = {
        (subset, seed, one.repeat): float(value)
        for one in paired(first, second)
        for (subset, seed), value in np.ndenumerate(_differences(one))
    }
    return Scores("difference", values, len(values))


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

    >>> runs = {m: {(0, 0, 0): x, (1, 0, 0): x + 1} for m, x in [("a", 1.0), ("b", 2.0)]}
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


def _differences(repeat: PairedRepeat) -> NDArray[np.float64]:
    """Return one repeat's paired differences, (subsets, seeds), with no gap."""
    first, second = repeat.first, repeat.second
    table = first - second
    table[np.abs(table) <= 1e-12 * np.maximum(np.abs(first), np.abs(second))] = 0
    if not np.isnan(table).any():
        return table
    known = {(row, column): v for (row, column), v in np.ndenumerate(table) if not math.isnan(v)}
    return complete_block(known)[2]


def _mean(differences: NDArray[np.float64]) -> float:
    """Return the mean, which is exactly zero where gains and losses cancel but for rounding."""
    mean = float(differences.mean())
    return 0.0 if abs(mean) < ROUNDING * np.abs(differences).max() else mean
