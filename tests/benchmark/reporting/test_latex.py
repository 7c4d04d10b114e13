"""The table, the set-up and the references for a paper."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import fewtab
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.plugins import entry_points, registry
from fewtab.protocols.fewshot import FewShot
from fewtab.reporting.render.latex import citations, paragraph
from fewtab.results.cell import Provenance
from tests.benchmark.reporting.pages import write_report
from tests.helpers import frame, write
from tests.latex import compiled, needs_latex
from tests.made_up import cell, results

NOISE = np.random.default_rng(0).normal(0, 1, (10, 3))
NOISE = (NOISE - NOISE.mean()) / NOISE.std(ddof=1)
FOLDER = Path("reports/e/laptop-latex")


def written(name, *cells, **description):
    write_report(results(*cells, **description))
    return (FOLDER / name).read_text("utf-8")


def entries(table, method):
    """Each one's mean, and what follows it, without their markup."""
    line = next(line for line in table.splitlines() if line.startswith(f"{method} &"))
    line = re.sub(r"\\(textbf|scriptsize|textsuperscript)|[{}$\\ ]", "", line)
    return line.split("&")[1:]


@pytest.mark.parametrize(
    ("metric", "means", "spread", "expected"),
    [
        ("accuracy", (0.71234, 0.6), 0.05, ["0.712", "pm0.050"]),
        ("accuracy", (0.71234, 0.6), 0.0004, ["0.7123", "pm0.0004"]),
        ("accuracy", (0.71234, 0.71204), 0.05, ["0.7123", "pm0.0500"]),
        ("rmse", (0.0071234, 0.008), 0.001, ["0.00712", "pm0.00100"]),
        ("rmse", (71234.4, 80000), 500, ["71234", "pm500"]),
    ],
)
def test_digits_are_few_but_show_the_spread_and_the_best(metric, means, spread, expected):
    cells = [cell(m, x + spread * NOISE, metric=metric) for m, x in zip("ab", means, strict=True)]
    table = written("table-5-shot.tex", *cells)
    assert entries(table, "a") == expected
    assert re.findall(r"\\textbf\{(.*?)\}", table) == expected[:1]


def test_the_table_is_a_fragment_with_the_reports_marks_and_legend():
    gap = 0.5 + 0.01 * NOISE
    gap[0, 0] = np.nan
    table = written(
        "table-5-shot.tex",
        cell("base", 0.5 + 0.05 * NOISE),
        cell("better", 0.9 - 0.05 * NOISE),
        cell("gap", gap),
        cell("broken", [[np.nan]]),
        cell("other", 0.99 + 0 * NOISE, split="two"),
        compare_to="base",
    )
    assert entries(table, "better") == ["0.900", "pm0.050blacktriangle"]
    assert entries(table, "gap")[1].endswith("(29/30)")
    assert entries(table, "other")[1].endswith("dagger")
    assert "failed (0/1)" in table and r"\textbf{0.900}" in table
    assert r"better or worse than base at the 5\% level" in table
    assert r"\label{tab:e:5-shot}" in table and r"\documentclass" not in table


@needs_latex
@pytest.mark.parametrize(("methods", "datasets"), [(1, 1), (3, 2), (4, 40), (70, 3), (22, 18)])
def test_any_table_fits_two_column_pages_with_every_score_beside_its_names(
    methods, datasets, pictures, monkeypatch
):
    monkeypatch.setattr("fewtab.reporting.plots.forest._draw", lambda *_: None)
    means = {
        (f"method{i}", f"table{j}"): (100 + i * datasets + j) / 1000
        for i in range(methods)
        for j in range(datasets)
    }
    cells = [cell(m, [[mean - 0.05], [mean + 0.05]], d) for (m, d), mean in means.items()]
    table = written("table-5-shot.tex", *cells)
    found = {}
    for header, rows in re.findall(r"\\toprule\n(.*?)\n\\midrule\n(.*?)\\bottomrule", table, re.S):
        for line in rows.splitlines():
            name, *_ = re.findall(r"(?:method|table)\d+", line)
            shown = re.findall(r"(0\.\d+)\}? & \{", line)
            for other, mean in zip(re.findall(r"(?:method|table)\d+", header), shown, strict=True):
                found[tuple(sorted([name, other]))] = float(mean)
    assert found == means
    printed = Counter(re.findall(r"0\.\d{3}(?= ?±)", compiled(FOLDER)))
    assert printed == Counter(f"{mean:.3f}" for mean in means.values())


@needs_latex
def test_names_stay_text_in_the_compiled_paper(pictures):
    labels = [r"a|<*_/&%$#{}~^\input{x}", "[b] -- !`", "*c", "Järvi ß 表"]
    made = [
        cell(f"m{i}", 0.1 * i + 0.01 * NOISE, dataset, setting="50% & $x_1$")
        for dataset in ("d_1 #2", "}{ \\end{table}")
        for i in range(len(labels))
    ]
    named = [(f"m{i}", label) for i, label in enumerate(labels)]
    text = compiled(write_report(results(*made), labels=named).latex)
    for part in ("50% & $x", r"\input{x}", "[b] -- !", "*c", "[U+8868]", r"\end{table}"):
        assert part in text


def test_fragments_of_an_earlier_report_go_and_the_users_files_stay():
    written("main.tex", cell("a", [[0.5]], setting="9-shot"))
    write(FOLDER / "mine.tex", "Mine")
    written("main.tex", cell("a", [[0.5]]))
    assert {path.name for path in FOLDER.iterdir()} == {
        *("main.tex", "mine.tex", "references.bib", "setup-5-shot.tex", "table-5-shot.tex")
    }


def set_up(experiment, setting, *arguments, **options):
    fewtab.run(experiment, *arguments, **options)
    folder = Path("reports", Path(experiment).stem, "laptop-latex")
    text = (folder / f"setup-{setting}.tex").read_text("utf-8")
    keys = {key for keys in re.findall(r"~\\citep\{(.*?)\}", text) for key in keys.split(",")}
    assert {entry.key for entry in citations.read(folder / "references.bib")} == keys
    return text


def test_the_set_up_states_what_was_run(inline):
    text = set_up(
        "fewshot", "3-shot", ["iris", "wine"], ["linear", "svm[C=2]"], shots=3, repeats=2, subsets=4
    )
    for part in (
        r"Linear~\citep{fewtab:scikit-learn}",
        r"svm{[}C=2]~\citep{fewtab:svm,fewtab:scikit-learn}",
        r"2 datasets: Iris~\citep{fewtab:iris} and Wine~\citep{fewtab:wine}.",
        "3 labelled rows per class, and scored on 30 to 36 test rows.",
        "we run 2 repeats of 4 support sets with 1 seed each.",
        "standard deviation over repeats",
        "compared with Linear in a paired t-test over repeats",
        "over the table's 2 comparisons",
    ):
        assert part in text
    assert "pre-train" not in text and "Nemenyi" not in text


def test_the_set_up_of_a_supervised_run_on_a_table_of_ones_own(inline):
    frame(rows=200).to_csv("iris.csv", index=False)
    write("tuned.toml", '[[settings]]\nprotocol.kind = "supervised"\n[spaces.linear]\nC = [1, 2]')
    text = set_up("tuned.toml", "supervised", "iris.csv", "linear", target="y", seeds=2, trials=2)
    assert "fitted on 130 training rows, and scored on 40 test rows." in text
    assert "validation rows, from 2 trials each" in text and "one test split" in text
    assert "fewtab:iris" not in text and "support set" not in text and "Holm" not in text


def test_the_set_up_names_failures_and_missing_scores():
    cells = cell("a", [[0.5], [np.nan]]), cell("a", [[0.5]], "e"), cell("b", [[0.5]])
    text = written("setup-5-shot.tex", *cells)
    assert "1 run of a failed" in text and "There are no scores of b on e." in text


def test_the_default_shots_are_the_protocols():
    assert {"fewshot": FewShot().shots} == paragraph.SHOTS


def test_built_in_references_are_for_built_in_names():
    entries = list(citations.read(citations.BUILT_IN))
    methods = {name for entry in entries for name in entry.methods if "*" not in name}
    datasets = {name for entry in entries for name in entry.datasets if "*" not in name}
    assert methods - {"", *registry.installed()} == datasets - {"", *catalogue()} == set()


def test_each_form_of_a_published_method_cites_its_paper():
    known = citations.load()
    for name in registry.installed():
        if (paper := name.partition("-")[0]) in ("tabtoken", "xgboost"):
            assert known.of_method(name, []) == known.of_method(paper, []) != [], name


MINE = """
    @string{venue = "A Workshop"}
    @inproceedings{mine2030,
      author = {Lovelace, Ada}, title = {A {Braced} Title}, booktitle = venue, year = 2030,
      methods = {Mine},
      datasets = {d}
    }
    @misc{unused, title = {Never cited}}
"""


def plugin(name, source):
    return cell(name, [[0.5]], provenance=Provenance(sources=[source]))


def test_ones_own_references_are_cited_and_a_namesake_borrows_none():
    write("fewtab.bib", MINE)
    text = written("setup-5-shot.tex", plugin("Mine", "m.py:Mine"), plugin("svm", "m.py:svm"))
    assert r"Mine~\citep{mine2030} and svm." in text and r"d~\citep{mine2030}" in text
    bibtex = (FOLDER / "references.bib").read_text("utf-8")
    assert "A Workshop" in bibtex and "A {Braced} Title" in bibtex
    assert "unused" not in bibtex and "methods" not in bibtex


def test_a_package_brings_its_references(monkeypatch):
    addresses = entry_points.addresses
    monkeypatch.setattr(
        entry_points,
        "addresses",
        lambda kind: {"theirs": ["theirs:FILE"]} if kind == "references" else addresses(kind),
    )
    write("theirs.py", f"from pathlib import Path\nFILE = Path({write('their.bib', MINE)!r})")
    monkeypatch.syspath_prepend(".")
    assert r"Mine~\citep{mine2030}" in written("setup-5-shot.tex", plugin("Mine", "theirs:Mine"))


@pytest.mark.parametrize("content", [b"\n@misc{open, title = {", b"@misc{a b,}", b"\xff\xfe"])
def test_a_damaged_file_of_references_is_named_and_costs_no_report(content, said):
    Path("fewtab.bib").write_bytes(content)
    assert "fewtab:svm" in written("references.bib", cell("svm", [[0.5]]))
    assert "Your references are left out" in said.text and "fewtab.bib" in said.text
