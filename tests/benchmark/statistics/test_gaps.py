"""The interval of a gap to the leader. With -s, the simulation prints its coverage."""

import numpy as np
import pytest

from fewtab.statistics.gaps import over_families
from fewtab.statistics.matches import Matches

STUDIES = 4000


@pytest.mark.parametrize("families", [6, 12, 40])
@pytest.mark.parametrize(("shape", "least"), [("normal", 0.935), ("skewed", 0.86)])
def test_the_interval_covers_the_mean_over_families(families, shape, least):
    """A family's datasets and settings share its effect, and the first families have more."""
    rng = np.random.default_rng(families)
    size = families, STUDIES
    effects = rng.normal(size=size) if shape == "normal" else rng.exponential(size=size) - 1
    places = [(f, d) for f in range(families) for d in range(4 if f < 2 else 1) for _ in range(3)]
    matches = [Matches(f"{f} {d}", str(f), np.empty(0)) for f, d in places]
    differences = np.array([effects[f] + rng.normal(0, 0.5, STUDIES) for f, _ in places])
    coverage = np.mean([one.low <= 0 <= one.high for one in over_families(differences, matches)])
    print(f"{families} families, {shape}: {coverage:.1%}")
    assert least <= coverage <= 0.965
