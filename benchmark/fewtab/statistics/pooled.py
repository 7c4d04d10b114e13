"""One test of a method's gain over several datasets, and the answer that it allows."""

import math
from collections.abc import Sequence
from enum import Enum
from statistics import fmean
from typing import NamedTuple

import numpy as np

from fewtab.statistics.crossed import Estimate, crossed
from fewtab.statistics.paired import LEVEL

#: A gain below this is too small to matter: 0.01 in accuracy or AUROC, or 1% of an error.
NEGLIGIBLE = 0.01


class Outcome(Enum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "we cannot tell"


class Decision(NamedTuple):
    outcome: Outcome
    #: The ends of the gain's interval, after Bonferroni's correction.
    low: float
    high: float
    #: How many times as many datasets would settle the question, if the gain stayed as it is.
    more_needed: float


def over_these_datasets(gains: Sequence[Estimate]) -> Estimate:
    """Average independent gains with equal weights. The result says nothing of other datasets.

    The degrees of freedom are Satterthwaite's. A dataset with few repeats may look precise by luck,
    so they are at most what they would be if every dataset had that few.

    >>> over_these_datasets([Estimate(1.0, 3.0, 9), Estimate(3.0, 4.0, 9)])[:2]
    (2.0, 2.5)
    """
    freedom = min(gain.freedom for gain in gains)
    if error := math.hypot(*(gain.error for gain in gains)):
        usual = 1 / sum((gain.error / error) ** 4 / gain.freedom for gain in gains)
        freedom = min(usual, len(gains) * freedom)
    return Estimate(fmean(gain.mean for gain in gains), error / len(gains), freedom)


def over_such_datasets(gains: Sequence[float]) -> Estimate:
    """Average one gain for each dataset, with Student's t over the datasets."""
    return crossed(np.array(gains, dtype=float)[:, None])


def decide(gain: Estimate, questions: int, published: float | None = None) -> Decision:
    """Answer one of several questions of the form "does this method beat that one?".

    "Yes" needs the corrected interval above zero. Otherwise, "no" needs its upper end below
    `NEGLIGIBLE`, and below the published gain where that is smaller. Where the paper itself
    reports a loss, it is enough to be below zero.

    >>> [decide(Estimate(mean, 0.002, 30), 5).outcome.name for mean in (0.02, 0.0, 0.005)]
    ['YES', 'NO', 'UNKNOWN']
    >>> decide(Estimate(0.0, 0.002, 30), 5, published=0.004).outcome.name
    'UNKNOWN'
    >>> decide(Estimate(-0.01, 0.002, 30), 5, published=-0.02).outcome.name
    'NO'
    """
    level = LEVEL / questions
    low, high = gain.interval(level=level)
    limit = NEGLIGIBLE if published is None else min(NEGLIGIBLE, max(published, 0))
    # A few equal differences have no spread, which can be luck. Their p is then the sign test's.
    trusted = bool(gain.error) or not gain.mean or gain.p() < level
    if trusted and (low > 0 or high < limit):
        return Decision(Outcome.YES if low > 0 else Outcome.NO, low, high, 1)
    room = max(gain.mean, limit - gain.mean)
    needed = ((high - gain.mean) / room) ** 2 if trusted and room > 0 else math.nan
    return Decision(Outcome.UNKNOWN, low, high, needed)
