"""Caching a command's printed text until its inputs, or the files that it wrote, change."""

import json
import sys
from pathlib import Path

from rich.console import Console

from fewtab.utils import cache
from fewtab.utils.hashing import digest

FOLDER = "printed"


def console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 250, emoji=False)


def recall(purpose: str, key: str, written: Path) -> str | None:
    """Return the text that `keep` stored, or None if the key, terminal or folder has changed."""
    last = cache.parsed(_name(purpose, written), json.loads) or {}
    text: str | None = last["text"] if last.get("state") == _state(key, written) else None
    return text


def keep(purpose: str, key: str, written: Path, text: str) -> None:
    record = {"state": _state(key, written), "text": text}
    cache.put(_name(purpose, written), json.dumps(record).encode())


def files_digest(folder: Path, pattern: str = "**/[!.]*") -> str:
    """Return a digest of the files' names, sizes and times.

    It includes the ctime, which changes even when a file is restored with its old modification
    time.
    """
    paths = (path for path in folder.glob(pattern) if path.suffix != ".pyc" and path.is_file())
    found = sorted((str(path), path.stat()) for path in paths)
    return digest([(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in found])


def _name(purpose: str, written: Path) -> str:
    return f"{FOLDER}/{digest(purpose, str(written.resolve()))}"


def _state(key: str, written: Path) -> str:
    terminal = console()
    return digest(key, files_digest(written), terminal.width, terminal.color_system)
