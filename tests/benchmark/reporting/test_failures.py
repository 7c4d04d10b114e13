"""Failing never improves a rating, a rank, a mark or a verdict, and a gap is no failure."""

import io
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewtab import Metric, Report, statistics
from fewtab.analysis.answers import answers
from fewtab.analysis.leaderboard import Leaderboard, Subset
from fewtab.analysis.selection import select
from fewtab.results.narrowing import EVERYTHING
from fewtab.results.runs import PENDING_MESSAGE, raised, unscored
from fewtab.results.schema import StoredMetric
from tests.benchmark.reporting.pages import row, text_of, write_report
from tests.made_up import cell, recipe, results

NOISE = np.random.default_rng(0).normal(0, 0.002, (3, 8, 1))
FAILURES = {
    "failed": lambda run: unscored(run.id, "failed", "Boom"),
    "declined": lambda run: unscored(run.id, "unsupported", "No", declined=True),
    "undefined": lambda run: run._replace(scores={"accuracy": None}),
    "raised": lambda run: run._replace(scores={raised("accuracy"): None}),
    "overflowed": lambda run: run._replace(scores={"accuracy": 1e308}),
}
GAPS = {
    "pending": lambda run: unscored(run.id, "pending", PENDING_MESSAGE),
    "limit": lambda run: unscored(run.id, "unsupported", "Too many rows"),
    "unavailable": lambda run: unscored(run.id, "unavailable", "No weights"),
    "not stored": lambda run: run._replace(scores={}),
}


def losing(made, lose, count=None):
    runs = [*map(lose, made.runs[:count]), *made.runs[count or len(made.runs) :]]
    return made.model_copy(update={"runs": runs})


def trial(lose, count=None, **description):
    """`top` has the best scores on two datasets, and loses its first runs on the first."""
    levels = {"top": 0.9, "middle": 0.7, "low": 0.5}
    cells = [
        cell(name, level + NOISE[i], dataset)
        for dataset in ("d", "e")
        for i, (name, level) in enumerate(levels.items())
    ]
    return results(
        losing(cells[0], lose, count), *cells[1:], **{"compare_to": "middle"} | description
    )


def ratings(stored):
    return Leaderboard(select(stored)).ranking(Subset()).ratings


def standing_of(frame):
    found = statistics.cells(frame, "accuracy")
    return statistics.standings({(d, m): s for (d, _, m), s in found.items()}, "middle")


@pytest.mark.parametrize("count", [1, None])
@pytest.mark.parametrize("how", FAILURES)
def test_a_failed_cell_loses_ranks_last_and_has_no_bold_or_mark(how, count):
    stored = trial(FAILURES[how], count)
    view, rated = select(stored).leading("5-shot"), ratings(stored)
    assert view.standing.ranks == rated.standing.ranks == {"top": 2, "middle": 1.5, "low": 2.5}
    assert view.standing.records["top"] == (1, 0, 1)
    assert rated.win_rates["top", "low"] == 0.5 and not rated.methods["top"].partial
    text = text_of(stored)
    failed, sound, *_ = row(text, "top")
    assert failed.endswith(f"failed ({7 if count else 0}/8)") and not {*"*▲"} & {*failed}
    assert sound.startswith("**") and "▲" in sound and row(text, "middle")[0].startswith("**")
    latex = Path("reports/e/laptop-latex/table-5-shot.tex").read_text()
    bold = [round(float(mean), 1) for mean in re.findall(r"textbf{([\d.]+)", latex)]
    assert sorted(bold) == [0.7, 0.9]


@pytest.mark.parametrize("how", GAPS)
def test_a_gap_costs_no_match_and_no_rank(how):
    stored = trial(GAPS[how])
    view, rated = select(stored).leading("5-shot"), ratings(stored)
    assert not view.failed and view.standing.ranks.get("top", 1) == 1
    assert rated.win_rates["top", "low"] == 1 and rated.methods["top"].partial
    assert standing_of(stored.frame()).ranks == view.standing.ranks


def test_an_unfinished_cell_is_not_bold_and_keeps_its_matches():
    stored = trial(GAPS["pending"], 1)
    assert row(text_of(stored), "top")[0].endswith("▲ (7/8)")
    assert ratings(stored).win_rates["top", "middle"] == 1


@pytest.mark.parametrize(
    ("lose", "count"),
    [
        (FAILURES["failed"], None),
        (FAILURES["declined"], None),
        (FAILURES["declined"], 1),
        (FAILURES["undefined"], 1),
        (GAPS["limit"], 1),  # as earlier formats stored a declined run
    ],
)
def test_an_exported_table_gives_the_same_ranks_and_marks(lose, count):
    frame = pd.read_csv(io.StringIO(trial(lose, count).frame().to_csv(index=False)))
    assert standing_of(frame).ranks == {"top": 2, "middle": 1.5, "low": 2.5}
    tests = statistics.comparisons(frame, "middle").query("method == 'top'")
    assert tests.query("winner == 1").dataset.tolist() == ["e"]


def test_a_baseline_that_failed_beats_nobody_and_can_still_be_beaten():
    stored = trial(FAILURES["failed"], 1, compare_to="top")
    found = Report(stored, EVERYTHING, ()).scores().query("dataset == 'd' and method != 'top'")
    assert found.winner.tolist() == [0, 0] and found.p.isna().all()
    behind = losing(cell("b", 0.5 + NOISE[0]), FAILURES["failed"], 1)
    assert "▲" in row(text_of(results(cell("a", 0.9 + NOISE[1]), behind, compare_to="b")), "a")[0]


@pytest.mark.parametrize("count", [1, None])
def test_failing_does_not_shrink_the_family_of_tests(count):
    def p(lose):
        return select(trial(lose, count)).leading("5-shot").tests["d", "low"].p

    assert p(FAILURES["failed"]) >= p(lambda run: run)


def test_a_failure_loses_one_repeats_matches_and_the_whole_cells_rank():
    cells = [cell(name, [level + NOISE[0]] * 4) for name, level in (("a", 0.9), ("b", 0.5))]
    stored = results(losing(cells[0], FAILURES["failed"], 8), cells[1], compare_to="a")
    rated, view = ratings(stored), select(stored).leading("5-shot")
    assert rated.win_rates["a", "b"] == 0.75
    assert rated.standing.ranks == view.standing.ranks == {"a": 2, "b": 1}
    assert view.best("d", "ab") == ["b"]


def test_a_metric_that_no_method_has_in_a_repeat_is_no_failure():
    cells = [cell(name, [level + NOISE[0]] * 2) for name, level in (("a", 0.9), ("b", 0.5))]
    stored = results(*(losing(one, FAILURES["undefined"], 8) for one in cells))
    assert not select(stored).leading("5-shot").failed


@pytest.mark.parametrize(("count", "failed"), [(None, False), (1, True)])
def test_only_a_method_that_never_gives_probabilities_may_lack_them(count, failed):
    metric = Metric(name="m", higher_is_better=True, needs="probabilities")
    a, b = (cell(name, 0.5 + NOISE[0], metric="m@1") for name in "ab")
    a = losing(a, lambda run: run._replace(scores={"m@1": None}), count)
    stored = results(a, b, metric="m", metrics={"m": StoredMetric(key="m@1", definition=metric)})
    assert bool(select(stored).leading("5-shot").failed) == failed


def test_an_edit_that_fails_does_not_keep_the_earlier_codes_rank():
    edited = cell("a", np.nan + NOISE[0], recipe=recipe(code="edited"), requested=2)
    stored = results(cell("a", 0.9 + NOISE[0]), edited, cell("b", 0.5 + NOISE[1]))
    assert select(stored).leading("5-shot").best("d", "ab") == ["b"]
    assert ratings(stored).win_rates["a", "b"] == 0


def test_a_method_that_always_fails_is_rated_last_on_every_page(pictures):
    cells = [
        cell(name, level + NOISE[0], dataset)
        for dataset in ("d", "e")
        for name, level in (("broken", np.nan), ("linear", 0.5), ("good", 0.7))
    ]
    stored = results(*cells, rated_against="linear")
    written = write_report(stored, html=True)
    text = written.path.read_text("utf-8")
    details = written.path.with_name("laptop-details").joinpath("all-tables.md").read_text("utf-8")
    assert row(details, "broken")[1:] == ["–", "0%", "3.0", "–", "–", "2"]
    assert "good has the highest rating" in text
    assert "failed (0/8)" in written.html.read_text("utf-8")


@pytest.mark.parametrize(
    ("better", "worse", "count", "words"),
    [
        ("top", "low", 1, ["not tested", "supported"]),
        ("top", "low", None, ["not tested", "supported"]),
        ("low", "top", 1, ["not tested", "contradicted"]),
    ],
)
def test_no_verdict_goes_to_a_method_that_failed(better, worse, count, words):
    claim = {"setting": "5-shot", "better": [better], "worse": [worse], "datasets": ["d", "e"]}
    analysis = select(trial(FAILURES["declined"], count, claims=[claim]))
    assert [verdict.word for verdict in analysis.verdicts] == words
    assert analysis.verdicts[1].family == 2
    (answer,) = answers(analysis)
    assert not answer.findings and answer.obstacle.methods == ("top",)


def test_a_verdict_can_go_against_a_method_that_failed():
    claim = {"setting": "5-shot", "better": ["a"], "worse": ["b"], "datasets": ["d"]}
    behind = losing(cell("a", 0.5 + NOISE[0]), FAILURES["failed"], 1)
    (verdict,) = select(results(behind, cell("b", 0.9 + NOISE[1]), claims=[claim])).verdicts
    assert verdict.word == "contradicted"


def test_failures_outweigh_more_numerous_small_wins_in_wilcoxons_test():
    cells = [cell("b", [[0.5]], f"d{i}") for i in range(60)]
    cells += [cell("a", [[math.nan if i < 29 else 0.6]], f"d{i}") for i in range(60)]
    figure = {"kind": "ranks", "title": "Ranks", "settings": ["5-shot"]}
    stored = results(*cells, compare_to="b", figures=[figure])
    assert select(stored).leading("5-shot").standing.records["a"] == (31, 0, 29)
    assert any(entry.strip("*").endswith("▼") for entry in row(text_of(stored), "5-shot"))


@given(st.integers(0, 2**32 - 1))
def test_whichever_runs_fail_a_method_gains_nothing(seed):
    rng = np.random.default_rng(seed)
    tables = rng.uniform(0.4, 0.9, (3, 3, 2, 3, 1))  # methods, datasets, repeats, subsets, seeds
    tables[1, 0, 0, 0] = np.nan  # a rival has a failure too

    def figures():
        cells = [cell("abc"[m], tables[m, d], f"d{d}") for m, d in np.ndindex(3, 3)]
        stored = results(*cells, compare_to="c", rated_against="c")
        view, rated = select(stored).leading("5-shot"), ratings(stored)
        found = [rated.methods["a"].elo, rated.methods["a"].win_rate]
        found += [-view.standing.ranks["a"], -rated.standing.ranks["a"]]
        return np.array(found + ["a" in view.best(name, "abc") for name in view.datasets])

    before = figures()
    tables[0][tables[0] < rng.uniform(0.4, 1)] = np.nan
    assert (figures() <= before + 1e-6).all()
