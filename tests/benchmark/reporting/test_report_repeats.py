import numpy as np
from scipy import stats

from fewtab.results.cell import Trial
from tests.benchmark.reporting.pages import all_of, row, section, text_of
from tests.made_up import cell, recipe, results

RNG = np.random.default_rng(0)
# Repeats differ far more than the runs within one.
BASE = np.array([0.6, 0.7, 0.65, 0.75])[:, None, None] + RNG.normal(0, 0.002, (4, 10, 2))
LUCKY = (
    BASE + np.array([0.08, -0.02, 0.05, -0.03])[:, None, None] + RNG.normal(0, 0.002, BASE.shape)
)
BETTER = BASE + 0.1 + RNG.normal(0, 0.002, BASE.shape)
CLAIMS = [{"setting": "5-shot", "better": ["lucky", "good"], "worse": ["base"], "datasets": ["d"]}]


def corrected(means):
    """The mean's distribution as docs/statistics.md gives it, where a fifth of rows are scored."""
    error = means.std(ddof=1) * (1 / len(means) + 1 / 0.8**2 - 1) ** 0.5
    return stats.t(len(means) - 1, means.mean(), error)


def test_the_spread_the_interval_and_the_test_are_over_repeats():
    text = all_of(results(cell("base", BASE), cell("lucky", LUCKY)))
    means = BASE.mean(axis=(1, 2))
    assert row(text, "Method") == ["d ↑", "Runs", "Repeats"]
    assert row(text, "base") == [f"{means.mean():.4f} ± {means.std(ddof=1):.4f}", "80", "4"]
    low, high = corrected(means).interval(0.95)
    assert row(section(text, "Intervals"), "base") == [
        f"{means.mean():.4f} ({low:.4f} to {high:.4f})"
    ]
    p = 2 * corrected((LUCKY - BASE).mean(axis=(1, 2))).cdf(0)
    (difference,) = row(section(text, "Paired differences"), "lucky")
    assert difference.endswith(f"p = {p:.3f}, 4 repeats of 10×2")
    assert "standard deviation over repeats" in text and "t-test over repeats" in text
    assert "from one repeat" not in text


def test_a_gain_on_one_split_is_supported_with_its_condition_and_not_over_repeats():
    tables = {"base": BASE, "lucky": LUCKY, "good": BETTER}
    shared = recipe(shared_pretraining=True)
    once, repeated = (
        all_of(
            results(*(cell(m, t[:count], recipe=shared) for m, t in tables.items()), claims=CLAIMS)
        )
        for count in (1, 4)
    )
    assert row(once, "all claims") == [*"2000"]
    assert "holds only for that split, and for its checkpoint" in once
    assert "over repeats" not in once
    assert row(repeated, "all claims") == [*"1100"]


def test_one_repeat_pairs_with_the_first_of_several():
    alone = all_of(results(cell("base", BASE[0]), cell("lucky", LUCKY[0])))
    mixed = all_of(results(cell("base", BASE), cell("lucky", LUCKY[0])))
    expected, found = (row(section(t, "Paired differences"), "lucky")[0] for t in (alone, mixed))
    assert found == expected.replace("10×2", "1 repeat of 10×2")
    assert row(mixed, "lucky") == [
        f"**{LUCKY[0].mean():.4f} ± {LUCKY[0].std(ddof=1):.4f} ▲ ‡**",
        "20",
        "1",
    ]
    assert "Some scores rest on one split" in mixed


def test_repeats_on_other_splits_are_left_out_of_a_test():
    other = cell("good", BETTER)
    other.repeats[3].split = "other rows"
    text = all_of(results(cell("base", BASE), other))
    assert row(text, "good")[0].strip("*").endswith("‡")
    assert row(section(text, "Paired differences"), "good")[0].endswith("3 repeats of 10×2")


def test_a_reference_row_on_fewer_repeats_must_be_ahead_on_those_too():
    def is_ahead(table):
        full = cell("full", table, reference=True, seedless=True)
        return "better mean than every method" in text_of(results(cell("a", BASE[::-1]), full))

    # a has 0.75 in the first repeat, and 0.675 over all four.
    assert is_ahead([[[0.7]]] * 4) and is_ahead([[0.8]]) and not is_ahead([[0.7]])


def test_each_repeat_shows_the_parameters_that_it_chose():
    tuned = cell("a", BASE[:2])
    for number, repeat in tuned.repeats.items():
        repeat.trials, repeat.chosen = [Trial({}, 0.5, 30, "")], {"C": number}
    text = all_of(results(tuned))
    assert "| a | d, repeat 0 | C 0 | 1 |\n| a | d, repeat 1 | C 1 | 1 |" in text
    assert "the runs took 0:01:00." in text
