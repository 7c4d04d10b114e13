"""Puts a table's rows into the order that the committed results were made with.

A split depends on the order of rows, and a host may serve them in any. So `orders/` holds, for each
table, the permutation that leads from its sorted rows to our order. It holds none of the values.
`fewtab.datasets.record_fingerprints` writes those files.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.datasets.catalogue.fingerprints import is_ours
from fewtab.datasets.dataset import Dataset, values_of

FOLDER = Path(__file__).with_name("orders")
#: This many swaps are stored as one integer. Longer integers would be slow to take apart.
BLOCK = 256


def path_of(name: str) -> Path:
    return FOLDER / f"{name}.bin"


def restored(dataset: Dataset) -> Dataset:
    """Return the table in our order if it has exactly our rows, and otherwise as it is.

    The table must have as many rows as its catalogue entry says.
    """
    # The fingerprint does not cover the dropped columns, so they could be in another order.
    in_order = is_ours(dataset) and dataset.dropped.empty
    if in_order or not (path := path_of(dataset.name)).exists():
        return dataset
    ranks = decode(path.read_bytes(), len(dataset.y))
    reordered = _taken(dataset, _sorting(dataset)[ranks])
    return reordered if is_ours(reordered) else dataset


def record(dataset: Dataset) -> bytes:
    """Return what `restored` needs to bring these rows back into their present order."""
    return encode(np.argsort(_sorting(dataset)))


def encode(permutation: NDArray[np.int64]) -> bytes:
    """Encode a permutation of n positions in about log2(n!) bits, the least that any code needs.

    It is written as the swaps of a Fisher-Yates shuffle. The swap at position i is a digit of
    base i + 1.

    >>> content = encode(np.array([2, 0, 3, 1]))
    >>> len(content), decode(content, 4).tolist()
    (1, [2, 0, 3, 1])
    """
    values, places = permutation.tolist(), np.argsort(permutation).tolist()
    swaps = [0] * len(values)
    for last in reversed(range(len(values))):
        place = swaps[last] = places[last]
        values[place], places[values[last]] = values[last], place
    parts = []
    for positions, size in _blocks(len(swaps)):
        number = 0
        for position in reversed(positions):
            number = number * (position + 1) + swaps[position]
        parts.append(number.to_bytes(size))
    return b"".join(parts)


def decode(content: bytes, count: int) -> NDArray[np.int64]:
    values, start = list(range(count)), 0
    for positions, size in _blocks(count):
        number = int.from_bytes(content[start : start + size])
        start += size
        for position in positions:
            number, other = divmod(number, position + 1)
            values[position], values[other] = values[other], values[position]
    return np.array(values, np.int64)


def _blocks(count: int) -> Iterator[tuple[range, int]]:
    """Yield the positions of each block, and the number of bytes that their swaps take."""
    for first in range(0, count, BLOCK):
        positions = range(first, min(first + BLOCK, count))
        yield positions, (math.perm(positions.stop, len(positions)).bit_length() + 7) // 8


def _sorting(dataset: Dataset) -> NDArray[np.int64]:
    """Return the positions that sort the rows by their content. Dropped columns break ties."""
    columns = [*dataset.dropped.items(), *dataset.features.items()]
    return np.lexsort([*(values_of(column) for _, column in columns), dataset.y])


def _taken(dataset: Dataset, rows: NDArray[np.int64]) -> Dataset:
    def taken(frame: pd.DataFrame) -> pd.DataFrame:
        return frame if frame.empty else frame.iloc[rows].reset_index(drop=True)

    labels = dataset.labels.iloc[rows].reset_index(drop=True)
    return replace(
        dataset, features=taken(dataset.features), labels=labels, dropped=taken(dataset.dropped)
    )
