"""Calling Git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from fewtab.utils.errors import InputError

#: Git sets these for its hooks. They would point a call at another tree than the one it names.
REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


class GitError(InputError):
    """Git is not installed, or it refused a command."""


def environment() -> dict[str, str]:
    """Return this process's variables, without those that name a repository."""
    return {name: value for name, value in os.environ.items() if name not in REDIRECTIONS}


def output(
    folder: Path, *arguments: str, feed: bytes = b"", variables: Mapping[str, str] | None = None
) -> bytes:
    """Run Git in a folder, with `feed` as its input, and return all that it prints."""
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(
            command, input=feed, capture_output=True, env={**environment(), **(variables or {})}
        )
    except OSError as error:
        raise GitError(f"Cannot run git: {error.strerror}.") from error
    if done.returncode:
        raise GitError(f"Git said: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def git(
    folder: Path, *arguments: str, feed: bytes = b"", variables: Mapping[str, str] | None = None
) -> str:
    """Run Git as `output` does, and return its text without the last line end."""
    return os.fsdecode(output(folder, *arguments, feed=feed, variables=variables)).rstrip("\n")


def listed(folder: Path, command: str, *arguments: str) -> list[str]:
    """Run a command that lists files, and return their names without Git's quoting."""
    return git(folder, command, "-z", *arguments).split("\0")[:-1]


def succeeds(folder: Path, *arguments: str) -> bool:
    try:
        output(folder, *arguments)
    except GitError:
        return False
    return True


def top(folder: Path) -> Path:
    """Return the top folder of the checkout that holds a folder."""
    return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
