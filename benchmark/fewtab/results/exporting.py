"""Exporting cached predictions as Parquet files, for other programs."""

import logging
import re
from pathlib import Path

import numpy as np
import pandas as pd

from fewtab.results import predictions
from fewtab.results.cell import Cell
from fewtab.results.predictions import Predicted
from fewtab.results.runs import Run
from fewtab.results.schema import Results
from fewtab.utils.disk import replacing
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

log = logging.getLogger(__name__)


def write_predictions(results: Results, folder: Path) -> None:
    """Write a Parquet file for each cell that has predictions, with a row per run and test row."""
    written = sum(_write(cell, folder) for cell in results.cells)
    scored = sum(len(cell.scored) for cell in results.cells)
    if not written:
        raise InputError(
            "The cache has no predictions of these runs. `fewtab run --fresh` makes them again."
        )
    log.info("Wrote the predictions of %d of %d runs to %s.", written, scored, folder)
    if written < scored:
        log.warning("The others are not in the cache. `fewtab run --fresh` makes them again.")


def _write(cell: Cell, folder: Path) -> int:
    import pyarrow as pa
    from pyarrow import parquet

    tables = (
        pa.Table.from_pandas(_table(cell, run, predicted), preserve_index=False)
        for run, predicted in predictions.kept(cell, (r for r in cell.runs if r.status == "ok"))
    )
    if (first := next(tables, None)) is None:
        return 0
    name = re.sub(r"[^A-Za-z0-9]+", "-", " ".join(cell.address)).strip("-")[:100]
    count = 1
    with (
        replacing(folder / f"{name}-{digest(cell.address)[:6]}.parquet") as path,
        parquet.ParquetWriter(path, first.schema) as writer,
    ):
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
            count += 1
    return count


def _table(cell: Cell, run: Run, predicted: Predicted) -> pd.DataFrame:
    truth, rows, made = predicted
    columns = dict(zip(("dataset", "setting", "method"), cell.address, strict=True))
    table = pd.DataFrame({**columns, **run.id._asdict(), "row": rows})
    labels = made.labels[truth.group]
    if not truth.classes:
        return table.assign(y=truth.y, prediction=labels)
    classes, kind = np.array(truth.classes), "probability" if made.has_probabilities else "score"
    values = {f"{kind} {name}": made.values[truth.group, i] for i, name in enumerate(truth.classes)}
    return table.assign(y=classes[truth.y], prediction=classes[labels], **values)
