"""A first page gives the answer briefly, shows what a user added, and can be made again."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt

from fewtab.results.store import Store
from tests.benchmark.reporting.arena import arena
from tests.benchmark.reporting.pages import (
    every_page,
    linked,
    prose,
    row,
    section,
    text_of,
    write_report,
)
from tests.helpers import write
from tests.made_up import cell, duel, results, with_scores

QUESTION = {"setting": "5-shot", "better": ["a"], "worse": ["b"]}
SCORES = np.random.default_rng(0).normal(0.5, 0.01, (3, 4, 1))


# Ten support sets give an interval of 2.262 standard errors on each side.
@pytest.mark.parametrize(
    ("gain", "error", "reply"),
    [
        (0.05, 0.01, "Yes, by 5.0 points of accuracy (2.7 to 7.3)."),
        (0.001, 0.0003, "Yes, by 0.10 points of accuracy (0.03 to 0.17)."),
        (0.002, 0.001, "No, any gain is below 0.43 points of accuracy."),
        (0.001, 0.001, "No, any gain is below 0.4 points of accuracy."),  # 0.33 is rounded up
        (-0.05, 0.01, "No, it does worse by 5.0 points of accuracy (2.7 to 7.3)."),
        # The interval must shrink to 0.02 on each side, and (0.0452 / 0.02)² is 5.1.
        (0.02, 0.02, "We cannot tell. The gain is 2.0 points of accuracy (−2.5 to 6.5), and it"),
        (0.02, 0.02, "it would take about 6 such datasets to decide."),
    ],
)
def test_the_answer_comes_before_the_first_table(gain, error, reply):
    text = text_of(results(*duel(gain, error), questions=[QUESTION]))
    assert reply in text.partition("\n|")[0] and reply in linked("tests")


def test_a_regression_answer_is_in_percent_and_follows_that_for_classification():
    cells = *duel(-0.2, 0.02, "c", level=2, metric="rmse"), *duel(-0.05, 0.01)
    text = text_of(results(*cells, questions=[QUESTION]))
    assert re.search(
        r"No, it does worse.* For regression, the answer is yes, by 10.0% of RMSE", text
    )
    assert "Yes, by 10.0% of RMSE (7.7 to 12.3)." in linked("tests")


EXPERIMENT = """
    references = []
    datasets = ["iris"]
    methods = ["linear"]
    settings = [{ protocol.shots = 2 }, { protocol.shots = 3 }]
    profiles.laptop = { subsets = 2, seeds = 1 }
    paper_tables = [{title = "Table 1", setting = "2-shot", rows = ["linear"], columns = ["iris"]}]
    published = [{ source = "a paper", setting = "3-shot", figures.linear.iris = 0.5 }]
"""


@pytest.mark.parametrize(
    ("options", "settings", "method"),
    [
        (["-m", "knn"], ["2-shot", "3-shot"], "knn"),
        (["-d", "wine"], ["2-shot", "3-shot"], "linear"),
        (["--shots", "4"], ["4-shot"], "linear"),
    ],
)
def test_what_a_user_adds_is_on_the_first_page_and_in_the_terminal(cli, options, settings, method):
    cli("run", write("e.toml", EXPERIMENT))
    page = Path("reports/e/laptop.md")
    assert "## 3-shot" not in page.read_text("utf-8") and "## 3-shot" in linked("scores")
    code, out, _ = cli("run", "e.toml", *options)
    text, stored = page.read_text("utf-8"), Store(Path("results"), "e", "laptop").read()
    assert code == 0 and "## Table 1" in text
    shown = [made for made in stored.cells if made.setting.startswith(tuple(settings))]
    assert len({made.setting for made in shown if made.method == method}) >= len(settings)
    for made in shown:  # The stored baseline is beside it.
        figure = f"{np.mean([run.scores['accuracy'] for run in made.runs]):.4f} ±"
        assert figure in section(text, made.setting).split("\n## ")[0] and figure in out


def random_cells(rng, metric):
    """The methods have different repeats and support sets, whose luck outweighs their skill."""
    cells = []
    for dataset in range(12):
        luck = rng.normal(0, 0.05, (4, 1, 1)) + rng.normal(0, 0.05, (4, 3, 1))
        for method in "abce":
            repeats, subsets = rng.choice([1, 2, 4, 4]), rng.choice([2, 3, 3])
            table = (0.5 + luck + rng.normal(0, 0.02, luck.shape))[:repeats, :subsets]
            table[0, 0] = np.nan if rng.random() < 0.1 else table[0, 0]
            split = "other" if rng.random() < 0.1 else "one"
            cells.append(cell(method, table, f"d{dataset}", metric, split))
    return cells


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("metric", "sign"), [("accuracy", 1), ("log_loss", -1)])
def test_bold_is_never_on_a_worse_printed_number_than_a_sound_rivals(seed, metric, sign):
    cells, names = random_cells(np.random.default_rng(seed), metric), [f"d{i}" for i in range(12)]
    layout = {"title": "T", "setting": "5-shot", "rows": [*"abce"], "columns": names, "places": 2}
    groups = []
    for description in ({}, {"paper_tables": [layout]}):
        text = text_of(results(*cells, metric=metric, **description))
        groups += [*zip(*(row(text, method)[:12] for method in "abce"), strict=True)]
    write_report(results(*cells, metric=metric, rated_against="a"))
    tasks = section(linked("all-tables-5-shot"), "Each task")
    groups += [row(tasks, name)[1:] for name in names]
    with_bold = 0
    for group in groups:
        sound = [entry for entry in group if not re.search("failed|†", entry)]
        bold = [entry for entry in group if entry.startswith("**")]
        means = {entry: sign * float(entry.strip("*").split()[0]) for entry in sound}
        assert all(entry in sound and means[entry] == max(means.values()) for entry in bold), group
        with_bold += bool(bold)
    assert with_bold > len(groups) / 3


def crowded(settings, questions):
    """Results with every mark, and with a long caution for each setting."""
    cells = []
    for number, setting in enumerate(names := [f"{5 + i}-shot" for i in range(settings)]):
        for dataset in "de":
            warning = f"Caution {number}{dataset} says that {'something is wrong and ' * 6}so on."
            more = {"dataset": dataset, "setting": setting, "warnings": [warning]}
            failing = np.where(SCORES.min() == SCORES, np.nan, SCORES)
            cells += [cell(f"m{i}", SCORES[::-1] + i / 100, **more) for i in range(questions)]
            cells += [
                cell("a", SCORES, **more),
                cell("short", SCORES[:1], sample=True, **more),
                cell("failing", failing, **more),
                cell("apart", SCORES, split="two", **more),
                cell("constant", [[[0.9]]] * 3, reference=True, **more),
            ]
    worse = [*(f"m{i}" for i in range(questions)), "failing", "apart", "absent"]
    stored = results(*cells, compare_to="a", questions=[QUESTION | {"worse": worse}])
    stored.latest_splits = {name: dict.fromkeys("de", "one") for name in names}
    return stored


@pytest.mark.parametrize(("settings", "questions"), [(3, 7), (3, 12), (16, 7)])
def test_it_has_at_most_600_words_and_loses_no_caution(settings, questions):
    stored = crowded(settings, questions)
    for made in stored.cells:
        made.table = made.dataset
    text = text_of(stored)
    assert len(prose(text).split()) <= 600
    assert (
        len(re.findall(r"Caution \d", text)) + int(re.search(r"(\d+) more caution", text)[1])
        == 2 * settings
    )
    assert len({*re.findall(r"Caution \d+[de]", linked("setup"))}) == 2 * settings


@pytest.mark.parametrize("kind", ["plain", "paper", "rated"])
def test_a_legend_has_at_most_three_sentences_and_explains_each_mark(kind):
    layout = {"title": "T", "setting": "5-shot", "columns": ["d", "e"]}
    layout["rows"] = ["a", "short", "failing", "apart", "constant"]
    figures = [{"source": "a paper", "setting": "5-shot", "figures": {"a": {"d": 0.5}}}]
    more = {"paper": {"paper_tables": [layout]}, "rated": {"rated_against": "a"}}.get(kind, {})
    cells = [with_scores(made, auroc=0.5) for made in crowded(1, 1).cells]
    write_report(results(*cells, compare_to="a", published=figures, **more))
    pages = [Path("reports/e/laptop.md"), *Path("reports/e/laptop-details").iterdir()]
    legends = re.findall(r"^(?:Each cell|A rating).*", every_page(), re.MULTILINE)
    assert len(legends) >= 3
    assert [text for text in legends if len(re.findall(r"\.(?: |$)", text)) > 3] == []
    for text in (page.read_text("utf-8") for page in pages):
        tables = "".join(line for line in text.splitlines() if line.startswith("|"))
        assert {mark for mark in "†‡§▲▼" if mark in tables} <= {*prose(text)}, text


def test_a_rated_page_has_a_section_for_each_declared_track():
    stored = arena(2, 2, ("linear", "svm"), repeats=1, subsets=2)
    tracks = [{"name": "Favourites", "datasets": ["pair1", "table0"], "about": "We like these."}]
    stored.description = type(stored.description)(
        **stored.description.model_dump() | {"tracks": tracks, "design_datasets": []}
    )
    text = text_of(stored)
    favourites = section(text, "Favourites: 2 tasks")
    assert "We like these." in favourites and "SVM" in favourites
    assert "## Other tables: 2 tasks" in text and "Real pairs" not in text


def written_files():
    return {path: path.read_bytes() for path in Path("reports").rglob("*.*")}


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--metric", "auroc"],
        ["-m", "a[x='1 2']", "-d", "my `d`, *e* .csv", "--against", "-b"],
        ["--label", "-b=$(it's) `` <b>B</b> , | [x](y) ."],
    ],
)
def test_the_command_on_each_page_writes_the_same_files_again(cli, options):
    cells = [
        with_scores(cell(method, SCORES + i / 10, dataset), auroc=0.5 + i / 10)
        for i, method in enumerate(["a[x='1 2']", "-b", "c"])
        for dataset in ("my `d`, *e* .csv", "e")
    ]
    stored = results(*cells).model_copy(update={"experiment": "my (new) run", "profile": "study"})
    Store(Path("results"), stored.experiment, "study").add(stored)
    assert cli("report", stored.experiment, *options)[0] == 0
    before, commands = written_files(), set()
    for page in (content.decode() for path, content in before.items() if path.suffix == ".md"):
        parts = [part for line in MarkdownIt().parse(page) for part in line.children or ()]
        (command,) = (part.content for part in parts if part.type == "code_inline")
        assert [part.content for part in parts if part.type == "html_inline"] == []
        commands.add(command)
    (command,) = commands
    shutil.rmtree("reports")
    assert cli(*shlex.split(command)[1:])[0] == 0 and written_files() == before


def test_a_page_from_other_folders_names_their_options_and_not_the_folders(cli, tmp_path):
    stored = results(*duel(0.1, 0.01))
    for folder in ("results", "mine"):
        Store(Path(folder), "e", "laptop").add(stored)
    assert cli("report", "e")[0] == 0
    assert cli("report", "e", "--results", tmp_path / "mine", "--reports", "mine")[0] == 0
    assert every_page("mine/e/laptop.md") == every_page()
    for page in Path("mine/e").rglob("*.md"):
        assert {"--results", "--reports"} <= {*page.read_text("utf-8").split()}


def test_the_page_says_how_many_gains_it_averages_where_datasets_share_rows():
    gains = {"d": 0.01, "e": 0.03, "f": 0.02, "g": 0.10, "g2": 0.06, "g3": 0.02}
    cells = [one for name, gain in gains.items() for one in duel(gain, 1e-4, name, family=name[0])]
    for unit, says in (("dataset", True), ("repeat", False)):
        text = text_of(results(*cells, questions=[QUESTION | {"unit": unit}]))
        assert "over 6 datasets" in text and ("leaves 4" in text) == says


def test_an_earlier_reports_files_go_and_the_users_stay():
    made = cell("a", SCORES)
    write_report(results(made))
    expected = written_files()
    write_report(results(with_scores(made, auroc=0.5), cell("a", SCORES, setting="9-shot")))
    assert {path.suffix for path in written_files().keys() - expected} == {".md", ".tex", ".csv"}
    names = ["notes.md", "laptop-mine.png", "laptop-details/mine.md", "laptop-details/mine.png"]
    names += ["laptop-tables/mine.csv", "laptop-tables/paper.tex", "laptop-latex/mine.tex"]
    mine = {Path(write(f"reports/e/{name}", "Mine")): b"Mine" for name in names}
    write_report(results(made))
    assert written_files() == expected | mine


def test_many_datasets_get_a_row_each():
    cells = [one for n in range(30) for one in duel(0.1, 0.01, f"d{n}", level=n / 100)]
    lines = text_of(results(*cells)).splitlines()
    assert "| Dataset | a | b |" in lines
    found = next(line for line in lines if line.startswith("| d27 "))
    assert re.findall(r"(0\.\d+) ±", found) == ["0.3700", "0.2700"]
