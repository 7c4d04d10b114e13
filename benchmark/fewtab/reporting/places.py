"""Where an experiment's files go. Its name may come from someone else's results."""

from pathlib import Path, PureWindowsPath

from fewtab.utils.errors import InputError


def inside(folder: Path, *names: str) -> Path:
    """The path of these names, one within the other, which cannot lead out of `folder`.

    >>> inside(Path("reports"), "demo", "laptop.md").as_posix()
    'reports/demo/laptop.md'
    """
    for name in names:
        # Windows has the most separators, and drives too.
        if not name.strip(". ") or "\0" in name or PureWindowsPath(name).name != name:
            raise InputError(f"{name!r} cannot be the name of a file or folder in {folder}.")
    return folder.joinpath(*names)
