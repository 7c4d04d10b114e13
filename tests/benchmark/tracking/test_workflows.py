"""The workflow that `fewtab init` writes, and our own, without GitHub."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from fewtab.tracking import scaffold
from tests.helpers import write
from tests.repositories import PLAIN_GIT, commit, git, plugin, repository, with_remote

ROOT = Path(__file__).parents[3]
OURS = sorted((ROOT / ".github/workflows").glob("*.yml"))


def read(path):
    return yaml.safe_load(Path(path).read_text("utf-8"))


def holds(condition, context):
    """Evaluate one of GitHub's conditions, as far as our workflows use their language."""
    text = condition.removeprefix("${{").removesuffix("}}").replace("!cancelled()", "True")
    text = re.sub(r"\b(github|inputs)\.[\w.]+", lambda name: repr(context[name[0]]), text)
    return eval(" ".join(text.replace("&&", "and").replace("||", "or").split()))


def jobs_for(workflow, event, branch="main"):
    context = {
        "github.event_name": event,
        "github.ref_name": branch,
        "github.event.repository.default_branch": "main",
    }
    return [job for job in workflow["jobs"].values() if holds(job["if"], context)]


class Outcome(NamedTuple):
    passed: bool
    log: str
    summary: str


class Runner:
    """Runs a job's shell steps in a new shallow clone.

    It stands in for GitHub's own actions. `python` and `uv` are replaced by a script that only
    checks that the requirements file exists, since this environment has fewtab already.
    """

    def __init__(self, remote, event, reference="refs/heads/main"):
        self.remote, self.event, self.reference = remote, event, reference
        self.home = Path(tempfile.mkdtemp(dir=Path(remote.removeprefix("file://")).parent))
        self.work, self.passed, self.log = self.home / "work", True, ""
        installer = '#!/bin/bash\n[[ "$*" != *" -r "* || -f "${*: -1}" ]]\n'
        for name in ("python", "uv"):
            Path(write(self.home / "bin" / name, installer)).chmod(0o755)
        folders = self.home / "bin", Path(sys.executable).parent, os.environ["PATH"]
        self.variables = os.environ | PLAIN_GIT
        self.variables |= {
            "PATH": os.pathsep.join(map(str, folders)),
            "RUNNER_TEMP": str(self.home / "temp"),
            "GITHUB_STEP_SUMMARY": write(self.home / "summary.md", ""),
            "LOKY_MAX_CPU_COUNT": "1",
        }

    def run(self, workflow):
        (job,) = jobs_for(workflow, self.event)
        for step in job["steps"]:
            given = step.get("with", {})
            if step["uses"].startswith("actions/checkout@"):
                self.check_out(given.get("fetch-depth", 1))
            elif step["uses"].startswith("./"):
                self.run_action(read(self.work / step["uses"] / "action.yml"), given)
        return Outcome(self.passed, self.log, (self.home / "summary.md").read_text("utf-8"))

    def check_out(self, depth):
        git(self.home, "init", "--quiet", "work")
        git(self.work, "remote", "add", "origin", self.remote)
        git(self.work, "fetch", "--quiet", "--depth", depth, "origin", self.reference)
        git(self.work, "checkout", "--quiet", "FETCH_HEAD")

    def run_action(self, action, given):
        context = {f"inputs.{k}": given.get(k, v["default"]) for k, v in action["inputs"].items()}
        context["github.event_name"] = self.event
        for step in (step for step in action["runs"]["steps"] if "run" in step):
            if holds(step["if"], context) and (self.passed or "cancelled()" in step["if"]):
                own = {name: context[v.strip("${} ")] for name, v in step.get("env", {}).items()}
                done = subprocess.run(
                    ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                    cwd=self.work,
                    env=self.variables | own,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                )
                self.passed, self.log = self.passed and not done.returncode, self.log + done.stdout


@pytest.fixture
def generated(cli):
    repository(".", {"m.py": plugin()})
    assert cli("init", "-m", "m.py:Mean")[0] == 0
    return read(scaffold.WORKFLOW)


def test_no_pull_request_can_write_and_only_the_default_branch_has_nights(generated):
    assert generated["permissions"] == {}
    assert set(generated[True]) == {"pull_request", "schedule", "workflow_dispatch"}  # YAML's `on`
    (job,) = jobs_for(generated, "pull_request")
    assert set(job["permissions"].values()) == {"read"}
    assert job["steps"][0]["with"]["persist-credentials"] is False
    assert jobs_for(generated, "workflow_dispatch") == jobs_for(generated, "schedule") != []
    assert jobs_for(generated, "workflow_dispatch", "another") == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint, as from conda-forge")
def test_the_generated_workflow_and_ours_pass_actionlint(generated):
    # actionlint does not look into an action's steps, so they are also given to it as a workflow.
    action = read(scaffold.ACTION)
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": action["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    write(".github/workflows/steps.yml", yaml.safe_dump(steps))
    for folder, files in [(".", [*Path(".github/workflows").iterdir()]), (ROOT, OURS)]:
        done = subprocess.run(["actionlint", *files], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_our_workflows_ask_only_for_environments_that_tox_has():
    asked = {name for path in OURS for name in re.findall(r"-e ([\w-]+)", path.read_text("utf-8"))}
    defined = re.findall(r"^\[testenv:(.+)\]", (ROOT / "tox.ini").read_text("utf-8"), re.MULTILINE)
    assert asked and asked <= set(defined)


def test_a_failed_install_fails_the_job_and_names_the_file(generated, tmp_path):
    Path(scaffold.REQUIREMENTS).unlink()
    commit(".")
    (tmp_path / "runners").mkdir()
    git(".", "clone", "--quiet", "--bare", ".", "runners/remote.git")
    outcome = Runner((tmp_path / "runners/remote.git").as_uri(), "schedule").run(generated)
    assert not outcome.passed and scaffold.REQUIREMENTS in outcome.log


@pytest.mark.slow
def test_a_repository_is_tracked_from_init_through_pull_requests_and_nights(cli, monkeypatch):
    remote = with_remote("project", {"m.py": plugin(), ".gitignore": "__pycache__/"})
    monkeypatch.chdir("project")

    def accept(reason):
        code = cli("nightly", "gate.toml")[0]
        assert cli("nightly", "gate.toml", "--accept", reason)[0] == 0
        commit(".")
        return code

    def pull_request():
        """Publish the branch merged into main, as GitHub does, and run the workflow on that."""
        git(".", "checkout", "--quiet", "--detach", "main")
        git(".", "merge", "--quiet", "--no-ff", "--no-edit", "change")
        git(".", "push", "--quiet", "--force", "origin", "HEAD:refs/pull/1/merge")
        git(".", "checkout", "--quiet", "change")
        before = git(".", "ls-remote", "origin")
        outcome = Runner(remote, "pull_request", "refs/pull/1/merge").run(workflow)
        assert git(".", "ls-remote", "origin") == before
        return outcome

    def merge():
        git(".", "branch", "--force", "main")
        git(".", "push", "--quiet", "origin", "main")
        return git(".", "rev-parse", "--short=12", "main")

    def night(_=None):
        return Runner(remote, "schedule").run(workflow)

    assert cli("init", "-m", "m.py:Mean[steps=60]")[0] == 0
    workflow = read(scaffold.WORKFLOW)
    assert accept("The first baseline") == 2
    committed = git(".", "ls-files", "results", "reports").split()
    assert len(committed) == 3 and all("/baseline/" in name for name in committed)
    git(".", "checkout", "--quiet", "-b", "change")

    merge()
    edited = Path("gate.toml").read_text().replace("steps=60", "steps=61")
    commit(".", {"m.py": plugin(note="Harmless"), "gate.toml": edited})
    harmless = pull_request()
    assert harmless.passed and "steps was 60 and is 61" in harmless.summary, harmless.log
    merge()

    commit(".", {"m.py": plugin(harmful=True)})
    harmful = pull_request()
    assert not harmful.passed
    bad = merge()  # It is merged all the same, so the night must fail too.
    failed = night()
    for text in (harmful.log, harmful.summary, failed.log, failed.summary):
        scores = re.search(r"\| accuracy \| regressed \| (\S+) \| (\S+) \|", text)
        assert float(scores[1]) > float(scores[2]) and "the code of m changed" in text, text
    assert not failed.passed

    git(".", "branch", "--force", "main", "HEAD~")
    assert accept("It is meant") == 1
    accepted = pull_request()
    assert accepted.passed and "| regressed |" in accepted.summary, accepted.log
    meant = merge()
    with ThreadPoolExecutor(2) as pool:
        for outcome in pool.map(night, range(2)):
            assert outcome.passed and bad in outcome.summary, outcome.log

    git(".", "fetch", "--quiet", "origin", "fewtab-history")
    names = git(".", "ls-tree", "-r", "--name-only", "FETCH_HEAD").split()
    origins = [json.loads(git(".", "show", f"FETCH_HEAD:{name}"))["origin"] for name in names]
    assert [(one["user_commit"], one["user_dirty"]) for one in origins] == [
        (name, False) for name in (bad, meant, meant)
    ]
