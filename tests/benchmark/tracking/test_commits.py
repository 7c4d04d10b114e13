"""`fewtab compare --commits`."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from fewtab.tracking import work_trees
from tests.helpers import FEWTAB, write
from tests.repositories import EXPERIMENT, commit, git, plugin, repository, state

COMPARE = "compare", "e.toml", "--jobs", "1", "--commits"


@pytest.fixture(autouse=True)
def project(monkeypatch, tmp_path):
    repository("project", {"m.py": plugin(), "e.toml": EXPERIMENT})
    monkeypatch.chdir("project")


@pytest.mark.parametrize(
    "arguments",
    [
        [*COMPARE, "absent", "HEAD"],
        [*COMPARE, "HEAD", "--help-me"],
        [*COMPARE, "HEAD"],
        [*COMPARE, "HEAD", "HEAD", "--mistyped"],
        [*COMPARE, "HEAD", "HEAD", "--baseline", "old"],
        ["compare", "absent.toml", "--commits", "HEAD", "HEAD"],
        ["compare", "absent", "--commits", "HEAD", "HEAD"],
    ],
)
def test_bad_input_stops_a_bisection_and_blames_no_commit(cli, arguments):
    before = state(".")
    code, _, error = cli(*arguments)
    assert (code, "Error" in error, state(".")) == (128, True, before)


def test_a_mistyped_option_stops_a_bisection_however_it_is_spelt(cli):
    assert cli("compare", "e.toml", "--commits=HEAD")[0] == 128


def test_a_crash_of_fewtab_itself_stops_a_bisection(cli, monkeypatch):
    monkeypatch.setattr(work_trees, "_import_path", lambda *_: 1 / 0)
    before = state(".")
    assert (cli(*COMPARE, "HEAD", "HEAD")[0], state(".")) == (128, before)


def test_compare_needs_a_baseline_or_commits_and_commits_need_a_repository(cli):
    shutil.rmtree(".git")
    assert [cli("compare", "e.toml")[0], cli(*COMPARE, "HEAD", "HEAD")[0]] == [2, 128]


@pytest.mark.slow
def test_an_editable_package_is_run_as_committed_and_the_checkout_is_untouched(cli, monkeypatch):
    """The old commit also lacks the experiment, and so gets the checkout's."""
    git(".", "rm", "--quiet", "e.toml")
    old = commit(".", {"lib/mine/__init__.py": plugin()})
    listed = EXPERIMENT.replace("m.py", "mine")
    new = commit(".", {"lib/mine/__init__.py": plugin(harmful=True), "e.toml": listed})
    write("lib/mine/__init__.py", plugin(note="An edit that is not committed"))
    monkeypatch.setenv("PYTHONPATH", str(Path("lib").resolve()))
    monkeypatch.syspath_prepend(Path("lib").resolve())
    before = state(".")
    code, printed, _ = cli(*COMPARE, "HEAD~", "HEAD")
    assert (code, "| regressed |" in printed, state(".")) == (1, True, before)
    assert f"was {old[:12]}, and is {new[:12]}." in printed


@pytest.mark.slow
@pytest.mark.parametrize("way", ["absolute path", "installed copy", "copied helper"])
def test_code_that_would_not_come_from_the_commit_is_refused(cli, monkeypatch, tmp_path, way):
    site, here = tmp_path / "site-packages", Path.cwd()
    write(site / "mine/__init__.py", plugin())
    files = {"lib/mine/__init__.py": plugin()}
    if way == "copied helper":
        files["m.py"] = "from mine import Mean as Base\nclass Mean(Base): pass"
        record = site / "mine-1.dist-info"
        write(record / "METADATA", "Name: mine\nVersion: 1")
        write(record / "RECORD", "mine/__init__.py,,")
        write(record / "direct_url.json", json.dumps({"url": here.as_uri(), "dir_info": {}}))
    else:
        place = str(here / "m.py") if way == "absolute path" else "mine"
        files["e.toml"] = EXPERIMENT.replace("m.py", place)
    commit(".", files)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.syspath_prepend(site)
    code, _, error = cli(*COMPARE, "HEAD", "HEAD")
    assert (code, "not from the commit" in error) == (128, True)


@pytest.mark.slow
def test_a_bisection_finds_the_harmful_commit_among_ten_and_skips_a_broken_one():
    good = git(".", "rev-parse", "HEAD")
    texts = [plugin(harmful=number >= 7, note=str(number)) for number in range(10)]
    texts[4] = "This is not Python."  # Git tries the middle one first.
    commits = [commit(".", {"m.py": text}) for text in texts]
    git(".", "bisect", "start", "HEAD", good)
    command = ["git", "bisect", "run", *FEWTAB, *COMPARE, good, "HEAD"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert git(".", "rev-parse", "refs/bisect/bad") == commits[7]
    assert re.findall(r"git bisect skip (\w+)", git(".", "bisect", "log")) == [commits[4]]
