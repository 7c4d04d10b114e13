from pathlib import Path

import numpy as np
import pytest

from fewtab.reporting import front
from tests.benchmark.reporting.pages import row
from tests.made_up import cell, results

RNG = np.random.default_rng(0)
LOW, HIGH = (mean + RNG.normal(0, 0.01, (5, 10, 1)) for mean in (0.3, 0.6))
PAIRS = {"won": (HIGH, LOW), "lost": (LOW, HIGH), "tied": (LOW, LOW[::-1])}
A_BEATS_B = {"setting": "5-shot", "better": ["a"], "worse": ["b"]}


def page(*cells, **description):
    stored = results(*cells, **{"part_of": "Paper"} | description)
    return front.write([stored], Path("out")).read_text("utf-8")


def asked(*datasets, **claim):
    pairs = {name: PAIRS[name] for name in datasets if name in PAIRS}
    return results(
        *(cell(m, pair[i], name) for name, pair in pairs.items() for i, m in enumerate("ab")),
        part_of="Paper",
        claims=[A_BEATS_B | {"datasets": datasets} | claim],
        questions=[A_BEATS_B | {"text": "Does a beat b?"}],
    )


def text_of(*stored):
    return front.write(list(stored), Path("out")).read_text("utf-8")


@pytest.mark.parametrize(
    ("datasets", "gains", "answer"),
    [
        (["won"], {}, "Yes: 1 supported."),
        (["lost"], {}, "No: 1 contradicted."),
        (["won", "lost"], {}, "Mixed: 1 supported and 1 contradicted."),
        (["won", "tied", "absent"], {}, "In part: 1 supported and 1 inconclusive, with 1 not"),
        (["tied"], {"tied": 0.001}, "any single dataset: 1 inconclusive (1 with low power); we"),
        (["tied"], {"tied": 0.2}, "Not by the published margin: 1 inconclusive; we exclude the"),
        (["won"], {"won": 0.01}, "the published gain as too small in 1 of 1."),
        (["absent"], {}, "Not tested: not run."),
    ],
)
def test_a_question_is_answered_by_its_verdicts(datasets, gains, answer):
    assert answer in text_of(asked(*datasets, gains=gains)).split("**Does a beat b?**")[1]


def test_an_answer_has_the_mean_gain_a_link_and_a_forest_plot(pictures):
    text = text_of(asked("won", "tied", gains={"won": 0.3, "tied": 0.1}))
    assert f"mean gain on 2 datasets: {(HIGH - LOW).mean() / 2:+.4f} (" in text
    assert "; published +0.2000." in text
    assert "[Evidence: laptop profile; 5 repeats](e/laptop.md)" in text
    (picture,) = Path("out").glob("*.png")
    assert f"({picture.name})" in text


def test_a_gain_over_only_some_of_a_questions_methods_names_them():
    claim = A_BEATS_B | {"worse": ["b", "absent"]}
    text = page(
        cell("a", HIGH, "won"),
        cell("b", LOW, "won"),
        labels={"b": "Bee"},
        claims=[claim | {"datasets": ["won"]}],
        questions=[claim | {"text": "Does a beat both?"}],
    )
    assert f"gain over Bee on won: {(HIGH - LOW).mean():+.4f} (" in text


def test_an_experiment_is_shown_under_its_best_profile_that_has_scores():
    laptop = asked("lost")
    study, empty = (s.model_copy(update={"profile": "study"}) for s in (asked("won"), asked("x")))
    assert row(text_of(laptop, study), "[Trial](e/study.md)") == ["study", "1/0/0"]
    assert row(text_of(laptop, empty), "[Trial](e/laptop.md)") == ["laptop", "0/0/1"]


def test_a_study_that_lacks_runs_is_marked():
    study = asked("won", "absent").model_copy(update={"profile": "study"})
    study.settings["5-shot"].methods, study.settings["5-shot"].datasets = ["a"], ["won", "absent"]
    assert row(text_of(study), "[Trial](e/study.md)")[0] == "study, incomplete"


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
