"""Users' files, as raw tables under their headers."""

import csv
import gzip
import re
import tempfile
import zlib
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fewtab.config.tables import LIMITS, OwnTable, check_limits, folded
from fewtab.datasets.raw import RawTable
from fewtab.utils.errors import InputError

DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # rows
#: Our own last line. DuckDB drops all that follows an unclosed quote, and so would drop this.
END = "end of the table"


class Header(NamedTuple):
    filled: int  # cells that are not empty
    row: int


def read(path: Path, options: OwnTable) -> RawTable:
    """The index counts data rows from 0."""
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        check_limits(path.name, bytes=path.stat().st_size)
        return READERS.get(kind, _delimited)(path, options)
    except (OSError, ValueError, EOFError, csv.Error, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {str(cause).rstrip('.')}.") from error


def _text(path: Path) -> str:
    import charset_normalizer

    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        content = file.read(LIMITS["bytes"] + 1)
    check_limits(path.name, bytes=len(content))
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(content, cp_isolation=encodings, threshold=9)
    # Its own ranking can prefer Windows-1252 for valid UTF-8 that holds many symbols.
    match = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8")
    return str(match)


def _header(rows: Iterable[Sequence[Any]], target: str | None) -> Header | None:
    """The row that names the target, below any title."""
    found = [
        Header(filled, position)
        for position, row in enumerate(rows)
        if (filled := sum(map(bool, map(folded, row)))) > 1
        and (target is None or folded(target) in map(folded, row))
    ]
    # One less than the fullest, as a column of row numbers often has no name.
    enough = max((header.filled for header in found), default=0) - (0 if target is None else 1)
    return next((header for header in found if header.filled >= enough), None)


def _delimited(path: Path, options: OwnTable) -> RawTable:
    with tempfile.TemporaryDirectory(prefix="fewtab-") as folder:
        plain = Path(folder, "table.csv")
        with plain.open("w", encoding="utf-8", newline="") as file:
            file.writelines([_text(path).replace("\r\n", "\n").replace("\r", "\n"), f"\n{END}\n"])
        with plain.open(encoding="utf-8") as file:
            head = list(islice(file, HEADER_WITHIN))
        # DuckDB's sniffer takes decimal commas for delimiters once a title stands above them.
        tries = {d: list(csv.reader(head, delimiter=d, skipinitialspace=True)) for d in DELIMITERS}
        for target in (options.target, None):  # without the target, a later error lists the columns
            if found := {d: at for d in tries if (at := _header(tries[d], target))}:
                break
        else:
            raise ValueError("it has no header with commas, semicolons, tabs or bars in it")
        delimiter = max(found, key=lambda d: found[d].filled if target else -found[d].row)
        names = tries[delimiter][row := found[delimiter].row]
        check_limits(path.name, columns=len(names))
        if target is None and options.target:
            return RawTable(pd.DataFrame(columns=names))
        frame = _fields(plain, delimiter, row + 1, len(names)).set_axis(names, axis=1)
    return RawTable(frame, delimiter)


def _fields(path: Path, delimiter: str, skip: int, count: int) -> pd.DataFrame:
    """Every field as text. One that its row lacks is null, and a spare one takes what is over."""
    import duckdb

    query = """from read_csv(?, delim = ?, skip = ?, columns = ?, auto_detect = false,
        header = false, quote = '"', escape = '"', nullstr = chr(1), null_padding = true,
        parallel = false) limit ?"""
    columns = {f"c{i}": "VARCHAR" for i in range(count + 1)}
    most = min(LIMITS["rows"], LIMITS["values"] // count) + 2
    try:
        with duckdb.connect() as database:
            rows = database.sql(query, params=[str(path), delimiter, skip, columns, most])
            frame = rows.to_arrow_reader(50_000).read_all().to_pandas(types_mapper=pd.ArrowDtype)
    except (duckdb.Error, OSError) as error:
        line = re.search(r"Line: (\d+)", str(error))
        raise ValueError(
            f"line {line[1]} has more fields than the header, or a quote that is not closed"
            if line
            else str(error).splitlines()[0]
        ) from error
    check_limits("The file", rows=len(frame) - 1, values=(len(frame) - 1) * count)
    if frame["c0"].iloc[-1:].tolist() != [END]:
        raise ValueError(f"data row {len(frame)} or the next has a quote that is not closed")
    frame = frame[:-1]
    over = frame.pop(f"c{count}").fillna("").str.strip() != ""
    short = frame[frame.iloc[:, -1].isna()].fillna("")
    short = short[[bool("".join(row).strip()) for row in short.to_numpy()]] if len(short) else short
    if over.any() or len(short):
        row, how = (over.idxmax(), "more") if over.any() else (short.index[0], "fewer")
        start = delimiter.join(frame.loc[row].dropna())[:60]
        raise ValueError(f"data row {row + 1} ({start!r}) has {how} fields than the header")
    return pd.DataFrame(frame)


def _workbook(path: Path, options: OwnTable) -> RawTable:
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(
            path, None, engine="calamine", header=None, dtype=object, keep_default_na=False
        )
    except CalamineError as error:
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
    from pyarrow import parquet

    shape = parquet.read_metadata(path)
    rows, columns = shape.num_rows, shape.num_columns
    check_limits(path.name, rows=rows, columns=columns, values=rows * columns)
    frame = pd.read_parquet(path)
    return RawTable(frame.reset_index(drop=None in frame.index.names))


def arff_table(text: str) -> pd.DataFrame:
    """Nominal attributes are categorical."""
    import arff

    try:
        content = arff.loads(text)
    except arff.ArffException as error:
        raise ValueError(str(error)) from error
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    return frame.astype({n: "category" for n, kind in content["attributes"] if type(kind) is list})


READERS = {
    ".arff": lambda path, options: RawTable(arff_table(_text(path))),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], _workbook),
}
