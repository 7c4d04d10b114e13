import csv
import html
import io
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fewtab.reporting.document import Bullets, Grid, Text
from fewtab.reporting.render.csv import csv as as_csv
from fewtab.reporting.render.markdown import markdown
from fewtab.results.runs import PENDING_MESSAGE, unscored
from fewtab.utils.errors import InputError
from tests.benchmark.reporting.pages import all_of, entries, linked, page_of, row, text_of
from tests.helpers import frame, run, write
from tests.made_up import cell, recipe, results

RNG = np.random.default_rng(0)
LOW, LEVEL, HIGH = (mean + RNG.normal(0, 0.01, (10, 3)) for mean in (0.3, 0.3, 0.6))
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def test_bold_marks_and_ranks_agree_on_the_winner_in_both_directions():
    text = all_of(
        results(
            *(cell("high", HIGH, name, name) for name in ("accuracy", "rmse")),
            *(cell("low", LOW, name, name) for name in ("accuracy", "rmse")),
            compare_to="low",
        )
    )
    high, low = (f"{table.mean():.4f} ± {table.std(ddof=1):.4f}" for table in (HIGH, LOW))
    assert row(text, "high") == [f"**{high} ▲**", f"{high} ▼", "30"]
    assert row(text, "low") == [low, f"**{low}**", "30"]
    assert "| high | 1.50 | 1 / 0 / 1 | too few datasets |" in text


def test_a_reference_is_never_bold_and_gaps_show(pictures):
    gap = LEVEL.copy()
    gap[0, 0] = np.nan
    text = all_of(
        results(
            cell("a", LOW),
            cell("gap", gap),
            cell("broken", [[np.nan]] * 2),
            cell("elsewhere", HIGH, split="two"),
            cell("oracle", [[1.0]], reference=True, seedless=True),
        )
    )
    assert row(text, "*oracle*")[0] == "*1.0000*"
    assert "(29/30)" in row(text, "gap")[0]
    assert row(text, "broken")[0] == "failed (0/2)"
    assert re.fullmatch(r"[\d. ±]+ †", row(text, "elsewhere")[0])
    assert "1 of 30 runs failed: Boom" in text


def test_a_run_that_no_command_reached_has_not_failed(pictures):
    due = cell("due", [[np.nan]] * 2)
    due.runs = [unscored(run.id, "pending", PENDING_MESSAGE) for run in due.runs]
    text = all_of(results(cell("a", LOW), due))
    assert row(text, "due")[0] == "unfinished"
    assert "2 of 2 runs unfinished" in text and "failed" not in text


CLAIMS = [
    {
        "setting": "5-shot",
        "better": ["ours"],
        "worse": ["low", "same", "high", "absent"],
        "datasets": ["d", "part"],
    }
]
PUBLISHED = [
    {
        "source": "a paper",
        "setting": "5-shot",
        "figures": {"ours": {"d": [0.25, 0.01], "part": 0.777}},
    }
]


def test_verdicts_are_computed_and_a_sample_gets_none():
    tables = {"ours": LOW, "low": LEVEL - 0.1, "same": LEVEL, "high": HIGH}
    made = [cell(m, t, d, sample=d == "part") for m, t in tables.items() for d in ("d", "part")]
    text = all_of(results(*made, claims=CLAIMS, published=PUBLISHED))
    words = [row(text, f"ours beats {name}")[2].strip("*") for name in ("low", "same", "high")]
    assert words == ["supported", "inconclusive", "contradicted"]
    assert "have not been made, so 1 claim is not tested: absent on d." in text
    assert "The complete data was not at hand, so 4 claims are not tested: part." in text
    assert row(text, "all claims") == [*"1115"]
    published = entries(linked("published"), "ours")
    assert published["d ↑"] == f"{LOW.mean():.4f} ± {LOW.std(ddof=1):.4f} (0.25 ± 0.01)"
    assert published["part ↑"].endswith(r"\* (0.777)")


def test_added_methods_change_no_verdict():
    made = [cell("ours", LOW), cell("low", LOW - 0.011 + RNG.normal(0, 0.01, (10, 3)))]
    plugins = [cell(f"plugin{i}", LEVEL) for i in range(30)]
    claims = [CLAIMS[0] | {"worse": ["low"], "datasets": ["d"]}]
    alone, crowded = (all_of(results(*made, *more, claims=claims)) for more in ([], plugins))
    assert "supported" in row(alone, "ours beats low")[2]
    assert row(alone, "ours beats low") == row(crowded, "ours beats low")


def test_departures_come_from_what_was_run():
    text = all_of(results(cell("a", LOW, departures=["epochs 3, not 200"])))
    assert "- a: epochs 3, not 200; 3 seeds, not 10; 10 support sets, not 30." in text


def test_repeats_that_differ_by_dataset_are_one_departure():
    text = all_of(results(cell("a", [LOW] * 3, "large"), cell("a", [LOW] * 5, "small")))
    assert "- a: 3 to 5 repeats, not one split; 3 seeds," in text


def test_a_remark_on_a_scored_run_does_not_read_as_the_others_failure():
    made = cell("a", LOW)
    made.runs[0] = made.runs[0]._replace(message="It is constant.")
    assert "1 of 30 runs scored with a remark: It is constant." in all_of(results(made))


def test_a_questions_caveat_stands_beside_its_answer_where_it_has_one():
    about = [{"setting": "5-shot", "better": ["a"], "worse": [name]} for name in ("b", "absent")]
    stored = results(
        cell("a", HIGH),
        cell("b", LOW),
        claims=[one | {"datasets": ["d"]} for one in about],
        questions=[one | {"text": "?", "caveat": f"Mind {one['worse'][0]}."} for one in about],
    )
    opening = text_of(stored).split("## ")[0]
    assert "Mind b." in opening and "Mind absent." not in opening


@given(st.text("|<>*_/=\\`[]()!#&~$-+. ab1\n", min_size=1).filter(str.strip))
def test_a_name_stays_text_in_markdown(name):
    blocks = [Grid([name, "x"], [[Text(name), Text("1")]]), Bullets([name]), Text(name)]
    rendered = MARKDOWN.render(markdown(blocks))
    shown = re.findall(r"<(?:th|td|li|p)(?: [^>]*)?>(.*?)</(?:th|td|li|p)>", rendered)
    plain = " ".join(name.split())
    assert list(map(html.unescape, shown)) == [plain, "x", plain, "1", plain, plain]
    assert not any("<" in part for part in shown)


@pytest.mark.parametrize("name", ["=1+1", "+A1", "-A1", "@SUM(A1)"])
def test_a_name_is_no_formula_in_csv(name):
    exported = as_csv(results(cell(name, [[-0.5]])).frame())
    (only,) = csv.DictReader(io.StringIO(exported))
    assert (only["method"], only["value"]) == (f"'{name}", "-0.5")


def test_a_name_never_becomes_a_path_or_a_formula_in_a_plot(tmp_path, pictures):
    stored = results(cell("$\\frac{$", LOW, "../d"))
    stored.settings = {"../../x": stored.settings["5-shot"]}
    stored.cells[0].setting = "../../x"
    all_of(stored)
    folders = {path.parent.name for path in tmp_path.rglob("*.*")}
    assert folders == {"e", "laptop-details", "laptop-tables", "laptop-latex"}


def test_a_plot_is_redrawn_when_its_scores_change(pictures):
    drawn = []
    for table in (LOW, HIGH):
        all_of(results(cell("a", table)))
        drawn.append(Path("reports/e/laptop-5-shot.png").read_bytes())
    assert drawn[0] != drawn[1]


def test_a_mean_over_other_support_sets_is_tested_and_ranked_on_those_in_common():
    lucky = np.vstack([HIGH[:2], LOW[2:]])
    made = [
        cell(name, table, d)
        for d in "de"
        for name, table in [("all", lucky), ("few", lucky[:2]), ("z", LOW)]
    ]
    text = all_of(results(*made))
    assert row(text, "few")[0].strip("*").endswith(" ‡")
    assert "no difference, 2×3" in text
    assert "| all | 1.50 |" in text and "| few | 1.50 | 0 / 2 / 0 |" in text


def test_each_table_is_also_csv():
    text = all_of(results(cell("=a", LOW), cell("b", HIGH)))
    tables = Path("reports/e/laptop-tables")
    assert (
        len(list(tables.glob("*.csv")))
        == len(list(tables.glob("*.tex")))
        == text.count("\n| :-- |")
    )
    header, first, _ = csv.reader((tables / "5-shot.csv").read_text("utf-8").splitlines())
    assert (header, first) == (["Method", "d ↑", "Runs"], ["'=a", *row(text, "=a")])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="there is no pdflatex")
def test_each_table_is_also_latex_that_compiles_whatever_the_names():
    names = [r"a|<*_/&%$#{}~^\input{x}", "[b]", "*c", "Järvi 表"]
    made = [
        cell(n, t, d, split="two" if n == "*c" else "one")
        for d in "de"
        for n, t in zip(names, (LOW, HIGH, LOW, LOW[:3]), strict=True)
    ]
    all_of(results(*made, compare_to="[b]"))
    paths = sorted(Path("reports/e/laptop-tables").glob("*.tex"))
    assert len(paths) > 3
    for path in paths:
        done = subprocess.run(
            ["pdflatex", "-halt-on-error", "-draftmode", path],
            capture_output=True,
            stdin=subprocess.DEVNULL,
        )
        assert done.returncode == 0, done.stdout.decode(errors="replace")[-600:]
    assert rf"\textbf{{{HIGH.mean():.4f}" in paths[0].with_name("5-shot.tex").read_text("utf-8")


def test_a_label_may_spell_its_method_as_the_list_does_and_exported_tables_name_their_metric(
    inline,
):
    text = "svm[ C = 2 ]"
    found = run(text, toml=f'references = []\n[labels]\n"{text}" = "Firm"')
    assert "| Firm |" in text_of(found)
    table = Path("reports/trial/laptop-tables/5-shot-auroc.csv").read_text("utf-8")
    assert table.startswith("AUROC")


def test_design_datasets_are_marked_and_ranks_are_also_given_without_them():
    means = {"seen": (0.9, 0.1), "new": (0.1, 0.9), "newer": (0.2, 0.8)}
    cells = [cell(m, [[pair[i]]], d) for d, pair in means.items() for i, m in enumerate("ab")]
    figure = {"kind": "ranks", "title": "Held out", "settings": ["5-shot"], "held_out": True}
    stored = results(*cells, design_datasets=["seen"], figures=[figure])
    text = all_of(stored)
    for part in (
        "seen (development)",
        "The ranks are over 2 held-out datasets",
        "| 5-shot | 2 | 2.00 | **1.00** |",
        "| b | 1.33 |",
        "| b | 1.00 |",
    ):
        assert part in text


def test_ranks_can_be_asked_for_on_another_metric_which_leaves_out_regression():
    cells = [cell("a", [[0.9]]), cell("b", [[0.6]])]
    for made, balanced in zip(cells, (0.5, 0.7), strict=True):
        made.runs[0].scores["balanced_accuracy"] = balanced
    cells += [cell("a", [[1.0]], "r", "rmse"), cell("b", [[2.0]], "r", "rmse")]
    figure = {"kind": "ranks", "title": "Ranks", "settings": ["5-shot"]}
    text = all_of(results(*cells, figures=[figure, figure | {"metric": "balanced_accuracy"}]))
    leading, balanced = text.split("a mean rank in accuracy (↑)")
    assert row(leading, "5-shot")[:3] == ["2", "**1.00**", "2.00"]
    assert row(balanced, "5-shot")[:3] == ["1", "2.00", "**1.00**"]


@pytest.mark.parametrize(
    ("experiment", "profile"),
    [("..", "README"), ("..", "laptop"), ("e", "../../README"), ("a/../..", "README"), ("", "x")],
)
def test_a_stored_name_never_leads_out_of_the_reports_folder(experiment, profile, tmp_path):
    mine = [Path("README.md"), Path("README-tables/mine.csv"), Path("laptop-tables/mine.csv")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("Mine")
    Path("reports").mkdir()
    names = {"experiment": experiment, "profile": profile}
    with pytest.raises(InputError, match="cannot be the name"):
        all_of(results(cell("a", LOW)).model_copy(update=names))
    files = {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert files == {tmp_path / path: "Mine" for path in mine}


def test_earlier_scores_shown_for_a_failed_attempt_are_marked_and_explained():
    failed = cell("a", [[np.nan]], recipe=recipe(code="edited"), requested=2)
    text = text_of(results(cell("a", LOW), failed, cell("b", HIGH)))
    assert row(text, "a")[0] == f"{LOW.mean():.4f} ± {LOW.std(ddof=1):.4f} § failed"
    assert "§" not in row(text, "b")[0] and "§ marks outdated scores" in text
    assert linked("setup").count("its code changed") == 1


def test_another_base_seed_has_a_table_of_its_own():
    text = text_of(results(cell("a", LOW), cell("a", HIGH, recipe=recipe(base_seed=1))))
    usual, other = text.split("## 5-shot, base seed 1")
    assert row(usual, "a")[0].startswith(f"**{LOW.mean():.4f}")
    assert row(other, "a")[0].startswith(f"**{HIGH.mean():.4f}")


def test_it_says_what_a_method_reads():
    text = all_of(results(cell("a", LOW, reads=("upstream", "unlabelled")), cell("b", LOW)))
    assert "When fitting, a also reads the upstream rows and unlabelled downstream rows." in text


def test_a_claim_about_a_setting_that_never_ran_is_not_tested():
    text = all_of(results(cell("ours", LOW), claims=[CLAIMS[0] | {"setting": "9-shot"}]))
    assert row(text, "all claims") == ["0", "0", "0", "8"]


def test_results_with_no_cell_or_no_score_have_a_report():
    for cells in ([], [cell("a", [[np.nan]])]):
        assert "No run has a score yet." in all_of(results(*cells))


def test_a_name_between_colons_is_no_emoji_in_the_terminal(cli):
    frame().rename(columns={"y": "label"}).assign(id=range(400)).to_csv("a.csv", index=False)
    write("trial.toml", "references = []")
    cli("run", "trial.toml", "-d", "a.csv", "--target", "label", "-m", "svm")
    assert "a.csv:label:" in cli("report", "trial.toml")[1]


def test_only_an_experiment_from_a_paper_speaks_of_the_papers_protocol():
    stored = results(cell("a", LOW))
    assert "paper's protocol" not in all_of(stored)
    stored.description = stored.description.model_copy(update={"part_of": "A paper"})
    assert "departs from the paper's protocol" in all_of(stored)


def test_a_published_method_that_we_do_not_run_has_a_row_of_its_own():
    published = [PUBLISHED[0] | {"not_run": {"Theirs": {"d": [0.5, 0.02]}}}]
    text = page_of(results(cell("ours", LOW, "d"), published=published), "published")
    assert row(text, "Theirs")[0] == "not run (0.5 ± 0.02)"
