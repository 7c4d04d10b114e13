"""Holds OpenML's description of a task, and reads and checks its splits."""

import io
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from fewtab.datasets.dataset import Fold
from fewtab.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class OfficialTask:
    dataset_id: int
    target: str
    kind: Literal["classification", "regression"]
    #: The folds, sorted by OpenML's repeat and then fold. Row ids refer to the table as OpenML
    #: serves it.
    folds: tuple[Fold, ...]

    @property
    def min_rows(self) -> int:
        """The number of rows that the table needs for every row id to be in range."""
        return 1 + max(int(ids[-1]) for fold in self.folds for ids in fold)


def read_splits(name: str, content: bytes, expected_folds: int | None) -> tuple[Fold, ...]:
    """Read the folds from an ARFF file of splits.

    `expected_folds` is given for a cross-validation, and is None otherwise.
    """
    try:
        lines = _lines(content)
    except (ValueError, OverflowError) as error:
        raise InputError(f"The splits of {name} cannot be read: {error}.") from error
    folds = []
    for (repeat, number), group in lines.groupby(["repeat", "fold"], sort=True):
        ids, in_train = group["rowid"].to_numpy(np.int64), group["type"].eq("TRAIN").to_numpy()
        fold = Fold(np.sort(ids[in_train]), np.sort(ids[~in_train]))
        if fault := _fault(fold):
            raise InputError(f"In the splits of {name}, fold {number} of repeat {repeat} {fault}.")
        folds.append(fold)
    # Only these counts reveal a file that was cut off at the end of a line.
    if expected_folds is not None:
        if len(folds) != expected_folds:
            raise InputError(f"The splits of {name} have {len(folds)} folds, not {expected_folds}.")
        if len({len(fold.train) + len(fold.test) for fold in folds}) > 1:
            raise InputError(f"In the splits of {name}, some folds lack rows that others have.")
    return tuple(folds)


def _lines(content: bytes) -> pd.DataFrame:
    """Parse the file's rows with pandas, since there may be millions, too many for liac-arff."""
    header, *data = re.split(rb"(?im)^[ \t]*@data\b", content, maxsplit=1)
    if not data:
        raise ValueError("the file is not ARFF")
    names = re.findall(r"""(?im)^\s*@attribute\s+['"]?(\w+)""", header.decode())
    types = {"type": "category", "rowid": "int64", "repeat": "int64", "fold": "int64"}
    if absent := [name for name in types if name not in names]:
        raise ValueError(f"the file has no attribute {absent[0]}")
    lines = pd.read_csv(
        io.BytesIO(data[0]),
        names=names,
        dtype=types,
        comment="%",
        quotechar="'",
        skipinitialspace=True,
    )
    if lines.empty:
        raise ValueError("the file has no rows")
    if not lines["type"].isin(["TRAIN", "TEST"]).all():
        raise ValueError("a row is neither TRAIN nor TEST")
    return lines


def _fault(fold: Fold) -> str | None:
    if not len(fold.train) or not len(fold.test):
        return "lacks training rows or test rows"
    if (lowest := min(fold.train[0], fold.test[0])) < 0:
        return f"has the row id {lowest}, which is out of range"
    if len(both := np.intersect1d(fold.train, fold.test)):
        return f"has training and test rows that overlap, such as row {both[0]}"
    if any((np.diff(ids) == 0).any() for ids in fold):
        return "lists a row more than once"
    return None
