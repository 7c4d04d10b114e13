"""An interval stays within its metric's range, wherever it appears."""

import math
from dataclasses import replace

import pytest

from fewtab import Metric, Report, statistics
from fewtab.reporting.plots import canvas
from fewtab.results.narrowing import EVERYTHING
from tests.benchmark.reporting.pages import page_of, text_of
from tests.made_up import cell, results

#: Three repeats that differ so much that Student's interval is over two units wide.
WIDE, OTHER = [[[0.2]], [[0.9]], [[0.7]]], [[[0.9]], [[0.1]], [[0.5]]]
CLAIM = {"setting": "5-shot", "better": ["a"], "worse": ["b"], "datasets": ["d"]}


def pair(metric="accuracy", **description):
    cells = cell("a", WIDE, metric=metric), cell("b", OTHER, metric=metric)
    return results(*cells, metric=metric, compare_to="b", **description)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [("auroc", (0, 1)), ("brier", (0, 1)), ("rmse", (0, 2.0684)), ("r2", (-0.8684, 1))],
)
def test_a_built_in_metric_has_its_own_range(metric, expected):
    found = Report(pair(metric), EVERYTHING, ()).scores().iloc[0]
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-3)


def test_tables_and_frames_cut_off_scores_and_differences():
    stored = pair(claims=[CLAIM])
    text, frame = page_of(stored, "tests"), stored.frame()
    assert "0.6000 (0.0000 to 1.0000)" in text
    assert text.count("+0.1000 (−1.0000 to +1.0000)") == 2  # as a claim, and as a difference
    assert statistics.summary(frame).loc[0, ["low", "high"]].tolist() == [0, 1]
    assert statistics.comparisons(frame, "b").loc[0, ["low", "high"]].tolist() == [-1, 1]
    found = Report(stored, EVERYTHING, ()).scores().iloc[0]
    assert (found.difference_low, found.difference_high) == (-1, 1)


def bars(figure, axis):
    lines = [line for bar in figure.axes[0].containers for line in bar[2][0].get_segments()]
    return [end[axis] for line in lines for end in line]


def test_figures_draw_each_end_where_it_is(monkeypatch):
    drawn = []
    monkeypatch.setattr(canvas, "save", lambda path, draw, *given, **_: drawn.append((draw, given)))
    curve = {"kind": "curve", "title": "C", "settings": ["5-shot"], "axis": "Shots", "x": ["5"]}
    stored = pair(claims=[CLAIM], figures=[curve])
    assert bars(Report(stored, EVERYTHING, ()).figure(), 0) == pytest.approx([0, 1, 0, 1])
    text_of(stored)
    (plot,) = (canvas.Plot(*one) for one in drawn if one[0].__module__.endswith("curves"))
    assert bars(plot.figure(), 1) == pytest.approx([0, 1, 0, 1])


def test_a_pooled_gain_stays_within_what_the_metric_allows():
    assert "The gain is 10.0 points of accuracy (−100.0 to 100.0)" in text_of(pair(claims=[CLAIM]))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, (-0.8684, 2.0684)),
        ({"ideal": 1}, (-0.8684, 1)),
        ({"bounds": (0, None)}, (0, 2.0684)),
        ({"bounds": (-0.5, 2)}, (-0.5, 2)),
        ({"bounds": (0, 0.5)}, (0, 0.6)),
    ],
)
def test_a_users_metric_may_declare_its_range(fields, expected):
    metric = Metric(name="mine", higher_is_better=True, **fields)
    found = statistics.summary(pair("mine").frame(), metric).iloc[0]
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("bounds", [(1, 0), (0, math.nan)])
def test_impossible_bounds_are_refused(bounds):
    with pytest.raises(ValueError, match="bounds"):
        replace(Metric(higher_is_better=True), bounds=bounds)
