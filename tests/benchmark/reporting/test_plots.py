import pytest

from fewtab.reporting.plots.forest import Panel, Point, limits


def panel(*values):
    return Panel("", [Point("ours", row, *point) for row, point in enumerate(values)], "")


def test_an_axis_holds_both_ends_of_an_interval():
    assert limits(panel((0.9, 0.2, 0.1))) == pytest.approx((0.685, 1.015))


def test_one_very_wide_interval_does_not_squeeze_the_others():
    squeezed = panel((0.3, 0.01, 0.01), (0.4, 0.4, 0.6), (0.5, 0.01, 0.01))
    assert limits(squeezed) == pytest.approx((0.279, 0.521))


@pytest.mark.parametrize("points", [[], [(0.5,)], [(0.5,), (0.5,)]])
def test_a_panel_without_spread_keeps_the_default_limits(points):
    assert limits(panel(*points)) is None
