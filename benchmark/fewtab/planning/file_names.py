"""The name under which a user's file is stored. Two files never get one name."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from fewtab.core.weights import sha256_of
from fewtab.results.locating import place_of
from fewtab.results.schema import FileRecord


def record_of(path: Path, results: Path) -> FileRecord:
    readable = path.is_file() and os.access(path, os.R_OK)  # otherwise reading it will say why
    return FileRecord(place_of(path, results), sha256_of(path)[:16] if readable else "")


def name_of(
    path: Path,
    ending: str,
    record: FileRecord,
    others: Collection[Path],
    known: Mapping[str, FileRecord],
) -> str:
    """Name a file by itself, with as many of its folders as tell it from other files.

    An edited file keeps its name, and so does one that was moved.

    Args:
        path: The file.
        ending: What follows the file's name, such as `:label`.
        record: The file's place and content.
        others: The command's files.
        known: The files that have a name in the stored results.
    """
    parts = path.resolve().parent.parts[1:] + path.parts[-1:]
    tails = [parts[-count:] for count in range(1, len(parts) + 1)]
    names = [os.fsencode("/".join(t)).decode("utf-8", "backslashreplace") + ending for t in tails]
    rivals = [
        o.resolve().parent.parts + o.parts[-1:] for o in others if o.resolve() != path.resolve()
    ]
    for name in names:
        if name in known and known[name].place == record.place:
            return name
    for name, tail in zip(names, tails, strict=True):
        is_free = name not in known or known[name].content == record.content
        if is_free and not any(rival[-len(tail) :] == tail for rival in rivals):
            return name
    return f"{record.place}/{names[0]}"
