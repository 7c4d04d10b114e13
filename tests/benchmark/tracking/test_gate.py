from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from fewtab.evaluation.metrics import METRICS, Metric
from fewtab.results.cell import Provenance, RunOrigin
from fewtab.results.schema import StoredMetric
from fewtab.results.store import Store
from fewtab.tracking.differences import differences
from fewtab.tracking.gate import FAILING, Tolerance, gate, ratios
from tests.made_up import cell, recipe, results, unscored, with_scores

RNG = np.random.default_rng(0)
SCORES = RNG.normal(0.7, 0.05, (20, 1)) + RNG.normal(0, 0.01, (20, 5))


def verdicts(old, new):
    old, new = ([side] if hasattr(side, "runs") else side for side in (old, new))
    return {finding.verdict for finding in gate(results(*old), results(*new), Tolerance())}


def made_on(**fields):
    blank = dict.fromkeys(["date", "fewtab", "commit", "python", "hardware"], "")
    return Provenance(origins=[RunOrigin(**blank | fields)])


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
    old, new = (cell("m", SCORES + shift, metric=metric) for shift in (0, change))
    assert verdicts(old, new) == {verdict}


def test_p_is_one_sided_and_corrected_over_all_cells():
    before, after = SCORES[:, :1], SCORES[:, :1] + RNG.normal(-0.03, 0.03, (20, 1))
    expected = stats.ttest_rel(after, before, alternative="less").pvalue[0]
    others = [cell(f"m{i}", SCORES) for i in range(2)]
    old, new = (results(cell("m", table), *others) for table in (before, after))
    assert gate(old, new, Tolerance())[0].p == pytest.approx(3 * expected)


def test_a_moderate_drop_within_the_noise_is_no_regression():
    assert verdicts(cell("m", [[0.9], [0.5], [0.7]]), cell("m", [[0.6], [0.8], [0.6]])) == {
        "doubtful"
    }


@pytest.mark.parametrize(
    ("shape", "seedless"),
    [
        ((1, 1, 1), False),
        ((1, 3, 1), False),
        ((1, 2, 1), True),
        ((1, 20, 2), False),
        ((1, 4, 10), False),
        ((3, 4, 1), False),
        ((9, 1, 1), True),
    ],
)
@pytest.mark.parametrize(
    ("metric", "fall"), [("accuracy", -0.06), ("rmse", 0.11), ("f1", -0.21), ("log_loss", 0.37)]
)
def test_a_large_fall_fails_where_runs_are_too_few_to_test(shape, seedless, metric, fall):
    """All of the fall is in one run, so that no test finds it significant."""
    before = np.full(shape, 0.9)
    after = before.copy()
    after[0, 0, 0] += fall * before.size
    old, new = (results(cell("m", t, metric=metric, seedless=seedless)) for t in (before, after))
    (found,) = gate(old, new, Tolerance())
    assert (found.verdict, found.detail) == ("regressed", "too large to pass")
    assert gate(new, old, Tolerance())[0].verdict not in FAILING
    assert gate(old, new, Tolerance(0.5, 0.5))[0].verdict == "unchanged"


@pytest.mark.parametrize("shape", [(1, 10, 10), (1, 1, 5), (1, 30, 1), (10, 1, 1)])
def test_with_enough_runs_only_the_test_judges_a_large_fall(shape):
    before = np.full(shape, 0.5)
    after = before.copy()
    after[0, 0, 0] += 0.11 * before.size
    old, new = (cell("m", table, metric="log_loss") for table in (before, after))
    assert verdicts(old, new) == {"doubtful"}


@pytest.mark.parametrize("metric", METRICS.values(), ids=list(METRICS))
def test_a_fall_in_any_stored_metric_fails(metric):
    worse = SCORES - 0.02 * metric.sign + RNG.normal(0, 0.002, SCORES.shape)
    old, new = (with_scores(cell("m", SCORES), **{metric.name: t}) for t in (SCORES, worse))
    found = gate(results(old), results(new), Tolerance())
    assert [(f.measure, f.verdict) for f in found if f.verdict in FAILING] == [
        (metric.name, "regressed")
    ]


@pytest.mark.parametrize("runs", [1, SCORES.size])
@pytest.mark.parametrize("key", ["log_loss", "cost@1"])
def test_a_metric_that_becomes_undefined_fails(key, runs):
    old = costing(1)
    old.cells = [with_scores(old.cells[0], log_loss=SCORES)]
    new = old.model_copy(deep=True)
    for run in new.cells[0].runs[:runs]:
        run.scores[key] = None
    failing = [f for f in gate(old, new, Tolerance()) if f.verdict in FAILING]
    assert [(f.measure, f.verdict) for f in failing] == [(key.partition("@")[0], "missing")]


def test_another_shared_checkpoint_is_named():
    shared = recipe(shared_pretraining=True)
    one, other = (
        results(cell("m", SCORES, recipe=shared, repeat={"pretrainings": {0: (d, 1)}}))
        for d in "ab"
    )
    assert (differences(one, one), "tell chance" in differences(one, other)[0]) == ([], True)


def test_false_alarms_stay_near_1_in_100_where_seeds_matter():
    def night():
        return results(
            cell("m", SCORES + RNG.normal(0, 0.02, (1, 5)) + RNG.normal(0, 0.02, (20, 5)))
        )

    alarms = sum(gate(night(), night(), Tolerance())[0].verdict == "regressed" for _ in range(150))
    assert alarms <= 5


def lacking(status):
    return unscored("m", status)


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
        (lacking("unavailable"), lacking("pending"), {"failed"}),
        (cell("m", [[[0.5]], [[0.5]]]), cell("m", [[0.5]]), {"missing", "unchanged"}),
        (cell("m", [[0.5]]), cell("m", [[[0.5]], [[0.1]]]), {"unchanged"}),
        (cell("m", [[0.5]]), cell("m", [[0.5]], split="two"), {"incomparable"}),
        (cell("m", [[0.5]], metric="auroc"), cell("m", [[0.5]]), {"missing"}),
        (cell("m", [[0.5]]), cell("m", [[0.47]]), {"untested"}),
        (cell("m", [[0.5]], seedless=True), cell("m", [[0.47]], seedless=True), {"regressed"}),
    ],
)
def test_runs_that_are_missing_or_cannot_be_paired(old, new, expected):
    assert verdicts(old, new) == expected


@pytest.mark.parametrize(
    ("costs", "hardware", "verdict"),
    [([2, 2, 1], "a", "slower"), ([9, 1, 1], "a", "unchanged"), ([2, 2, 2], "b", "untested")],
)
def test_time_is_judged_by_the_median_job_on_the_same_hardware(costs, hardware, verdict):
    def timed(seeds_costs, machine):
        jobs = {"costs": {f"fit {seed}": cost for seed, cost in enumerate(seeds_costs)}}
        return results(cell("m", SCORES, repeat=jobs, provenance=made_on(hardware=machine)))

    assert gate(timed([1, 1, 1], "a"), timed(costs, hardware), Tolerance())[-1].verdict == verdict


def test_a_benchmark_that_halves_or_vanishes_fails():
    found = ratios({"a": 4, "b": 4, "c": 4}, {"a": 2, "b": 3.5, "d": 1}, gated=True)
    assert [finding.verdict in FAILING for finding in found] == [True, False, True, False]


def test_the_command_says_what_moved_and_what_differs_and_writes_junit(cli):
    def made(version):
        return recipe(libraries={"torch": version})

    for folder, drop, version in [("old", 0, "2.11"), ("same", 0, "2.11"), ("new", 0.02, "2.13")]:
        cells = cell("a<|\x07b", SCORES - drop, recipe=made(version)), cell("fine", SCORES)
        Store(Path(folder), "e", "laptop").add(results(*cells))
    codes = []
    for folder in ("same", "old", "absent", "new"):
        code, printed, _ = cli("compare", "e", "--baseline", "old", "--results", folder)
        codes.append(code)
    assert codes == [0, 2, 2, 1]
    assert printed == Path("reports/e/laptop-compare.md").read_text("utf-8")
    for text in ("fails", "−0.0200", "torch was 2.11 and is 2.13"):
        assert text in printed
    (suite,) = ElementTree.parse("reports/e/laptop-compare.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [case.get("classname") for case in suite if len(case)] == ["a<| b"]


def test_an_earlier_score_does_not_hide_that_the_latest_attempt_failed():
    failed = cell("m", SCORES * np.nan, recipe=recipe(code="edited"), requested=2)
    assert verdicts(cell("m", SCORES), [cell("m", SCORES, requested=1), failed]) == {"missing"}


def test_over_repeats_the_repeat_is_the_unit():
    rng = np.random.default_rng(1)
    before = rng.normal(0.7, 0.05, (6, 20, 1))
    drops = np.array([0.01, 0.03, 0.02, 0.04, 0.0, 0.02])
    after = before - drops[:, None, None]
    (found,) = gate(results(cell("m", before)), results(cell("m", after)), Tolerance())
    error = drops.std(ddof=1) * (1 / 6 + 1 / 0.8**2 - 1) ** 0.5  # as in docs/statistics.md
    assert found.p == pytest.approx(stats.t.sf(drops.mean() / error, 5))
    assert (found.before - found.after, found.verdict) == (pytest.approx(0.02), "doubtful")
    assert verdicts(cell("m", before), cell("m", before - 0.02)) == {"regressed"}


def test_another_split_in_a_later_repeat_is_incomparable():
    old, new = (cell("m", [SCORES, SCORES]) for _ in range(2))
    new.repeats[1].split = "other columns"
    assert verdicts(old, new) == {"incomparable"}


def test_jobs_of_every_repeat_are_timed():
    old, new = (cell("m", [SCORES] * 3, repeat={"costs": {"fit 0": cost}}) for cost in (1, 2))
    assert verdicts(old, new) == {"unchanged", "slower"}


def costing(level, key="cost@1", metric="accuracy", **fields):
    cost = StoredMetric(key=key, definition=Metric(name="cost", higher_is_better=False, **fields))
    made = with_scores(cell("m", SCORES), **{key: SCORES - SCORES.mean() + level})
    return results(made, metric=metric, metrics={"cost": cost})


@pytest.mark.parametrize(
    ("fields", "passing", "failing"),
    [
        ({}, 100.004, 100.006),
        ({"relative": True}, 100.9, 101.1),
        ({"tolerance": 3}, 102.9, 103.1),
        ({"tolerance": 0.1, "relative": True}, 109, 111),
    ],
)
def test_a_users_metric_has_its_own_direction_and_tolerance(fields, passing, failing):
    found = [
        gate(costing(100, **fields), costing(level, **fields), Tolerance())[-1]
        for level in (passing, failing, 50)
    ]
    assert {finding.measure for finding in found} == {"cost"}
    assert [finding.verdict for finding in found] == ["unchanged", "regressed", "improved"]


def test_a_users_metric_that_is_edited_or_absent_fails_only_where_it_leads():
    def found(metric):
        sides = costing(200, "cost@2", metric), results(cell("m", SCORES))
        return [gate(costing(100, metric=metric), new, Tolerance())[-1].verdict for new in sides]

    assert found("cost") == ["incomparable", "missing"]
    assert found("accuracy") == ["unchanged", "unchanged"]


def test_a_patch_release_and_an_edit_to_fewtab_are_named_though_no_key_holds_them():
    old, new = (
        results(
            cell("m", SCORES, provenance=made_on(libraries={"numpy": v}, modules={"fewtab.nn": v}))
        )
        for v in ("2.4.1", "2.4.2")
    )
    assert differences(old, new) == [
        "m: numpy was 2.4.1 and is 2.4.2.",
        "m: the files of fewtab.nn were edited.",
    ]


def test_a_method_whose_parameters_were_edited_is_compared_with_its_baseline():
    def side(steps, drop):
        made = recipe(code=f"code {steps}", parameters=str(steps))
        said = Provenance(parameters={"steps": steps})
        return results(cell(f"m[steps={steps}]", SCORES - drop, recipe=made, provenance=said))

    for drop, verdict in [(0, "unchanged"), (0.02, "regressed")]:
        (found,) = gate(side(60, 0), side(61, drop), Tolerance())
        assert (found.address[2], found.verdict) == ("m[steps=61]", verdict)
    code, parameter = differences(side(60, 0), side(61, 0))
    assert "code changed" in code and "steps was 60 and is 61" in parameter


def test_each_point_of_an_edited_grid_is_compared_with_its_own_baseline():
    old = [cell(f"m[steps=60,width={width}]", SCORES + width / 100) for width in (8, 16)]
    new = [cell(f"m[steps=61,width={width}]", SCORES + width / 100) for width in (16, 8)]
    assert verdicts(old, new) == {"unchanged"}


@pytest.mark.parametrize("names", [["m[steps=61]", "m[steps=62]"], ["other[steps=60]"]])
def test_a_method_with_no_single_successor_is_missing_and_named(names):
    old, new = [cell("m[steps=60]", SCORES)], [cell(name, SCORES) for name in names]
    assert verdicts(old, new) == {"missing", "new"}
    gone, added = differences(results(*old), results(*new))
    assert "m[steps=60]" in gone and all(name in added for name in names)


def test_changed_data_is_named_whatever_the_parameters_say():
    def side(split, text):
        said = Provenance(parameters={"mode": text})
        made = recipe(parameters=text)
        return results(cell("m", SCORES, "wine", split=split, recipe=made, provenance=said))

    data, parameter = differences(side("one", "data or noise"), side("two", "plain"))
    assert "wine" in data and "mode was data or noise and is plain" in parameter


def test_the_summary_has_every_failing_row(cli):
    for folder, drop in [("old", 0), ("new", 0.02)]:
        cells = (cell(f"m{i}", SCORES[:6, :1] - drop) for i in range(101))
        Store(Path(folder), "e", "laptop").add(results(*cells))
    printed = cli("compare", "e", "--baseline", "old", "--results", "new")[1]
    assert printed.count("| regressed |") == 101
