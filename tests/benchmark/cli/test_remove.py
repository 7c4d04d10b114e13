"""`fewtab remove`, and the way back."""

import shlex
import shutil
from pathlib import Path

import pytest

import fewtab
from fewtab.results.store import Store
from tests.helpers import write

FILE = """
    title = "E"
    part_of = "Tests"
    datasets = ["wine"]
    methods = ["linear", "knn"]
    references = ["constant"]
    settings = [{ protocol = { kind = "fewshot", shots = 5 } }]
    profiles.laptop = { seeds = 1, subsets = 2 }
"""
PLUGIN = """
    from fewtab_baselines.linear import Linear

    class Mine(Linear):
        C: float = {}
"""


@pytest.fixture(autouse=True)
def files(monkeypatch):
    monkeypatch.setattr("fewtab.reporting.plots.canvas.save", lambda *_, **__: None)
    write("e.toml", FILE)
    write("a.py", PLUGIN.format(0.1))
    write("b.py", PLUGIN.format(0.2))


def pages():
    return {path: path.read_text("utf-8") for path in Path("reports").rglob("*.md")}


def methods(**options):
    return set(fewtab.export("e.toml", **options)["method"]) - {"constant"}


def test_it_leaves_no_trace_and_the_printed_commands_undo_it(cli):
    folder = "--results", "my results"
    cli("run", "e.toml", *folder), cli("report", *folder)
    without = pages()
    cli("run", "e.toml", "-m", "a.py:Mine", "--shots", 5, "--shots", 3, *folder)
    write("a.py", PLUGIN.format(0.05))
    cli("run", "e.toml", "-m", "a.py:Mine", *folder), cli("report", *folder)
    before, runs = pages(), fewtab.export("e.toml", results=folder[1])

    code, printed, _ = cli("remove", "e.toml", "-m", "Mine", *folder)
    assert code == 0 and pages() == without != before
    for line in (line for line in printed.splitlines() if line.startswith("  fewtab")):
        assert cli(*shlex.split(line)[1:])[0] == 0
    assert pages() == before
    assert fewtab.export("e.toml", results=folder[1]).equals(runs)


def test_it_tells_namesakes_and_variants_apart(cli):
    fewtab.run("e.toml", (), ["knn", "a.py:Mine", "a.py:Mine[C={1,2,3}]"], reports=None)
    fewtab.run("e.toml", (), "b.py:Mine", reports=None)
    assert cli("remove", "e.toml", "-m", "a.py:Mine", "-m", "a.py:Mine[C={1,2}]")[0] == 0
    assert methods() == {"knn", "Mine", "Mine[C=3]"}
    cells = Store(Path("results"), "e", "laptop").read().cells
    assert [c.provenance.sources for c in cells if c.method == "Mine"] == [["b.py:Mine"]]
    assert cli("remove", "e.toml", "-m", "Mine[*]")[0] == 0
    assert methods() == {"knn"}
    assert methods(results="results/removed/2") == {"Mine", "Mine[C=3]"}
    assert not Path("reports").exists()


@pytest.mark.parametrize("wrong", ["lineer", "b.py:Mine", "Mine[C=1]"])
def test_nothing_is_removed_if_one_name_is_wrong(cli, wrong):
    fewtab.run("e.toml", (), ["knn", "a.py:Mine"], reports=None)
    code, _, errors = cli("remove", "e.toml", "-m", "knn", "-m", wrong)
    assert code == 2 and wrong in errors
    assert methods() == {"knn", "Mine"}


def test_nothing_is_removed_if_the_backup_cannot_be_written(cli):
    fewtab.run("e.toml", reports=None)
    write("results/removed", "a file")
    assert cli("remove", "e.toml", "-m", "knn")[0] == 2
    assert methods() == {"knn", "linear"}


@pytest.mark.parametrize("rows", [["validation"], ["validation", "test"]])
def test_no_page_on_validation_rows_keeps_a_removed_method(cli, small_arena, rows):
    for scored in rows:
        cli("run", "arena", "-m", "a.py:Mine[C={1,2}]", "--score-on", scored)
    before, page = pages(), Path("reports/arena-local/validation/laptop.md")
    assert "C=1" in before[page]
    assert cli("remove", "arena", "-m", "Mine[C=1]")[0] == 0
    assert "C=1" not in pages()[page] and "C=2" in pages()[page]
    assert pages().keys() == before.keys()
    assert cli("remove", "arena", "-m", "Mine[C=2]")[0] == 0
    assert not [file for file in Path("reports/arena-local").rglob("*") if file.is_file()]


def test_the_last_trial_takes_its_report_with_it(cli, small_arena):
    shutil.copytree(small_arena.root, "results")
    cli("report")
    before = pages()
    cli("run", "arena", "-m", "a.py:Mine")
    assert cli("remove", "arena", "-m", "Mine")[0] == 0
    assert pages() == before
    assert Store(Path("results"), "arena", "laptop").read() == small_arena.read()
    assert not Store(Path("results"), "arena-local", "laptop").exists()
