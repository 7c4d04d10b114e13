import shlex
from pathlib import Path

import pytest

from fewtab.config import experiment
from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.results import provenance
from fewtab.tracking import scaffold
from tests.helpers import write
from tests.repositories import git, plugin, repository, state


def requirements():
    lines = Path(scaffold.REQUIREMENTS).read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def test_the_experiment_needs_no_download_and_gives_each_of_ten_seeds_its_own_pretraining(cli):
    write("project/code/m.py", plugin())
    assert cli("init", "project", "-m", "project/code/m.py:Mean[steps=3]", "-m", "mlp")[0] == 0
    Path("project").rename("moved")
    plan = runner.prepare(Request("moved/gate.toml"), offline=True).plan
    assert plan.missing == []
    assert {planned.cell.method for planned in plan.cells} == {"Mean[steps=3]", "mlp"}
    networks = [planned for planned in plan.cells if planned.cell.method == "mlp"]
    assert [len({run.id.seed for run in planned.todo}) for planned in networks] == [10] * 3
    assert not experiment.read(Path("moved/gate.toml")).profile("laptop").shared_pretraining


def test_a_methods_text_stays_text(cli):
    write("m.py", plugin().replace("steps: int = 60", "text: str = ''"))
    method = "m.py:Mean[text='\"]\\\\ %datasets ${{ x }} \x7f é \U0001f600']"
    assert cli("init", "-m", method)[0] == 0
    assert experiment.read(Path("gate.toml")).methods == (method,)


def test_nothing_is_overwritten(cli):
    repository(".", {"gate.toml": "mine", scaffold.WORKFLOW: "mine", ".gitignore": "*.log"})
    assert cli("init", "-m", "svm")[0] == 0
    assert Path("gate.toml").read_text() == Path(scaffold.WORKFLOW).read_text() == "mine"
    assert git(".", "check-ignore", "a.log") and Path(scaffold.ACTION).exists()
    before = state(".")
    assert cli("init", "-m", "linear")[0] == 0
    assert state(".") == before


@pytest.mark.parametrize("ignored", ["", "results/", "/results", "results/*", "*.gz\n*.json*"])
@pytest.mark.parametrize("is_repository", [True, False])
def test_git_sees_the_baseline_and_no_other_output_whatever_it_ignored_before(
    cli, ignored, is_repository
):
    write(".gitignore", ignored)
    if is_repository:
        git(".", "init")
    cli("init", "-m", "svm")
    assert Path(".git").exists() == is_repository
    git(".", "init")
    baseline = ["baseline/accepted.jsonl", "baseline/gate/laptop/svm.json.gz"]
    for name in [*baseline, "history.jsonl", ".baseline.lock", "latest/gate/a", "laptop/a"]:
        write(f"results/gate/{name}", "")
    for name in ["reports/gate.md", "reports/gate.xml", "reports/gate-scores.svg", "results/a.gz"]:
        write(name, "")
    seen = git(".", "ls-files", "--others", "--exclude-standard", "results", "reports").split()
    assert seen == ["results/a.gz"] * (not ignored) + [f"results/gate/{name}" for name in baseline]


@pytest.mark.parametrize("later", ["results/", "*.gz"])
def test_a_second_init_frees_a_baseline_that_a_later_line_ignores(cli, later):
    git(".", "init")
    cli("init", "-m", "svm")
    write(".gitignore", Path(".gitignore").read_text() + later)
    cli("init", "-m", "svm")
    write(name := "results/gate/baseline/gate/laptop/svm.json.gz", "")
    assert git(".", "ls-files", "--others", "--exclude-standard", "results").split() == [name]


def test_a_rule_that_init_cannot_override_is_pointed_out(cli):
    write("results/.gitignore", "*")
    assert "check-ignore" in cli("init", "-m", "svm")[1]
    before = Path(".gitignore").read_text()
    assert "check-ignore" in cli("init", "-m", "svm")[1]
    assert Path(".gitignore").read_text() == before


@pytest.mark.parametrize("ignored", ["results/*", "/results/**"])
def test_the_users_own_exceptions_in_results_stay_visible_to_git(cli, ignored):
    repository(".", {".gitignore": f"{ignored}\n!results/paper.csv"})
    cli("init", "-m", "svm")
    kept = ["results/gate/baseline/accepted.jsonl", "results/paper.csv"]
    for name in [*kept, "results/other.csv"]:
        write(name, "")
    assert git(".", "ls-files", "--others", "--exclude-standard", "results").split() == kept


@pytest.mark.parametrize(
    "arguments",
    [
        ["project"],
        ["project", "-m", "svn"],
        ["project", "-m", "svm[absent=1]"],
        ["project", "-m", "absent.py:Mean"],
        ["project", "-m", "outside.py:Mean"],
        ["project", "-m", "project/a.py:Mean", "-m", "project/b.py:Mean"],
        ["project/inner", "-m", "svm"],
    ],
)
def test_bad_input_writes_nothing(cli, arguments):
    write("outside.py", plugin())
    repository("project", {"a.py": plugin(), "b.py": plugin()})
    code, _, error = cli("init", *arguments)
    assert (code, "Error" in error) == (2, True)
    assert not [*Path().rglob("gate.*"), *Path().rglob(".gitignore")]


CONTROL = {"vcs_info": {"vcs": "git", "commit_id": "abc123"}}


@pytest.mark.parametrize(
    ("source", "address"),
    [
        ({"url": "https://example.org/f.git", **CONTROL}, "git+https://example.org/f.git@abc123"),
        ({"url": "https://example.org/f.whl", "archive_info": {}}, "https://example.org/f.whl"),
    ],
)
def test_the_workflow_installs_fewtab_from_where_this_copy_came(cli, monkeypatch, source, address):
    monkeypatch.setattr(provenance, "installed_from", lambda _: source)
    write("requirements.txt", "scipy")
    write("pyproject.toml", "[project]\nname = 'mine'")
    assert "pip wheel" not in cli("init", "-m", "svm")[1]
    assert requirements() == [f"fewtab @ {address}", "-r ../requirements.txt", "-e ."]


@pytest.mark.parametrize(
    ("source", "clone"),
    [
        ({"url": "file:///a%20clone%3B", "dir_info": {}}, "/a clone;"),
        ({"url": "ssh://git@example.org/f.git", **CONTROL}, "YOUR_CLONE_OF_FEWTAB"),
        ({"url": "https://me:secret@example.org/f.git", **CONTROL}, "YOUR_CLONE_OF_FEWTAB"),
        ({}, "YOUR_CLONE_OF_FEWTAB"),
    ],
)
def test_without_a_public_address_the_user_is_told_to_add_a_wheel(cli, monkeypatch, source, clone):
    monkeypatch.setattr(provenance, "installed_from", lambda _: source)
    write("pyproject.toml", "[tool.ruff]")
    (command,) = (line for line in cli("init", "-m", "svm")[1].splitlines() if "pip wheel" in line)
    (wheel,) = map(Path, requirements())
    assert shlex.split(command)[-2:] == [str(wheel.parent.resolve()), clone]


def test_the_users_own_address_of_fewtab_wins(cli):
    write("requirements.txt", "fewtab[tabm] @ git+https://example.org/f.git")
    assert "pip wheel" not in cli("init", "-m", "svm")[1]
    assert requirements() == ["-r ../requirements.txt"]


def test_the_workflow_installs_the_optional_packages_of_the_tracked_methods(cli):
    pytest.importorskip("pytorch_tabnet")
    assert cli("init", "-m", "tabnet[epochs=2]", "-m", "svm")[0] == 0
    assert [line.partition(">")[0] for line in requirements()[1:]] == ["pytorch-tabnet"]
