"""Reading users' files into raw tables."""

import csv
import gzip
import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from fewtab.config.tables import OwnTable, check_limits, folded
from fewtab.datasets.raw import RawTable
from fewtab.datasets.user import sizes
from fewtab.datasets.user.arff_files import arff_table
from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)

DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # rows
FIELDS_AT_ONCE = 500_000
ZIP_ERRORS = zipfile.BadZipFile, zlib.error, NotImplementedError


class Header(NamedTuple):
    filled: int  # cells that are not empty
    row: int


def read(path: Path, options: OwnTable) -> RawTable:
    """Read a file into a raw table, whose index counts data rows from 0."""
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    field_limit = csv.field_size_limit(2**31 - 1)
    try:
        check_limits(path.name, bytes=path.stat().st_size)
        reader = READERS.get(kind, _delimited)
        if options.sheet is not None and reader is not _workbook:
            log.warning("%s is not a workbook, so --sheet does not apply to it.", path.name)
        return reader(path, options)
    except (OSError, ValueError, EOFError, csv.Error, *ZIP_ERRORS) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {str(cause).rstrip('.')}.") from error
    finally:
        csv.field_size_limit(field_limit)


def _opened(path: Path) -> Any:
    """Open a text file as bytes. It may be gzipped, or the only file in a zip archive."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            files = [
                f for f in archive.infolist() if not f.is_dir() and "__MACOSX" not in f.filename
            ]
            if len(files) != 1 or files[0].flag_bits & 1:
                raise ValueError("it must hold one file, with no password. Unpack it")
            check_limits(path.name, bytes=files[0].file_size)
            return archive.open(files[0])
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rb")


def _text(path: Path) -> IO[str]:
    import charset_normalizer

    with _opened(path) as file:
        sizes.check_text(path.name, file, DELIMITERS)
    with _opened(path) as file:
        content = file.read()
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=9)
    # Its own ranking can prefer Windows-1252 for valid UTF-8 that holds many symbols.
    match = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8")
    return io.TextIOWrapper(io.BytesIO(content), match.encoding.replace("utf_8", "utf_8_sig"))


def _header(rows: Iterable[Sequence[Any]], target: str | None) -> Header | None:
    """Find the header row, which names the target and may stand below a title."""
    found = [
        Header(filled, position)
        for position, row in enumerate(rows)
        if (filled := sum(map(bool, map(folded, row)))) > 1
        and (target is None or folded(target) in map(folded, row))
    ]
    # Allow one name fewer than the fullest row has, as a column of row numbers often has no name.
    enough = max((header.filled for header in found), default=0) - (0 if target is None else 1)
    return next((header for header in found if header.filled >= enough), None)


def _delimited(path: Path, options: OwnTable) -> RawTable:
    file = _text(path)
    head = list(islice(file, HEADER_WITHIN))
    # Try each delimiter. A sniffer mistakes decimal commas for delimiters if the file has a title.
    tries = {d: list(csv.reader(head, delimiter=d, skipinitialspace=True)) for d in DELIMITERS}
    for target in (options.target, None):  # without the target, a later error lists the columns
        if found := {d: at for d in tries if (at := _header(tries[d], target))}:
            break
    else:
        raise ValueError("it has no header with commas, semicolons, tabs or bars in it")
    delimiter = max(found, key=lambda d: found[d].filled if target else -found[d].row)
    file.seek(0)
    rows = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    names = next(islice(rows, found[delimiter].row, None))
    names = _without_spare_names(names, tries[delimiter][found[delimiter].row + 1 :])
    check_limits(path.name, columns=len(names))
    if target is None and options.target:
        return RawTable(pd.DataFrame(columns=names))
    return RawTable(_fields(_rows(file, delimiter), names, delimiter), delimiter)


def _without_spare_names(names: list[str], first_rows: list[list[str]]) -> list[str]:
    """Drop the empty names at the end of a header, unless the first rows have fields for them."""
    named = max((i + 1 for i, name in enumerate(names) if name.strip()), default=len(names))
    # The last of the first rows may be cut off within a quoted field of several lines.
    widths = [len(row) for row in first_rows[:-1] or first_rows if "".join(row).strip()]
    return names[:named] if min(widths, default=len(names)) < len(names) else names


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    quoted = re.compile(f'(?<![^{delimiter}]) *("(?:[^"]|"")*+"?) *')
    count, opening = 0, ""  # a row's later lines start within a quote

    def unpadded() -> Iterator[str]:
        """Yield the lines without spaces after a closing quote, which a strict reader refuses."""
        nonlocal opening
        for line in lines:
            if '" ' in line:
                line = quoted.sub(r"\1", opening + line).removeprefix(opening)
            opening = '"'
            yield line

    try:
        for row in csv.reader(unpadded(), delimiter=delimiter, skipinitialspace=True, strict=True):
            opening = ""
            if row:
                count += 1
                yield row
    except csv.Error as error:
        raise ValueError(
            f"data row {count + 1} has a quote that is not closed, or text after a closing quote"
        ) from error


def _fields(rows: Iterator[list[str]], names: list[str], delimiter: str) -> pd.DataFrame:
    """Return a table with every field as text.

    A row may have more fields than the header if the extra ones are empty, and fewer if it is
    blank.
    """
    width, batches, faults, done = len(names), [], [], 0
    while batch := list(islice(rows, FIELDS_AT_ONCE // width)):
        for i, row in enumerate(batch):
            if len(row) != width:
                batch[i] = (row + [""] * width)[:width]
                if "".join(row[width:] if row[width:] else row).strip():
                    how = "more" if row[width:] else "fewer"
                    faults.append(
                        f"data row {done + i + 1} ({delimiter.join(row)[:60]!r}) has {how}"
                    )
        fields, starts = pa.array(batch).flatten(), np.arange(len(batch)) * width
        batches.append(pa.record_batch({str(i): fields.take(starts + i) for i in range(width)}))
        done += len(batch)
    if faults:
        text = "; ".join(f"{fault} fields than the header" for fault in faults[:5])
        if len(faults) == done and faults[0].endswith("more"):
            text += (
                f". If rows start with their names, as from R, put {delimiter!r} before the header"
            )
        raise ValueError(f"{len(faults):,} of {done:,} rows do not fit: {text}")
    if not batches:
        return pd.DataFrame(columns=names)
    frame: pd.DataFrame = pa.Table.from_batches(batches).to_pandas(types_mapper=pd.ArrowDtype)
    return frame.set_axis(names, axis=1)


def _workbook(path: Path, options: OwnTable) -> RawTable:
    from python_calamine import CalamineError

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_limits(path.name, bytes=sum(part.file_size for part in archive.infolist()))
        sheets = pd.read_excel(
            path, None, engine="calamine", header=None, dtype=object, keep_default_na=False
        )
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"it is not a valid workbook ({error})") from error
    if options.sheet is not None and options.sheet not in sheets:
        raise ValueError(f"it has no sheet {options.sheet!r}, only {', '.join(sheets)}")
    for target in (options.target, None):
        found = {
            name: at.row
            for name, cells in sheets.items()
            if options.sheet in (None, name)
            and (at := _header(cells[:HEADER_WITHIN].values, target))
        }
        if len(found) > 1 and target:
            raise ValueError(
                f"the sheets {' and '.join(found)} have {target}. Pick one with --sheet"
            )
        for name, row in found.items():
            cells = sheets[name].iloc[row + 1 :].set_axis(sheets[name].iloc[row], axis=1)
            return RawTable(cells.mask(cells == "").reset_index(drop=True).infer_objects())
    raise ValueError("no sheet holds a table")


def _parquet(path: Path, options: OwnTable) -> RawTable:
    with path.open("rb") as file:
        sizes.check_parquet(path, file)
        try:
            frame = pd.read_parquet(file)
        except TypeError:  # pandas cannot read back its own names for some of Arrow's types
            frame = parquet.read_table(file).replace_schema_metadata().to_pandas()
            frame = frame.drop(columns=frame.filter(like="__index_level_").columns)
    return RawTable(frame.reset_index(drop=None in frame.index.names))


READERS = {
    ".arff": lambda path, options: RawTable(arff_table(_text(path))),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _workbook),
}
