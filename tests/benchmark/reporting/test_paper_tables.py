"""A paper's table in its own rows, columns and units."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from fewtab.config.options import Request
from fewtab.planning.plan import plan
from fewtab.reporting.render import terminal
from fewtab.utils.errors import InputError
from tests.benchmark.reporting.pages import linked, row, text_of, write_report
from tests.helpers import write
from tests.latex import call, needs_latex, text_in
from tests.made_up import cell, recipe, results, unscored

STEPS = np.array([-1, 0, 1])[:, None, None]


def three(method, mean, dataset="d", spread=0.01, **more):
    """Three repeats, with this mean and standard deviation."""
    return cell(method, mean + spread * STEPS, dataset, **more)


def paper(cells, rows, columns, figures=None, description=None, **layout):
    table = {"title": "Table 1", "setting": "5-shot", "rows": rows, "columns": columns} | layout
    source = {"source": "a paper", "setting": "5-shot", "figures": figures or {}}
    stored = results(*cells, paper_tables=[table], published=[source], **description or {})
    for heading in stored.settings.values():
        heading.methods = [*dict.fromkeys(made.method for made in cells)]
        heading.datasets = [*dict.fromkeys(made.dataset for made in cells)]
    return stored


def grid(text):
    """The first table's rows, with its header."""
    header, _, *rows = text[text.index("\n| ") + 1 :].partition("\n\n")[0].splitlines()
    return [line[2:-2].split(" | ") for line in (header, *rows)]


def test_it_has_the_papers_order_and_labels_with_our_figure_before_the_published_one():
    cells = [three("a", 0.7), three("b", 0.6), three("unlisted", 0.9)]
    cells += [three("a", 30, "r", 2, metric="rmse"), three("b", 20, "r", 1, metric="rmse")]
    figures = {"a": {"d": [0.75, 0.02], "r": 31.5}, "b": {"d": 0.5}}
    rows, columns = ["b", {"method": "a", "label": "Theirs"}], [{"dataset": "r", "places": 1}, "d"]
    stored = paper(cells, rows, columns, figures, places=3, corner="Model", note="Mind this.")
    assert grid(text := text_of(stored)) == [
        ["Model", "r ↓", "d ↑"],
        ["b", "**20.0 ± 1.0 (?)**", "0.600 ± 0.010 (0.500)"],
        ["Theirs", "30.0 ± 2.0 (31.5)", "**0.700 ± 0.010 (0.750)**"],
    ]
    assert "We fill 4 of the paper's 4 cells. Mind this." in text


def test_percent_scales_our_figure_the_published_one_and_both_spreads():
    cells, figures = [three("a", 0.7123), three("b", 0.7101)], {"a": {"d": [0.75, 0.021]}}
    text = text_of(paper(cells, ["a", "b"], ["d"], figures, places=1, percent=True, spread=True))
    assert (row(text, "a"), row(text, "b")) == (["**71.2 ± 1.0 (75.0 ± 2.1)**"], ["71.0 ± 1.0 (?)"])
    assert "in percent" in text


def test_a_gain_is_paired_over_the_repeats_that_both_have():
    cells = [three("a", 0.7, spread=0.03), cell("b", [[[0.65]], [[0.66]]])]  # 0.02 and 0.04
    columns = [{"dataset": "d", "over": name, "label": f"Over {name}"} for name in ("b", "absent")]
    figures = {"a": {"d": 0.8}, "b": {"d": 0.75}}
    text = text_of(paper(cells, ["a"], columns, figures, places=1, percent=True))
    assert row(text, "a") == ["3.0 ± 1.4 (5.0)", "not run (?)"]
    assert "gain in points of accuracy" in text


def test_facts_about_the_data_stand_beside_the_papers():
    facts = {"task": "binary", "rows": "1,000", "continuous features": "3"}
    made = three("a", 0.7, facts=facts | {"categorical features": "0"}, sizes={"test rows": 1200})
    rows = [{"quantity": name} for name in ("rows", "test rows", "feature type", "colour")]
    theirs = [{"setting": "5-shot", "figures": {"rows": {"d": "1k", "gone": "5k"}}}]
    cells = made, unscored("a", "unavailable", dataset="gone")
    assert grid(text_of(paper(cells, rows, ["d", "gone"], None, {"published_data": theirs}))) == [
        ["Method", "d", "gone"],
        ["rows", "1,000 (1k)", "no data (5k)"],
        ["test rows", "1,200 (?)", "no data (?)"],
        ["feature type", "num (?)", "no data (?)"],
        ["colour", "undefined (?)", "no data (?)"],
    ]


def test_a_change_is_the_mean_absolute_difference_over_the_tables_datasets():
    cells = [three("a", 0.7), three("a", 0.5, "e"), three("a", 0.5, "unlisted")]
    cells += [three("a", 0.6, setting="noisy"), three("a", 0.54, "e", setting="noisy")]
    cells += [three("a", 0.1, "unlisted", setting="noisy"), three("a", 0.6, setting="half")]
    rows = [{"label": name, "setting": name} for name in ("5-shot", "noisy", "half")]
    change = {"label": "Δ", "change_from": "5-shot", "figures": {"noisy": 0.02}}
    text = text_of(paper(cells, rows, ["d", "e", change], method="a", places=2))
    assert [line[-1] for line in grid(text)] == ["Δ", "–", "0.07 (0.02)", "not run (?)"]
    assert "We fill 6 of the paper's 8 cells." in text


def test_a_gain_or_a_change_from_another_protocol_keeps_its_mark():
    cells = [three("a", 0.7, protocol={"kind": "older"}), three("b", 0.6)]
    cells += [three("a", 0.6, setting="clean")]
    columns = [{"dataset": "d", "over": "b"}, {"label": "Δ", "change_from": "clean"}]
    text = text_of(paper(cells, ["a"], columns, places=2))
    assert row(text, "a") == ["0.10 ± 0.00 †", "0.10 †"]


def test_each_gap_has_its_reason_and_a_blank_cell_is_not_counted():
    gaps = {
        "no weights": unscored("m0", "unavailable", "Fetch its weights."),
        "not installed": unscored("m1", "unavailable", "Install it."),
        "unsupported": unscored("m2", "unsupported"),
        "unfinished": unscored("m3", "pending"),
        "failed (0/1)": cell("m4", [[np.nan]]),
        "not stored": three("m5", 0.5, metric="auroc"),
    }
    cells = [three("a", 0.7), *gaps.values(), unscored("a", "unavailable", dataset="gone")]
    names = [*(made.method for made in gaps.values()), "absent"]
    figures = {name: {"d": 0.5, "gone": 0.25} for name in names}
    rows = [{"method": "a", "without": ["gone"]}, *names]
    text = text_of(paper(cells, rows, ["d", "gone"], figures))
    assert [line[1:] for line in grid(text)[2:]] == [
        [f"{reason} (0.5)", "no data (0.25)"] for reason in (*gaps, "not run")
    ]
    assert row(text, "a")[1] == "–" and "We fill 1 of the paper's 15 cells." in text


def test_a_table_is_shown_before_any_run_has_a_score():
    cells = cell("a", [[np.nan]]), cell("constant", [[np.nan]], reference=True)
    assert row(text_of(paper(cells, ["a"], ["d"], {"a": {"d": 0.5}})), "a") == [
        "failed (0/1) (0.5)"
    ]


def test_a_sample_stands_in_with_a_mark_until_the_whole_dataset_has_scores():
    sample = three("a", 0.6, "d-sample", sample=True)
    arguments = ["a"], ["d"], {"a": {"d": 0.5}}
    text = text_of(paper([sample], *arguments, places=2))
    assert row(text, "a") == [r"0.60 ± 0.01 \* (0.50)"] and "a sample of the data" in text
    text = text_of(paper([sample, three("a", 0.7)], *arguments, places=2))
    assert row(text, "a") == ["0.70 ± 0.01 (0.50)"]


def test_a_cut_down_form_fills_only_the_gaps_and_has_a_mark():
    cells = [three("a", 0.7), three("small", 0.6), three("small", 0.4, "e")]
    rows, figures = [{"method": "a", "cut_down": "small"}], {"a": {"d": 0.5, "e": 0.5}}
    text = text_of(paper(cells, rows, ["d", "e"], figures, places=2))
    assert row(text, "a") == ["0.70 ± 0.01 (0.50)", r"0.40 ± 0.01 \* (0.50)"]


def bold(text):
    return [label for label, first, *_ in grid(text) if first.startswith("**")]


def test_a_cut_down_form_leaves_the_bold_to_the_best_at_full_size():
    cells = [three("a", 0.7), three("small", 0.8)]
    rows = ["a", {"method": "b", "cut_down": "small"}]
    assert bold(text_of(paper(cells, rows, ["d"], {"a": {"d": 0.5}}))) == ["a"]


def cut_down(*names):
    """The keys of a description that declares these methods cut down."""
    question = {"setting": "5-shot", "better": ["a"], "worse": ["b", "c"]}
    limits = [{"profile": "laptop", "methods": names, "because": "It is tiny"}] * bool(names)
    return {"questions": [question], "untestable": limits}


@pytest.mark.parametrize(("cut", "best"), [("", "c"), ("c", "b"), ("bc", "a"), ("abc", "c")])
@pytest.mark.parametrize("sample", [False, True])
def test_a_cut_down_method_is_bold_only_among_its_like(cut, best, sample):
    means = {"a": 0.5, "b": 0.6, "c": 0.7}
    cells = [three(name, mean, sample=sample) for name, mean in means.items()]
    text = text_of(paper(cells, [*means], ["d"], {"a": {"d": 0.5}}, cut_down(*cut)))
    for page in (text, linked("scores")):
        assert bold(page) == [best]
        assert ("not bold" in page) == (best != "c")


def test_a_cut_down_method_competes_where_the_profile_shrinks_the_others_too():
    means = {"a": 0.5, "b": 0.6, "c": 0.7}
    cells = [three(name, mean, departures=["layers 1, not 6"]) for name, mean in means.items()]
    text = text_of(results(*cells, **cut_down("c")))
    assert bold(text) == ["c"] and "not bold" not in text


def test_sentences_on_means_still_count_a_cut_down_method():
    cells = [three("a", 0.5), three("c", 0.7), three("constant", 0.6, reference=True)]
    text = text_of(results(*cells, **cut_down("c")))
    assert "c has the best mean" in text and "every method" not in text


def test_the_legend_explains_a_column_without_bold():
    cells = [cell("a", [[[0.8]], [[0.5]], [[0.5]]]), cell("b", [[[0.7]]])]
    cells += [three("a", 0.7, "e"), three("b", 0.6, "e")]
    text = text_of(paper(cells, ["a", "b"], ["d", "e"], {"a": {"d": 0.5}}))
    for page in (text, linked("scores")):
        assert bold(page) == [] and "bold unless" in page
    assert "unless" not in text_of(paper(cells[2:], ["a", "b"], ["e"], {"a": {"e": 0.5}}))


def test_a_cell_is_not_run_where_other_methods_had_the_data():
    missing = "d has not been downloaded. When online, run `fewtab fetch d`."
    cells = [three("a", 0.7), unscored("b", "unavailable", missing)]
    cells += [three("a", 0.6, "e-sample", sample=True), unscored("b", "unavailable", dataset="e")]
    text = text_of(paper(cells, ["a", "b"], ["d", "e"]))
    assert row(text, "b") == ["not run", "not run"]


def test_a_row_that_mixes_versions_is_named_on_the_first_page():
    tuned = recipe(tuning={"space": {}, "trials": 2, "metric": "accuracy", "on": "support"})
    stored = paper([three("a", 0.7), three("a", 0.6, "e", recipe=tuned)], ["a"], ["d", "e"])
    assert "one ran on d, and another on e." in text_of(stored)


def test_a_table_can_have_a_page_of_its_own_and_a_view_has_none():
    stored = paper([three("a", 0.7)], ["a"], ["d"], {"a": {"d": 0.5}}, own_page=True)
    assert "Table 1" not in text_of(stored) and row(linked("published"), "a")[0].endswith("(0.5)")
    assert "Table 1" not in text_of(paper([three("a", 0.7)], ["a"], ["d"]), methods=["a"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('rows = ["svn"]\ncolumns = ["iris"]', "svn.*svm"),
        ('rows = ["svm"]\ncolumns = ["irsi"]', "irsi.*iris"),
        ('rows = ["svm"]\ncolumns = ["iris"]\nover = "nobody"', "nobody"),
        ('rows = ["svm"]\ncolumns = ["iris"]\nwithout = ["irsi"]', "irsi"),
        ('rows = ["svm"]\ncolumns = [{ change_from = "5-shots" }]', "5-shots.*5-shot"),
        ('rows = [{ method = "svm", setting = "9-shot" }]\ncolumns = ["iris"]', "9-shot"),
        ('rows = ["svm"]\ncolumns = [{ label = "What?" }]', "each cell needs a dataset"),
        ('rows = [{ label = "Who?" }]\ncolumns = ["iris"]', "a method or a quantity"),
        ('rows = []\ncolumns = ["iris"]', "rows"),
        ('rows = ["svm"]\ncolumns = ["iris"]\nplaces = -1', "places"),
        ('rows = ["svm"]\ncolumns = ["iris"]\npercnet = true', "percnet"),
    ],
)
def test_a_bad_layout_is_refused_before_anything_runs(keys, message):
    start = 'datasets = ["iris"]\nmethods = ["svm"]\n[[paper_tables]]\ntitle = "T"\n'
    with pytest.raises(InputError, match=f"(?s){message}"):
        plan(Request(write("e.toml", f'{start}setting = "5-shot"\n{keys}')))


@pytest.fixture
def wide():
    """A written table of nine datasets, and the text that each of its cells should have."""
    means = {(m, f"set{j}"): 0.1 + 0.2 * i + j / 100 for i, m in enumerate("ab") for j in range(9)}
    figures = {m: {d: x + 0.5 for (name, d), x in means.items() if name == m} for m in "ab"}
    cells = [three(m, x, d) for (m, d), x in means.items() if (m, d) != ("a", "set3")]
    rows = [{"method": "a", "label": "50% & more_of a long name"}, "b"]
    written = write_report(paper(cells, rows, [*figures["a"]], figures, places=3))
    expected = {key: f"{x:.3f} ± 0.010 ({x + 0.5:.3f})" for key, x in means.items()}
    expected["a", "set3"] = "not run (0.630)"
    return written, [*expected.values()]


def test_markdown_and_csv_have_the_same_grid(wide):
    written, expected = wide
    page = [
        [re.sub(r"\\|\*\*", "", x) for x in line] for line in grid(written.path.read_text("utf-8"))
    ]
    lines = Path("reports/e/laptop-tables/table-1.csv").read_text("utf-8").splitlines()
    assert [*csv.reader(lines)] == page
    assert [entry for line in page[1:] for entry in line[1:]] == expected


@needs_latex
def test_its_latex_compiles_with_every_figure_in_order(wide):
    call("pdflatex", "-halt-on-error", "reports/e/laptop-tables/table-1.tex")
    assert "Overfull" not in Path("table-1.log").read_text("latin-1")
    text = text_in("table-1.pdf").replace(" ", "")
    assert "50%&more" in text
    for half in (wide[1][:9], wide[1][9:]):
        assert "".join(half).replace(" ", "") in text


@pytest.mark.parametrize("width", [40, 60, 80, 200])
def test_a_narrow_terminal_breaks_and_loses_no_figure(wide, width):
    written, expected = wide
    terminal.show(Console(file=(out := io.StringIO()), width=width), written.blocks)
    text = out.getvalue()
    assert max(map(len, text.splitlines())) <= width and "…" not in text
    assert [text.count(entry) for entry in expected] == [1] * len(expected)
    for part in text.split(" Method ")[1:]:  # Each figure stays under its dataset.
        (line,) = re.findall(r"^ b .*", part, re.MULTILINE)
        columns = re.findall(r"set(\d)", part)
        assert re.findall(r"0\.3(\d)0 ±", line) == columns
