"""Results on disk: for each experiment and profile, a manifest and one file for each method."""

import gzip
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ValidationError

from fewtab.config.description import ProfileName
from fewtab.results import merge_folders, migrations, removing
from fewtab.results.cell import Address, Cell
from fewtab.results.merging import (
    add_cells,
    merge_manifests,
    without_duplicates,
    without_moved_files,
)
from fewtab.results.schema import FORMAT, Manifest, MethodFile, Results
from fewtab.utils.disk import locked, write_atomically
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

MANIFEST, SUFFIX = "experiment.json", ".json.gz"


class Header(BaseModel):
    format: int


class Store:
    """The results of one experiment under one profile. Reading never writes."""

    def __init__(self, root: Path, experiment: str, profile: str) -> None:
        self.root, self.experiment, self.profile = root, experiment, profile
        self.folder = root / experiment / profile
        #: Where format 1 kept everything.
        self.single_file = self.folder.with_name(profile + SUFFIX)
        self._parsed: dict[Path, tuple[bytes, list[Cell]]] = {}

    def exists(self) -> bool:
        return self.single_file.exists() or (self.folder / MANIFEST).exists() or bool(self._files())

    def read(self) -> Results | None:
        """Return every stored cell, or None if nothing is stored."""
        return self._read()[0]

    def manifest(self) -> Manifest | None:
        path = self.folder / MANIFEST
        if (content := _content(path)) is None:
            old = self._format_1()
            return old and old.manifest
        with _named_if_damaged(path):
            refuse_newer(path, content, FORMAT)
            # Format 3 only added fields, whose defaults are right for format 2.
            return Manifest.model_validate_json(content).model_copy(update={"format": FORMAT})

    def cells_on(self, splits: Collection[str]) -> list[Cell]:
        """Return the cells on any of these splits, without parsing files that have none."""
        cells = []
        for path in (self.single_file, *self._files()):
            with _named_if_damaged(path):
                text = gzip.decompress(content) if (content := _content(path)) else b""
            if any(split.encode() in text for split in splits):
                old = self._format_1() if path == self.single_file else None
                cells += old.cells if old else self._cells(path)
        return [cell for cell in cells if cell.split in splits]

    def add(self, new: Results, replace: Collection[Address] = (), fresh: bool = False) -> Results:
        """Merge under a lock, write the files that change, and return all that is then stored."""
        with locked(self.folder):
            old, files = self._read()
            manifest = merge_manifests(old.manifest, new.manifest) if old else new.manifest
            cells = add_cells(old.cells if old else [], new.cells, replace, fresh)
            cells = [without_moved_files(cell, self.root.resolve().parent) for cell in cells]
            merged = in_order(manifest, cells)
            if merged != old:
                self._write(merged, files)
            return merged

    def join(self, other: Results) -> merge_folders.Joined:
        """Merge in results from another folder under a lock, and write the files that change."""
        with locked(self.folder):
            old, files = self._read()
            joined = merge_folders.join(
                old, other.model_copy(update={"experiment": self.experiment})
            )
            merged = in_order(joined.results.manifest, joined.results.cells)
            if merged != old:
                self._write(merged, files)
            return joined._replace(results=merged)

    def remove(self, methods: Sequence[str], backup: Path) -> Results | None:
        """Move methods to the results folder `backup`, and return what was moved, if anything."""
        with locked(self.folder):
            old, files = self._read()
            stored = old.cells if old else []
            cells = [
                cell for text in methods for cell in removing.cells_of(text, stored, self.root)
            ]
            if not (old and cells):
                return None
            kept, removed = removing.divided(old, cells)
            Store(backup, self.experiment, self.profile).join(removed)
            # The manifest keeps every setting until no file has a cell of it.
            self._write(in_order(old.manifest, kept.cells), files)
            if kept.cells:
                self._write_manifest(kept.manifest)
            else:
                (self.folder / MANIFEST).unlink()
            return removed

    def _read(self) -> tuple[Results | None, dict[Path, list[Cell]]]:
        old = self._format_1()
        files = {path: self._cells(path) for path in self._files()}
        manifest = self.manifest() if (self.folder / MANIFEST).exists() else old and old.manifest
        if manifest is None:
            if files:
                raise InputError(f"{self.folder / MANIFEST} is missing. Restore it.")
            return None, {}
        if old:
            manifest = merge_manifests(old.manifest, manifest)
        cells = [*(old.cells if old else ()), *(cell for part in files.values() for cell in part)]
        if lost := {cell.setting for cell in cells} - manifest.settings.keys():
            raise InputError(f"{self.folder / MANIFEST} lacks the setting {min(lost)}. Restore it.")
        return in_order(manifest, without_duplicates(cells)), files

    def _write_manifest(self, manifest: Manifest) -> None:
        text = manifest.model_dump_json(indent=1).encode() + b"\n"
        if text != _content(self.folder / MANIFEST):
            write_atomically(self.folder / MANIFEST, text)

    def _write(self, results: Results, before: dict[Path, list[Cell]]) -> None:
        """Write the files that changed, in an order that loses no score if it is interrupted."""
        self._write_manifest(results.manifest)
        homes = {(c.address, c.key): path for path, cells in before.items() for c in cells}
        files: defaultdict[Path, list[Cell]] = defaultdict(list)
        for cell in results.cells:
            files[homes.get((cell.address, cell.key)) or self.folder / file_name(cell)].append(cell)
        for path in sorted(files, key=lambda path: len(before.get(path, ())) - len(files[path])):
            if files[path] != before.get(path):
                text = MethodFile(cells=files[path]).model_dump_json().encode()
                write_atomically(path, content := gzip.compress(text, 6, mtime=0))
                self._parsed[path] = content, [cell.model_copy() for cell in files[path]]
        for path in (*(before.keys() - files.keys()), self.single_file):
            path.unlink(missing_ok=True)

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob(f"[!.]*{SUFFIX}"))

    def _cells(self, path: Path) -> list[Cell]:
        if (content := _content(path)) is None:
            return []
        if path not in self._parsed or self._parsed[path][0] != content:
            with _named_if_damaged(path):
                refuse_newer(path, text := gzip.decompress(content), FORMAT)
                self._parsed[path] = content, MethodFile.model_validate_json(text).cells
        return self._parsed[path][1]

    def _format_1(self) -> Results | None:
        if (content := _content(self.single_file)) is None:
            return None
        with _named_if_damaged(self.single_file):
            refuse_newer(self.single_file, text := gzip.decompress(content), FORMAT)
            return migrations.from_format_1(text)


def stores(root: Path) -> list[Store]:
    """Return a store for each experiment and profile that has results in a folder."""
    names = sorted(path.name for path in root.glob("*") if path.is_dir())
    every = (Store(root, name, profile) for name in names for profile in get_args(ProfileName))
    return [store for store in every if store.exists()]


def file_name(cell: Cell) -> str:
    """Return the name of the file that stores a cell's method.

    An installed method uses its own name. Any other gets a safe name with a digest to make it
    unique.
    """
    source = next(iter(cell.provenance.sources), "")
    plain = re.sub(r"[^a-z0-9]+", "-", cell.method.lower()).strip("-")[:60] or "method"
    if plain == cell.method == source:
        return plain + SUFFIX
    return f"{plain}-{digest(cell.method, source)[:8]}{SUFFIX}"


def refuse_newer(path: Path | str, text: bytes, known: int) -> None:
    if (version := Header.model_validate_json(text).format) > known:
        raise InputError(
            f"{path} is in format {version}, and this fewtab reads up to {known}. Upgrade it."
        )


def in_order(manifest: Manifest, cells: list[Cell]) -> Results:
    ordered = sorted(
        cells, key=lambda cell: (cell.setting, cell.dataset, cell.method, cell.created)
    )
    return Results(**dict(manifest), cells=ordered)


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


@contextmanager
def _named_if_damaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        fault = error.errors()[0] if isinstance(error, ValidationError) else None
        cause = f" ({fault['loc'][0]}: {fault['msg']})" if fault and fault["loc"] else ""
        raise InputError(
            f"{path} is damaged{cause}, and has been left as it is. Restore it, or move it away."
        ) from error
