from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from fewtab.results import store
from fewtab.results.runs import Run
from fewtab.results.schema import Origin
from fewtab.tracking.gate import FAILING, Tolerance, gate, ratios
from fewtab.tracking.summary import differences
from tests.helpers import command
from tests.made_up import cell, results

RNG = np.random.default_rng(0)
SCORES = RNG.normal(0.7, 0.05, (20, 1)) + RNG.normal(0, 0.01, (20, 5))


def verdicts(old, new):
    old, new = ([own] if hasattr(own, "runs") else own for own in (old, new))
    return {own.verdict for own in gate(results(*old), results(*new), Tolerance())}


@pytest.mark.parametrize(
    ("metric", "change", "verdict"),
    [
        ("accuracy", 0, "unchanged"),
        ("accuracy", -0.01, "regressed"),
        ("accuracy", -0.004, "unchanged"),
        ("accuracy", 0.01, "improved"),
        ("auroc", -0.006, "regressed"),
        ("rmse", 0.008, "regressed"),
        ("rmse", 0.006, "unchanged"),
        ("rmse", -0.1, "improved"),
    ],
)
def test_a_regression_must_pass_the_tolerance_in_the_metrics_direction(metric, change, verdict):
    old, new = (cell("m", SCORES + own, metric=metric) for own in (0, change))
    assert verdicts(old, new) == {verdict}


def test_p_is_one_sided_and_corrected_over_all_cells():
    before, after = SCORES[:, :1], SCORES[:, :1] + RNG.normal(-0.03, 0.03, (20, 1))
    expected = stats.ttest_rel(after, before, alternative="less").pvalue[0]
    others = [cell(f"m{i}", SCORES) for i in range(2)]
    old, new = (results(cell("m", own), *others) for own in (before, after))
    assert gate(old, new, Tolerance())[0].p == pytest.approx(3 * expected)


def test_a_large_drop_within_the_noise_is_no_regression():
    assert verdicts(cell("m", [[0.9], [0.5], [0.7]]), cell("m", [[0.5], [0.7], [0.6]])) == {
        "doubtful"
    }


def test_with_two_seeds_a_fall_to_chance_still_fails():
    before = SCORES[:, :2]
    (found,) = gate(
        results(cell("m", before)), results(cell("m", before - [0.2, 0.4])), Tolerance()
    )
    assert (found.verdict, found.p > 0.01) == ("regressed", True)


def test_another_shared_checkpoint_is_named():
    made_by = {"conditions": {"shared_pretraining": True}}
    one, other = (
        results(cell("m", SCORES, made_by=made_by, checkpoints={0: (d, 1)})) for d in "ab"
    )
    assert (differences(one, one), "its luck" in differences(one, other)[0]) == ([], True)


def test_false_alarms_stay_near_1_in_100_where_seeds_matter():
    def night():
        return results(
            cell("m", SCORES + RNG.normal(0, 0.05, (1, 5)) + RNG.normal(0, 0.02, (20, 5)))
        )

    alarms = sum(gate(night(), night(), Tolerance())[0].verdict == "regressed" for _ in range(150))
    assert alarms <= 5


def lacking(status):
    own = cell("m", [[0.5]], split="")
    own.runs = [Run(0, 0, status, {}, 0.0, "a reason")]
    return own


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (cell("m", [[0.5, 0.5]]), cell("m", [[0.5, np.nan]]), {"missing", "unchanged"}),
        (cell("m", [[0.5, 0.5]]), cell("m", [[0.5]]), {"missing", "unchanged"}),
        (cell("m", [[0.5]]), cell("other", [[0.5]]), {"missing", "new"}),
        (cell("m", [[0.5]]), lacking("unavailable"), {"missing"}),
        (cell("m", [[0.5]]), lacking("unsupported"), {"missing"}),
        (lacking("unavailable"), lacking("unavailable"), {"skipped"}),
        (lacking("unavailable"), lacking("failed"), {"failed"}),
        (cell("m", [[0.5]]), cell("m", [[0.5]], split="two"), {"incomparable"}),
        (cell("m", [[0.5]], metric="auroc"), cell("m", [[0.5]]), {"missing"}),
        (cell("m", [[0.5]]), cell("m", [[0.1]]), {"untested"}),
        (cell("m", [[0.5]], seedless=True), cell("m", [[0.1]], seedless=True), {"regressed"}),
    ],
)
def test_runs_that_are_missing_or_cannot_be_paired(old, new, expected):
    assert verdicts(old, new) == expected


@pytest.mark.parametrize(
    ("costs", "hardware", "verdict"),
    [([2, 2, 1], "a", "slower"), ([9, 1, 1], "a", "unchanged"), ([2, 2, 2], "b", "untested")],
)
def test_time_is_judged_by_the_median_job_on_the_same_hardware(costs, hardware, verdict):
    def timed(own, machine):
        origin = Origin(date="", fewtab="", commit="", python="", hardware=machine)
        jobs = {f"fit {seed}": cost for seed, cost in enumerate(own)}
        return results(cell("m", SCORES, costs=jobs, origins=[origin]))

    assert gate(timed([1, 1, 1], "a"), timed(costs, hardware), Tolerance())[-1].verdict == verdict


def test_a_benchmark_that_halves_or_vanishes_fails():
    found = ratios({"a": 4, "b": 4, "c": 4}, {"a": 2, "b": 3.5, "d": 1}, gated=True)
    assert [own.verdict in FAILING for own in found] == [True, False, True, False]


def test_the_command_says_what_moved_and_what_differs_and_writes_junit():
    def made(version):
        return {"conditions": {"base_seed": 0}, "libraries": {"torch": version}}

    for folder, drop, version in [("old", 0, "2.11"), ("same", 0, "2.11"), ("new", 0.02, "2.13")]:
        cells = cell("a<|\x07b", SCORES - drop, made_by=made(version)), cell("fine", SCORES)
        store.add(Path(folder, "e/laptop.json.gz"), results(*cells))
    codes = [
        (done := command("compare", "e", "--baseline", "old", "--results", own)).returncode
        for own in ("same", "old", "absent", "new")
    ]
    assert codes == [0, 2, 2, 1]
    assert done.stdout == Path("reports/e/laptop-compare.md").read_text("utf-8")
    for text in ("fails", "−0.0200", "torch was 2.11 and is 2.13"):
        assert text in done.stdout
    (suite,) = ElementTree.parse("reports/e/laptop-compare.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [case.get("classname") for case in suite if len(case)] == ["a<| b"]
