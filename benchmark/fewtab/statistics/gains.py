"""A gain on one dataset: how it differs from a published gain, and its test's power."""

import math

from scipy.special import nctdtr, stdtrit

from fewtab.statistics.crossed import Estimate
from fewtab.statistics.paired import LEVEL


def beside_published(gain: Estimate, published: float, its_error: float) -> int:
    """Test whether two estimates of one gain differ, at the 5% level.

    Args:
        gain: Ours.
        published: The paper's.
        its_error: The standard error of the paper's, estimated from the same runs as ours.

    Returns:
        -1 where ours is smaller, +1 where it is larger, and 0 where sampling explains the gap.

    >>> ours = Estimate(mean=0.0, error=0.01, freedom=9)
    >>> beside_published(ours, 0.03, 0.0), beside_published(ours, 0.03, 0.01)
    (-1, 0)
    """
    gap = Estimate(gain.mean - published, math.hypot(gain.error, its_error), gain.freedom)
    if math.isclose(gain.mean, published) or gap.p() >= LEVEL:
        return 0
    return 1 if gap.mean > 0 else -1


def power(gain: Estimate, true_gain: float, family: int) -> float:
    """The probability that a test as precise as this one would support a true gain.

    Args:
        gain: Only its standard error and degrees of freedom are used.
        true_gain: The gain to find.
        family: The size of Holm's family. The level is that of its first, strictest step.

    Returns:
        The power, or NaN where all differences were equal, which leaves the noise unknown.
    """
    if gain.error == 0:
        return math.nan
    critical = stdtrit(gain.freedom, 1 - LEVEL / family / 2)
    shift = true_gain / gain.error
    found = float(nctdtr(gain.freedom, -shift, -critical))
    # SciPy gives NaN far out in either tail.
    return found if math.isfinite(found) else float(shift > critical)
