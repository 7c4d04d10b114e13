"""The state of a user's Git checkout, which is read once for each command."""

from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fewtab.utils import git

#: fewtab writes into folders of these names by default, and its own output is no edit.
OUTPUT_FOLDERS = {"results", "reports"}


class Checkout(NamedTuple):
    top: Path
    commit: str
    #: Whether a tracked file differs from the commit.
    edited: bool
    tracked: frozenset[str]

    def lacks(self, file: Path) -> bool:
        """Say whether a file lies in the checkout, and is not under Git's control."""
        if not file.is_relative_to(self.top):
            return False
        path = PurePosixPath(file.relative_to(self.top).as_posix())
        # Git lists a submodule by its folder alone.
        return self.tracked.isdisjoint(map(str, (path, *path.parents)))


@cache
def holding(folder: Path) -> Checkout | None:
    """Return the checkout that holds a folder, or None if there is none or it has no commit."""
    try:
        return _read(git.top(folder))
    except git.GitError:
        return None


def forget() -> None:
    """Read each checkout anew from now on, since one process may run many commands."""
    holding.cache_clear()
    _read.cache_clear()


@cache
def _read(top: Path) -> Checkout:
    commit = git.git(top, "rev-parse", "--short=12", "HEAD")
    status = git.listed(top, "status", "--porcelain", "--untracked-files=no", "--no-renames")
    changed = (PurePosixPath(line[3:]) for line in status)
    edited = any(path.suffix == ".py" or OUTPUT_FOLDERS.isdisjoint(path.parts) for path in changed)
    return Checkout(top, commit, edited, frozenset(git.listed(top, "ls-files")))
