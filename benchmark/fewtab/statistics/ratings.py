"""Bradley-Terry ratings on the Elo scale, with win rates and mean ranks, across datasets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, ndtr, stdtrit

from fewtab.statistics.comparability import Floats
from fewtab.statistics.matches import Matches, by_family, mean_of_known
from fewtab.statistics.paired import LEVEL
from fewtab.statistics.ranks import Standing, friedman

ANCHOR_RATING = 1000
#: A lead of 400 points stands for odds of ten to one.
POINTS = 400 / math.log(10)
RESAMPLES = 1000
#: With fewer, even winning on every family is not significant at 5%.
FEWEST_FAMILIES = 6
#: Processors differ in the last bits. Rounded to these places, a figure prints alike on all.
PLACES = 6


class Rating(NamedTuple):
    """One method's rating. A figure that cannot be estimated is NaN."""

    #: NaN where no chain of matches links it to the anchor.
    elo: float
    #: The 95% interval, with the anchor held at its rating.
    low: float
    high: float
    win_rate: float
    #: The numbers of datasets and of families on which it played a match.
    datasets: int
    families: int
    #: It has no match on some dataset or setting on which others have.
    partial: bool
    #: Wins between its side and the anchor's go one way only, so only the prior keeps `elo` finite.
    separated: bool


class Ratings(NamedTuple):
    #: The methods that played a match, from the best down. Any with no rating come last.
    methods: dict[str, Rating]
    #: The first's win rate against the second, where they met.
    win_rates: dict[tuple[str, str], float]
    #: Mean ranks of the methods that are not partial, over families. None with fewer than two.
    standing: Standing | None
    #: Each method's rating in each resample of the families.
    resampled: dict[str, Floats]

    def is_ahead(self, first: str, second: str) -> bool:
        """Whether the 95% interval of their difference is above zero, with no correction."""
        families = min(self.methods[name].families for name in (first, second))
        return _interval(self.resampled[first] - self.resampled[second], families)[0] > 0


def rate(
    matches: Sequence[Matches],
    methods: Sequence[str],
    anchor: str,
    prior: float = 1.0,
    intervals: bool = True,
) -> Ratings:
    """Rate methods. On each family, two methods that met there have one match's weight.

    Args:
        matches: Those of each dataset and setting.
        methods: The order of `Matches.wins`.
        anchor: The method that is put at 1,000. Where it has no match, none has a rating.
        prior: The ties that are added for each method, spread over its opponents. Above zero.
        intervals: Whether to resample the families, which takes most of the time.

    Returns:
        The ratings. Equal matches give equal intervals, as the resampling is seeded.

    >>> wins = np.array([[np.nan, 1.0], [0.0, np.nan]])
    >>> matches = [Matches("x", "x", wins), Matches("y", "y", wins), Matches("z", "z", wins.T)]
    >>> rating = rate(matches, ["a", "b"], anchor="b").methods["a"]
    >>> round(rating.elo), round(rating.win_rate, 2)
    (1089, 0.67)
    """
    matches = [one for one in matches if not np.isnan(one.wins).all()]
    if not matches:
        return Ratings({}, {}, None, {})
    shares = np.array([one.wins for one in matches])
    active = np.flatnonzero(~np.isnan(shares).all(axis=(0, 2))).tolist()
    shares, names = shares[:, active][:, :, active], [methods[index] for index in active]
    played = ~np.isnan(shares).all(axis=2)  # (matches, methods)
    families = by_family(shares, matches)
    counts = (~np.isnan(families).all(axis=2)).sum(axis=0).tolist()

    elo, resampled = np.full(len(names), np.nan), np.full((RESAMPLES, len(names)), np.nan)
    separated, most = np.zeros(len(names), bool), 0
    if anchor in names:
        base, wins = names.index(anchor), np.nan_to_num(families)
        total, most = wins.sum(axis=0), counts[base]
        (elo,) = _fit(total[None], base, prior, np.full(len(names), ANCHOR_RATING))
        beats, is_beaten = _reached(np.array([total > 0, total.T > 0]), base)
        separated = ~(beats & is_beaten) & ~np.isnan(elo)
        if intervals and most >= FEWEST_FAMILIES:
            resampled = _fit(np.tensordot(_resamples(len(wins)), wins, 1), base, prior, elo)

    win_rates = mean_of_known(families, axis=(0, 2)).round(PLACES)
    found = {}
    for index in np.lexsort((-win_rates, -np.nan_to_num(elo, nan=-np.inf))):
        interval = _interval(resampled[:, index], min(counts[index], most))
        found[names[index]] = Rating(
            float(elo[index]),
            *((math.nan, math.nan) if separated[index] else interval),
            win_rate=float(win_rates[index]),
            datasets=len({matches[row].dataset for row in np.flatnonzero(played[:, index])}),
            families=counts[index],
            partial=not played[:, index].all(),
            separated=bool(separated[index]),
        )
    pairs = {
        (names[first], names[second]): float(share)
        for (first, second), share in np.ndenumerate(mean_of_known(families).round(PLACES))
        if not math.isnan(share)
    }
    complete = np.flatnonzero(played.all(axis=0))
    kept = [active[index] for index in complete]
    standing = _standing(
        by_family(np.array([one.for_ranks()[np.ix_(kept, kept)] for one in matches]), matches),
        sorted({one.family for one in matches}),
        [names[index] for index in complete],
    )
    return Ratings(found, pairs, standing, dict(zip(names, resampled.T, strict=True)))


def _fit(wins: Floats, anchor: int, prior: float, start: Floats) -> Floats:
    """Ratings (fits, methods) from total wins (fits, methods, methods), by Newton's method."""
    count, met = wins.shape[1], (wins + wins.mT) > 0
    linked = _reached(met, anchor)
    met &= linked[:, :, None]
    wins = np.where(met, wins + prior / 2 / (count - 1), 0)
    games = wins + wins.mT
    free = linked & (np.arange(count) != anchor)
    strength = np.where(free, (start - ANCHOR_RATING) / POINTS, 0)
    todo, diagonal = np.arange(len(wins)), np.arange(count)
    while todo.size:
        expected = expit(strength[todo, :, None] - strength[todo, None, :])
        gradient = (wins[todo] * expected.mT - wins[todo].mT * expected).sum(axis=2) * free[todo]
        weights = games[todo] * expected * expected.mT
        hessian = -weights * (free[todo, :, None] & free[todo, None, :])
        hessian[:, diagonal, diagonal] = np.where(free[todo], weights.sum(axis=2), 1)
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        # A step that moves no log-odds by more than 1 always raises the likelihood.
        size = np.ptp(step, axis=1)
        strength[todo] += step / np.maximum(size, 1)[:, None]
        todo = todo[size > 1e-6]  # The error after a step is about its square.
    rated = linked & met.any(axis=2)
    return np.where(rated, ANCHOR_RATING + POINTS * strength, np.nan).round(PLACES)


def _reached(edges: NDArray[np.bool_], start: int) -> NDArray[np.bool_]:
    """In each graph of (graphs, nodes, nodes), the nodes to which a path leads from `start`."""
    reached = np.zeros(edges.shape[:2], bool)
    reached[:, start] = True
    while (new := (reached[:, :, None] & edges).any(axis=1) & ~reached).any():
        reached |= new
    return reached


def _resamples(families: int) -> Floats:
    """How often each resample draws each family. NumPy never changes `RandomState`'s stream."""
    drawn = np.random.RandomState(0).randint(families, size=(RESAMPLES, families), dtype=np.int64)
    return np.array([np.bincount(row, minlength=families) for row in drawn], dtype=float)


def _interval(resampled: Floats, families: int) -> tuple[float, float]:
    """Take percentiles, widened as Student's t widens the normal, as plain ones are too narrow."""
    known = resampled[~np.isnan(resampled)]
    if families < FEWEST_FAMILIES or not known.size:
        return math.nan, math.nan
    tail = ndtr(math.sqrt(families / (families - 1)) * stdtrit(families - 1, LEVEL / 2))
    low, high = np.quantile(known, [tail, 1 - tail]).round(PLACES).tolist()
    return low, high


def _standing(shares: Floats, families: list[str], methods: list[str]) -> Standing | None:
    """Each family ranks the methods by their win rates against each other."""
    if len(methods) < 2 or (np.isnan(shares).sum(axis=2) > 1).any():
        return None
    win_rates = pd.DataFrame(mean_of_known(shares, axis=2).round(PLACES))
    ranks = win_rates.rank(axis=1, ascending=False).to_numpy()
    means = dict(zip(methods, ranks.mean(axis=0).tolist(), strict=True))
    return Standing(families, means, friedman(ranks), {}, {})
