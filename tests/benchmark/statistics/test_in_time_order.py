"""The test over repeats keeps its level on tables that are split by time."""

import pytest

from tests.benchmark.statistics.finite_table import Case
from tests.benchmark.statistics.in_time_order import false_positives


@pytest.mark.parametrize("protocol", ["supervised", "few-shot, 50% test"])
def test_false_positives_stay_near_the_level_where_the_signal_drifts(protocol):
    rates = false_positives(Case(protocol, "centroid", 2000), 0.4, tables=300, counts=(3, 10))
    assert max(rates) < 0.07
