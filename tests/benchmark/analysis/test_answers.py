"""One pooled test answers each question. The expected figures come from SciPy alone."""

import numpy as np
import pytest
from scipy import stats

from fewtab.analysis.answers import answers
from fewtab.analysis.selection import select
from fewtab.config.scope import Scope
from fewtab.results.narrowing import Choice
from fewtab.statistics.pooled import Outcome
from tests.made_up import cell, duel, results, unscored

QUESTION = {"setting": "5-shot", "better": ["a"], "worse": ["b"]}
#: The 97.5% point of Student's t for the ten support sets of a `duel`.
T = 2.262157


def asked(*cells, question=None, **description):
    return results(*cells, **{"questions": [QUESTION | (question or {})]} | description)


def answer_to(*cells, **description):
    return answers(select(asked(*cells, **description)))[0]


def finding(*cells, **description):
    (found,) = answer_to(*cells, **description).findings
    return found


def published(**figures):
    rows = {m: {name: pair[i] for name, pair in figures.items()} for i, m in enumerate("ab")}
    return [{"source": "a paper", "setting": "5-shot", "figures": rows}]


@pytest.mark.parametrize(
    ("low", "high", "theirs", "outcome"),
    [
        (0.0001, 0.05, None, Outcome.YES),
        (0.0001, 0.002, None, Outcome.YES),  # However small it is.
        (-0.0001, 0.05, None, Outcome.UNKNOWN),
        (-0.0001, 0.0099, None, Outcome.NO),
        (-0.05, 0.0101, None, Outcome.UNKNOWN),
        (-0.05, -0.02, None, Outcome.NO),
        (-0.01, 0.0039, 0.004, Outcome.NO),
        (-0.01, 0.0041, 0.004, Outcome.UNKNOWN),
        (-0.01, 0.0099, 0.1, Outcome.NO),
        (-0.01, 0.0101, 0.1, Outcome.UNKNOWN),  # A large published gain does not raise the limit.
    ],
)
def test_the_interval_decides_between_the_three_answers(low, high, theirs, outcome):
    figures = published(d=(0.6 + theirs, 0.6)) if theirs else []
    found = finding(*duel((low + high) / 2, (high - low) / 2 / T), published=figures)
    assert found.decision[:3] == (outcome, pytest.approx(low, 1e-3), pytest.approx(high, 1e-3))
    assert found.published == pytest.approx(theirs)


def test_intervals_are_corrected_for_every_question_that_could_be_tested():
    cells = duel(0.025, 0.01)
    assert finding(*cells).decision.outcome is Outcome.YES
    found = finding(*cells, question={"worse": ["b", "c", "e", "f"]})
    assert found.decision.outcome is Outcome.UNKNOWN
    assert found.decision[1:3] == pytest.approx(stats.t.interval(1 - 0.05 / 4, 9, 0.025, 0.01))


def test_datasets_weigh_alike_whatever_their_runs_and_their_noise():
    found = finding(*duel(0.01, 0.003, "d", subsets=40), *duel(0.07, 0.004, "e", subsets=5))
    freedom = 2 * 4  # the cap, as Satterthwaite would give 9.5
    assert (found.datasets, found.gain) == (["d", "e"], pytest.approx(0.04))
    assert found.decision[1:3] == pytest.approx(stats.t.interval(0.95, freedom, 0.04, 0.005 / 2))


def test_over_repeats_the_error_allows_for_the_rows_that_they_share():
    gains = np.array([0.02, 0.05, 0.03, 0.06])
    found = finding(cell("a", 0.5 + gains[:, None, None]), cell("b", [[[0.5]]] * 4))
    error = gains.std(ddof=1) * (1 / 4 + 1 / 0.8**2 - 1) ** 0.5
    assert found.decision[1:3] == pytest.approx(stats.t.interval(0.95, 3, 0.04, error))
    assert not found.one_split and finding(*duel(0.1, 0.01)).one_split


def test_regression_is_apart_and_its_gain_is_a_share_of_the_rivals_error():
    small = duel(-0.2, 0.006, "r", level=2, metric="rmse")
    large = duel(-20, 4, "s", level=1000, metric="rmse")
    figures = published(r=(3, 4), s=(95, 100), z=(0.7, 0.5))
    first, second = answer_to(*small, *large, *duel(0.03, 0.001, "z"), published=figures).findings
    assert (first.datasets, second.datasets) == (["z"], ["r", "s"])
    assert (first.gain, first.published) == pytest.approx((0.03, 0.2))
    assert (second.gain, second.published) == pytest.approx(((0.1 + 0.02) / 2, (0.25 + 0.05) / 2))
    freedom = 0.005**4 / (0.003**4 / 9 + 0.004**4 / 9)
    assert second.decision[1:3] == pytest.approx(stats.t.interval(0.95, freedom, 0.06, 0.005 / 2))


def test_a_published_gain_is_given_only_over_the_same_datasets():
    cells = *duel(0.1, 0.01), *duel(0.1, 0.01, "e")
    assert finding(*cells, published=published(d=(0.7, 0.5))).published is None
    figures = published(d=(0.7, 0.5), e=(0.6, 0.5), absent=(0.9, 0.1))
    assert finding(*cells, published=figures).published == pytest.approx(0.15)


def test_a_dataset_on_which_the_paper_claims_nothing_is_pooled_too():
    cells = *duel(0.1, 0.01), *duel(-0.06, 0.01, "unclaimed")
    found = finding(*cells, questions=[], claims=[QUESTION | {"datasets": ["d"]}])
    assert (found.datasets, found.gain) == (["d", "unclaimed"], pytest.approx(0.02))


def test_a_sample_a_copy_and_a_dataset_that_the_user_added_are_left_out():
    stored = asked(
        *duel(0.02, 0.001),
        *duel(0.02, 0.001, "d again"),
        *duel(0.3, 0.001, "e-sample", sample=True),
        *duel(0.3, 0.001, "f", sample=True),
        *duel(0.3, 0.001, "mine"),
    )
    for made in stored.cells[:4]:
        made.table = "same"
    stored.settings["5-shot"].datasets = ["d", "d again", "e", "e-sample", "f"]
    (found,) = answers(select(stored))[0].findings
    assert (found.datasets, found.gain) == (["d"], pytest.approx(0.02))


def test_a_cut_down_method_gets_no_answer_and_does_not_widen_the_others():
    limit = {"profile": "laptop", "methods": ["tiny"], "because": "It is tiny"}
    cells = *duel(0.025, 0.01), cell("tiny", [[0.1], [0.2], [0.3]])
    stored = asked(*cells, question={"worse": ["b", "tiny"]}, untestable=[limit])
    full, tiny = answers(select(stored))
    assert (tiny.findings, tiny.obstacle.reason, full.family) == ([], "It is tiny", 1)
    assert full.findings[0].decision.outcome is Outcome.YES


@pytest.mark.parametrize("failing", [0, 1])
@pytest.mark.parametrize("gain", [0.1, -0.1])
def test_one_failed_run_on_one_dataset_leaves_the_question_open(failing, gain):
    cells = duel(gain, 0.001, "e")
    cells[failing].runs[0] = cells[failing].runs[0]._replace(status="failed", scores={})
    answer = answer_to(*duel(0.1, 0.001), *cells)
    assert (answer.findings, answer.obstacle.methods, answer.family) == ([], ("ab"[failing],), 1)


def test_with_the_dataset_as_the_unit_a_family_counts_once():
    gains = {"d": 0.01, "e": 0.03, "f": 0.02, "g": 0.10, "g2": 0.06, "g3": 0.02}
    cells = [one for name, gain in gains.items() for one in duel(gain, 1e-4, name, family=name[0])]
    found = finding(*cells, question={"unit": "dataset"})
    expected = stats.ttest_1samp([0.01, 0.03, 0.02, 0.06], 0).confidence_interval()
    assert (found.gain, *found.decision[1:3]) == pytest.approx((0.03, *expected))
    assert found.decision.outcome is Outcome.UNKNOWN and not found.one_split
    assert finding(*cells).decision.outcome is Outcome.YES
    for too_few in (cells[:4], cells[4:]):  # two datasets, and four in two families
        assert answer_to(*too_few, question={"unit": "dataset"}).findings == []


def test_with_the_dataset_as_the_unit_two_repeats_are_enough():
    cells = [cell("a", [[[0.5 + i / 10]], [[0.6]]], f"d{i}") for i in range(3)]
    cells += [cell("b", [[[0.5]]] * 2, f"d{i}") for i in range(3)]
    assert finding(*cells, question={"unit": "dataset"}).gain == pytest.approx(0.1)


A = cell("a", [[0.5], [0.6], [0.7]])


@pytest.mark.parametrize(
    ("cells", "reason", "family"),
    [
        ([], "have not been made", 1),
        ([A], "have not been made", 1),
        ([A, unscored("b", "pending")], "have not been made", 1),
        ([A, unscored("b", "unavailable", "No weights")], "weights", 0),
        ([A, unscored("b", "unavailable", "Install it")], "package", 0),
        ([A, unscored("b", "unsupported")], "does not support", 0),
        ([unscored(name, "unavailable") for name in "ab"], "data was not at hand", 0),
        ([A, cell("b", [[0.5], [0.4], [0.3]], split="two")], "other data, splits", 1),
        ([A, cell("b", [[0.5], [0.4]])], "Fewer than 3 runs", 1),
        (
            [A, unscored("b", "unsupported"), *(unscored("a", "unavailable", "", d) for d in "ef")],
            "does not support",
            0,
        ),
    ],
)
def test_a_question_without_a_test_has_its_reason(cells, reason, family):
    stored = asked(*cells)
    stored.settings["5-shot"].datasets = sorted({"d", *(made.dataset for made in cells)})
    (answer,) = answers(select(stored))
    assert (answer.findings, answer.family) == ([], family) and reason in answer.obstacle.reason


def test_the_family_is_the_same_before_and_after_the_runs_exist():
    cells = [*duel(0.03, 0.01), cell("c", [[0.1], [0.2], [0.4]]), cell("guest", [[0.1]])]
    found = []
    for count in range(len(cells) + 1):
        stored = asked(*cells[:count], question={"worse": ["b", "c", "skipped"]})
        stored.settings["5-shot"].datasets = ["d"]
        skip = {"setting": "5-shot", "methods": ["skipped"], "skip": True}
        stored.scope = Scope(setting_counts=[skip])
        found.append(answers(select(stored)))
    assert {answer.family for several in found for answer in several} == {2}
    assert found[2][0].findings == found[-1][0].findings != []
    assert "leaves these runs out" in found[0][2].obstacle.reason


def test_a_view_answers_nothing_and_an_asked_metric_changes_no_answer():
    stored = asked(*duel(0.03, 0.01))
    assert answers(select(stored, Choice(methods=["a", "b"]))) == []
    assert answers(select(stored, metrics=["f1"]))[0].findings == [finding(*duel(0.03, 0.01))]
