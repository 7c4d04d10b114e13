"""What the harness needs from a protocol, and from the splits that it makes."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from fewtab.core.method import Source
from fewtab.core.table import Column, Index, Rows, Table, Target
from fewtab.core.ties import Ties
from fewtab.protocols.standardising import Scale
from fewtab.utils.errors import InputError, Unsupported

if TYPE_CHECKING:  # a worker needs `SplitData`, and should not wait for pandas
    from fewtab.datasets.dataset import Dataset


class TooSmall(InputError):
    """The dataset has too few rows for the protocol."""


@dataclass(frozen=True)
class SplitData:
    """Tables to train on, one a run, and the rows that score the result."""

    trains: list[Table]
    test: Table
    validation: Table | None = None
    #: Each run's scale for each numeric column, if runs have their own. `trains` are then already
    #: standardised, but `test` and the split's unlabelled rows hold raw numbers.
    scales: list[list[Scale]] | None = None
    #: The groups and times of each support set's rows, for cross-validation within it.
    ties: list[Ties] | None = None


class SplitOptions(NamedTuple):
    """What the experiment and its profile add to a protocol's parameters."""

    test_limit: int | None = None
    upstream_limit: int | None = None
    upstream: Dataset | None = None  # the one that `Protocol.upstream_dataset` names


class Split(ABC):
    """One repeat of one dataset. Making one is cheap: rows are encoded when first asked for."""

    dataset: Dataset
    #: The positions of the rows that are scored.
    test: Index
    #: Splits with equal keys have the same data, training rows, columns and test rows, so their
    #: runs can be paired.
    key: str
    #: Row and column counts, for the report.
    sizes: dict[str, int]
    #: A digest of what pre-training sees, or None if there is no upstream table.
    upstream_key: str | None = None
    #: The upstream table's name, if it is a separate dataset.
    upstream_name = ""
    shared: tuple[str, ...] = ()
    #: Whether each seed has its own training rows. If so, even a deterministic method runs once for
    #: each seed.
    seeds_draw_rows = False
    #: Whether its tables also hold their rows as a DataFrame.
    frames = False

    @abstractmethod
    def data(
        self, source: Source, seed: int, subsets: Sequence[int], validated: bool = False
    ) -> SplitData:
        """Return the tables for these runs. Raise `Unsupported` if the split has no such source.

        `validated` says whether the method would use validation rows.
        """

    @property
    def test_fraction(self) -> float:
        """The share of the rows that are scored. Statistical tests use it to allow for overlap.

        Repeats in time order are more correlated than that share suggests, since their test periods
        overlap and each lies in a later repeat's training rows. So their share is raised, by a rule
        that was chosen by simulation: see docs/statistics.md.
        """
        if (times := self.dataset.ties.times) is None:
            return len(self.test) / len(self.dataset.y)
        period = (times >= times[self.test].min()) & (times <= times[self.test].max())
        return min(1 - float(1 - period.mean()) ** 2, 0.99)

    def tuning_data(self) -> SplitData:
        """Return the tables for a tuning trial, with validation rows in place of the test rows."""
        data = self.data("train", 0, [0], validated=True)
        assert data.validation is not None
        return SplitData(data.trains, data.validation, data.validation)

    @property
    def tuning_rows(self) -> int:
        """The number of labelled rows that a tuning trial is scored on."""
        return len(self.tuning_data().test)

    def upstream(self) -> tuple[Table, Table]:
        """Return the rows to pre-train on, and the validation rows that choose the checkpoint."""
        raise Unsupported("it needs an upstream table")

    def upstream_layout(self) -> tuple[tuple[Column, ...], Target]:
        raise Unsupported("it needs an upstream table")

    def unlabelled(self) -> Rows | None:
        """Return unlabelled rows like the training rows, or None. They include no test row."""
        return None

    def seen_rows(self) -> Index:
        """Return the positions of the rows that a method may learn from."""
        return np.setdiff1d(np.arange(len(self.dataset.y)), self.test)

    def review(self) -> list[str]:
        """Log how a user's own table was split, and return warnings about its scores."""
        return []

    def with_test_limit(self, limit: int) -> Split:
        raise InputError("This protocol cannot limit its test rows. Remove `test_rows`.")

    def on_validation_rows(self, limit: int | None) -> Split:
        """Return a split that scores at most `limit` validation rows, and uses no test row.

        Other rows are held out of the training rows for early stopping and tuning. So a method
        never sees the labels of the scored rows, just as with test rows.
        """
        raise InputError("This protocol has no validation rows. Leave out --score-on.")

    def with_frames(self) -> Split:
        """Return a copy whose tables include DataFrames, for a method whose `reads` has `frame`."""
        split = copy.copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(split, name)
        split.frames = True
        return split


class Protocol(BaseModel):
    """A way to split a dataset. Subclass it and write `split`.

    Annotated attributes are its parameters. An experiment file names it in a setting, as
    `protocol = { kind = "file.py:Class", parameter = 1 }`.

    >>> import numpy as np
    >>> from fewtab import RowSplit
    >>> class LastRows(Protocol):
    ...     count: int = 30
    ...     def split(self, dataset, repeat):
    ...         rows = np.arange(len(dataset.y))
    ...         return RowSplit(dataset, train=rows[: -self.count], test=rows[-self.count :])
    ...     def repeats(self, dataset):
    ...         return 1
    >>> LastRows().label
    'lastrows'
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    #: Whether each run trains on a small support set. If so, the setting has subsets and reference
    #: rows, and tuning is by default within each support set.
    support_sets: ClassVar[bool] = False

    @abstractmethod
    def split(self, dataset: Dataset, repeat: int) -> Split:
        """Divide a dataset. The same arguments must always give the same rows.

        Args:
            dataset: The whole table: `features` is a DataFrame, and `y` its labels, (rows,).
            repeat: 0, 1, 2 and so on. Each must give another split.

        Returns:
            The split, usually a `RowSplit`.
        """

    def repeats(self, dataset: Dataset) -> int | None:
        """Say how many splits there are, for a protocol that has only a fixed number.

        Args:
            dataset: The whole table.

        Returns:
            The number of splits, or None for no limit. All of them run unless the user asks for
            fewer.
        """
        return len(dataset.folds) or None

    @property
    def label(self) -> str:
        """The default name of a setting that uses this protocol."""
        return type(self).__name__.lower()

    @property
    def upstream_dataset(self) -> str | None:
        """The name of another dataset that the harness must load, to pre-train on."""
        return None

    def with_options(self, shots: int | None, upstream: str | None) -> Self | None:
        """Apply the options `--shots` and `--upstream`.

        Args:
            shots: The rows per class in a support set, or None to leave that as it is.
            upstream: The name of a dataset to pre-train on, or None.

        Returns:
            The changed protocol, or None if it has no use for these options.
        """
        return None

    def limited_split(self, dataset: Dataset, repeat: int, options: SplitOptions) -> Split:
        """Call `split` under a profile's limits. Override it to handle those yourself.

        Args:
            dataset: The whole table.
            repeat: As for `split`.
            options: The limits on test and upstream rows, and the upstream dataset.

        Returns:
            The split.
        """
        split = self.split(dataset, repeat)
        if not isinstance(split, Split):
            raise InputError(f"{type(self).__name__}.split must return a fewtab.RowSplit.")
        return split if options.test_limit is None else split.with_test_limit(options.test_limit)
