"""Results that commit f383b23 wrote, in format 1. `export.csv` is what it printed for them."""

import gzip
import io
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import fewtab
from fewtab.planning.versions import VERSIONS
from fewtab.results.store import Store
from fewtab.tracking.differences import differences
from tests.benchmark.reporting.pages import text_of

RELEASED = Path(__file__).with_name("released")
OLD_FILE = Path("results/e/laptop.json.gz")
RUN = ["dataset", "setting", "method", "seed", "subset", "metric"]
MEAN = {"datasets": "breast-cancer", "methods": "plugin.py:Mean", "reports": None}


@pytest.fixture(autouse=True)
def released(inline, monkeypatch):
    """With the versions of the harness and the libraries that the files were made under."""
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    for part in VERSIONS:
        monkeypatch.setitem(VERSIONS, part, 1)
    made_by = next(cell["made_by"] for cell in old_cells() if cell["made_by"].get("tuning"))
    exact = made_by["libraries"] | {"optuna": made_by["tuning"]["optuna"]}
    monkeypatch.setattr("fewtab.plugins.sources.version", lambda name: exact.get(name, "1.0"))


def old_cells(path=RELEASED / OLD_FILE):
    return json.loads(gzip.decompress(path.read_bytes()))["cells"]


def assert_export_holds_the_released_rows(cli):
    then, now = pd.read_csv("export.csv"), pd.read_csv(io.StringIO(cli("export", "e")[1]))
    assert list(now.columns[: then.shape[1] + 1]) == [*then.columns, "repeat"]
    now = now[now["repeat"] == 0][then.columns].merge(then[RUN].drop_duplicates())
    tables = (table.sort_values(RUN, ignore_index=True) for table in (then, now))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def assert_whole(results, cells):
    by_address = {cell.address: cell for cell in results.cells}
    assert len(by_address) == len(cells)
    for old in cells:
        cell = by_address[old["dataset"], old["setting"], old["method"]]
        new = cell.model_dump(mode="json")
        for name in old.keys() & {"sizes", "facts", "warnings", "departures", "seedless", "sample"}:
            assert new[name] == old[name]
        for run, (seed, subset, status, scores, seconds, message, arrays) in zip(
            cell.runs, old["runs"], strict=True
        ):
            assert (run.id, run.status, run.seconds, run.message) == (
                (0, seed, subset),
                status,
                seconds,
                message,
            )
            assert run.scores.items() >= scores.items()
            assert list((run.arrays or {}).values()) == list((arrays or {}).values())
        if old["made_by"]:
            repeat = new["repeats"]["0"]
            assert [repeat[k] for k in ("trials", "chosen")] == [
                old.get("trials", []),
                old.get("chosen", {}),
            ]
            assert {k: v[:2] for k, v in repeat["pretrainings"].items()} == old["checkpoints"]
            assert new["provenance"]["parameters"] == old["made_by"]["parameters"]
            for origin, before in zip(new["provenance"]["origins"], old["origins"], strict=True):
                assert origin.items() >= before.items()
                assert origin["modules"] == old["made_by"]["code"]
                assert origin["libraries"].items() >= old["made_by"]["libraries"].items()


def test_they_open_whole_and_reading_rewrites_nothing(cli):
    assert_whole(Store(Path("results"), "e", "laptop").read(), old_cells())
    assert_export_holds_the_released_rows(cli)
    assert cli("report", "e")[0] == cli("run", "e.toml", "--dry-run")[0] == 0
    assert [path for path in Path("results").rglob("*") if path.is_file()] == [OLD_FILE]
    assert OLD_FILE.read_bytes() == (RELEASED / OLD_FILE).read_bytes()


def test_an_earlier_file_of_format_1_opens_whole_and_reports():
    shutil.copy("tabtoken.json.gz", OLD_FILE)
    results = Store(Path("results"), "e", "laptop").read()
    assert_whole(results, old_cells(OLD_FILE))
    assert "| TabToken |" in text_of(results)


def test_a_plugin_is_made_again_and_the_first_new_run_moves_all_to_the_present_format(said):
    toml = Path("e.toml").read_text("utf-8")
    Path("e.toml").write_text("references = []\n" + toml, "utf-8")
    fewtab.run("e.toml", **MEAN, repeats=2)
    assert "on 2 cells: fewtab began to record what a plugin reads." in said.text
    assert "12 runs to make" in said.text
    assert not OLD_FILE.exists()
    cells = Store(Path("results"), "e", "laptop").read().cells
    earlier = [cell for cell in cells if not (cell.recipe and cell.recipe.watched)]
    assert_whole(SimpleNamespace(cells=earlier), old_cells())


def test_repeat_0_has_the_released_splits_and_seeds():
    before = pd.read_csv("export.csv").query("method == 'Mean' and status == 'ok'")
    now = fewtab.run("e.toml", **MEAN, results="new", repeats=2).query("repeat == 0")
    both = before.merge(now, on=[*RUN, "split"])
    assert len(both) == len(before) == 24
    assert both["value_y"].tolist() == pytest.approx(both["value_x"].tolist(), rel=1e-5)


def test_a_metric_that_they_lack_is_missing_in_a_report_and_refitted_by_run(cli, said):
    assert cli("report", "e", "--metric", "f1")[0] == 0
    assert "f1" not in set(fewtab.export("e")["metric"])
    runs = fewtab.run("e.toml", **MEAN, metric="f1")
    assert len(runs.query("method == 'Mean' and metric == 'f1'")) == 6


def test_a_name_that_leads_out_of_the_folder_is_refused(cli):
    content = json.loads(gzip.decompress(OLD_FILE.read_bytes()))
    Path("README.md").write_text("mine")
    for fields in [{"experiment": "..", "profile": "README"}, {"experiment": "../reports"}]:
        OLD_FILE.write_bytes(gzip.compress(json.dumps(content | fields).encode()))
        code, _, error = cli("report")
        assert (code, "cannot be the name of a folder" in error) == (2, True)
    assert (Path("README.md").read_text(), Path("reports").exists()) == ("mine", False)


def test_an_edited_plugin_can_be_revalidated(said):
    Path("plugin.py").write_text(Path("plugin.py").read_text("utf-8") + "# A note.\n", "utf-8")
    fewtab.run("e.toml", **MEAN, revalidate=True)
    assert "were carried over: 2" in said.text
    fewtab.run("e.toml", **MEAN)
    assert said.messages[-1] == "0 runs to make."


def test_an_untouched_plugin_is_not_said_to_have_changed():
    fewtab.run("e.toml", **MEAN, results="new")
    old, new = (Store(Path(root), "e", "laptop").read() for root in ("results", "new"))
    assert [line for line in differences(old, new) if "changed" in line or "None" in line] == []
