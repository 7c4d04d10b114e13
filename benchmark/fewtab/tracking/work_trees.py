"""Runs an experiment as it was at a commit, in a temporary work tree and a process of its own."""

import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from fewtab.config import experiment as experiments
from fewtab.core.failures import INSTALLED
from fewtab.plugins.sources import BUILT_IN_PACKAGES, is_in_site_packages
from fewtab.results import locating, provenance
from fewtab.results.schema import Results
from fewtab.tracking import work_tree_process
from fewtab.utils import git
from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)


class Commit(NamedTuple):
    checkout: Path
    name: str

    @property
    def short(self) -> str:
        return self.name[:12]


def resolve(revision: str) -> Commit:
    """Find a commit in the repository of the working directory."""
    try:
        top = git.top(Path.cwd())
    except git.GitError as error:
        raise InputError(f"--commits needs a Git repository. {error}") from error
    try:
        name = git.git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except git.GitError:
        raise InputError(f"{revision!r} is not a commit of the repository in {top}.") from None
    return Commit(top, name)


def run(commit: Commit, experiment: str, options: Mapping[str, Any]) -> Results | None:
    """Return the commit's results, or None if it could not be run, which its process explains."""
    log.info("Running commit %s.", commit.short)
    with _work_tree(commit) as tree:
        here, results = tree / Path.cwd().relative_to(commit.checkout), tree.with_name("results")
        here.mkdir(parents=True, exist_ok=True)
        experiment = _experiment_in(tree, commit, experiment)
        projects = dict(_installed_projects(commit.checkout))
        task = {
            "request": {**options, "experiment": experiment},
            "results": str(results),
            "checkout": str(commit.checkout),
            "tree": str(tree),
            "site_folders": sorted(INSTALLED),
            "harness": ["fewtab", *BUILT_IN_PACKAGES],
            "files": git.listed(tree, "ls-files", "*.py"),
            "packages": [name for names in projects.values() for name in names],
        }
        (task_file := tree.with_name("task.json")).write_text(json.dumps(task), "utf-8")
        path = os.pathsep.join(map(str, _import_path(commit.checkout, tree, [*projects])))
        # The script is named by its file, since a commit of fewtab itself may not have it.
        command = [sys.executable, "-P", work_tree_process.__file__, str(task_file)]
        variables = git.environment() | {"PYTHONPATH": path}
        # Standard output is kept for the summary, so what a method prints goes to standard error.
        with subprocess.Popen(command, cwd=here, env=variables, stdout=2) as process:
            try:
                code = process.wait()
            finally:
                process.terminate()
        return None if code else locating.find(results, None, None)[0]


@contextmanager
def _work_tree(commit: Commit) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="fewtab-") as scratch:
        tree = Path(scratch).resolve() / "tree"
        without_hooks = "-c", f"core.hooksPath={os.devnull}"
        try:
            arguments = "worktree", "add", "--quiet", "--detach", str(tree), commit.name
            git.git(commit.checkout, *without_hooks, *arguments)
            yield tree
        finally:
            git.succeeds(commit.checkout, "worktree", "remove", "--force", str(tree))


def _experiment_in(tree: Path, commit: Commit, experiment: str) -> str:
    """Return the commit's own experiment file. A commit that has none gets the checkout's."""
    path = experiments.locate(experiment).resolve()
    if not experiments.is_file(experiment) or not path.is_relative_to(commit.checkout):
        return str(path) if experiments.is_file(experiment) else experiment
    own = tree / path.relative_to(commit.checkout)
    if not own.exists():
        if not path.is_file():
            raise InputError(f"Neither commit {commit.short} nor the checkout has {experiment}.")
        own.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, own)
    return str(own)


def _installed_projects(checkout: Path) -> Iterator[tuple[Path, set[str]]]:
    """Yield each folder of the checkout that was installed, with the packages that were copied."""
    for distribution in metadata.distributions():
        source = provenance.installed_from(distribution)
        if "dir_info" in source:
            folder = Path(url2pathname(urlsplit(source["url"]).path)).resolve()
            if folder.is_relative_to(checkout):
                files = (file for file in distribution.files or () if file.suffix == ".py")
                yield folder, {file.parts[0].removesuffix(".py") for file in files}


def _import_path(checkout: Path, tree: Path, projects: list[Path]) -> list[Path]:
    """List the folders to import from first, so that the commit's code hides the checkout's."""
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    folders = [Path(entry).resolve() for entry in sys.path]
    folders += [folder for project in projects for folder in (project / "src", project)]
    moved = [
        tree / folder.relative_to(checkout)
        for folder in folders
        if folder.is_relative_to(checkout) and not is_in_site_packages(folder)
    ]
    return [*moved, *(Path(entry).resolve() for entry in given)]
