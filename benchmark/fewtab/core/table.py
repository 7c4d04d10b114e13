"""The encoded tables that methods receive."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Task = Literal["binary", "multiclass", "regression"]
Index = NDArray[np.int64]

MISSING, UNKNOWN, FIRST_LEVEL = 0, 1, 2


@dataclass(frozen=True)
class Column:
    """A numeric or categorical column.

    Args:
        name: The column's name.
        levels: None for a numeric column. Otherwise `levels[i]` has the code `i + 2`. Code 0 is a
            missing value, and code 1 a level that the training rows did not have.

    >>> Column("age").size, Column("job", ("cook", "pilot")).size
    (1, 4)
    """

    name: str
    levels: tuple[str, ...] | None = None

    @property
    def size(self) -> int:
        """The number of codes, or 1 for a numeric column."""
        return 1 if self.levels is None else FIRST_LEVEL + len(self.levels)


@dataclass(frozen=True)
class Target:
    """What is predicted.

    Args:
        name: The target column's name.
        classes: Label `i` is `classes[i]`. Regression has none.

    >>> Target("species", ("cat", "dog", "fox")).task
    'multiclass'
    """

    name: str
    classes: tuple[str, ...] = ()

    @property
    def task(self) -> Task:
        """`binary`, `multiclass` or `regression`."""
        if not self.classes:
            return "regression"
        return "binary" if len(self.classes) == 2 else "multiclass"

    @property
    def outputs(self) -> int:
        """How many numbers a model gives for a row: one for each class, or one for regression."""
        return len(self.classes) or 1


@dataclass(frozen=True, eq=False)
class Rows:
    """Encoded rows without labels, as a predictor receives them.

    Args:
        numbers: The standardised numeric columns, (rows, numeric).
        codes: The codes of the categorical columns, (rows, categorical). See `Column`.
        columns: The columns of `numbers`, then those of `codes`.
        frame: For a method whose `reads` has `frame`, the same rows before encoding, (rows,
            columns): named columns in the file's order, numbers in their units, categories as
            text, and NaN where a value is missing. Otherwise None.

    >>> columns = Column("age"), Column("job", ("cook", "pilot"))
    >>> rows = Rows(np.float32([[0.5]]), np.int64([[3]]), columns)
    >>> rows.one_hot().tolist(), rows.with_codes().tolist()
    ([[0.5, 0.0, 0.0, 0.0, 1.0]], [[0.5, 3.0]])
    """

    numbers: NDArray[np.float32]
    codes: NDArray[np.int64]
    columns: tuple[Column, ...]
    frame: "pd.DataFrame | None" = field(default=None, kw_only=True, repr=False)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def categorical(self) -> tuple[Column, ...]:
        """The columns of `codes`."""
        return self.columns[self.numbers.shape[1] :]

    def one_hot(self) -> NDArray[np.float32]:
        """Make one matrix of the numbers, then an indicator for each code.

        Returns:
            A new array, (rows, sum of the columns' sizes). `slices` locates each column in it.
        """
        if not self.categorical:
            return self.numbers.copy()
        starts = np.cumsum([self.numbers.shape[1], *(column.size for column in self.categorical)])
        matrix = np.zeros((len(self), starts[-1]), np.result_type(self.numbers, np.float32))
        matrix[:, : starts[0]] = self.numbers
        np.put_along_axis(matrix, self.codes + starts[:-1], 1, axis=1)
        return matrix

    def with_codes(self) -> NDArray[np.float32]:
        """Make one matrix of the numbers, then the codes, for models that read categories.

        Returns:
            A new array, (rows, columns).
        """
        return np.hstack([self.numbers, self.codes], dtype=np.float32)

    def take(self, index: Index) -> Self:
        """Select rows.

        Args:
            index: Their positions, (n,). They may repeat.

        Returns:
            A copy of those rows, in that order.
        """
        numbers, codes = self.numbers.take(index, 0), self.codes.take(index, 0)
        frame = None if self.frame is None else self.frame.take(index).reset_index(drop=True)
        return replace(self, numbers=numbers, codes=codes, frame=frame)

    def select(self, names: Collection[str]) -> Self:
        """Select columns.

        Args:
            names: The columns to keep. A name that is not here is ignored.

        Returns:
            All rows of those columns, which keep their present order.
        """
        keep = np.array([column.name in names for column in self.columns], bool)
        numeric, frame = self.numbers.shape[1], self.frame
        return replace(
            self,
            numbers=self.numbers[:, keep[:numeric]],
            codes=self.codes[:, keep[numeric:]],
            columns=tuple(column for column in self.columns if column.name in names),
            frame=frame if frame is None else frame[[name for name in frame if name in names]],
        )


@dataclass(frozen=True, eq=False)
class Table(Rows):
    """`Rows` with labels, as `fit` and `pretrain` receive them.

    Args:
        numbers: The standardised numeric columns, (rows, numeric).
        codes: The codes of the categorical columns, (rows, categorical).
        columns: The columns of `numbers`, then those of `codes`.
        y: Class indices, or numbers in the target's units, (rows,).
        target: What `y` means.
        frame: As in `Rows`. It does not hold the target.
    """

    y: NDArray[Any]
    target: Target

    def take(self, index: Index) -> Self:
        """Select rows, with their labels.

        Args:
            index: Their positions, (n,). They may repeat.

        Returns:
            A copy of those rows, in that order.
        """
        return replace(super().take(index), y=self.y[index])

    def prior(self) -> NDArray[np.float64]:
        """Compute the best prediction that ignores the columns.

        Returns:
            The class frequencies, (classes,), or for regression the mean, ().
        """
        if self.target.classes:
            return np.bincount(self.y, minlength=len(self.target.classes)) / np.float64(len(self))
        return np.asarray(self.y.mean())


def without_labels(rows: Rows) -> Rows:
    return Rows(rows.numbers, rows.codes, rows.columns, frame=rows.frame)


def slices(columns: Sequence[Column]) -> dict[str, slice]:
    """Locate each column in `Rows.one_hot`, and in a tokenizer's table of tokens.

    Args:
        columns: A table's columns, in order.

    Returns:
        Each column's positions, by its name.

    >>> slices([Column("age"), Column("job", ("cook", "pilot"))])
    {'age': slice(0, 1, None), 'job': slice(1, 5, None)}
    """
    bounds = pairwise(accumulate((column.size for column in columns), initial=0))
    return {column.name: slice(*pair) for column, pair in zip(columns, bounds, strict=True)}


def shared_positions(
    upstream: Sequence[Column], downstream: Sequence[Column], shared: Iterable[str]
) -> tuple[list[int], list[int]]:
    """Match the positions, as in `slices`, that mean the same upstream and downstream.

    Args:
        upstream: The upstream table's columns.
        downstream: The downstream table's columns.
        shared: The names of the columns in both, such as `context.shared`.

    Returns:
        The upstream positions and the downstream ones, pair by pair. A level that only the
        downstream table has is left out.

    >>> a, b = Column("a"), Column("b", ("x",))
    >>> shared_positions([a, b], [Column("b", ("x", "y"))], ["b"])
    ([1, 2, 3], [0, 1, 2])
    """
    up, down = slices(upstream), slices(downstream)
    steps = [(name, i) for name in shared for i in range(up[name].stop - up[name].start)]
    return [up[n].start + i for n, i in steps], [down[n].start + i for n, i in steps]
