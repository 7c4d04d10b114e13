"""The size of the gap between two methods, over the tasks and runs that both have."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fewtab.statistics.cells import Scores
from fewtab.statistics.comparability import Floats, Split, aligned, by_split
from fewtab.statistics.matches import Matches, by_family, mean_of_known
from fewtab.statistics.pooled import over_such_datasets
from fewtab.statistics.ratings import FEWEST_FAMILIES


class Difference(NamedTuple):
    """A mean difference with its 95% interval, which is NaN where the families are too few."""

    mean: float
    low: float
    high: float


def means_in_common(scores: Mapping[str, Scores], methods: Sequence[str]) -> Floats:
    """Average each method's scores over the runs that it shares with each other method.

    Args:
        scores: The cells of one dataset and setting in one metric, by method.
        methods: The order of the result.

    Returns:
        The row's mean on the runs that the column has too, (methods, methods), or else NaN.
        Repeats weigh alike.

    >>> long = Scores("rmse", {(0, 0, 0): 1.0, (0, 0, 1): 3.0}, 2)
    >>> short = Scores("rmse", {(0, 0, 0): 4.0}, 1)
    >>> means_in_common({"long": long, "short": short}, ["long", "short"]).tolist()
    [[2.0, 1.0], [4.0, 4.0]]
    """
    repeats: defaultdict[Split, dict[int, Scores]] = defaultdict(dict)
    for row, method in enumerate(methods):
        for split, part in by_split(scores[method]).items() if method in scores else ():
            repeats[split][row] = part
    means = np.full((len(repeats), len(methods), len(methods)), np.nan)
    for found, parts in zip(means, repeats.values(), strict=True):
        table = aligned([*parts.values()])
        shared = np.where(np.isnan(table[None]), np.nan, table[:, None])
        found[np.ix_([*parts], [*parts])] = mean_of_known(shared, axis=(2, 3))
    return mean_of_known(means)


def over_families(differences: Floats, matches: Sequence[Matches]) -> list[Difference]:
    """Average paired differences as matches are averaged, with Student's t over the families.

    Args:
        differences: (matches, methods), with NaN where a method lacks the task.
        matches: They say which dataset and family each row is from.

    Returns:
        Each method's difference. It is all NaN for a method that has no task.
    """
    found = []
    for column in by_family(differences, matches).T:
        known = column[~np.isnan(column)].tolist()
        ends = math.nan, math.nan
        if len(known) >= FEWEST_FAMILIES:
            ends = over_such_datasets(known).interval()
        found.append(Difference(float(mean_of_known(column)), *ends))
    return found
