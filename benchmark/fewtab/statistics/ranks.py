"""Methods across datasets, from one mean a dataset and method."""

import math
from collections.abc import Mapping
from functools import cache
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd

from fewtab.statistics.cells import Scores, known_metric, summarise
from fewtab.statistics.comparability import Floats
from fewtab.statistics.crossed import complete_block
from fewtab.statistics.paired import LEVEL, holm


class Standing(NamedTuple):
    """How methods fare across datasets.

    Args:
        datasets: Those of the complete block of datasets and methods that was used.
        ranks: Each method's mean rank, where 1 is best.
        friedman: The p-value of Friedman's test; NaN with fewer than three methods or two datasets.
        records: Each method's wins, ties and losses against the baseline.
        wilcoxon: The p-value of its Wilcoxon test against the baseline, after Holm's correction.
            Empty where no outcome could be significant.
        signs: The direction of that test: +1 where it favours the method, and -1 the baseline.
    """

    datasets: list[str]
    ranks: dict[str, float]
    friedman: float
    records: dict[str, tuple[int, int, int]]
    wilcoxon: dict[str, float]
    signs: Mapping[str, int] = MappingProxyType({})


def standings(
    scores: Mapping[tuple[str, str], Scores], against: str | None = None
) -> Standing | None:
    """Rank methods across datasets, and test each against a baseline.

    Wilcoxon's test is on the relative change in error, or on the plain difference for a metric
    with no `ideal`. A cell with a failed run ranks last on its dataset, tied with any other such
    cell, and is a larger loss in Wilcoxon's test than any score.

    Args:
        scores: The cells, by (dataset, method). Reference rows are left out, and so are cells
            that lack runs for another reason than failure.
        against: The baseline. With none, there are only ranks and Friedman's test.

    Returns:
        The standing, or None where fewer than two methods can be ranked.

    Raises:
        ValueError: Where a metric's direction is not known.

    >>> means = {("iris", "a"): 0.9, ("iris", "b"): 0.8, ("wine", "a"): 0.7, ("wine", "b"): 0.7}
    >>> scores = {key: Scores("accuracy", {(0, 0, 0): mean}, 1) for key, mean in means.items()}
    >>> standing = standings(scores, against="b")
    >>> standing.ranks, standing.records
    ({'a': 1.25, 'b': 1.75}, {'a': (1, 1, 0)})
    """
    errors = {
        key: math.inf if cell.failed else _error(cell)
        for key, cell in scores.items()
        if not cell.reference and (cell.failed or cell.is_complete)
    }
    datasets, methods, table = complete_block(errors)
    if len(methods) < 2 or not datasets:
        return None
    ranks = _ranks(table)
    records, p_values, signs = {}, {}, {}
    if against in methods:
        base = table[:, methods.index(against)]
        relative = [known_metric(scores[name, against]).ideal is not None for name in datasets]
        unit = np.where(relative & np.isfinite(base), np.maximum(base, 1e-300), 1.0)
        for method, column in zip(methods, table.T, strict=True):
            if method != against:
                records[method] = (
                    int(sum(column < base)),
                    int(sum(column == base)),
                    int(sum(column > base)),
                )
                with np.errstate(invalid="ignore"):  # where both failed
                    changes = np.where(column == base, 0.0, (column - base) / unit)
                p_values[method], signs[method] = wilcoxon(changes), -_direction(changes)
    enough = 2 * len(p_values) / 2 ** len(datasets) <= LEVEL
    mean_ranks = dict(zip(methods, ranks.mean(axis=0).tolist(), strict=True))
    return Standing(
        datasets, mean_ranks, friedman(ranks), records, holm(p_values) if enough else {}, signs
    )


def friedman(ranks: Floats) -> float:
    """The p-value of Friedman's test, corrected for ties, from ranks (datasets, methods)."""
    n, k = ranks.shape
    if n < 2 or k < 3:
        return math.nan
    if not np.ptp(ranks.sum(axis=0)):  # SciPy can give NaN where all mean ranks are equal.
        return 1.0
    from scipy.stats import friedmanchisquare  # It takes most of a second to import.

    return float(friedmanchisquare(*ranks.T).pvalue)


def critical_difference(methods: int, datasets: int) -> float:
    """The gap between two mean ranks above which Nemenyi's test of all pairs is significant.

    >>> round(critical_difference(4, 14), 2)  # the example in Demšar (2006)
    1.25
    """
    return _nemenyi_quantile(methods) * math.sqrt(methods * (methods + 1) / (6 * datasets))


def groups(standing: Standing) -> list[list[str]]:
    """The largest sets of two or more methods that cannot be told apart, each from best to worst.

    Nemenyi's test follows only a significant Friedman's test. Without one, all are in one set.
    """
    ranks = standing.ranks
    order = sorted(ranks, key=ranks.__getitem__)
    if not standing.friedman < LEVEL:
        return [order]
    gap = critical_difference(len(order), len(standing.datasets))
    found: list[list[str]] = []
    for position, best in enumerate(order):
        group = [method for method in order[position:] if ranks[method] - ranks[best] <= gap]
        if len(group) > 1 and not (found and found[-1][-1] == group[-1]):
            found.append(group)
    return found


@cache
def _nemenyi_quantile(methods: int) -> float:
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(1 - LEVEL, methods, math.inf)) / math.sqrt(2)


def wilcoxon(differences: Floats) -> float:
    """The exact two-sided p-value of the signed-rank test. SciPy's is not exact once ranks tie."""
    nonzero = differences[differences != 0]
    doubled = (2 * _ranks(np.abs(nonzero)[None])[0]).astype(int)
    probabilities = np.ones(1)  # of each sum of the positive ranks
    for rank in doubled:
        probabilities = (np.pad(probabilities, (0, rank)) + np.pad(probabilities, (rank, 0))) / 2
    observed = doubled[nonzero > 0].sum()
    return min(
        1.0, 2 * float(min(probabilities[: observed + 1].sum(), probabilities[observed:].sum()))
    )


def _direction(differences: Floats) -> int:
    """Give the sign of the sum of the signed ranks."""
    nonzero = differences[differences != 0]
    return int(np.sign(_ranks(np.abs(nonzero)[None])[0] @ np.sign(nonzero)))


def _error(cell: Scores) -> float:
    return float(f"{known_metric(cell).error(summarise(cell).mean):.12g}")


def _ranks(table: Floats) -> Floats:
    return pd.DataFrame(table).rank(axis=1).to_numpy()
