"""Predictions in the cache, so that a new metric needs no refit.

One job's predictions are one safetensors file, with the test labels. Nothing is rounded.
"""

import json
import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from fewtab.core.table import Index
from fewtab.evaluation.predictions import Predictions, Truth
from fewtab.results.cell import Cell
from fewtab.results.runs import Run, RunId, same_scores
from fewtab.utils import cache
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

FOLDER = "predictions"
DEFAULT_GB = 2.0

#: One run's predictions as they are held and stored.
Compact = dict[str, NDArray[Any]]


class Predicted(NamedTuple):
    """One run's predictions."""

    truth: Truth
    rows: Index  # the test rows' positions in the dataset
    predictions: Predictions


def limit() -> int:
    """Return how many bytes of predictions the cache may keep."""
    text = os.environ.get("FEWTAB_PREDICTIONS_GB") or str(DEFAULT_GB)
    try:
        if 0 <= float(text) < math.inf:
            return int(float(text) * 1e9)
    except ValueError:
        pass
    raise InputError(f"FEWTAB_PREDICTIONS_GB must be a number of gigabytes, and is {text!r}.")


def compact(predictions: Predictions) -> Compact:
    """Pack predictions into few bytes, without loss."""
    name, values = _without_first_column(predictions.values)
    arrays = {name: _narrow(values)}
    if predictions.ranked_labels is not None:
        arrays["labels"] = _narrow(predictions.ranked_labels)
    return arrays


def expand(arrays: Compact) -> Predictions:
    """Restore the predictions that `compact` packed."""
    name = next(name for name in ("values", *FIRST_COLUMN) if name in arrays)
    values, labels = _wide(arrays[name]), arrays.get("labels")
    if name in FIRST_COLUMN:
        values = np.column_stack([FIRST_COLUMN[name](values), values])
    return Predictions(values, None if labels is None else _wide(labels))


def pack(truth: Truth, rows: Index, runs: Sequence[tuple[Run, Compact]]) -> bytes:
    header = {"classes": truth.classes, "runs": [[run.id, run.scores] for run, _ in runs]}
    arrays = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    arrays |= {"y": _narrow(truth.y), "group": _narrow(truth.group), "rows": _narrow(rows)}
    for position, (_, predictions) in enumerate(runs):
        arrays |= {f"{position} {name}": array for name, array in predictions.items()}
    return safetensors.numpy.save(arrays)


def unpack(content: bytes, runs: Iterable[Run]) -> Iterator[tuple[Run, Predicted]]:
    """Yield each of these runs that the file holds, with its predictions.

    A run is skipped unless its scores equal those that the stored predictions gave.
    """
    arrays, wanted = safetensors.numpy.load(content), {run.id: run for run in runs}
    header = json.loads(arrays["header"].tobytes())
    truth = Truth(_wide(arrays["y"]), _wide(arrays["group"]), tuple(header["classes"]))
    rows = _wide(arrays["rows"])
    for position, (run_id, scores) in enumerate(header["runs"]):
        if (run := wanted.get(RunId(*run_id))) and same_scores(run.scores, scores):
            names = {name: f"{position} {name}" for name in ("values", "labels", *FIRST_COLUMN)}
            predictions = expand(
                {name: arrays[key] for name, key in names.items() if key in arrays}
            )
            yield run, Predicted(truth, rows, predictions)


def kept(cell: Cell, runs: Iterable[Run]) -> Iterator[tuple[Run, Predicted]]:
    """Yield each of these runs whose predictions are still in the cache, with the predictions."""
    if not (left := {run.id: run for run in runs}):
        return
    keys = [cell.key, *(record.former_key for record in cell.provenance.revalidations)]
    for name in (name for key in keys for name in cache.names(f"{FOLDER}/{digest(key)}")):
        if left and (content := cache.get(name)):
            for run, predicted in unpack(content, list(left.values())):
                del left[run.id]
                yield run, predicted


class Writer:
    """Keeps jobs' predictions, and deletes the oldest to stay within the limit."""

    def __init__(self) -> None:
        self.limit = limit()
        self.size = cache.trim(FOLDER, self.limit)

    def keep(self, key: str, content: bytes) -> None:
        size = len(content) + cache.CHECKSUM_BYTES
        if not content or size > self.limit:
            return
        if self.size + size > self.limit:  # free a little extra, so that trimming is rare
            self.size = cache.trim(FOLDER, int(0.9 * (self.limit - size)))
        cache.put(f"{FOLDER}/{digest(key)}/{time.time_ns()}", content)
        self.size += size


#: Ways in which the first of two columns can follow from the second.
FIRST_COLUMN: dict[str, Callable[[Any], Any]] = {
    "complement": lambda second: 1 - second,
    "negative": lambda second: -second,
}


def _without_first_column(values: NDArray[np.float64]) -> tuple[str, NDArray[np.float64]]:
    if values.ndim == 2 and values.shape[1] == 2:
        left, right = values.T
        for name, first in FIRST_COLUMN.items():
            if first(right[0]) == left[0] and (first(right) == left).all():
                return name, right
    return "values", values


def _narrow(array: NDArray[Any]) -> NDArray[Any]:
    """Convert an array to the smallest type that holds it exactly."""
    if array.dtype.kind != "f":
        return np.ascontiguousarray(array, np.min_scalar_type(array.max()))
    if math.frexp(array.flat[0])[0] * 2**24 % 1:  # more than float32's 24 bits: the usual case
        return np.ascontiguousarray(array)
    with np.errstate(over="ignore"):
        single = np.ascontiguousarray(array, np.float32)
    return single if np.array_equal(single, array) else np.ascontiguousarray(array)


def _wide(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
