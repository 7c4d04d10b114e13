"""The verdicts as an experiment's report gives them."""

import numpy as np
import pytest

from tests.benchmark.reporting.pages import all_of, row, text_of
from tests.made_up import cell, results, unscored

RNG = np.random.default_rng(0)
LOW, HIGH = (mean + RNG.normal(0, 0.01, (10, 3)) for mean in (0.3, 0.6))
CLAIM = {"setting": "5-shot", "better": ["a"], "worse": ["b"], "datasets": ["d"]}
SO = "so 1 claim is not tested"


def page(*cells, **description):
    return all_of(results(*cells, **{"claims": [CLAIM]} | description))


def lacking(method, message="Get its weights."):
    return unscored(method, "unavailable", message)


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([cell(m, LOW, sample=True) for m in "ab"], f"data was not at hand, {SO}: d."),
        ([cell("a", LOW, "other"), *map(lacking, "ab")], f"data was not at hand, {SO}: d."),
        ([cell("a", LOW, "other")], f"have not been made, {SO}: d."),
        ([cell("a", LOW), lacking("b")], f"weights were not at hand, {SO}: b on d."),
        ([cell("a", LOW), lacking("b", "Install it.")], f"was not installed, {SO}: b on d."),
        ([cell("a", LOW)], f"have not been made, {SO}: b on d."),
        ([cell("a", LOW), cell("b", [[np.nan]])], f"may flatter the method, {SO}: b on d."),
        ([cell("a", LOW), cell("b", LOW, metric="auroc")], f"have no score, {SO}: b on d."),
        ([cell("a", LOW), cell("b", LOW, split="two")], f"other data, splits or protocols, {SO}"),
        ([cell("a", [HIGH] * 2), cell("b", [LOW] * 2)], "Fewer than 3 repeats can be paired"),
    ],
)
def test_an_untested_claim_has_its_reason(cells, reason):
    assert reason in page(*cells)


def test_an_untested_claim_names_the_upstream_table_that_may_be_the_sample():
    protocol = {"kind": "fewshot", "upstream": "big"}
    stored = results(*(cell(m, LOW, sample=True, protocol=protocol) for m in "ab"), claims=[CLAIM])
    stored.settings["5-shot"].protocol = protocol
    assert f"not at hand, with big upstream, {SO}: d." in all_of(stored)


@pytest.mark.parametrize(("profile", "tally"), [("laptop", "0001"), ("study", "1000")])
def test_a_method_is_untestable_only_under_the_profile_named(profile, tally):
    untestable = [{"profile": profile, "methods": ["b"], "because": "It is tiny"}]
    text = page(cell("a", HIGH), cell("b", LOW), untestable=untestable)
    assert row(text, "all claims") == list(tally)
    assert (f"It is tiny, {SO}: b on d." in text) == (profile == "laptop")


def test_readings_and_controls_are_tallied_apart_with_the_primary_reading_first():
    readings = [
        {"name": "guess", "setting": "5-shot", "method": "c", "found_by_comparison": True},
        {"name": "text", "setting": "5-shot", "method": "a", "primary_because": "It says so."},
    ]
    claims = [CLAIM | {"better": ["c", "a"]}, CLAIM | {"worse": ["e"], "control": True}]
    cells = [cell("a", HIGH), cell("b", LOW), cell("c", LOW - 0.1), cell("e", HIGH[::-1])]
    text = page(*cells, claims=claims, readings=readings)
    assert (
        "| text | 1 | 0 | 0 | 0 |\n| text: controls | 0 | 1 | 0 | 0 |\n| guess | 0 | 0 | 1 | 0 |"
    ) in text
    assert 'The primary reading is "text". It says so.' in text
    assert '"guess" was first tried after we had compared' in text


def test_a_report_on_one_split_says_so_before_its_first_table():
    warning = "These scores rest on one split"
    assert warning in page(cell("a", HIGH), cell("b", LOW)).split("|")[0]
    assert warning not in page(cell("a", [HIGH] * 3), cell("b", [LOW] * 3))


def test_a_hidden_method_has_no_row_and_is_named():
    text = page(cell("a", HIGH), cell("b", LOW), cell("mine", HIGH), hidden_methods=["mine"])
    assert "| mine |" not in text
    assert "This report leaves out mine," in text


def test_it_says_where_a_reference_row_beats_every_method():
    cells = [cell("a", LOW), cell("b", LOW), cell("constant", [[0.9]], reference=True)]
    assert "constant has a better mean than every method on d." in text_of(results(*cells))


def test_a_strong_third_method_does_not_hide_that_a_reference_row_beats_the_papers():
    cells = [cell("a", LOW), cell("b", HIGH), cell("constant", [[0.45]], reference=True)]
    assert "constant has a better mean than a on d." in text_of(results(*cells, compare_to="a"))
