from pathlib import Path

import numpy as np
import pytest

from fewtab.analysis.selection import select
from fewtab.reporting.pages import front
from tests.benchmark.reporting.pages import row
from tests.made_up import cell, results

RNG = np.random.default_rng(0)
LOW, HIGH = (mean + RNG.normal(0, 0.01, (5, 10, 1)) for mean in (0.3, 0.6))
PAIRS = {"won": (HIGH, LOW), "lost": (LOW, HIGH), "tied": (LOW, LOW[::-1])}
PAIRS["open"] = LOW + RNG.normal(0, 0.1, (5, 1, 1)), LOW
A_BEATS_B = {"setting": "5-shot", "better": ["a"], "worse": ["b"]}


def page(*cells, **description):
    return text_of(results(*cells, **{"part_of": "Paper"} | description))


def asked(*datasets, **claim):
    pairs = {name: PAIRS[name] for name in datasets if name in PAIRS}
    return results(
        *(cell(m, pair[i], name) for name, pair in pairs.items() for i, m in enumerate("ab")),
        part_of="Paper",
        claims=[A_BEATS_B | {"datasets": datasets} | claim],
        questions=[A_BEATS_B | {"text": "Does a beat b?"}],
    )


def text_of(*stored):
    return front.write([*map(select, stored)], Path("out")).read_text("utf-8")


@pytest.mark.parametrize(
    ("dataset", "answer", "counts"),
    [
        ("won", "**Yes, by ", "1–––"),
        ("lost", "**No, it does worse by ", "–1––"),
        ("open", "We cannot tell.", "––1–"),
        ("absent", "Not tested. The runs have not been made.", "–––1"),
    ],
)
def test_each_main_question_has_its_answer_and_is_counted(dataset, answer, counts):
    text = text_of(asked(dataset))
    assert row(text, "Does a beat b?")[0].startswith(answer)
    assert row(text, "[Trial](e/laptop.md)")[2:] == [*counts]


def test_an_answer_has_the_mean_gain_the_published_one_and_a_link():
    text = text_of(asked("won", "tied", gains={"won": 0.3, "tied": 0.1}))
    ours, theirs = row(text, "Does a beat b?")
    assert f"by {100 * (HIGH - LOW).mean() / 2:.1f} points of accuracy (" in ours
    assert theirs == "20.0" and "[See the report.](e/laptop.md)" in text


def test_a_question_about_several_rivals_has_a_row_for_each_and_its_caveat():
    question = A_BEATS_B | {"worse": ["b", "absent"], "caveat": "Mind this."}
    text = page(cell("a", HIGH), cell("b", LOW), labels={"b": "Bee"}, questions=[question])
    assert f"Yes, by {100 * (HIGH - LOW).mean():.1f} points" in row(text, "Does a beat Bee?")[0]
    assert row(text, "Does a beat absent?")[0].startswith("Not tested") and "Mind this." in text


def test_a_minor_question_is_only_counted():
    text = page(cell("a", HIGH), cell("b", LOW), questions=[A_BEATS_B | {"plot": False}])
    assert "Does a beat b?" not in text and row(text, "[Trial](e/laptop.md)")[2] == "1"


def test_an_experiment_is_shown_under_its_best_profile_that_has_scores():
    laptop = asked("lost")
    study, empty = (s.model_copy(update={"profile": "study"}) for s in (asked("won"), asked("x")))
    assert row(text_of(laptop, study), "[Trial](e/study.md)") == ["study", *"–1–––"]
    assert row(text_of(laptop, empty), "[Trial](e/laptop.md)") == ["laptop", *"––1––"]


def test_a_study_that_lacks_runs_is_marked():
    study = asked("won", "absent").model_copy(update={"profile": "study"})
    study.settings["5-shot"].methods, study.settings["5-shot"].datasets = ["a"], ["won", "absent"]
    assert row(text_of(study), "[Trial](e/study.md)")[0] == "study, incomplete"


def test_built_in_experiments_without_results_are_named_in_the_papers_order():
    stored = results(cell("a", LOW), part_of="TabToken")
    stored.experiment = "tabtoken-table2"
    text = text_of(stored)
    assert (
        "tabtoken-table1, tabtoken-table6, tabtoken-table8," in text.split("have not been run:")[1]
    )


def test_an_experiment_that_is_part_of_nothing_gets_no_page():
    assert front.write([select(results(cell("a", LOW)))], Path("out")) is None
    assert not Path("out").exists()


def test_it_replaces_its_own_page_and_never_a_users_readme(caplog):
    page(cell("a", LOW))
    assert "## Other" in page(cell("a", LOW), part_of="Other", questions=[A_BEATS_B])
    Path("out/README.md").write_text("Mine")
    assert front.write([select(results(cell("a", LOW), part_of="Paper"))], Path("out")) is None
    assert Path("out/README.md").read_text() == "Mine"
    assert "is left as it is" in caplog.text


def test_a_users_title_and_file_name_stay_text_in_a_link():
    stored = results(cell("a", LOW), part_of="Paper")
    stored.experiment = "my (new) run"
    stored.description = stored.description.model_copy(update={"title": "a](b) | c"})
    text = text_of(stored)
    assert r"| [a\](b) \| c](my%20%28new%29%20run/laptop.md) |" in text
