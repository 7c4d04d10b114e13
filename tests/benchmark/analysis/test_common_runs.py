"""Methods with different runs are compared and ranked on the runs that they have in common."""

import numpy as np
import pytest

from fewtab.analysis import coverage
from fewtab.analysis.leaderboard import Leaderboard, Subset
from fewtab.analysis.selection import select
from fewtab.config.scope import Scope
from tests.made_up import cell, results


def over(axis, *means):
    """One score in each repeat, or on each support set."""
    return np.reshape(means, (-1, 1, 1) if axis == "repeats" else (1, -1, 1))


@pytest.mark.parametrize("axis", ["repeats", "support sets"])
@pytest.mark.parametrize(
    ("long", "short", "best", "first"),
    [
        ((0.6, 0.6, 0.6), 0.7, ["short"], "short"),
        ((0.8, 0.8, 0.8), 0.7, ["long"], "long"),
        ((0.8, 0.5, 0.5), 0.7, [], "long"),  # short had only the easy runs
        ((0.6, 0.9, 0.9), 0.7, [], "short"),  # and here only the hard ones
    ],
)
def test_the_best_is_ahead_both_as_printed_and_on_the_runs_in_common(
    axis, long, short, best, first
):
    cells = cell("long", over(axis, *long)), cell("short", over(axis, short))
    analysis = select(results(*cells, rated_against="long"))
    (table,), (task,) = analysis.tables, Leaderboard(analysis).tasks
    assert (table.best("d"), table.standing.ranks[first]) == (best, 1)
    assert table.entry("d", "long").summary.mean == pytest.approx(np.mean(long))
    assert task.common_means == pytest.approx({"long": long[0], "short": short})
    assert task.best(["long", "short"]) == [first]


def test_a_cut_down_method_does_not_narrow_the_others_runs():
    question = {"setting": "5-shot", "better": ["a"], "worse": ["tiny"]}
    limit = {"profile": "laptop", "methods": ["tiny"], "because": "It is tiny"}
    means = {"a": (0.5, 0.9, 0.9), "b": (0.6, 0.6, 0.6), "tiny": (0.55,)}
    cells = [cell(name, over("repeats", *row)) for name, row in means.items()]
    (table,) = select(results(*cells, questions=[question], untestable=[limit])).tables
    assert (table.standing.ranks, table.best("d")) == ({"a": 1, "b": 2}, ["a"])


def test_means_that_print_alike_are_both_the_best():
    means = {"a": 0.70004, "b": 0.69996, "c": 0.6999}
    (table,) = select(results(*(cell(name, [[x]]) for name, x in means.items()))).tables
    assert (table.best("d"), table.best("d", places=2)) == (["a", "b"], ["a", "b", "c"])


def test_a_cell_that_the_profile_skips_is_not_due():
    stored = results(*(cell(m, [[0.5]], d) for m, d in ("ad", "ae", "bd")))
    stored.profile, stored.settings["5-shot"].methods = "study", ["a", "b"]
    stored.settings["5-shot"].datasets = ["d", "e"]
    for setting, due in (("5-shot", []), ("9-shot", [("e", "b")])):
        skip = {"setting": setting, "methods": ["b"], "datasets": ["e"], "skip": True}
        stored.scope = Scope(setting_counts=[skip])
        assert [key for _, key in coverage.due(select(stored))] == due


def test_a_task_belongs_to_the_first_declared_track_that_it_fits():
    tracks = [
        {"name": "Named", "datasets": ["p1", "t1"]},
        {"name": "Empty", "datasets": ["t2"], "pairs": True},
        {"name": "Pairs", "pairs": True},
    ]
    cells = [
        cell(method, [[score]], name, upstream="old" if name[0] == "p" else "")
        for name in ("p1", "p2", "t1", "t2")
        for method, score in (("a", 0.5), ("b", 0.6 if name[1] == "1" else 0.4))
    ]
    board = Leaderboard(select(results(*cells, rated_against="a", tracks=tracks)))
    rankings = {track.name: board.ranking(Subset(track)) for track in board.tracks}
    assert [
        (name, [task.dataset for task in one.tasks], one.ratings.win_rates["b", "a"])
        for name, one in rankings.items()
    ] == [("Named", ["p1", "t1"], 1), ("Pairs", ["p2"], 0), ("Other tables", ["t2"], 0)]
