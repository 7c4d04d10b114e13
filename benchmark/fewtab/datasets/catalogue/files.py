"""Reads the catalogue's files in the formats in which they were published."""

import gzip
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fewtab.datasets.catalogue.entries import Entry
from fewtab.datasets.user.arff_files import arff_table
from fewtab.utils.disk import data_folder
from fewtab.utils.errors import InputError

#: The subfolders of FEWTAB_DATA that are searched.
FOLDERS = (".", "arena", "pairs")


def find(entry: Entry) -> list[Path]:
    """Return the dataset's files in FEWTAB_DATA, gzipped or not, or an empty list."""
    folder = data_folder()
    if folder is None:
        return []

    def locate(name: str) -> Path | None:
        paths = (folder / place / (name + end) for place in FOLDERS for end in ("", ".gz"))
        return next(filter(Path.is_file, paths), None)

    for names in [*([name] for name in entry.files), entry.parts, list(_rebuilt(entry))]:
        paths = [path for name in names if (path := locate(name))]
        if paths and len(paths) == len(names):
            return paths
    return []


def read(entry: Entry, paths: Sequence[Path]) -> pd.DataFrame:
    frames = []
    for path in paths:
        header = _rebuilt(entry).get(_name(path), entry.header)
        try:
            frame = READERS[entry.format](entry.model_copy(update={"header": header}), path)
        except (ValueError, OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError(f"Cannot read {path} as {entry.name}: {error}") from error
        by_position = header and not entry.header
        frames.append(frame.set_axis(range(frame.shape[1]), axis=1) if by_position else frame)
    return pd.concat(frames, ignore_index=True)


def notes(entry: Entry, paths: Sequence[Path]) -> tuple[str, ...]:
    """Return the note that reports must show if these files are a rebuilt copy."""
    is_rebuilt = list(map(_name, paths)) == list(_rebuilt(entry))
    return (entry.rebuilt.note,) if entry.rebuilt and is_rebuilt else ()


def _rebuilt(entry: Entry) -> dict[str, bool]:
    return entry.rebuilt.parts if entry.rebuilt else {}


def _name(path: Path) -> str:
    return path.name.removesuffix(".gz")


def _csv(entry: Entry, path: Path) -> pd.DataFrame:
    # Arrow rounds decimals correctly, as OpenML's copies were, and refuses a ragged row.
    frame = pd.read_csv(
        path,
        engine="pyarrow",
        sep=entry.separator,
        header=0 if entry.header else None,
        keep_default_na=False,
        na_values=[""],
    )
    if frame.shape[1] == 1:
        raise ValueError(f"its columns must be separated by {entry.separator!r}.")
    for name, column in frame.items():
        if column.dtype == object and any(isinstance(value, bytes) for value in column):
            raise ValueError(f"the column {name} is not UTF-8 text. Save the file as UTF-8.")
    return frame.dropna(how="all")


def _arff(entry: Entry, path: Path) -> pd.DataFrame:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        return arff_table(file)


def _clave(entry: Entry, path: Path) -> pd.DataFrame:
    """Read lines of 16 input bits followed by 4 label bits.

    A few lines end in a remark, or do not set exactly one label bit.
    """
    bits = pd.read_csv(path, sep=r"\s+", header=None, usecols=range(20), dtype="int64")
    frame = bits.iloc[:, :16].set_axis([f"V{i + 1}" for i in range(16)], axis=1)
    frame["class"] = bits.to_numpy()[:, 16:].argmax(axis=1)
    return frame


def _rda(entry: Entry, path: Path) -> pd.DataFrame:
    import rdata

    try:
        (frame,) = rdata.read_rda(path).values()
    except Exception as error:  # on a damaged file, the parser raises whatever it runs into
        raise ValueError(f"it is not an R file with one table ({error})") from error
    return pd.DataFrame(frame)


READERS = {"csv": _csv, "arff": _arff, "clave": _clave, "rda": _rda}
