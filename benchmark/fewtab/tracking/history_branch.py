"""Keeps the nightly history on a branch of the remote, without touching the user's checkout.

Each night is a file of its own there, and a push only ever adds files. So two nights cannot
conflict, and the one whose push comes second only has to try again.
"""

import io
import logging
import re
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewtab.tracking import history
from fewtab.tracking.history import Night
from fewtab.utils import git
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

log = logging.getLogger(__name__)

REMOTE = "origin"
NIGHT_FILE = re.compile(r"[^/]+/\d+-\w+\.json")
#: A runner has no Git identity of its own.
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in [("NAME", "fewtab"), ("EMAIL", "fewtab@localhost")]
}


@contextmanager
def shared(folder: Path, branch: str) -> Iterator[None]:
    """Add the branch's nights to the history before the block, and push the new ones after it.

    `folder` is the experiment's results folder. A night is pushed even if an error follows it.
    """
    fetch(folder, branch)
    before = history.stored_nights(folder)
    try:
        yield
    finally:
        if history.stored_nights(folder) != before:
            push(folder, branch)


def fetch(folder: Path, branch: str) -> None:
    """Add the branch's nights to the history."""
    try:
        top = git.top(Path.cwd())
        tip = _tip(top, branch)
    except git.GitError as error:
        raise InputError(f"Cannot read the branch {branch} of {REMOTE}. {error}") from error
    if not any(name.startswith(f"{folder.name}/") for name in _files(top, tip, branch)):
        return
    archive, nights = git.output(top, "archive", "--format=tar", f"{tip}:{folder.name}"), {}
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        for member in files:
            if file := files.extractfile(member):
                line, place = file.read().strip(), f"{folder.name}/{member.name} on {branch}"
                nights[line] = history.parsed(line, Night, place).time
    history.merge(folder, nights)


def push(folder: Path, branch: str) -> None:
    """Push every night of the history that the branch lacks."""
    nights = {
        f"{folder.name}/{re.sub('[^0-9]', '', time)}-{digest(line)[:12]}.json": line
        for line, time in history.stored_nights(folder).items()
    }
    try:
        top = git.top(Path.cwd())
        tip = _tip(top, branch)
        while lacking := nights.keys() - _files(top, tip, branch):
            commit = _commit(top, tip, {name: nights[name] for name in lacking})
            try:
                git.git(top, "push", "--quiet", REMOTE, f"{commit}:refs/heads/{branch}")
                break
            except git.GitError:
                tried, tip = tip, _tip(top, branch)
                if tip == tried:  # No other night came first, so trying again cannot help.
                    raise
    except git.GitError as error:
        raise InputError(
            f"The night is in {history.path_of(folder, Night)}, but it could not be pushed to "
            f"{branch}. The next night in this folder will push it too. {error}"
        ) from error
    log.info("The history is on the branch %s of %s.", branch, REMOTE)


def _tip(top: Path, branch: str) -> str:
    """Fetch the branch and return its latest commit, or nothing if it does not exist yet."""
    reference = f"refs/heads/{branch}"
    if not git.succeeds(top, "check-ref-format", reference):
        raise InputError(f"{branch!r} cannot be the name of a branch.")
    lines = git.git(top, "ls-remote", REMOTE, reference).splitlines()
    tip = next((line.split()[0] for line in lines if line.split()[1] == reference), "")
    if tip:
        alone = "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="
        git.git(top, "fetch", "--quiet", *alone, REMOTE, reference)
    return tip


def _files(top: Path, tip: str, branch: str) -> set[str]:
    names = set(git.listed(top, "ls-tree", "-r", "--name-only", tip)) if tip else set()
    if others := [name for name in names if not NIGHT_FILE.fullmatch(name)]:
        raise InputError(
            f"The branch {branch} holds {min(others)}, which is not a night. "
            "Give the history a branch of its own."
        )
    return names


def _commit(top: Path, tip: str, files: dict[str, bytes]) -> str:
    """Make a commit that adds files to `tip`. It uses an index of its own."""
    with tempfile.TemporaryDirectory(prefix="fewtab-") as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git.git(top, "read-tree", tip or "--empty", variables=index)
        for name, line in files.items():
            blob = git.git(top, "hash-object", "-w", "--stdin", feed=line + b"\n")
            entry = f"100644,{blob},{name}"
            git.git(top, "update-index", "--add", "--cacheinfo", entry, variables=index)
        tree = git.git(top, "write-tree", variables=index)
    parent = ["-p", tip] if tip else []
    message = f"Record {max(files).removesuffix('.json')}"
    return git.git(top, "commit-tree", *parent, "-m", message, tree, variables=IDENTITY)
