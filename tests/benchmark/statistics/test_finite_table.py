"""Error rates of the test over repeats, by simulation, and the simulation against scikit-learn."""

from functools import cache

import numpy as np
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

from tests.benchmark.statistics.finite_table import (
    COLUMNS,
    REPEATS,
    Case,
    correct,
    coverage,
    draw_split,
    draw_tables,
    fit_each,
    pre_trained,
    rejections,
    rejections_with,
    simulate,
)

#: Each protocol's case with the most false positives.
FEW_SHOT = Case("few-shot", "pre-trained", 200, "weak signal")
HALF = Case("few-shot, 50% test", "1-NN", 200)
SUPERVISED = Case("supervised", "1-NN", 200, seeds=5)
FOLDS = Case("10-fold", "centroid", 200, "unscaled")


@cache
def accuracies(case):
    return simulate(case, 1000 if case == HALF else 2000)


def label(value):
    return "-".join(map(str, value[:3])) if isinstance(value, Case) else None


def small_draw(case):
    rng = np.random.default_rng(0)
    x, y = draw_tables(case, rng)
    return x[:2], y, draw_split(case, 1, rng)


@pytest.mark.parametrize("case", [FEW_SHOT, HALF, SUPERVISED, FOLDS], ids=label)
@pytest.mark.parametrize(
    ("learner", "model"), [("centroid", NearestCentroid()), ("1-NN", KNeighborsClassifier(1))]
)
def test_the_simulated_learners_agree_with_scikit_learn(case, learner, model):
    drawn = small_draw(case)
    np.testing.assert_array_equal(correct(learner, *drawn, None), fit_each(model, *drawn))


@pytest.mark.parametrize("noise", [0, np.linspace(-0.3, 0.3, COLUMNS)], ids=["exact", "noisy"])
def test_the_pre_trained_learner_is_scikit_learns_with_its_centroids_moved(noise):
    x, y, split = small_draw(FEW_SHOT)
    block, expected = x[1, 1], []
    upstream = NearestCentroid().fit(block[split.upstream], y[split.upstream]).centroids_
    checkpoint = upstream - upstream.mean(axis=0) + np.array([[-1], [1]]) * noise
    for rows in split.trains:
        model = NearestCentroid().fit(block[rows], y[rows])
        model.centroids_ = 0.2 * model.centroids_ + 0.8 * (block[rows].mean(axis=0) + checkpoint)
        expected.append(model.predict(block[split.test]) == y[split.test])
    np.testing.assert_array_equal(pre_trained(x, y, split, noise)[1, 1], expected)


@pytest.mark.parametrize("case", [FEW_SHOT, HALF, SUPERVISED, FOLDS], ids=label)
def test_a_simulated_split_is_stratified_and_uses_no_row_twice(case):
    _, y, split = small_draw(case)
    assert len(split.test) == case.test_fraction * case.rows
    for train in split.trains:
        parts = [rows for rows in (split.test, train, split.upstream) if rows is not None]
        assert len(np.unique(np.concatenate(parts))) == sum(map(len, parts))
        assert not any(y[rows].sum() for rows in parts)


@pytest.mark.parametrize("case", [FEW_SHOT, HALF, SUPERVISED], ids=label)
def test_false_positives_stay_under_six_percent(case):
    rate = rejections(accuracies(case), case.test_fraction)
    assert rate == rejections_with("squared", accuracies(case), case.test_fraction) <= 0.06


@pytest.mark.parametrize(
    ("case", "least"),
    # Folds share nearly all training rows, so their intervals are too narrow, as the docs say.
    [(FEW_SHOT, 0.94), (HALF, 0.94), (SUPERVISED, 0.94), (FOLDS, 0.87)],
    ids=label,
)
def test_a_cells_interval_covers_the_true_mean(case, least):
    assert coverage(accuracies(case), case.test_fraction) >= least


@pytest.mark.parametrize("case", [FEW_SHOT, SUPERVISED], ids=label)
def test_the_plain_t_test_fails_in_both_protocols(case):
    first, second = accuracies(case).swapaxes(0, 1)
    rate = (stats.ttest_rel(first, second, axis=1).pvalue < 0.05).mean()
    assert rejections_with("plain", accuracies(case), case.test_fraction) == rate > 0.25


@pytest.mark.parametrize(
    ("rule", "case"),
    [("Nadeau and Bengio", FEW_SHOT), ("Nadeau and Bengio", SUPERVISED), ("doubled", HALF)],
    ids=label,
)
def test_smaller_corrections_are_not_enough(rule, case):
    assert rejections_with(rule, accuracies(case), case.test_fraction) > 0.06


@pytest.mark.parametrize("protocol", ["few-shot", "supervised"])
def test_ten_repeats_of_2000_rows_find_a_gain_of_ten_points(protocol):
    case = Case(protocol, "centroid", 2000, advantage=0.5)
    simulated = simulate(case, 200)
    assert 0.08 < np.mean(simulated[:, 0] - simulated[:, 1]) < 0.12
    assert rejections(simulated, case.test_fraction) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "most"),
    [
        (FEW_SHOT, 30),
        (HALF, 30),
        (SUPERVISED, 30),
        (Case("few-shot", "centroid", 2000), 10),
        (Case("supervised", "centroid", 2000, "unscaled"), 10),
    ],
    ids=label,
)
def test_false_positives_on_other_tables_with_two_to_thirty_repeats(case, most):
    simulated = simulate(case, 1000 if case == HALF else 2000, most, seed=2)
    for repeats in REPEATS:
        if repeats <= most:
            assert rejections(simulated[..., :repeats], case.test_fraction) <= 0.06, repeats


@pytest.mark.slow
def test_ten_folds_stay_just_under_six_percent():
    """The margin is 0.2 points, so it takes many tables to see."""
    assert rejections_with("squared", simulate(FOLDS, 60000), FOLDS.test_fraction) <= 0.06
