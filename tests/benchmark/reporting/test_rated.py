"""The report of an experiment with `rated_against`."""

import re
from pathlib import Path
from urllib.parse import unquote

import pytest

from fewtab.analysis.selection import select
from fewtab.config.scope import Scope
from fewtab.evaluation.metrics import ACCURACY, AUROC
from fewtab.reporting.pages import front
from fewtab.results.cell import Pretraining
from fewtab.results.store import Store
from tests import made_up
from tests.benchmark.reporting.arena import arena, with_every_metric
from tests.benchmark.reporting.pages import (
    entries,
    linked,
    prose,
    row,
    section,
    text_of,
    write_report,
)
from tests.made_up import cell, unscored, with_scores

FEW = ("linear", "stacked-trees", "tabtoken", "carryover")


def rated(*cells, **description):
    return made_up.results(*cells, rated_against="linear", **description)


def duel(won, lost, method="mine", **fields):
    """`method` beats `linear` on `won` datasets. With one tie added, its odds are known."""
    return [
        cell(name, [[score]], f"d{i}", **fields)
        for i in range(won + lost)
        for name, score in [("linear", 0.5), (method, 0.6 if i < won else 0.4)]
    ]


def rating(text, name):
    return row(text, name)[0]


def detail(name, profile="laptop"):
    return linked(name, f"reports/e/{profile}.md")


def small(**sizes):
    return arena(**{"pairs": 4, "tables": 4, "methods": FEW, "repeats": 2, "subsets": 2} | sizes)


def test_the_answer_comes_first():
    text = text_of(rated(*duel(7, 3)))
    answer = text.split("\n\n")[2]
    # 1000 + 400 log10(7.5 / 3.5)
    assert "On 10 tasks, mine has the highest rating by accuracy, 1132 (95% interval " in answer
    assert "It is not significantly ahead of linear." in answer
    assert entries(text, "mine")["Rating by accuracy"].startswith("1132 (")
    found = entries(detail("all-tables"), "mine")
    shown = [found[title] for title in ("Win rate", "Mean rank", "Accuracy ↑", "Tasks")]
    assert shown == ["70%", "1.3", "0.540", "10"]
    assert "It is significantly ahead of every method" in text_of(rated(*duel(18, 2)))


def test_a_rival_with_few_tasks_is_not_called_close():
    text = text_of(rated(*duel(18, 2), cell("rare", [[0.1]], "d0")))
    assert "every method that can be tested. rare ran on too few tasks for a test." in text


def test_an_unsupported_task_does_not_hide_that_a_method_is_unavailable():
    cells = unscored("tabpfn", "unavailable", dataset="d0"), unscored("tabpfn", "unsupported")
    assert "We could not run tabpfn," in text_of(rated(*duel(1, 1), *cells))


def test_few_tasks_and_an_unbeaten_method_are_said_to_be_so():
    text = text_of(rated(*duel(2, 0)))
    assert rating(text, "mine") == "1280 (unbounded)"
    assert "too few tasks for intervals" in text and "one side won every match" in text


def test_held_out_tasks_lead_and_all_tasks_are_in_the_details():
    text = text_of(rated(*duel(3, 1), design_datasets=["d0", "d1"]))
    assert (
        "On 2 held-out tasks, linear and mine share the highest rating by accuracy, 1000." in text
    )
    assert rating(section(detail("all-tables"), "4 tasks, in 4 families"), "mine") == "1147"
    assert row(detail("all-tables-5-shot"), "d0 (development)")[1:] == ["0.500", "**0.600**"]


def test_a_method_on_development_tasks_alone_is_named_with_the_page_that_rates_it():
    text = text_of(rated(*duel(3, 1), cell("trial", [[0.9]], "d0"), design_datasets=["d0", "d1"]))
    before, _, after = text.partition("trial")
    assert "mine" not in before.splitlines()[-1] and "| trial" not in text
    page = re.findall(r"\]\((.*?)\)", after)[0]
    assert "| trial" in Path("reports/e", page).read_text(encoding="utf-8")


def test_tracks_are_rated_apart():
    pairs = [c.model_copy(update={"dataset": f"p{c.dataset}"}) for c in duel(1, 2, upstream="u")]
    text = text_of(rated(*duel(2, 1), *pairs))
    assert rating(section(text, "Real pairs: 3 tasks"), "mine") == "911"
    assert rating(section(text, "Split tables: 3 tasks"), "mine") == "1089"


@pytest.mark.parametrize("shared", [{"family": "d0"}, {"table": "same"}])
def test_tasks_that_share_rows_count_once(shared):
    cells = [c if c.dataset == "d3" else c.model_copy(update=shared) for c in duel(3, 1)]
    found = entries(text_of(rated(*cells)), "mine")
    assert (found["Rating by accuracy"], found["Accuracy ↑"]) == ("1000", "0.500")


def test_a_partial_method_is_marked_and_does_not_lead():
    some = [cell("some", [[score]], f"d{i}") for i, score in enumerate([0.9, 0.55])]
    text = text_of(rated(*duel(2, 1), *some))
    assert re.fullmatch(r"\d+ \\\*", rating(text, "some"))
    assert [entries(text, "some")[key] for key in ("Accuracy ↑", "Tasks")] == [*"–2"]
    assert entries(detail("all-tables"), "some")["Mean rank"] == "–"
    assert "mine has the highest rating by accuracy of the methods that ran on all" in text
    assert "some is rated higher, on a part of them." in text


def test_no_method_leads_where_each_lacks_a_task():
    pairs = [("linear", "a"), ("linear", "b"), ("a", "b")]
    cells = [
        cell(m, [[0.5 + i / 10]], f"d{n}") for n, p in enumerate(pairs) for i, m in enumerate(p)
    ]
    text = text_of(rated(*cells))
    assert "On 3 tasks, no method leads" in text and "has the highest rating" not in text
    assert "| 3 tasks | accuracy | – | – |" in section(text, "By setting and task type")


def test_fewer_repeats_and_failed_runs_are_marked_and_never_imputed():
    nan = float("nan")
    text = text_of(
        rated(
            cell("linear", [[[0.5], [0.9]], [[0.5], [0.5]]]),
            cell("short", [[[0.6], [0.9]]]),
            cell("failing", [[[0.6], [nan]], [[0.4], [0.4]]]),
        )
    )
    assert "‡" in rating(text, "short")
    assert "Runs of failing failed, in 1 cell." in text
    wins = section(detail("all-tables"), "Win rates of the row against the column")
    assert entries(wins, "linear") == {"short": "0%", "failing": "100%", "linear": "–"}


def test_scores_on_another_split_play_no_match():
    text = text_of(rated(*duel(1, 1), cell("stale", [[0.9]], "d0", split="another")))
    assert "| stale |" not in text
    assert "leave out 1 cell of stale, from other data or splits." in text
    assert "cannot rate stale, for lack of runs in common" in text


def regression():
    errors = {"small": (1.0, 0.5, 2.0), "large": (800.0, 1000.0, 100.0)}
    return [
        cell(name, [[error]], dataset, "rmse", reference=name == "constant")
        for dataset in errors
        for name, error in zip(("linear", "mine", "constant"), errors[dataset], strict=True)
    ]


def test_regression_is_relative_to_the_constant_also_where_a_view_hides_it():
    text = text_of(rated(*regression()))
    assert entries(text, "linear")["Relative RMSE ↓"] == "2.000"  # √(0.5 × 8)
    assert entries(text, "*constant*")["Relative RMSE ↓"] == "*1.000*"
    assert "No method's mean RMSE is as good as that of constant." in text
    assert row(detail("all-tables-5-shot"), "small")[1:] == ["0.500", "**0.250**", "*1.000*"]
    narrow = text_of(rated(*regression()), methods=["linear", "mine"])
    assert entries(narrow, "linear")["Relative RMSE ↓"] == "2.000"


def test_errors_in_their_own_units_are_not_averaged():
    text = text_of(rated(*regression()[:-1]))
    assert "RMSE ↓" not in " ".join(row(text, "Method"))
    assert row(detail("all-tables-5-shot"), "large")[:3] == ["RMSE ↓", "**800.0**", "1000.0"]


def test_the_cost_has_the_pre_training():
    cells = duel(1, 1)
    for made, seconds in zip(cells, (1, 1, 1, 99), strict=True):
        made.runs = [run._replace(seconds=1.0) for run in made.runs]
        if made.method == "mine":
            made.repeats[0].pretrainings = {0: Pretraining(made.dataset, seconds)}
    text = text_of(rated(*cells))
    assert [entries(text, name)["Seconds"] for name in ("linear", "mine")] == ["1.0", "14"]


def test_views_choose_the_anchor_the_tasks_and_the_labels():
    stored = rated(*duel(2, 1), *duel(0, 3, "other")[1::2], labels={"mine": "Mine"})
    text = text_of(stored, methods=["linear"], against="Mine", labels=[("linear", "LR")])
    assert (rating(text, "Mine"), rating(text, "LR")) == ("1000", "911")
    assert Path("reports/e/view/laptop-latex/table-5-shot.tex").is_file()
    assert "On 1 task, linear has the highest rating by accuracy, 1000." in text_of(
        stored, datasets=["d2"]
    )
    text = text_of(stored, methods=["other", "mine"])
    assert "linear has no scores here, so other is put at 1000." in text


def test_the_first_metric_leads_and_another_has_a_page():
    stored = rated(*(with_scores(c, auroc=1 - c.runs[0].scores["accuracy"]) for c in duel(2, 1)))
    assert rating(text_of(stored, AUROC, ACCURACY), "mine") == "911"
    (page,) = Path("reports/e/laptop-details").glob("metric-*.md")
    assert rating(page.read_text("utf-8"), "mine") == "1089"
    text_of(stored)
    assert not page.exists()


def test_one_method_alone_or_none_still_has_a_report():
    text = text_of(rated(cell("mine", [[0.6]]), unscored("tabpfn", "unavailable")))
    assert "No two methods have runs in common" in text and "We could not run tabpfn," in text
    assert entries(text, "mine")["Accuracy ↑"] == "0.600"
    assert "none is rated" in text_of(rated(cell("constant", [[0.6]], reference=True)))
    assert "No run has a score yet." in text_of(rated(unscored("mine", "failed")))
    assert [path.name for path in Path("reports/e/laptop-details").iterdir()] == ["setup.md"]


@pytest.mark.parametrize(
    ("field", "name", "cells"), [("dataset", "table3", 9 + 3), ("method", "tabtoken", 12)]
)
def test_a_study_is_incomplete_until_every_dataset_and_method_has_run(field, name, cells):
    stored = small()
    assert "incomplete" not in text_of(stored)
    stored.cells = [made for made in stored.cells if getattr(made, field) != name]
    assert f"The study is incomplete, as runs are still due in {cells} cells" in text_of(stored)
    assert name in section(detail("notes", "study"), "Runs that are still due").lower()


def test_what_cannot_be_run_leaves_a_study_complete():
    stored = rated(*duel(1, 1), unscored("tabpfn", "unavailable", dataset="d0"))
    stored.profile, stored.scope = "study", Scope()
    stored.settings["5-shot"].methods = ["linear", "mine", "tabpfn"]
    stored.settings["5-shot"].datasets = ["d0", "d0-sample", "d1"]
    assert "incomplete" not in text_of(stored)


def test_every_link_leads_to_a_file_and_every_page_is_linked(pictures):
    stored = rated(*duel(2, 1), *duel(0, 3, "$\\other")[1::2])
    first = write_report(stored).path
    pages = {path.resolve() for path in first.parent.rglob("*.md")}
    links = {
        (page.parent / unquote(link)).resolve()
        for page in pages
        for link in re.findall(r"\]\(([^)]+)\)", page.read_text("utf-8"))
    }
    assert links == pages | {path.resolve() for path in first.parent.rglob("*.png")}
    assert len(links) == 7


def test_the_terminal_shows_a_plugin_among_the_stored_methods(cli):
    Store(Path("results"), "e", "laptop").add(rated(*duel(40, 30)))
    code, output, _ = cli("report", "e")
    assert code == 0 and max(map(len, output.splitlines())) <= 120
    assert re.search(r"mine +1049 \(\d+ to \d+\) +leader +0.514", output)


def test_the_front_page_has_the_answer():
    text = front.write([select(rated(*duel(2, 1), part_of="Ours"))], Path("reports")).read_text(
        "utf-8"
    )
    assert (
        "On 3 tasks, mine has the highest rating by accuracy, 1089, where linear has 1000." in text
    )


@pytest.mark.slow
def test_the_first_page_is_short_at_the_arenas_size():
    stored = with_every_metric(arena())
    stored.cells = [made for number, made in enumerate(stored.cells) if number % 500 != 2]
    stored.cells += [unscored(name, "unavailable", dataset="pair0") for name in ("a", "b")]
    assert sum(len(made.runs) for made in stored.cells) > 65_000
    text = text_of(stored)
    assert "The study is incomplete" in text and len(prose(text).split()) <= 600
    assert sum(path.stat().st_size for path in Path("reports").rglob("*.md")) < 300_000
