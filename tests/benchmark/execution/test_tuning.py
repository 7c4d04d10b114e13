import shutil

import numpy as np
import pytest

from fewtab.evaluation.diagnostics import noise_spread, pair_cosine
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from tests import plugins
from tests.benchmark.reporting.pages import page_of
from tests.helpers import dataset, frame, run, scores

DIAL = "tests.plugins:Dial"
TOML = """
    methods = ["tests.plugins:Dial"]
    [[settings]]
    protocol.kind = "supervised"
    [spaces.Dial]
    shift = { low = -1.0, high = 1.0 }
    other = [1, 2]
    [spaces.linear]
    C = { low = 1e-3, high = 10.0, log = true }
    [profiles.laptop]
    trials = 14
"""


@pytest.fixture(autouse=True)
def table(tables):
    plugins.SEEN.clear()
    plugins.BROKEN.clear()
    tables["iris"] = dataset(frame(classes=0), regression=True)


def test_the_best_trial_on_validation_rows_makes_every_run_and_all_trials_are_stored():
    results = run(DIAL, "linear", "svm", toml=TOML, seeds=2)
    dial, linear, svm = results.cells
    assert (
        len(dial.repeats[0].trials),
        len(linear.repeats[0].trials),
        len(svm.repeats[0].trials),
    ) == (14, 14, 0)
    failed = [trial for trial in dial.repeats[0].trials if trial.score is None]
    assert (
        failed
        == [trial for trial in dial.repeats[0].trials if trial.parameters["shift"] > 0.8]
        != []
    )
    best = min((trial.parameters["shift"] for trial in dial.repeats[0].trials), key=abs)
    assert dial.repeats[0].chosen["shift"] == best
    assert [rows for _, rows in plugins.SEEN[:-2]] == [60] * (14 - len(failed))
    assert plugins.SEEN[-2:] == [(best, 80)] * 2
    text = page_of(results, "setup")
    assert "from 14 trials each. We do not tune svm." in text
    assert f"shift {best:.3g}" in text


def test_a_narrowed_range_is_listed_among_the_departures_in_words():
    narrowed = TOML + "spaces.linear.C = { low = 1.0, high = 2.0 }"
    (cell,) = run("linear", toml=narrowed, trials=1).cells
    assert "C 1.0 to 2.0, not 0.001 to 10.0 on a log scale" in cell.departures


def test_test_rows_move_no_trial(tables):
    (clean,) = run("linear", toml=TOML).cells
    spoilt = frame(classes=0)
    spoilt.loc[SupervisedSplit(tables["iris"], Supervised()).test, ["n0", "y"]] = 1e9
    tables["iris"] = dataset(spoilt, regression=True)
    (dirty,) = run("linear", toml=TOML).cells
    assert [trial[:2] for trial in dirty.repeats[0].trials] == [
        trial[:2] for trial in clean.repeats[0].trials
    ]
    assert dirty.runs[0].scores != clean.runs[0].scores


def test_each_repeat_has_its_own_search_which_never_sees_its_test_rows(tables):
    clean = run("linear", toml=TOML, repeats=2, trials=3).cells[0].repeats
    spoilt = frame(classes=0)
    spoilt.loc[Supervised().split(tables["iris"], 1).test, ["n0", "y"]] = 1e9
    tables["iris"] = dataset(spoilt, regression=True)
    dirty = run("linear", toml=TOML, repeats=2, trials=3).cells[0].repeats
    same = [[t[:2] for t in clean[r].trials] == [t[:2] for t in dirty[r].trials] for r in (0, 1)]
    assert same == [False, True]  # repeat 0 trains on some of repeat 1's test rows
    assert clean[0].chosen != clean[1].chosen


def test_an_interrupted_search_goes_on_where_it_stopped_and_ends_the_same():
    plugins.BROKEN.add(11)
    with pytest.raises(KeyboardInterrupt):
        run(DIAL, toml=TOML)
    plugins.BROKEN.clear()
    resumed, calls = run(DIAL, toml=TOML), list(plugins.SEEN)
    plugins.SEEN.clear()
    assert scores(run(DIAL, toml=TOML, fresh=True), "rmse").equals(scores(resumed, "rmse"))
    assert calls == plugins.SEEN


def test_more_seeds_on_a_copy_of_the_results_need_no_new_trial():
    (first,) = run(DIAL, toml=TOML).cells
    shutil.rmtree("cache")
    plugins.SEEN.clear()
    (second,) = run(DIAL, toml=TOML, seeds=2).cells
    assert (second.repeats[0].trials, plugins.SEEN) == (
        first.repeats[0].trials,
        [(first.repeats[0].chosen["shift"], 80)],
    )


def test_a_parameter_in_the_spec_is_not_tuned_and_a_search_that_only_fails_fails_its_runs():
    (cell,) = run(f"{DIAL}[shift=0.9]", toml=TOML, trials=3).cells
    assert [set(trial.parameters) for trial in cell.repeats[0].trials] == [{"other"}] * 3
    assert (cell.runs[0].status, "diverged" in cell.runs[0].message) == ("failed", True)


def test_a_stored_roc_curve_has_the_runs_auroc_under_it(tables):
    tables["iris"] = dataset(frame("n"))
    (cell,) = run(
        "linear",
        toml=TOML + '[[figures]]\nkind = "roc"\ntitle = "t"\nsetting = "supervised"',
        trials=1,
    ).cells
    (arrays,) = cell.runs[0].arrays.values()
    rates = arrays["true positive rate"]
    assert np.trapezoid(rates, dx=0.01) == pytest.approx(cell.runs[0].scores["auroc"], abs=0.01)


def test_figure_4s_two_numbers_by_hand():
    a = np.array([[1.0, 0], [-1, 0]])
    tokens = {"a": a, "same": 3 * a + 7, "opposed": -2 * a, "noise": a[:, ::-1] / 2}
    assert noise_spread(tokens, ["noise"]) == pytest.approx(0.5 / 2)
    assert [pair_cosine(tokens, [("a", name)]) for name in ("same", "opposed", "noise")] == [
        1,
        -1,
        0,
    ]
