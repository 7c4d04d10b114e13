"""Tables that would look right, and are not what they seem."""

import re
from pathlib import Path

import numpy as np
import pytest

import fewtab
from fewtab.analysis.coverage import not_comparable
from fewtab.analysis.selection import select
from fewtab.results.cell import Tuning
from tests.benchmark.reporting.pages import all_of, linked, page_of, row, section, text_of
from tests.helpers import write
from tests.made_up import cell, recipe, results

SCORES = np.random.default_rng(0).normal(0.5, 0.01, (3, 10, 1))
TUNING = Tuning(space={"C": [1, 2]}, trials=2, metric="accuracy", on="support")


def latex(name, experiment="e"):
    (file,) = Path(f"reports/{experiment}/laptop-latex").glob(f"{name}-*.tex")
    return file.read_text("utf-8")


@pytest.mark.parametrize("change", [{"code": "new"}, {"parameters": "new"}])
def test_two_versions_never_share_a_row(change):
    old = [cell(method, SCORES, dataset) for method, dataset in ("ad", "af", "bd", "be")]
    text = text_of(results(*old, cell("a", SCORES, "e", recipe=recipe(**change), requested=9)))
    assert row(text, "a (earlier version)") and row(text, "a") and "mixed versions" not in text


def test_a_row_that_is_tuned_on_only_some_datasets_says_so_everywhere():
    old = [cell(method, SCORES, dataset) for method, dataset in ("ad", "af", "bd", "be")]
    stored = results(*old, cell("a", SCORES, "e", recipe=recipe(tuning=TUNING)))
    text = text_of(stored)
    assert row(text, "a (mixed versions)") and row(text, "b")
    for place in (text, latex("setup"), *not_comparable(select(stored))):
        assert "one ran on d and f, and another on e." in place
    assert r"(mixed versions)" in latex("table").replace(r"\\", " ")
    assert len([*not_comparable(select(stored))]) == 1


def test_another_device_library_or_tasks_metric_is_no_other_version():
    other = {"device": "cuda", "libraries": {"torch": "2.11"}}
    tuning = TUNING.model_copy(update={"metric": "rmse"})
    one = cell("a", SCORES, "d", recipe=recipe(tuning=TUNING))
    two = cell("a", SCORES, "e", recipe=recipe(tuning=tuning, **other))
    assert "mix" not in all_of(results(one, two))


def test_a_time_from_a_gpu_is_marked():
    on_gpu = cell("a", SCORES, "e", recipe=recipe(device="cuda"))
    costs = section(page_of(results(cell("a", SCORES, "d"), on_gpu), "setup"), "Cost")
    assert [entry.endswith("(GPU)") for entry in row(costs, "a")] == [False, True]


def test_a_method_with_fewer_runs_than_all_others_is_not_best_by_default():
    text = text_of(results(cell("a", SCORES[:2]), cell("b", SCORES + 0.2), compare_to="a"))
    assert [row(text, name)[0].startswith("**") for name in "ab"] == [False, True]
    assert re.findall(r"^(\w) & \\textbf", latex("table"), re.MULTILINE) == ["b"]
    assert "b has the best mean on d." in text


def test_the_papers_table_and_paragraph_say_what_a_method_reads():
    text_of(results(cell("a", SCORES, reads=("upstream",)), cell("b", SCORES)))
    assert "(reads upstream)" in latex("table")
    assert "a also reads the upstream rows" in latex("setup")


def test_validation_scores_are_not_called_test_scores(inline):
    fewtab.run("tutorial", "iris", "svm", repeats=2, subsets=2, score_on="validation")
    assert "scored on 24 validation rows." in latex("setup", "tutorial")
    assert "2 repeats, not 10" in linked("setup", "reports/tutorial/laptop.md")
    assert "on validation rows" in Path("reports/tutorial/laptop.md").read_text("utf-8")


def test_a_plugin_may_import_the_main_module(inline, monkeypatch):
    monkeypatch.setattr("__main__.__spec__", None)
    plugin = write("mine.py", "import __main__\nfrom sklearn.svm import SVC\nclass M(SVC): pass\n")
    runs = fewtab.run("fewshot", "iris", f"{plugin}:M", subsets=2, reports=None)
    assert set(runs["status"]) == {"ok"}


def test_a_name_without_its_parameters_finds_the_only_such_row(cli):
    cli("run", "fewshot", "-d", "iris", "-m", "svm[C=2]", "--subsets", "2")
    code, out, _ = cli("report", "fewshot", "-m", "svm")
    assert (code, "svm[C=2]" in out) == (0, True)
