"""The encoded tables that methods receive."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

Task = Literal["binary", "multiclass", "regression"]
Index = NDArray[np.int64]

MISSING, UNKNOWN, FIRST_LEVEL = 0, 1, 2


@dataclass(frozen=True)
class Column:
    """A numeric column, or a categorical one whose `levels[i]` has the code `i + 2`.

    Code 0 is a missing value, and code 1 a level that the training rows did not have.
    """

    name: str
    levels: tuple[str, ...] | None = None

    @property
    def size(self) -> int:
        """The number of codes, or 1 for a numeric column."""
        return 1 if self.levels is None else FIRST_LEVEL + len(self.levels)


@dataclass(frozen=True)
class Target:
    """What is predicted. Label `i` is `classes[i]`; regression has no classes."""

    name: str
    classes: tuple[str, ...] = ()

    @property
    def task(self) -> Task:
        if not self.classes:
            return "regression"
        return "binary" if len(self.classes) == 2 else "multiclass"

    @property
    def outputs(self) -> int:
        """How many numbers a model gives for a row."""
        return len(self.classes) or 1


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows without labels. `columns` lists those of `numbers`, then those of `codes`."""

    numbers: NDArray[np.float32]
    codes: NDArray[np.int64]
    columns: tuple[Column, ...]

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def categorical(self) -> tuple[Column, ...]:
        return self.columns[self.numbers.shape[1] :]

    def one_hot(self) -> NDArray[np.float32]:
        """One matrix: the standardised numbers, then an indicator for each code."""
        if not self.categorical:
            return self.numbers.copy()
        starts = np.cumsum([0, *(column.size for column in self.categorical)])
        indicators = np.zeros((len(self), starts[-1]), np.float32)
        np.put_along_axis(indicators, self.codes + starts[:-1], 1, axis=1)
        return np.hstack([self.numbers, indicators])

    def with_codes(self) -> NDArray[np.float32]:
        """One matrix: the standardised numbers, then the codes."""
        return np.hstack([self.numbers, self.codes], dtype=np.float32)

    def take(self, index: Index) -> Self:
        return replace(self, numbers=self.numbers.take(index, 0), codes=self.codes.take(index, 0))

    def select(self, names: Collection[str]) -> Self:
        """The named columns, in their present order."""
        keep = np.array([column.name in names for column in self.columns], bool)
        numeric = self.numbers.shape[1]
        return replace(
            self,
            numbers=self.numbers[:, keep[:numeric]],
            codes=self.codes[:, keep[numeric:]],
            columns=tuple(column for column in self.columns if column.name in names),
        )


@dataclass(frozen=True, eq=False)
class Table(Rows):
    """Rows with labels: class indices, or numbers in the target's own units."""

    y: NDArray[Any]
    target: Target

    def take(self, index: Index) -> Self:
        return replace(super().take(index), y=self.y[index])

    def prior(self) -> NDArray[np.float64]:
        """The best prediction that ignores the columns: class frequencies, or the mean."""
        if self.target.classes:
            return np.bincount(self.y, minlength=len(self.target.classes)) / np.float64(len(self))
        return np.asarray(self.y.mean())


def slices(columns: Sequence[Column]) -> dict[str, slice]:
    """Where each column lies in `one_hot`, and in a tokenizer's table of tokens."""
    bounds = pairwise(accumulate((column.size for column in columns), initial=0))
    return {column.name: slice(*pair) for column, pair in zip(columns, bounds, strict=True)}


def shared_positions(
    upstream: Sequence[Column], downstream: Sequence[Column], shared: Iterable[str]
) -> tuple[list[int], list[int]]:
    """The positions, as in `slices`, that mean the same upstream and downstream.

    >>> a, b = Column("a"), Column("b", ("x",))
    >>> shared_positions([a, b], [Column("b", ("x", "y"))], ["b"])
    ([1, 2, 3], [0, 1, 2])
    """
    up, down = slices(upstream), slices(downstream)
    steps = [(name, i) for name in shared for i in range(up[name].stop - up[name].start)]
    return [up[n].start + i for n, i in steps], [down[n].start + i for n, i in steps]
