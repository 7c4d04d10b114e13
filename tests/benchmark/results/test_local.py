"""Trying a method in the arena, in a clone and with an installed copy."""

import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import fewtab
from fewtab.results import local
from fewtab.results.store import Store
from tests.helpers import dataset, frame, write

ROOT = Path(__file__).parents[3]
PLUGIN = """
    from fewtab_baselines.linear import Linear

    class Mine(Linear):
        C: float = 0.1

    svm = Mine
"""


def tracked():
    folders = [*Path().glob("*/arena/**/*"), *Path().glob("reports/README.md")]
    return {path: path.read_bytes() for path in folders if path.is_file()}


def methods(experiment="arena", **options):
    return set(fewtab.export(experiment, **options)["method"]) - {"constant"}


@pytest.fixture
def clone(cli, small_arena):
    write("my.py", PLUGIN)
    shutil.copytree(small_arena.root, "results")
    assert cli("report")[0] == 0
    return tracked()


def test_trials_change_no_tracked_file_and_no_later_submission(cli, clone):
    for trial in [
        ["-m", "my.py:Mine"],
        ["-m", "my.py:svm"],
        ["-m", "my.py:Mine[C={1,2}]", "--score-on", "validation"],
        ["-m", "linear[C=3]", "-d", "wine"],
        ["-m", "linear", "-d", "breast-cancer"],
        ["-m", "linear", "-d", "wine", "--shots", 3],
        ["-m", "linear", "-d", "wine", "--base-seed", 1],
        ["-m", "linear", "-d", "wine", "--metric", "auroc"],
    ]:
        assert cli("run", "arena", *trial)[0] == 0
    assert cli("report")[0] == cli("report", "arena")[0] == 0
    assert tracked() == clone
    assert {"Mine", "svm", "linear", "knn"} <= methods()

    file = Path("built-in/arena.toml")
    file.write_text(file.read_text("utf-8").replace('"knn"', '"knn", "svm"'), "utf-8")
    assert cli("run", "arena", "-m", "svm")[0] == 0
    stored = Store(Path("results"), "arena", "laptop").read()
    sources = {source for cell in stored.cells for source in cell.provenance.sources}
    assert sources == {"linear", "knn", "svm", "constant"}
    page = Path("reports/arena/laptop.md").read_text("utf-8")
    assert "svm" in page and "Mine" not in page


def test_an_installed_copy_rates_a_plugin_against_its_own_results(cli, small_arena):
    write("my.py", PLUGIN)
    shutil.rmtree("cache")
    before = tracked()
    code, printed, errors = cli("run", "arena", "-m", "my.py:Mine")
    assert code == 0 and "knn" in printed and "6 runs" in errors
    assert methods() == {"Mine", "linear", "knn"}
    view = fewtab.report("arena", "iris", against="linear").scores().set_index("method")
    assert view["difference"].notna()["Mine"]
    assert "0 runs" in cli("run", "arena", "-m", "knn")[2]
    assert tracked() == before


def test_a_named_folder_gets_the_arenas_own_runs_and_nothing_else(cli, small_arena):
    assert cli("run", "arena", "-m", "knn", "--results", "part")[0] == 0
    assert methods(results="part") == {"knn"}


def test_a_merge_takes_local_runs_without_their_baselines(cli, clone):
    assert cli("run", "arena", "-m", "my.py:Mine", "--results", "part")[0] == 0
    assert cli("merge", "part")[0] == 0
    own = Store(Path("results"), local.LOCAL, "laptop").read()
    assert {cell.method for cell in own.cells} == {"Mine", "constant"}
    assert tracked() == clone


def test_the_newest_version_of_a_trial_is_shown(cli, clone):
    for value in ("0.1", "0.001", "0.1"):
        write("my.py", PLUGIN.replace("0.1", value))
        asked = fewtab.run("arena", "wine", "my.py:Mine", reports=None).query("method == 'Mine'")
        shown = fewtab.export("arena").query("method == 'Mine'")
        assert shown["value"].tolist() == asked["value"].tolist()


@pytest.mark.parametrize("rows", ["test", "validation"])
def test_a_rating_never_mixes_two_versions_of_a_trial(cli, small_arena, rows):
    def rated_rows():
        assert cli("report", "arena-local")[0] == 0
        page = Path("reports/arena-local", "validation" * (rows == "validation"), "laptop.md")
        found = re.findall(r"^\| (Mine[^|]*) \|", page.read_text("utf-8"), re.MULTILINE)
        return set(found)

    def run(value, *shots):
        write("my.py", PLUGIN.replace("0.1", value))
        options = ["-m", "linear", *(word for count in shots for word in ("--shots", count))]
        assert cli("run", "arena", "-m", "my.py:Mine", "--score-on", rows, *options)[0] == 0
        runs = fewtab.export("arena").query("method == 'Mine'")
        return {setting.partition("-")[0] for setting in runs["setting"]}

    assert run("0.1", 3, 5) == {"3", "5"}
    assert run("0.001", 5) == {"5"}
    assert rated_rows() == {"Mine", "Mine (earlier version)"}
    assert run("0.1", 3) == {"3"}  # The edit is undone, so these runs are reused.
    assert run("0.1", 5) == {"3", "5"}
    assert rated_rows() == {"Mine"}


def test_two_folders_of_trials_are_compared_without_the_baselines(cli, small_arena):
    for folder, value in [("before", "0.1"), ("after", "1e-9")]:
        write("my.py", PLUGIN.replace("0.1", value))
        options = "--score-on", "validation", "--results", folder
        assert cli("run", "arena", "-m", "my.py:Mine", *options)[0] == 0

    def compare(baseline):
        return cli("compare", "arena", "--baseline", baseline, "--results", "after")

    code, printed, _ = compare("before")
    assert code == 1 and "regressed" in printed and "Mine" in printed
    assert "knn" not in printed and "constant" not in printed
    shutil.copytree("after", "copy")
    code, _, error = compare("copy")
    assert code == 2 and "Mine" in error
    code, _, error = compare(small_arena.root)
    assert code == 2 and str(small_arena.root) in error


def test_the_arenas_own_tasks_get_no_hint_to_split_them_otherwise(cli, small_arena, tables):
    table = dataset(pd.concat([frame(rows=100)] * 2, ignore_index=True))
    tables["wine"], tables["digits"] = (replace(table, name=name) for name in ("wine", "digits"))
    for name, hinted in [("wine", False), ("digits", True)]:  # The arena does not list digits.
        code, _, said = cli("run", "arena", "-m", "linear", "-d", name)
        assert (code, "--no-group-duplicates" in said) == (0, hinted)


def test_a_wheel_that_is_built_from_the_sdist_has_the_laptop_results():
    def build(kind, project):
        folder = Path(kind).resolve()
        command = [sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", folder]
        subprocess.run(command, cwd=project, check=True)
        return next(folder.iterdir())

    with tarfile.open(build("sdist", ROOT)) as sdist:
        for member in (member for member in sdist if member.isfile()):
            (path := Path("source", member.name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(sdist.extractfile(member).read())
    zipfile.ZipFile(build("wheel", next(Path("source").iterdir()))).extractall("site")
    shipped = Path("site/fewtab") / local.OURS[0].relative_to(local.PACKAGE)
    ours = {path.name: path.read_bytes() for path in ROOT.glob("results/arena/laptop/[!.]*")}
    assert {path.name: path.read_bytes() for path in shipped.glob("arena/laptop/*")} == ours
    assert Path("site/fewtab_methods").is_dir() and Path("site/fewtab_baselines").is_dir()
