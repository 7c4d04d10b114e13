"""Writes the unlabelled rows as the user wrote them, with the predictions beside them."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from fewtab.config.tables import folded
from fewtab.datasets.user.partly_labelled import PartlyLabelled
from fewtab.utils.disk import replacing
from fewtab.utils.errors import InputError
from fewtab.utils.words import listed

SUFFIXES = (".csv", ".tsv", ".parquet")
#: A spreadsheet runs a cell that begins like this as a formula, unless it is a `SIGNED_NUMBER`.
FORMULA = r"[\t\r]|\s*[=+\-@]"
SIGNED_NUMBER = r" *(?:-+|[-+][$€£]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?(?: ?[%$€£])?) *"


def check_destination(out: Path, inputs: Iterable[Path | None]) -> None:
    if any(path and path.exists() and out.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is an input of this command. Give --out another file.")
    if out.is_dir() or out.suffix.lower() not in SUFFIXES:
        raise InputError(f"--out must be a file whose name ends in {listed(SUFFIXES, 'or')}.")
    if not next(folder for folder in out.absolute().parents if folder.exists()).is_dir():
        raise InputError(f"Cannot write {out}, as a part of its path is not a folder.")


def free_names(wanted: Sequence[str], taken: Iterable[object]) -> list[str]:
    """Number the new columns' names, if the table has any of them already.

    >>> free_names(["prediction", "probability_a"], ["Prediction"])
    ['prediction_2', 'probability_a_2']
    """
    used = set(map(folded, taken))
    tries = ([name if n == 1 else f"{name}_{n}" for name in wanted] for n in count(1))
    return next(names for names in tries if used.isdisjoint(map(folded, names)))


def write(out: Path, table: PartlyLabelled, parts: Iterator[pd.DataFrame]) -> None:
    """Write each part's predictions after the table's rows of the same index."""
    with replacing(out) as partial:
        if out.suffix.lower() == ".parquet":
            _write_parquet(partial, table.raw.frame, parts)
        else:
            _write_text(partial, table, parts, out.suffix.lower() == ".tsv")


def _write_text(
    path: Path, table: PartlyLabelled, parts: Iterator[pd.DataFrame], tabs: bool
) -> None:
    raw, given = table.raw.frame, table.raw.delimiter
    delimiter = "\t" if tabs else given if given and given != "\t" else ","
    marks = {form.convention for form in table.forms.values()} & {".", ","}
    mark = min(marks) if len(marks) == 1 else table.options.decimal or ".,"[delimiter == ";"]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        for number, part in enumerate(parts):
            if not number:
                writer.writerow(_inert(_texts(pd.Series([*raw.columns, *part.columns]))))
            columns = [_texts(column) for _, column in raw.take(part.index.to_numpy()).items()]
            columns += [_texts(column, mark) for _, column in part.items()]
            writer.writerows(zip(*map(_inert, columns), strict=True))


def _write_parquet(path: Path, raw: pd.DataFrame, parts: Iterator[pd.DataFrame]) -> None:
    predictions = pd.concat(parts)
    columns = [*raw.take(predictions.index.to_numpy()).items(), *predictions.items()]
    arrays = [_array(column) for _, column in columns]
    parquet.write_table(pa.table(arrays, names=[str(name) for name, _ in columns]), path)


def _array(column: "pd.Series[Any]") -> Any:
    try:
        return pa.array(column)
    except pa.ArrowException:  # a spreadsheet's column may mix numbers and text
        return pa.array(_texts(column))


def _texts(column: "pd.Series[Any]", mark: str = ".") -> "pd.Series[str]":
    if column.dtype.kind == "f":  # whole numbers become floats where a column has gaps
        texts = column.astype("string[pyarrow]").str.removesuffix(".0").str.replace(".", mark)
    elif column.dtype == object:
        texts = column.map(str, na_action="ignore").astype("string[pyarrow]")
    else:
        texts = column.astype("string[pyarrow]")
    return texts.fillna("")


def _inert(texts: "pd.Series[str]") -> list[str]:
    """Put an apostrophe before each text that a spreadsheet would run."""
    risky = texts.str.match(f"(?:{FORMULA})") & ~texts.str.fullmatch(SIGNED_NUMBER)
    cells: list[str] = pa.array(
        texts.mask(risky, "'" + texts) if risky.any() else texts
    ).to_pylist()
    return cells
