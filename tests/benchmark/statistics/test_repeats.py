"""Tables with several repeats, and metrics that are not built in."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fewtab.evaluation.metrics import METRICS, Metric
from fewtab.statistics import (
    Scores,
    against_baseline,
    cells,
    compare,
    comparisons,
    crossed,
    standings,
    summarise,
    summary,
)

#: Scores by (repeat, subset, seed).
A, B = np.random.default_rng(0).random((2, 4, 5, 3))


def runs(method, values, **columns):
    """A results table from scores by (repeat, subset, seed), where NaN is a failed run."""
    values = np.array(values, dtype=float)
    repeat, subset, seed = np.indices(values.shape).reshape(3, -1)
    table = {"method": method, "metric": "accuracy", "value": values.ravel()}
    table |= {"repeat": repeat, "subset": subset, "seed": seed}
    table |= {"split": [f"split {number}" for number in repeat]}
    table |= {"status": np.where(np.isnan(values.ravel()), "failed", "ok")}
    return pd.DataFrame(table | columns)


def scores(*tables, metric="accuracy"):
    return list(cells(pd.concat(tables), metric).values())


def without(values, *places):
    values = values.copy()
    for place in places:
        values[place] = np.nan
    return values


def expected(means, test_fraction=0.2):
    """The mean, standard error and degrees of freedom, as docs/statistics.md gives them."""
    factor = 1 / len(means) + 1 / (1 - test_fraction) ** 2 - 1
    return pytest.approx((np.mean(means), (stats.tvar(means) * factor) ** 0.5, len(means) - 1))


def test_the_test_over_repeats_by_hand():
    # The differences 1, 2 and 6 have mean 3 and variance 7, and 7 (1/3 + 1/0.8² − 1) = 301/48.
    first, second = scores(runs("a", [[[2]], [[4]], [[9]]]), runs("b", [[[1]], [[2]], [[3]]]))
    difference = compare(first, second).difference
    assert difference == pytest.approx((3, (301 / 48) ** 0.5, 2))
    assert difference.p() == pytest.approx(2 * stats.t.sf(3 / (301 / 48) ** 0.5, 2))


def test_a_cell_knows_its_repeats():
    (cell,) = scores(runs("a", without(A, 1, (2, 0, 0)), test_fraction=0.5))
    assert (cell.repeats, len(cell.values), cell.planned) == ((0, 2, 3), 44, 60)
    assert cell.values[4, 1, 3] == A[3, 4, 1]
    assert tuple(cell.by_repeat()) == (0, 2, 3)
    part = cell.by_repeat()[2]
    assert (part.repeats, part.split, part.test_fraction) == ((2,), "split 2", 0.5)
    assert (len(part.values), part.planned, part.values[4, 1, 2]) == (14, 15, A[2, 4, 1])


def test_repeat_zero_alone_is_a_table_with_no_repeats():
    table = runs("a", A[:1])
    values = {(*place, 0): A[0][place] for place in np.ndindex(5, 3)}
    for same in table, table.drop(columns="repeat"), table.assign(repeat=None, test_fraction=None):
        assert scores(same) == [Scores("accuracy", values, 15, "split 0")]


def test_a_later_repeat_alone_is_summarised_as_one_repeat():
    (later,), (first,) = scores(runs("a", A[:1], repeat=2)), scores(runs("a", A[:1]))
    assert (later.repeats, min(later.values)) == ((2,), (0, 0, 2))
    assert summarise(later) == summarise(first)
    assert compare(later, first) is None


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"repeat": 0}, "a run twice"),
        ({"split": lambda table: table["seed"].astype(str)}, "different splits"),
        ({"repeat": lambda table: table["repeat"] / 2}, "whole numbers"),
        ({"test_fraction": 20}, "above 0 and below 1"),
        ({"test_fraction": 0}, "above 0 and below 1"),
    ],
)
def test_a_table_that_makes_no_sense_is_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        cells(runs("a", A).assign(**columns), "accuracy")


def test_the_mean_weighs_repeats_alike_and_there_is_a_deviation_over_repeats_and_over_runs():
    values = without(A, (1, slice(4)))
    means = np.nanmean(values, axis=(1, 2))
    interval = stats.t.interval(0.95, 3, means.mean(), means.std(ddof=1) * (13 / 16) ** 0.5)
    assert summarise(*scores(runs("a", values))) == pytest.approx(
        (means.mean(), means.std(ddof=1), *interval, np.nanstd(values, ddof=1))
    )


@pytest.mark.parametrize(("given", "used"), [(np.nan, 0.2), (0.5, 0.5), (0.1, 0.1)])
def test_the_repeat_is_the_unit_of_a_comparison(given, used):
    test = compare(*scores(runs("a", A, test_fraction=given), runs("b", B, test_fraction=given)))
    assert test.difference == expected((A - B).mean(axis=(1, 2)), used)
    _, subsets, seeds, _, repeats = test
    assert (subsets, seeds, repeats, pickle.loads(pickle.dumps(test)).repeats) == (5, 3, 4, 4)


def test_only_what_both_completed_on_an_equal_split_is_paired():
    second = runs("b", without(B, (1, 2, 0), 3)).replace({"split": {"split 0": "another"}})
    test = compare(*scores(runs("a", A), second))
    assert test.difference == expected([np.delete((A - B)[1], 2, 0).mean(), (A - B)[2].mean()])
    assert (test.subsets, test.seeds, test.repeats) == (4, 3, 2)


def test_one_common_repeat_gets_the_crossed_test():
    test = compare(*scores(runs("a", without(A, 0)), runs("b", B[:2])))
    assert (test.difference, test.repeats) == (crossed((A - B)[1]), 1)


def test_a_repeat_with_no_run_in_common_does_not_count():
    first, second = without(A[:2], (1, slice(2))), without(B[:2], (1, slice(2, None)))
    test = compare(*scores(runs("a", first), runs("b", second)))
    assert (test.difference, test.repeats) == (crossed((A - B)[0]), 1)


def test_deterministic_and_reference_runs_stand_for_others_within_their_repeat():
    many, fixed, reference, single = scores(
        runs("many", A, seedless=False, reference=False),
        runs("fixed", B[:, :, :1], seedless=True, reference=False),
        runs("reference", B[:, :1, :1], seedless=True, reference=True),
        runs("single", A[:, :1, :1], seedless=True, reference=False),
    )
    assert compare(many, fixed).difference == expected((A - B[:, :, :1]).mean(axis=(1, 2)))
    assert compare(reference, many).difference == expected((B[:, :1, :1] - A).mean(axis=(1, 2)))
    assert compare(single, reference).difference == expected((A - B)[:, 0, 0])
    assert compare(single.by_repeat()[1], reference) is None


def test_equal_differences_get_the_sign_test_over_repeats():
    test = compare(*scores(runs("a", A + 0.1), runs("b", A)))
    assert (test.difference.p(), test.sign) == (stats.binomtest(4, 4).pvalue, 1)


def test_gains_and_losses_that_cancel_are_no_difference():
    first, second = np.tile([[0.1], [0.2]], (8, 1, 1)), np.tile([[0.3], [0.0]], (8, 1, 1))
    assert (first - second).mean() != 0
    test = compare(*scores(runs("a", first), runs("b", second)))
    assert (test.difference.p(), test.sign) == (1, 0)


def test_a_family_leaves_out_the_baseline_references_and_cells_with_no_partner():
    a, b, c, reference = scores(
        *(runs(name, x[:1, :, :1], reference=False) for name, x in [("a", A), ("b", B)]),
        runs("c", A[:1, :, :1] + 1, reference=False),
        runs("r", A[:1, :1, :1], reference=True),
    )
    family = {("x", "a"): a, ("x", "b"): b, ("y", "b"): b, ("y", "c"): c}
    family |= {("x", "r"): reference, ("z", "a"): a}
    larger, smaller = (stats.ttest_rel(A[0, :, 0] + gain, B[0, :, 0]).pvalue for gain in (0, 1))
    assert against_baseline(family, "b") == {
        ("x", "a"): (compare(a, b), pytest.approx(larger)),
        ("y", "c"): (compare(c, b), pytest.approx(2 * smaller)),
    }
    assert against_baseline(family, "absent") == {}


def test_the_frames_end_with_the_repeats_and_correct_each_setting_apart():
    table = pd.concat(
        runs(method, values[:repeats], setting=setting)
        for method, values in [("a", A + 0.3), ("b", B)]
        for setting, repeats in [("one", 1), ("four", 4)]
    )
    assert summary(table).iloc[:2, -3:].to_dict("list") == {
        "runs": [15, 60],
        "planned": [15, 60],
        "repeats": [1, 4],
    }
    tests = comparisons(table, "b")
    assert tests.iloc[:, -1].to_dict() == tests["repeats"].to_dict() == {0: 1, 1: 4}
    assert tests["p"][0] == pytest.approx(crossed(A[0] + 0.3 - B[0]).p())


def test_a_metric_record_gives_the_direction_that_a_name_lacks():
    table = pd.concat([runs("a", A + 1, metric="cost"), runs("b", B, metric="cost")])
    assert summary(table, "cost")["mean"].tolist() == pytest.approx([A.mean() + 1, B.mean()])
    with pytest.raises(ValueError, match="Pass the Metric"):
        comparisons(table, "b", "cost")
    for higher, winner in (True, 1), (False, -1):
        cost = Metric(name="cost", higher_is_better=higher)
        assert scores(table, metric=cost)[0].definition is cost
        assert comparisons(table, "b", "accuracy", cost)["winner"].tolist() == [winner]
    with pytest.raises(ValueError, match="`name`"):
        summary(table, Metric(higher_is_better=True))


def test_a_built_in_name_brings_its_record():
    assert Scores("rmse", {(0, 0, 0): 1.0}, 1).definition is METRICS["rmse"]


@pytest.mark.parametrize("ideal", [None, 0])
def test_wilcoxon_uses_plain_differences_where_there_is_no_ideal(ideal):
    base = np.array([1000.0, 1, 2, 3, 4, 5, 6, 7])
    change = np.array([-9.0, 1.5, 2, 2.5, 3, 3.5, 4, 4.5])
    cost = Metric(name="cost", higher_is_better=False, ideal=ideal)
    family = {
        (f"d{i}", method): Scores("cost", {(0, 0, 0): value}, 1, definition=cost)
        for method, values in [("a", base + change), ("b", base)]
        for i, value in enumerate(values)
    }
    p = stats.wilcoxon(change if ideal is None else change / base).pvalue
    standing = standings(family, "b")
    assert (standing.wilcoxon, standing.records) == ({"a": pytest.approx(p)}, {"a": (1, 0, 7)})
