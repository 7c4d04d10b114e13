from pathlib import Path

import numpy as np
import pytest

from fewtab.reporting import front
from tests.made_up import cell, results, unscored

RNG = np.random.default_rng(0)
LOW, HIGH = (mean + RNG.normal(0, 0.01, (10, 3)) for mean in (0.3, 0.6))


def claim(*datasets, worse=("b",)):
    return [{"setting": "5-shot", "better": ["a"], "worse": worse, "datasets": datasets}]


def page(*cells, **description):
    stored = results(*cells, **{"part_of": "Paper"} | description)
    return front.write([stored], Path("out")).read_text("utf-8")


def lacking(method, dataset):
    return unscored(method, "unavailable", "Get it.", dataset)


def test_each_dataset_stands_under_its_verdict_with_a_link_to_the_evidence():
    pairs = {"won": (HIGH, LOW), "lost": (LOW, HIGH), "tied": (LOW, LOW), "too": (HIGH, LOW)}
    cells = [cell(m, pair[i], name) for name, pair in pairs.items() for i, m in enumerate("ab")]
    text = page(*cells, claims=claim(*pairs, "absent"), notes=["We guessed the rate."])
    assert "| [Trial](e/laptop.md) | laptop | 2 | 1 | 1 | 1 | 0:00:00 |" in text
    assert "| a beats b | won, too | tied | lost |" in text
    assert "could explain a verdict**\n\n- We guessed the rate.\n- a and b: 3 seeds" in text


def test_supported_claims_have_our_limits_too_and_untested_ones_have_none():
    text = page(cell("a", HIGH), cell("b", LOW), claims=claim("d"), notes=["We guessed."])
    assert "| a beats b | d | – | – |" in text
    assert "- We guessed." in text
    assert "We guessed" not in page(cell("a", HIGH), claims=claim("d"), notes=["We guessed."])


def test_an_inconclusive_claim_has_our_limits_and_its_published_gain_beside_our_interval():
    gains = {"far": 0.2, "also": 0.1, "near": 0.0}
    other = LOW[::-1]  # the same mean
    cells = [cell(m, table, name) for name in gains for m, table in (("a", LOW), ("b", other))]
    text = page(*cells, claims=[claim(*gains)[0] | {"gains": gains}], notes=["We guessed."])
    assert "| a beats b | – | far, also, near | – |" in text
    assert "2 above, 1 within and 0 below." in text
    assert "- We guessed." in text


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([lacking("a", "d"), lacking("b", "d")], "The complete data was not at hand: d."),
        ([cell(m, LOW, sample=True) for m in "ab"], "The complete data was not at hand: d."),
        ([cell("a", LOW, "other")], "No runs on: d."),
        ([cell("a", LOW), lacking("b", "d")], "Its package or weights were not at hand: b."),
        ([cell("a", LOW)], "Not run: b."),
        ([cell("a", LOW), cell("b", [[np.nan]])], "No score: b on d."),
        ([cell("a", LOW), cell("b", LOW, split="two")], "can be paired: a and b on d."),
    ],
)
def test_an_untested_claim_has_its_reason(cells, reason):
    assert reason in page(*cells, claims=claim("d"))


def test_an_untested_claim_names_the_upstream_table_that_may_be_the_sample():
    protocol = {"kind": "fewshot", "upstream": "big"}
    cells = [cell(m, LOW, sample=True, protocol=protocol) for m in "ab"]
    stored = results(*cells, part_of="Paper", claims=claim("d"))
    stored.settings["5-shot"].protocol = protocol
    text = front.write([stored], Path("out")).read_text("utf-8")
    assert "not at hand: d, with big upstream." in text


def test_it_says_where_a_reference_row_beats_every_method():
    cells = [cell("a", LOW), cell("b", LOW), cell("constant", [[0.9]], reference=True)]
    assert "ahead of every method: constant on 1;" in page(*cells, claims=claim("d"))


def test_a_strong_third_method_does_not_hide_that_a_reference_row_beats_the_papers():
    cells = [cell("a", LOW), cell("b", HIGH), cell("constant", [[0.45]], reference=True)]
    assert "reference rows are ahead of a: constant on 1." in page(*cells, claims=claim("d"))


def test_built_in_experiments_without_results_are_named_in_the_papers_order():
    stored = results(cell("a", LOW), part_of="TabToken")
    stored.experiment = "tabtoken-table2"
    text = front.write([stored], Path("out")).read_text("utf-8")
    assert "without a verdict: tabtoken-table1, tabtoken-table6, tabtoken-table8," in text


def test_an_experiment_that_is_part_of_nothing_gets_no_page():
    assert front.write([results(cell("a", LOW))], Path("out")) is None
    assert not Path("out").exists()


def test_it_replaces_its_own_page_and_never_a_users_readme(caplog):
    page(cell("a", LOW))
    assert "## Other" in page(cell("a", LOW), part_of="Other")
    Path("out/README.md").write_text("Mine")
    assert front.write([results(cell("a", LOW), part_of="Paper")], Path("out")) is None
    assert Path("out/README.md").read_text() == "Mine"
    assert "is left as it is" in caplog.text


def test_a_users_title_and_file_name_stay_text_in_a_link():
    stored = results(cell("a", LOW), part_of="Paper")
    stored.experiment = "my (new) run"
    stored.description = stored.description.model_copy(update={"title": "a](b) | c"})
    text = front.write([stored], Path("out")).read_text("utf-8")
    assert r"| [a\](b) \| c](my%20%28new%29%20run/laptop.md) |" in text


@pytest.mark.parametrize(("profile", "totalled"), [("laptop", True), ("paper", False)])
def test_a_papers_verdicts_are_totalled_unless_its_profiles_differ(profile, totalled):
    first = results(cell("a", HIGH), cell("b", LOW), part_of="Paper", claims=claim("d", "absent"))
    second = first.model_copy(update={"experiment": "other", "profile": profile})
    text = front.write([first, second], Path("out")).read_text("utf-8")
    assert ("| **All** |  | 2 | 0 | 0 | 2 | 0:00:00 |" in text) == totalled
    assert ("**All**" in text) == totalled
