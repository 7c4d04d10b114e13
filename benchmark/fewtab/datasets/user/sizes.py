"""Refuses a file that exceeds a size limit, without loading it into memory."""

import csv
import statistics
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, parquet

from fewtab.config.tables import check_limits

CHUNK = 2**18


def check_text(name: str, file: IO[bytes], delimiters: str) -> None:
    """Check a text file against the limits.

    Each line counts as a row, with the median width of the first lines.
    """
    chunk = file.read(CHUNK)
    head = [line.decode("latin-1") for line in chunk.splitlines()[:200]]
    widths = ([len(row) for row in csv.reader(head, delimiter=mark)] for mark in delimiters)
    width = max(statistics.median_low(counts or [0]) for counts in widths)
    width = max(width, chunk.lower().count(b"@attribute"))  # a sparse ARFF row omits its zeros
    end = ord("\r" if b"\r" in chunk and b"\n" not in chunk else "\n")
    # Any of the first lines may be a title or a header, so they are not counted.
    size, rows = 0, -len(head)
    while chunk:
        size += len(chunk)
        rows += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == end))
        check_limits(name, bytes=size, rows=rows, values=rows * width)
        chunk = file.read(CHUNK)


def check_parquet(path: Path, file: IO[bytes]) -> None:
    """Check a Parquet file against the limits.

    Text columns are read in batches, since a repeated string is stored once and the metadata does
    not show its full size.
    """
    shape = parquet.read_metadata(file)
    groups = [shape.row_group(i) for i in range(shape.num_row_groups)]
    check_limits(path.name, rows=shape.num_rows, columns=shape.num_columns)
    chunks = [[group.column(i) for group in groups] for i in range(shape.num_columns)]
    counts = [sum(chunk.num_values for chunk in column) for column in chunks]
    leaves = [shape.schema.column(i) for i in range(shape.num_columns)]
    check_limits(path.name, values=sum(counts), bytes=sum(g.total_byte_size for g in groups))
    size = sum(leaf.length * count for leaf, count in zip(leaves, counts, strict=True))
    check_limits(path.name, bytes=size)
    for leaf, column in zip(leaves, chunks, strict=True):
        if leaf.physical_type == "BYTE_ARRAY":
            delta = any("DELTA" in name for chunk in column for name in chunk.encodings)
            coded = None if delta else [leaf.path]
            reader = parquet.ParquetFile(file, metadata=shape, read_dictionary=coded)
            for batch in reader.iter_batches(64 if delta else CHUNK, columns=[leaf.path]):
                size += sum(map(_full_size, batch.columns))
                check_limits(path.name, bytes=size)


def _full_size(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        return int(
            compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
        )
    if pa.types.is_struct(array.type):
        return sum(map(_full_size, array.flatten()))
    return _full_size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
