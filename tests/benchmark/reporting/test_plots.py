import pytest

from fewtab.evaluation.metrics import METRICS
from fewtab.reporting.plots.intervals import OURS, Panel, Point, limits


def panel(name, *values):
    points = [Point(OURS, row, *point) for row, point in enumerate(values)]
    return Panel("", points, METRICS[name].axis, METRICS[name].sign, METRICS[name].ideal)


def test_a_metric_with_no_perfect_score_has_its_whole_interval():
    unbounded = panel("accuracy", (0.9, 0.2))._replace(ideal=None)
    assert limits(unbounded) == pytest.approx((0.68, 1.12))


def test_one_very_wide_interval_does_not_squeeze_the_others():
    squeezed = panel("accuracy", (0.3, 0.01), (0.4, 0.7), (0.5, 0.01))
    assert limits(squeezed) == pytest.approx((0.279, 0.521))


@pytest.mark.parametrize(
    ("metric", "value", "expected"), [("accuracy", 0.9, (0.68, 1.02)), ("rmse", 0.1, (-0.02, 0.32))]
)
def test_an_axis_ends_at_the_perfect_score(metric, value, expected):
    assert limits(panel(metric, (value, 0.2))) == pytest.approx(expected)


@pytest.mark.parametrize("points", [[], [(0.5,)], [(0.5,), (0.5,)]])
def test_a_panel_without_spread_keeps_the_default_limits(points):
    assert limits(panel("accuracy", *points)) is None
