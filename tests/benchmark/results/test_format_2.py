"""Results that commit 6212ddf wrote, in format 2. `export.csv` is what it printed for them."""

import gzip
import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fewtab
from fewtab.planning.versions import VERSIONS
from fewtab.results.store import Store

RELEASED = Path(__file__).parent / "format_2" / "released"
FOLDER = Path("results/e/laptop")


@pytest.fixture(autouse=True)
def released(inline, monkeypatch):
    """Use the versions of the harness and of the libraries that the files were made under."""
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    for part in VERSIONS:
        monkeypatch.setitem(VERSIONS, part, 1)
    exact = old_cells()["svm"]["provenance"]["origins"][0]["libraries"]
    monkeypatch.setattr("fewtab.plugins.sources.version", lambda name: exact.get(name, "1.0"))


def old_cells():
    files = (RELEASED / FOLDER).glob("*.json.gz")
    cells = (json.loads(gzip.decompress(path.read_bytes()))["cells"][0] for path in files)
    return {cell["method"]: cell for cell in cells}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def holds(new, old):
    """Tell whether `new` has all of `old`, and perhaps further fields."""
    if isinstance(old, dict):
        return all(holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) >= len(old) and all(map(holds, new, old))
    return new == old


def test_they_open_whole_and_only_a_new_run_rewrites_them(cli):
    stored = Store(Path("results"), "e", "laptop").read()
    assert holds({cell.method: cell.model_dump(mode="json") for cell in stored.cells}, old_cells())
    then, now = pd.read_csv("export.csv"), pd.read_csv(io.StringIO(cli("export", "e")[1]))
    pd.testing.assert_frame_equal(then, now[then.columns], check_exact=True)
    assert cli("report", "e")[0] == 0
    assert "| Drawn" in Path("reports/e/laptop.md").read_text("utf-8")
    assert contents(FOLDER) == contents(RELEASED / FOLDER)


def test_a_built_in_method_stays_fresh_and_a_plugin_is_made_again(said):
    fewtab.run("e.toml", reports=None)
    assert said.messages == [
        "Recomputing Drawn on wine (5-shot): fewtab began to record what a plugin reads.",
        "4 runs to make.",
    ]
    cells = Store(Path("results"), "e", "laptop").read().cells
    assert [(cell.method, len(cell.scored)) for cell in cells] == [("Drawn", 4)] * 2 + [("svm", 4)]
    assert json.loads((FOLDER / "experiment.json").read_bytes())["format"] == 3
    fewtab.run("e.toml", reports=None)
    assert said.messages[-1] == "0 runs to make."


def test_compare_refuses_a_copy_and_takes_runs_that_were_made_again(cli):
    shutil.copytree("results", "copy")
    compare = "compare", "e", "--baseline", "results", "--results", "copy"
    code, _, error = cli(*compare)
    assert (code, "very same runs" in error) == (2, True)
    fewtab.run("e.toml", results="copy", fresh=True, reports=None)
    assert cli(*compare)[0] == 0
