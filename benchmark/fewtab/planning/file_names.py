"""Chooses the name under which a user's file is stored. No two files get the same name."""

import os
from collections.abc import Iterable
from pathlib import Path

from fewtab.core.weights import sha256_of
from fewtab.results.locating import place_of, stored_name
from fewtab.results.schema import FileRecord
from fewtab.results.store import stores


class FileNames:
    """Names each file by its file name, with as many parent folders as it takes to be unique.

    An edited file keeps its name, and so does one that was moved.

    Args:
        experiment: The experiment, whose stored results may already use some names.
        results: The results folder.
        paths: The command's files.
    """

    def __init__(self, experiment: str, results: Path, paths: Iterable[Path]) -> None:
        self.results, self.paths = results, {_parts(path) for path in paths}
        self.stored: dict[str, FileRecord] = {}
        #: The names that this command has assigned.
        self.given: dict[str, FileRecord] = {}
        for store in stores(results) if self.paths else ():
            if store.experiment == stored_name(experiment, results) and (old := store.manifest()):
                self.stored |= old.files

    def name(self, path: Path, ending: str) -> str:
        """Choose and record a file's name. `ending` is appended to it, such as `:label`."""
        readable = path.is_file() and os.access(path, os.R_OK)  # if not, reading it reports why
        record = FileRecord(place_of(path, self.results), sha256_of(path)[:16] if readable else "")
        parts = _parts(path)
        names = {
            os.fsencode("/".join(parts[-n:])).decode("utf-8", "backslashreplace") + ending: n
            for n in range(1, len(parts) + 1)
        }
        own = [name for name in names if self.stored.get(name, ("",))[0] == record.place]
        free = [
            name
            for name, n in names.items()
            if self.stored.get(name, record).content == record.content
            and not any(other[-n:] == parts[-n:] for other in self.paths - {parts})
        ]
        name = [*own, *free, f"{record.place}/{next(iter(names))}"][0]
        self.given[name] = record
        return name


def _parts(path: Path) -> tuple[str, ...]:
    return (*path.parent.resolve().parts[1:], path.name)
