"""Reads the catalogue's files as they were published, or as a spreadsheet saved them again."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import pandas as pd

from fewtab.config.tables import OwnTable
from fewtab.datasets.catalogue.entries import Entry
from fewtab.datasets.user import reading
from fewtab.datasets.user.arff_files import arff_table
from fewtab.datasets.user.numbers import GRAMMAR, GROUPING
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
    try:
        frame = _as_published(entry, path)
        if not str(frame.columns[-1]).startswith(" "):  # or a space follows each separator
            return frame
    except ValueError as error:
        if not entry.header:
            form = f"UTF-8 text with no header, and with {entry.separator!r} between its columns"
            raise ValueError(f"{str(error).rstrip('.')}. It must be {form}.") from error
    return _as_published(entry, _rewritten(entry, path))


def _as_published(entry: Entry, file: Path | IO[bytes]) -> pd.DataFrame:
    # Arrow rounds decimals correctly, as OpenML's copies were, and refuses a ragged row.
    frame = pd.read_csv(
        file,
        engine="pyarrow",
        sep=entry.separator,
        header=0 if entry.header else None,
        keep_default_na=False,
        na_values=["", *entry.missing],
    )
    if frame.shape[1] == 1:
        raise ValueError("it has only one column.")
    for name, column in frame.items():
        if column.dtype == object and any(isinstance(value, bytes) for value in column):
            raise ValueError(f"the column {name} is not UTF-8 text.")
    return frame.dropna(how="all")


def _rewritten(entry: Entry, path: Path) -> IO[bytes]:
    """Read a file like a user's own, with any delimiter, encoding or title, into published form."""
    raw = reading.read(path, OwnTable(source=path, target=entry.target))
    frame = _with_decimal_points(raw.frame) if raw.delimiter == ";" else raw.frame
    return io.BytesIO(frame.to_csv(sep=entry.separator, index=False).encode())


def _with_decimal_points(frame: pd.DataFrame) -> pd.DataFrame:
    """Rewrite a table's numbers, if one of them can be read only with a decimal comma."""
    numbers = [text for text in set(frame.to_numpy().flat) if re.fullmatch(GRAMMAR[","], text)]
    if all(re.fullmatch(GRAMMAR["."], text) for text in numbers):
        return frame
    marks = str.maketrans(",", ".", GROUPING[","])
    rewritten = {text: text.translate(marks) for text in numbers}
    return frame.map(lambda text: rewritten.get(text, text))


def _text(path: Path, errors: str = "strict") -> IO[str]:
    if path.suffix == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", errors=errors)
    return path.open(encoding="utf-8-sig", errors=errors)


def _arff(entry: Entry, path: Path) -> pd.DataFrame:
    with _text(path) as file:
        return arff_table(file)


def _clave(entry: Entry, path: Path) -> pd.DataFrame:
    """Read lines of 16 input bits followed by 4 label bits.

    A few lines end in a remark, or do not set exactly one label bit.
    """
    rows = []
    with _text(path, errors="replace") as file:
        for number, line in enumerate(file, 1):
            if fields := re.findall(r'[^\s,;"]+', line)[:20]:
                if len(fields) < 20 or not "".join(fields).isdecimal():
                    raise ValueError(
                        f"line {number} does not start with 20 whole numbers. It must be UTF-8 "
                        "text with no header."
                    )
                rows.append(list(map(int, fields)))
    if not rows:
        raise ValueError("it is empty.")
    bits = pd.DataFrame(rows)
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
