import math

import numpy as np
import pandas as pd
import pytest

from fewtab.statistics import Scores
from fewtab.statistics.cells import Repeat
from fewtab.statistics.matches import Matches, win_shares
from fewtab.statistics.ratings import rate

NAN = math.nan


def scores(table, metric="accuracy", **fields):
    """`table` is repeats x support sets x seeds, with NaN for a run that has no score."""
    table = np.array(table, dtype=float)
    table = table.reshape(*table.shape, *[1] * (3 - table.ndim))
    values = {(s, k, r): v for (r, s, k), v in np.ndenumerate(table) if not math.isnan(v)}
    return Scores(metric, values, table.size, **fields)


def share(first, second):
    return win_shares({"a": first, "b": second}, "ab")[0, 1]


def played(dataset, family=None, methods="abcd", **tables):
    cells = {method: scores(table) for method, table in tables.items()}
    return Matches(dataset, family or dataset, win_shares(cells, methods))


def random_matches(rng, datasets, strengths, repeats=3, spread=0.7):
    """With no `spread` between datasets, Gumbel noise makes the strengths Bradley and Terry's."""
    names = "abcdefgh"[: len(strengths)]
    found = []
    for dataset in range(datasets):
        level = np.array(strengths) + spread * rng.normal(size=len(names))
        table = level[:, None] + rng.gumbel(size=(len(names), repeats))
        found.append((str(dataset), dict(zip(names, table, strict=True))))
    return names, found


def test_each_repeat_is_a_match_and_a_tie_is_half():
    assert share(scores([0.9, 0.5, 0.5, 0.5]), scores([0.1, 0.6, 0.6, 0.5])) == 1.5 / 4


def test_the_metric_says_who_wins():
    assert share(scores([1.0], "rmse"), scores([2.0], "rmse")) == 1


def test_rounding_decides_no_match():
    assert share(scores([[0.1, 0.2]]), scores([[0.3, 0.0]])) == 0.5


def test_a_match_is_on_the_support_sets_that_both_scored():
    assert share(scores([[0.6, 0.0]]), scores([[0.5, NAN]])) == 1
    assert math.isnan(share(scores([[0.6, NAN]]), scores([[NAN, 0.5]])))


def test_a_seedless_run_meets_every_seed():
    assert share(scores([[[0.5]]], seedless=True), scores([[[0.4, 0.9]]])) == 0
    assert share(scores([[[0.5]]]), scores([[[0.4, 0.9]]])) == 1


def test_repeats_on_other_splits_are_no_match():
    other = {1: Repeat("another", 0.2, 1)}
    assert share(scores([0.9, 0.1]), scores([0.5, 0.5], per_repeat=other)) == 1


def test_two_methods_have_the_rating_of_their_odds_with_one_tie_added():
    matches = [played(str(i), a=[0.5], b=[0.6 if i < 7 else 0.4]) for i in range(10)]
    found = rate(matches, "abcd", "a").methods
    assert list(found) == ["b", "a"]
    assert found["a"][:3] == (1000, 1000, 1000)
    assert found["b"].elo == pytest.approx(1000 + 400 * math.log10(7.5 / 3.5))
    assert found["b"].win_rate == 0.7
    assert found["b"].low < 1000 < found["b"].elo < found["b"].high


def test_repeats_settings_and_datasets_of_one_family_add_no_weight():
    lost = played("lost", a=[0.5], b=[0.4])
    won = [
        [played("won", a=[0.5] * 9, b=[0.6] * 9)],
        [played("won", a=[0.5], b=[0.6])] * 3,
        [played(name, "one family", a=[0.5], b=[0.6]) for name in "xyz"],
    ]
    for matches in won:
        rating = rate([lost, *matches], "abcd", "a").methods["b"]
        assert (rating.elo, rating.win_rate, rating.families) == (1000, 0.5, 2)


def test_the_datasets_of_a_family_weigh_alike_whatever_their_settings():
    matches = [played("x", "f", a=[0.5], b=[0.6])] * 3 + [played("y", "f", a=[0.5], b=[0.4])]
    assert rate(matches, "abcd", "a").methods["b"].win_rate == 0.5


def test_copies_of_a_dataset_do_not_narrow_the_interval():
    names, tables = random_matches(np.random.default_rng(0), 8, [0, 1])
    once = [played(name, methods=names, **table) for name, table in tables]
    copies = [one._replace(dataset=f"{one.dataset} {i}") for one in once for i in range(5)]
    assert rate(copies, names, "a").methods["b"][:3] == rate(once, names, "a").methods["b"][:3]


def test_a_method_that_ran_on_a_part_is_rated_there_marked_and_not_ranked():
    matches = [
        played("x", a=[0.5, 0.5], b=[0.6, 0.6], c=[0.9, 0.1]),
        played("y", a=[0.5], b=[0.4]),
        played("z", a=[0.5], b=[0.6]),
        played("alone", a=[0.5]),
    ]
    found = rate(matches, "abcd", "a")
    assert {m: (r.datasets, r.partial) for m, r in found.methods.items()} == {
        "a": (3, False),
        "b": (3, False),
        "c": (1, True),
    }
    assert found.methods["c"].win_rate == 0.5
    assert found.win_rates["b", "a"] == pytest.approx(2 / 3)
    assert found.standing.ranks == pytest.approx({"a": 5 / 3, "b": 4 / 3})


def test_a_method_that_never_loses_has_a_finite_rating_a_mark_and_no_interval():
    matches = [played(str(i), a=[0.5], b=[0.4 + i % 2 / 5], c=[0.9], d=[0.1]) for i in range(8)]
    found = rate(matches, "abcd", "a")
    assert [m for m, rating in found.methods.items() if rating.separated] == ["c", "d"]
    best, worst = found.methods["c"], found.methods["d"]
    assert 1400 < best.elo < 2000 and worst.elo == pytest.approx(2000 - best.elo)
    assert math.isnan(best.low) and math.isnan(best.high)
    assert found.is_ahead("c", "a") and not found.is_ahead("b", "a")


def test_methods_with_no_link_to_the_anchor_have_no_rating():
    matches = [played("x", a=[0.5, 0.5], b=[0.6, 0.4]), played("y", c=[0.5], d=[0.6])]
    found = rate(matches, "abcd", "a")
    assert [m for m, rating in found.methods.items() if math.isnan(rating.elo)] == ["d", "c"]
    assert found.methods["d"].win_rate == 1 and found.standing is None


def test_without_the_anchor_there_are_win_rates_and_no_ratings():
    found = rate([played(str(i), b=[0.6], c=[0.5]) for i in range(8)], "abcd", "a")
    assert all(math.isnan(rating.elo) for rating in found.methods.values())
    assert found.methods["b"].win_rate == 1
    assert rate([played("x", a=[0.5])], "abcd", "a").methods == {}


@pytest.mark.parametrize(("families", "has_interval"), [(1, False), (5, False), (6, True)])
def test_few_families_give_no_interval(families, has_interval):
    matches = [played(str(i), a=[0.5] * 3, b=[0.6, 0.4, 0.7 - i / 10]) for i in range(families)]
    rating = rate(matches, "abcd", "a").methods["b"]
    assert math.isfinite(rating.elo) and math.isfinite(rating.low) == has_interval


def test_the_order_of_the_datasets_changes_nothing():
    names, tables = random_matches(np.random.default_rng(1), 9, [0, 0.5, 1])
    matches = [played(name, methods=names, **table) for name, table in tables]
    assert rate(matches, names, "a").methods == rate(matches[::-1], names, "a").methods


def bencheval_of(tables, **options):
    from bencheval.evaluator import BenchmarkEvaluator

    rows = [
        (dataset, method, repeat, 100 - value)
        for dataset, table in tables
        for method, values in table.items()
        for repeat, value in enumerate(values)
    ]
    frame = pd.DataFrame(rows, columns=["task", "method", "repeat", "metric_error"])
    evaluator = BenchmarkEvaluator(seed_column="repeat", columns_to_agg_extra=None)
    per_task = evaluator.compute_results_per_task(frame, include_seed_col=True)
    options = {"BOOTSTRAP_ROUNDS": 1, "calibration_elo": 1000, "round_decimals": None} | options
    elo = evaluator.compute_elo(per_task, calibration_framework="a", **options)
    return elo, evaluator.compute_winrate(per_task), evaluator.compute_rank(per_task)


@pytest.mark.parametrize("partial", [False, True])
def test_ratings_agree_with_bencheval(partial):
    """With ties, and with one to three repeats a dataset."""
    names, tables = random_matches(np.random.default_rng(2), 30, [0, -0.5, 0.3, 0.8, 1.5])
    for number, (_, table) in enumerate(tables):
        table |= {method: values[: 1 + number % 3].round(1) for method, values in table.items()}
        if partial and number > 14:
            del table["d"]
    matches = [played(name, methods=names, **table) for name, table in tables]
    elo, win_rates, _ = bencheval_of(tables)
    for prior, points in [(1e-6, 0.01), (1, 5)]:
        ours = rate(matches, names, "a", prior).methods
        assert {m: r.elo for m, r in ours.items()} == pytest.approx(dict(elo["elo"]), abs=points)
    if not partial:
        assert {m: r.win_rate for m, r in ours.items()} == pytest.approx(dict(win_rates), abs=1e-6)


def test_mean_ranks_of_one_repeat_agree_with_bencheval():
    names, tables = random_matches(np.random.default_rng(3), 12, [0, 0.3, 0.8], repeats=1)
    matches = [played(name, methods=names, **table) for name, table in tables]
    assert rate(matches, names, "a").standing.ranks == pytest.approx(dict(bencheval_of(tables)[2]))


@pytest.mark.slow
def test_intervals_agree_with_bencheval():
    names, tables = random_matches(np.random.default_rng(4), 60, [0, 0.3, 0.8])
    ours = rate([played(name, methods=names, **table) for name, table in tables], names, "a")
    theirs, *_ = bencheval_of(tables, BOOTSTRAP_ROUNDS=1000, post_calibrate=False)
    for method in "bc":
        width = theirs.loc[method, ["elo+", "elo-"]].sum()
        assert ours.methods[method].high - ours.methods[method].low == pytest.approx(
            width, rel=0.15
        )


@pytest.mark.slow
@pytest.mark.parametrize("families", [6, 10, 40])
def test_intervals_cover_the_rating_of_the_population(families):
    rng, strengths = np.random.default_rng(families), [0, 0, 0.4, 0.8, 1.2]

    def sample(datasets):
        names, tables = random_matches(rng, datasets, strengths)
        return rate([played(name, methods=names, **table) for name, table in tables], names, "a")

    truth = sample(5000).methods
    covered = [
        rating.low <= truth[method].elo <= rating.high
        for _ in range(250)
        for method, rating in sample(families).methods.items()
        if method != "a" and not rating.separated
    ]
    print(f"{families} families: {np.mean(covered):.1%}")
    assert 0.92 < np.mean(covered) < 0.985
