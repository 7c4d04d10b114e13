"""What stands beside a rating: gaps, other metrics, random rows, validation rows and LaTeX."""

import math
import re
from pathlib import Path

import pytest

from fewtab.cli.printing import updated_report
from fewtab.statistics.ratings import FEWEST_FAMILIES
from tests.benchmark.reporting.arena import arena, with_every_metric
from tests.benchmark.reporting.pages import entries, linked, row, section, text_of, write_report
from tests.benchmark.reporting.test_html import data_of
from tests.benchmark.reporting.test_rated import duel, rated, rating
from tests.latex import compiled, needs_latex
from tests.made_up import cell, with_scores

GAP, EACH = "Accuracy gap (points)", "All tables: ratings by each metric"
RANDOM = {"kind": "fewshot", "shots": 20, "draw": "random"}
VALIDATION = {"kind": "fewshot", "score_on": "validation"}


def with_setting(stored, name, protocol, cells, metric="accuracy"):
    changes = {"protocol": protocol, "metric": metric}
    stored.settings[name] = stored.settings["5-shot"].model_copy(update=changes)
    stored.cells += [c.model_copy(update={"setting": name, "protocol": protocol}) for c in cells]
    return stored


def test_a_gap_is_the_mean_over_families_with_students_interval():
    behind = [0.01, 0.02, 0.03, 0.04, 0.05, 0.00, 0.12]
    cells = [
        cell(name, [[0.8 - lag * (name == "linear")]], f"d{i}", family="d5" * (i > 4))
        for i, lag in enumerate(behind)
        for name in ("linear", "mine")
    ]
    text = text_of(rated(*cells))
    # The families have 1 to 6 points, so the interval is 3.5 ± 2.571 × 1.871 / √6.
    assert [entries(text, m)[GAP] for m in ("mine", "linear")] == ["leader", "−3.5 (−5.5 to −1.5)"]
    assert "−3.5 points of accuracy (−5.5 to −1.5)" in text


def test_the_page_says_how_many_tasks_a_gap_needs_for_an_interval():
    for count in (FEWEST_FAMILIES - 1, FEWEST_FAMILIES):
        text = text_of(rated(*duel(count - 1, 1)))
        assert (" to " in entries(text, "linear")[GAP]) == (count == FEWEST_FAMILIES)
        assert re.search(rf"intervals[^.;]* {FEWEST_FAMILIES} ", text)


def test_a_gap_is_on_the_runs_in_common_and_a_failure_has_none():
    text = text_of(
        rated(
            cell("linear", [[[0.6], [0.8]], [[0.99], [0.99]]]),
            cell("short", [[[0.58]]]),
            cell("failing", [[[0.5], [math.nan]], [[0.5], [0.5]]]),
            cell("constant", [[[0.5]], [[0.5]]], reference=True),
        )
    )
    found = [entries(text, name)[GAP] for name in ("short", "failing", "*constant*")]
    assert found == ["−2.0", "–", "*−34.5*"]


def test_a_gap_in_an_error_does_not_depend_on_the_targets_units():
    errors = {"small": (1.0, 1.1), "large": (1000.0, 1210.0), "exact": (0.0, 0.0)}
    cells = [
        cell(name, [[error]], dataset, "rmse")
        for dataset, pair in errors.items()
        for name, error in zip(("linear", "mine"), pair, strict=True)
    ]
    assert entries(text_of(rated(*cells)), "mine")["RMSE gap (%)"] == "+10.0"


def test_each_stored_metric_has_its_own_ratings():
    cells = [with_scores(c, log_loss=c.runs[0].scores["accuracy"]) for c in duel(2, 1)]
    table = section(text_of(rated(*cells)), EACH)
    assert entries(table, "mine") == {"Accuracy": "**1089**", "Log loss": "911"}
    gaps = section(linked("metrics"), "Gaps to each metric's leader")
    assert entries(gaps, "mine") == {GAP: "leader", "Log loss gap": "+0.033"}


def test_a_method_without_probabilities_is_not_rated_by_its_constant_or_failed_runs():
    others = [with_scores(c, log_loss=c.runs[0].scores["accuracy"]) for c in duel(2, 1)]
    ranks = with_scores(cell("svm", [[0.9]], "d0"), log_loss=None)
    prior = with_scores(cell("svm", [[0.9]], "d1"), log_loss=0.01)
    prior.runs = [run._replace(constant=True) for run in prior.runs]
    stored = rated(*others, ranks, prior, cell("svm", [[math.nan]], "d2"))
    table = section(text_of(stored), EACH)
    assert [entries(table, m)["Log loss"] for m in ("svm", "mine")] == ["no probabilities", "911"]
    assert rating(text_of(stored, "log_loss"), "svm") == "no probabilities"


@pytest.mark.parametrize(
    ("protocol", "metric"), [(RANDOM, "accuracy"), ({"kind": "fewshot", "shots": 9}, "log_loss")]
)
def test_another_draw_or_leading_metric_is_rated_apart(protocol, metric):
    cells = [with_scores(c, log_loss=1 - c.runs[0].scores["accuracy"]) for c in duel(0, 3)]
    stored = with_setting(rated(*duel(2, 1)), "other", protocol, cells, metric)
    written = write_report(stored, html=True)
    text = written.path.read_text("utf-8")
    assert rating(text, "mine") == "1089"
    found = entries(section(text, "All tables, other: 3 tasks"), "mine")
    assert (found["Rating by log loss"], found["Log loss gap"]) == ("662 (unbounded)", "+0.100")
    assert found.get(GAP) == ("−10.0" if protocol is RANDOM else None)
    assert [len(board["table"]["rows"]) for board in data_of(written.html)["boards"]] == [3, 3]
    setup = (written.latex / "setup-other.tex").read_text("utf-8")
    assert ("at random" in setup, "per class" in setup) == (protocol is RANDOM, protocol != RANDOM)


def developed():
    """The scores on test rows, and those on the held-out d2, are the only ones with 0.123."""
    test = [cell(m, [[0.123]], f"d{i}") for m in ("linear", "mine") for i in range(3)]
    cells = [*duel(2, 0), cell("linear", [[0.9]], "d2"), cell("mine", [[0.123]], "d2")]
    plain = rated(*test, design_datasets=["d0", "d1"])
    return plain, with_setting(plain.model_copy(deep=True), "checked", VALIDATION, cells)


def test_validation_scores_leave_the_report_on_test_rows_as_it_is():
    plain, both = developed()
    pages = []
    for stored in (both, plain):
        written = write_report(stored)
        own = written.path.parent.glob("laptop*/*")
        pages.append({path: path.read_bytes() for path in (written.path, *own)})
        assert Path("reports/e/validation/laptop.md").exists() == (stored is both)
    assert pages[0] == pages[1]


@pytest.mark.parametrize(("datasets", "elo"), [(["d0", "d1", "d2"], 1280), (["d1"], 1191)])
def test_a_run_on_validation_rows_prints_only_its_development_tasks(datasets, elo):
    _, stored = developed()
    ran = [c for c in stored.cells if (c.setting, c.method) == ("checked", "mine")]
    asked = stored.model_copy(update={"cells": [c for c in ran if c.dataset in datasets]})
    printed = updated_report(stored, Path("reports"), [], [], asked)
    assert re.search(rf"mine +{elo} ", printed) and re.search(r"d1 .* 0.600 \(0.500\)", printed)
    assert "0.123" not in printed and "d2" not in printed
    assert [path.name for path in Path("reports/e").iterdir()] == ["validation"]


def test_a_run_on_held_out_validation_rows_prints_no_score():
    _, stored = developed()
    asked = stored.model_copy(update={"cells": stored.cells[-1:]})
    printed = updated_report(stored, Path("reports"), [], [], asked)
    assert "1 held-out task" in printed and not re.search(r"\d\.\d", printed)


def test_only_a_users_own_method_is_called_ours():
    stored = rated(*duel(2, 1), labels={"linear": "Theirs (ours)"})
    written = write_report(stored, labels=[("mine", "Mine (ours)")])
    text = "".join(path.read_text("utf-8") for path in written.path.parent.rglob("*.tex"))
    assert "Theirs" in text and "Theirs (ours)" not in text and "Mine (ours)" in text
    stored.source = "a user's file"
    assert "Theirs (ours)" in text_of(stored)


@needs_latex
def test_the_ratings_compile_with_the_pages_figures():
    stored = with_every_metric(arena(16, 2, ("linear", "svm", "pooled-trees"), 1, 1))
    stored.description = stored.description.model_copy(update={"labels": {"svm": "svm[a_b=5%]"}})
    written = write_report(stored)
    table = (written.latex / "ratings-real-pairs.tex").read_text("utf-8")
    line = next(line for line in table.splitlines() if line.startswith("linear &"))
    figures = (" ".join(row(written.path.read_text("utf-8"), "linear")), line)
    page, latex = (re.findall(r"\d+\.?\d*", text) for text in figures)
    assert page == latex and len(page) > 6
    assert "no probabilities" in compiled(written.latex)
