"""Who beats whom on one dataset and setting, and means in which a family counts once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fewtab.statistics.cells import Scores, known_metric
from fewtab.statistics.crossed import ROUNDING
from fewtab.statistics.ranks import Floats


class Matches(NamedTuple):
    """Those of one dataset and setting."""

    dataset: str
    #: Equal for datasets that share rows.
    family: str
    #: From `win_shares`.
    wins: Floats


def win_shares(scores: Mapping[str, Scores], methods: Sequence[str]) -> Floats:
    """Play one match for each repeat that two methods have on the same split.

    The better mean over the runs that both scored wins it, and a tie is half a win.

    Args:
        scores: The cells of one dataset and setting in one metric, by method.
        methods: The order of the result. One that has no cell plays no match.

    Returns:
        The share of their matches that the row wins against the column, (methods, methods). NaN
        where they have none, and on the diagonal.

    >>> runs = {"a": [1.0, 2.0, 3.0], "b": [2.0, 2.0]}
    >>> by_repeat = {m: {(0, 0, r): v for r, v in enumerate(runs[m])} for m in runs}
    >>> win_shares({m: Scores("rmse", by_repeat[m], 3) for m in runs}, ["a", "b"]).tolist()
    [[nan, 0.75], [0.25, nan]]
    """
    repeats: defaultdict[tuple[int, str], dict[int, Scores]] = defaultdict(dict)
    for row, method in enumerate(methods):
        for repeat, part in scores[method].by_repeat().items() if method in scores else ():
            repeats[repeat, part.split][row] = part
    outcomes = np.full((len(repeats), len(methods), len(methods)), np.nan)
    for outcome, parts in zip(outcomes, repeats.values(), strict=True):
        outcome[np.ix_([*parts], [*parts])] = _one_repeat([*parts.values()])
        np.fill_diagonal(outcome, np.nan)
    return mean_of_known(outcomes)


def by_family(values: Floats, matches: Sequence[Matches]) -> Floats:
    """Average over each dataset's settings, and then over each family's datasets.

    Args:
        values: One entry for each of `matches`, (matches, ...), with NaN where it is missing.
        matches: They say which dataset and family each entry is from.

    Returns:
        (families, ...), in the order of the families' names.
    """
    rows: defaultdict[str, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, (dataset, family, _) in enumerate(matches):
        rows[family][dataset].append(row)
    means = np.empty((len(rows), *values.shape[1:]))
    for position, family in enumerate(sorted(rows)):
        datasets = [mean_of_known(values[settings]) for settings in rows[family].values()]
        means[position] = mean_of_known(np.array(datasets))
    return means


def mean_of_known(values: Floats, axis: int | tuple[int, ...] = 0) -> Floats:
    """As `np.nanmean`, with no warning where all are NaN."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis) / known.sum(axis))


def _one_repeat(parts: list[Scores]) -> Floats:
    places = {place for part in parts for place in part.values}
    subsets, seeds = (
        {name: index for index, name in enumerate(sorted({place[axis] for place in places}))}
        for axis in (0, 1)
    )
    table = np.full((len(parts), len(subsets), len(seeds)), np.nan)
    for runs, part in zip(table, parts, strict=True):
        for (subset, seed), value in part.values.items():
            runs[subsets[subset], slice(None) if part.seedless else seeds[seed]] = value
    first, second = table[:, None], table[None]
    gain, size = (
        mean_of_known(mean_of_known(paired, axis=3), axis=2)
        for paired in (first - second, np.maximum(np.abs(first), np.abs(second)))
    )
    gain[np.abs(gain) <= ROUNDING * size] = 0
    return np.asarray((1 + known_metric(*parts).sign * np.sign(gain)) / 2)
