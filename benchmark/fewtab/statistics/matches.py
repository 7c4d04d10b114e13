"""Who beats whom on one dataset and setting, and means in which a family counts once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fewtab.statistics.cells import Scores, known_metric
from fewtab.statistics.comparability import Floats, Split, aligned, by_split
from fewtab.statistics.crossed import ROUNDING


class Matches(NamedTuple):
    """The matches that methods played on one dataset and setting."""

    dataset: str
    #: Equal for datasets that share rows.
    family: str
    #: From `win_shares`.
    wins: Floats
    #: The positions of the methods that have a failed run here.
    failed: tuple[int, ...] = ()

    def for_ranks(self) -> Floats:
        """Give `wins` as ranks take them: a method that failed in any repeat is behind the rest."""
        wins = _after_forfeits(self.wins, self.failed)
        return np.where(np.isnan(self.wins), np.nan, wins)


def win_shares(scores: Mapping[str, Scores], methods: Sequence[str]) -> Floats:
    """Play one match for each repeat that two methods have on the same split.

    The better mean over the runs that both scored wins it, and a tie is half a win. A method with
    a failed run loses all the matches of that repeat, but ties with another that failed.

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
    repeats: defaultdict[Split, dict[int, Scores]] = defaultdict(dict)
    failed: defaultdict[Split, list[int]] = defaultdict(list)
    for row, method in enumerate(methods):
        if method in scores:
            for split, part in by_split(scores[method]).items():
                repeats[split][row] = part
            for place in scores[method].failed.items():
                failed[place].append(row)
    places = list(repeats | failed)
    outcomes = np.full((len(places), len(methods), len(methods)), np.nan)
    for outcome, place in zip(outcomes, places, strict=True):
        if parts := repeats[place]:
            outcome[np.ix_([*parts], [*parts])] = _one_repeat([*parts.values()])
        present = np.ix_(*[[*parts, *failed[place]]] * 2)
        outcome[present] = _after_forfeits(outcome, failed[place])[present]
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
    for row, (dataset, family, *_) in enumerate(matches):
        rows[family][dataset].append(row)
    means = np.empty((len(rows), *values.shape[1:]))
    for position, family in enumerate(sorted(rows)):
        datasets = [mean_of_known(values[settings]) for settings in rows[family].values()]
        means[position] = mean_of_known(np.array(datasets))
    return means


def mean_of_known(values: Floats, axis: int | tuple[int, ...] = 0) -> Floats:
    """Average as `np.nanmean` does, but give no warning where all values are NaN."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis) / known.sum(axis))


def _after_forfeits(wins: Floats, failed: Sequence[int]) -> Floats:
    """Let the methods at these positions lose to every other, and tie among themselves."""
    sound = np.ones(len(wins))
    sound[list(failed)] = 0
    return np.where(np.outer(sound, sound), wins, (1 + sound[:, None] - sound[None]) / 2)


def _one_repeat(parts: list[Scores]) -> Floats:
    table = aligned(parts)
    first, second = table[:, None], table[None]
    gain, size = (
        mean_of_known(mean_of_known(paired, axis=3), axis=2)
        for paired in (first - second, np.maximum(np.abs(first), np.abs(second)))
    )
    gain[np.abs(gain) <= ROUNDING * size] = 0
    return np.asarray((1 + known_metric(*parts).sign * np.sign(gain)) / 2)
