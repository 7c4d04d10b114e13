"""Where an experiment's files go. Its name may come from someone else's results."""

import re
from pathlib import Path, PureWindowsPath

from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest


def inside(folder: Path, *names: str) -> Path:
    """Join names to a folder, and refuse any that would lead out of it.

    >>> inside(Path("reports"), "demo", "laptop.md").as_posix()
    'reports/demo/laptop.md'
    """
    for name in names:
        # Windows has the most separators, and drives too.
        if not name.strip(". ") or "\0" in name or PureWindowsPath(name).name != name:
            raise InputError(f"{name!r} cannot be the name of a file or folder in {folder}.")
    return folder.joinpath(*names)


def plain(name: str) -> str:
    """Turn any text into a safe name for a file."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:80] or "table"


def file_name(name: str) -> str:
    """Do as `plain` does, but never give two texts the same name."""
    return name if plain(name) == name else f"{plain(name)}-{digest(name)[:6]}"
