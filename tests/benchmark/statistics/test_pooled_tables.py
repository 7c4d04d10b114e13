"""Error rates of the test that pools datasets, by simulation."""

import pytest

from tests.benchmark.statistics.pooled_tables import DESIGNS, one_repeat_studies, rates, studies

pytestmark = pytest.mark.slow
SIZES = {"count": 4000, "tables": 1000}


@pytest.mark.parametrize("design", DESIGNS)
def test_pooling_repeats_keeps_every_error_under_six_percent(design):
    assert max(rates(studies(DESIGNS[design], **SIZES))) <= 0.06


def test_with_the_table_as_the_unit_the_test_has_its_nominal_level():
    significant, *wrong = rates(one_repeat_studies(**SIZES))
    assert 0.035 < significant <= 0.06 and max(wrong) <= 0.06
