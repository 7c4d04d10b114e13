import pytest

from fewtab.reporting.plots.intervals import OURS, Panel, Point, limits


def panel(metric, *points):
    return Panel("", metric, [Point(OURS, row, *point) for row, point in enumerate(points)])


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
