import json
import platform
from pathlib import Path
from tempfile import mkdtemp

import pytest

from fewtab.reporting.plots import canvas
from fewtab.results import provenance
from tests.helpers import run, write
from tests.repositories import EXPERIMENT, commit, plugin, repository


@pytest.mark.parametrize(
    ("cpuinfo", "name"),
    [
        ("cpu family\t: 25\nmodel\t\t: 17\nmodel name\t: EPYC\n\n", "EPYC (family 25, model 17)"),
        ("cpu family\t: 26\nmodel\t\t: 2\nmodel name\t: EPYC\n\n", "EPYC (family 26, model 2)"),
        ("processor\t: 0\nCPU part\t: 0xd0c\n\n", "aarch64"),
    ],
)
def test_hardware_tells_generations_of_one_name_apart(cpuinfo, name, tmp_path, monkeypatch):
    (tmp_path / "cpuinfo").write_text(cpuinfo)
    monkeypatch.setattr(provenance, "CPUINFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(platform, "processor", lambda: "aarch64")
    assert provenance.hardware.__wrapped__("cpu") == f"{name}, {platform.system()}"


def recorded(method):
    (cell,) = run(method, subsets=1, fresh=True, results=Path(mkdtemp(dir="."))).cells
    origin = cell.provenance.origins[-1]
    return origin.user_commit, origin.user_dirty


def test_results_name_the_users_commit_and_whether_it_had_edits(inline):
    assert recorded("svm") == ("", False)
    first = repository(".", {"m.py": plugin(), "notes.txt": "", "results/old.json": ""})
    write("results/old.json", "fewtab's own output is no edit")
    assert recorded("m.py:Mean") == recorded("svm") == (first[:12], False)
    write("notes.txt", "An edit")
    assert recorded("m.py:Mean") == (first[:12], True)
    second = commit(".", {"notes.txt": "An edit"})
    assert recorded("m.py:Mean") == (second[:12], False)
    assert recorded(f"{write('untracked.py', plugin())}:Mean") == (second[:12], True)


def test_a_plugin_names_its_own_repository_and_not_the_working_directorys(inline, monkeypatch):
    theirs = repository("theirs", {"m.py": plugin()})
    repository("here", {"notes.txt": ""})
    write("loose/other.py", plugin(note="Another"))
    monkeypatch.chdir("here")
    assert recorded("../theirs/m.py:Mean") == (theirs[:12], False)
    assert recorded("../loose/other.py:Mean") == ("", False)


def test_the_reports_and_the_history_name_the_users_commit(cli, monkeypatch):
    monkeypatch.setattr(canvas, "save", lambda *_, **__: None)
    name = repository(".", {"m.py": plugin(), "e.toml": EXPERIMENT})[:12]
    write("m.py", plugin(note="An edit"))
    cli("nightly", "e.toml")
    cli("report")
    origin = json.loads(Path("results/e/history.jsonl").read_text())["origin"]
    assert (origin["user_commit"], origin["user_dirty"]) == (name, True)
    for pages in ("e.md", "e/**/*.md"):
        text = "".join(page.read_text("utf-8") for page in Path("reports").glob(pages))
        (line,) = (line for line in text.splitlines() if name in line)
        assert f"{name} with edits" in line and f"fewtab {origin['fewtab']}" in line
