import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fewtab.statistics import cells, compare, crossed, holm, standings, summarise
from fewtab.statistics.ranks import friedman, wilcoxon
from tests.made_up import cell, results

seeds = st.integers(0, 10**6)


def scores(*made):
    found = cells(results(*made).frame(), "accuracy", "rmse")
    return [found[stored.address] for stored in made]


def test_the_crossed_test_by_hand():

    estimate = crossed(np.array([[1.0, 3], [2, 6], [4, 10]]))
    a, b, e = 2 * np.var([2, 4, 7], ddof=1), 3 * np.var([7 / 3, 19 / 3], ddof=1), 2
    assert (a, b) == pytest.approx((38 / 3, 24))
    v = a + b - e
    assert estimate == pytest.approx((13 / 3, (v / 6) ** 0.5, v**2 / (a**2 / 2 + b**2 + e**2 / 2)))


@pytest.mark.parametrize(
    ("spread", "rate", "naive"),
    [
        ((0, 0, 1), 0.022, 0.05),
        ((1, 0, 1), 0.046, 0.41),
        ((1, 0.5, 1), 0.05, 0.49),
        ((1, 1, 1), 0.05, 0.6),
    ],
)
def test_false_positives_stay_at_five_percent_where_a_t_test_on_runs_fails(spread, rate, naive):
    rng = np.random.default_rng(0)
    shapes = (4000, 30, 1), (4000, 1, 10), (4000, 30, 10)
    tables = sum(
        scale * rng.normal(size=shape) for scale, shape in zip(spread, shapes, strict=True)
    )
    assert np.mean([crossed(table).p() < 0.05 for table in tables]) == pytest.approx(
        rate, abs=0.012
    )
    on_runs = stats.ttest_1samp(tables.reshape(4000, -1), 0, axis=1).pvalue
    assert np.mean(on_runs < 0.05) == pytest.approx(naive, abs=0.03)


@given(seeds, st.sampled_from([(12, 1), (1, 5)]))
def test_with_one_seed_or_one_subset_it_is_the_paired_t_test(seed, shape):
    a, b = np.random.default_rng(seed).random((2, *shape))
    difference = compare(*scores(cell("a", a), cell("b", b))).difference
    expected = stats.ttest_rel(a.ravel(), b.ravel())
    assert difference.p() == pytest.approx(expected.pvalue)
    assert difference.interval() == pytest.approx(tuple(expected.confidence_interval()))


@given(seeds)
def test_seeds_that_do_not_matter_add_no_confidence(seed):
    column = np.random.default_rng(seed).random((8, 1))
    assert crossed(np.tile(column, 10)) == pytest.approx(crossed(column))


@given(seeds, st.floats(1e-6, 1e6))
def test_p_ignores_units_and_the_order_of_the_methods(seed, unit):
    a, b = np.random.default_rng(seed).random((2, 6, 3))
    one, other = (
        compare(*scores(cell("a", a), cell("b", b))),
        compare(*scores(cell("b", b * unit), cell("a", a * unit))),
    )
    assert one.difference.p() == pytest.approx(other.difference.p())
    assert one.sign == -other.sign


def test_equal_differences_get_the_sign_test():
    one_row_behind = np.array([[34 / 36 - 35 / 36, 30 / 36 - 31 / 36]])
    assert crossed(one_row_behind).p() == stats.binomtest(2, 2).pvalue


def test_identical_scores_are_no_difference():
    table = np.random.default_rng(0).random((5, 3))
    comparison = compare(*scores(cell("a", table), cell("b", table * (1 + 1e-15))))
    assert (comparison.difference.p(), comparison.sign) == (1, 0)


def test_a_deterministic_run_stands_for_every_seed_and_a_single_seed_does_not():
    table = np.random.default_rng(0).random((6, 4))
    many, fixed, single, reference = scores(
        cell("many", table),
        cell("fixed", table[:, :1] / 2, seedless=True),
        cell("single", table[:, :1] / 2),
        cell("reference", [[0.5]], seedless=True, reference=True),
    )
    assert compare(many, fixed).difference == pytest.approx(crossed(table - table[:, :1] / 2))
    assert compare(many, single)[1:3] == (6, 1)
    assert compare(many, reference).difference == pytest.approx(crossed(table - 0.5))


def test_a_failed_run_costs_its_support_set_and_is_never_imputed():
    a, b = np.random.default_rng(0).random((2, 30, 10))
    a[4, 7] = np.nan
    first, second = scores(cell("a", a), cell("b", b))
    assert (len(first.values), first.planned) == (299, 300)
    assert summarise(first)[:2] == pytest.approx((np.nanmean(a), np.nanstd(a, ddof=1)))
    comparison = compare(first, second)
    assert comparison[1:3] == (29, 10)
    assert comparison.difference == pytest.approx(crossed(np.delete(a - b, 4, axis=0)))


def test_other_splits_are_never_paired():
    assert (
        compare(*scores(cell("a", [[0.1], [0.2]]), cell("b", [[0.3], [0.5]], split="two"))) is None
    )


def test_holm_by_hand():
    corrected = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.6, "e": 0.7})
    assert corrected == pytest.approx({"a": 0.05, "c": 0.12, "b": 0.12, "d": 1, "e": 1})


@given(seeds, st.integers(3, 8), st.booleans())
def test_wilcoxon_agrees_with_scipy(seed, n, ties):
    differences = np.random.default_rng(seed).normal(0.5, size=n)
    differences = np.sign(differences) * np.ceil(abs(differences)) if ties else differences
    method = stats.PermutationMethod() if ties else "exact"
    expected = stats.wilcoxon(differences, method=method).pvalue
    assert wilcoxon(np.append(differences, 0)) == pytest.approx(expected)


def test_friedman_by_hand():
    # Rank sums 3.5, 6.5 and 8 lie 10.5 in squares from their mean, and the ranks 5.5 from theirs.
    # With two degrees of freedom, the tail of chi-squared is exp(-x / 2).
    ranks = np.array([[1, 2, 3], [1.5, 1.5, 3], [1, 3, 2]])
    assert friedman(ranks) == pytest.approx(np.exp(-(2 * 10.5 / 5.5) / 2))


@pytest.mark.parametrize("ranks", [[[2, 2, 2]] * 4, [[1, 2, 3], [3, 2, 1]]])
def test_equal_mean_ranks_are_no_difference(ranks):
    assert friedman(np.array(ranks)) == 1


def standing(datasets, *more):
    made = [
        cell(method, [[value]], f"d{i}", metric)
        for i in range(datasets)
        for metric, values in [("rmse", (1, 2, 3)) if i % 2 else ("accuracy", (0.9, 0.8, 0.7))]
        for method, value in zip("abc", values, strict=True)
    ] + list(more)
    return standings(
        {(c.dataset, c.method): s for c, s in zip(made, scores(*made), strict=True)}, "b"
    )


def test_ranks_follow_each_metrics_direction():
    found = standing(7)
    assert found.ranks == {"a": 1, "b": 2, "c": 3}
    assert found.records == {"a": (7, 0, 0), "c": (0, 0, 7)}
    assert found.wilcoxon == pytest.approx({"a": 4 / 2**7, "c": 4 / 2**7})


def test_with_too_few_datasets_there_is_no_wilcoxon_test():
    assert standing(6).wilcoxon == {}


def test_ranks_leave_out_references_and_methods_with_gaps():
    references = [cell("r", [[1.0]], f"d{i}", reference=True) for i in (0, 2)]
    found = standing(3, cell("once", [[1.0]], "d0"), *references)
    assert (list(found.ranks), len(found.datasets)) == (["a", "b", "c"], 3)
