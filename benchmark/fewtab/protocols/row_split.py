"""A split that is given as lists of rows."""

import copy
from collections.abc import Sequence
from functools import partial
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from fewtab.core.method import Source
from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset
from fewtab.protocols.base import Split, SplitData, TooSmall
from fewtab.protocols.preprocessing import encode, encode_unscaled, key_of_constants, learn
from fewtab.protocols.sampling import at_most, hold_out, scored_sizes
from fewtab.utils.errors import InputError, Unsupported, unknown
from fewtab.utils.hashing import digest


class RowSplit(Split):
    """Training and test rows of one dataset, for a `Protocol` to return.

    Preprocessing learns from the training rows alone, as in the built-in protocols. A training
    row is left out if it is a copy of a test or validation row, or belongs to the same group.

    Args:
        dataset: The whole table.
        train: Row positions, or a boolean mask (rows,).
        test: The same, for the rows to score. No row may be in two parts.
        validation: The same, for early stopping and tuning. Without it, a fifth of the training
            rows is held out at random for those, and other methods train on all of them.
        columns: The features that methods see. By default, all. Identifiers are left out.
    """

    def __init__(
        self,
        dataset: Dataset,
        train: ArrayLike,
        test: ArrayLike,
        validation: ArrayLike | None = None,
        columns: Sequence[str] | None = None,
    ) -> None:
        given = {"training": train, "test": test, "validation": validation}
        parts = {k: _positions(dataset, k, rows) for k, rows in given.items() if rows is not None}
        for one, other in combinations(parts, 2):
            if both := len(np.intersect1d(parts[one], parts[other])):
                raise InputError(f"{dataset.name}: {both:,} {one} rows are {other} rows too.")
        count = sum(map(len, parts.values()))
        for held, part in combinations(
            [k for k in ("test", "validation", "training") if k in parts], 2
        ):
            parts[part] = dataset.ties.apart_from(parts[part], parts[held])
            if not len(parts[part]):
                raise TooSmall(f"{dataset.name}: every {part} row has a {held} row in its group.")
        self.dataset, self.train, self.test = dataset, parts["training"], parts["test"]
        self.validation = parts.get("validation")
        self.columns = list(dataset.features.columns if columns is None else columns)
        for name in set(self.columns) - set(dataset.features.columns):
            raise unknown(f"column of {dataset.name}", name, dataset.features.columns)
        self.columns = [name for name in self.columns if name not in dataset.hidden]
        constants = key_of_constants(dataset, self.columns, self.train)
        # Ties decide which rows are held out for early stopping, so the key must cover those rows.
        drawn = dataset.ties and self.validation is None
        inner = hold_out(dataset, self.train, 0.2, "validation") if drawn else ()
        self.key = digest(dataset.key, self.columns, parts, *constants, *inner)
        self.sizes = {f"{name} rows": len(rows) for name, rows in parts.items()}
        self.sizes["columns"] = len(self.columns)
        if tied := count - sum(map(len, parts.values())):
            self.sizes["rows left out with their groups"] = tied

    def data(
        self, source: Source, seed: int, subsets: Sequence[int], validated: bool = False
    ) -> SplitData:
        train, validation = self.train, self.validation
        if validation is None and validated:
            validation, train = hold_out(self.dataset, train, 0.2, "validation")
        return encoded(self, self.columns, source, train, validation, len(subsets))

    def seen_rows(self) -> Index:
        """Get the positions of the training and validation rows.

        Returns:
            The positions, (rows,).
        """
        return self.train if self.validation is None else np.union1d(self.train, self.validation)

    def with_test_limit(self, limit: int) -> "RowSplit":
        test = at_most(self.dataset, self.test, limit)
        split = RowSplit(self.dataset, self.train, test, self.validation, self.columns)
        split.sizes |= scored_sizes(test, len(self.test) - len(test))
        return split

    def on_validation_rows(self, limit: int | None) -> "RowSplit":
        train, validation = self.train, self.validation
        if validation is None:
            validation, train = hold_out(self.dataset, train, 0.2, "validation")
        test = at_most(self.dataset, validation, limit)
        split = copy.copy(self)  # copying keeps the type of a subclass
        vars(split).update(vars(RowSplit(self.dataset, train, test, columns=self.columns)))
        del split.sizes["test rows"]
        split.sizes |= scored_sizes(test, len(validation) - len(test), validation=True)
        return split


def encoded(
    split: Split,
    columns: Sequence[str],
    source: Source,
    train: Index,
    validation: Index | None,
    runs: int,
    raw: bool = False,
) -> SplitData:
    """Encode a supervised split's tables, with preprocessing learnt from its training rows."""
    if source == "upstream-shared":
        raise Unsupported("this protocol has no upstream table")
    dataset = split.dataset
    encoding = learn(dataset, columns, train)
    table = partial(encode_unscaled if raw else encode, dataset, encoding, frame=split.frames)
    return SplitData(
        [table(train)] * runs, table(split.test), None if validation is None else table(validation)
    )


def _positions(dataset: Dataset, part: str, given: ArrayLike) -> Index:
    rows, count = np.asarray(given), len(dataset.y)
    if rows.dtype == bool and rows.shape == (count,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        raise InputError(f"{dataset.name} is too small: it leaves no {part} rows.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= count:
        raise InputError(f"The {part} rows must be positions below {count:,}, or a boolean mask.")
    return np.sort(rows).astype(np.int64)
