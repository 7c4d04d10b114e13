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
    #: Where each run has its own scale for each numeric column. `trains` are standardised by them
    #: already, but `test` and a split's unlabelled rows hold raw numbers.
    scales: list[list[Scale]] | None = None
    #: What ties the rows of each support set to each other, for cross-validation within it.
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
    #: Equal keys mean equal data, training rows, columns and test rows: such runs can be paired.
    key: str
    #: Row and column counts, for the report.
    sizes: dict[str, int]
    #: Identifies what pre-training sees. None where there is no upstream table.
    upstream_key: str | None = None
    #: That of the upstream table, where it is not a part of the dataset itself.
    upstream_name = ""
    shared: tuple[str, ...] = ()
    #: Each seed has its own training rows, so even a deterministic method runs for each.
    seeds_draw_rows = False
    #: Its tables also hold their rows as a DataFrame.
    frames = False

    @abstractmethod
    def data(
        self, source: Source, seed: int, subsets: Sequence[int], validated: bool = False
    ) -> SplitData:
        """The tables for these runs. Raises `Unsupported` where the split has no such source.

        `validated` says that the method would use validation rows.
        """

    @property
    def test_fraction(self) -> float:
        """The share of the rows that are scored, which tells a test how alike repeats are.

        Repeats in time order are more alike than that share suggests, since their test periods
        overlap and each lies in a later one's training rows. Their share is raised by a rule that
        was chosen by simulation: see docs/statistics.md.
        """
        if (times := self.dataset.ties.times) is None:
            return len(self.test) / len(self.dataset.y)
        period = (times >= times[self.test].min()) & (times <= times[self.test].max())
        return min(1 - float(1 - period.mean()) ** 2, 0.99)

    def tuning_data(self) -> SplitData:
        """Tables for a trial to train on, with validation rows in the place of test rows."""
        data = self.data("train", 0, [0], validated=True)
        assert data.validation is not None
        return SplitData(data.trains, data.validation, data.validation)

    @property
    def tuning_rows(self) -> int:
        """How many labelled rows `tuning_data` scores on."""
        return len(self.tuning_data().test)

    def upstream(self) -> tuple[Table, Table]:
        """The rows for pre-training, and those that choose its checkpoint."""
        raise Unsupported("it needs an upstream table")

    def upstream_layout(self) -> tuple[tuple[Column, ...], Target]:
        raise Unsupported("it needs an upstream table")

    def unlabelled(self) -> Rows | None:
        """Rows like the training rows, without labels. None of them is a test row."""
        return None

    def seen_rows(self) -> Index:
        """The positions of the rows that a method may learn from."""
        return np.setdiff1d(np.arange(len(self.dataset.y)), self.test)

    def review(self) -> list[str]:
        """For a user's own table: say how it was split, and return what limits trust in scores."""
        return []

    def with_test_limit(self, limit: int) -> Split:
        raise InputError("This protocol cannot limit its test rows. Remove `test_rows`.")

    def on_validation_rows(self, limit: int | None) -> Split:
        """The split with at most `limit` validation rows to score, and with no test row in it.

        Rows that are held out of the training rows take over early stopping and tuning, so a
        method is no more shown the labels of these rows than those of test rows.
        """
        raise InputError("This protocol has no validation rows. Leave out --score-on.")

    def with_frames(self) -> Split:
        """The same split, for a method whose `reads` has `frame`."""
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

    #: Each run trains on a small support set. There are then subsets and reference rows, and
    #: tuning is by default within each support set.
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
        """Say how many splits there are, for a protocol that cannot draw them without end.

        Args:
            dataset: The whole table.

        Returns:
            The number, all of which run unless the user asks for fewer. None for no limit.
        """
        return len(dataset.folds) or None

    @property
    def label(self) -> str:
        """The name of a setting that has none of its own."""
        return type(self).__name__.lower()

    @property
    def upstream_dataset(self) -> str | None:
        """The name of another dataset that the harness must load, to pre-train on."""
        return None

    def with_options(self, shots: int | None, upstream: str | None) -> Self | None:
        """Apply the options `--shots` and `--upstream`.

        Args:
            shots: Rows a class in a support set, or None to leave that as it is.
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
            options: The most test and upstream rows, and the upstream dataset.

        Returns:
            The split.
        """
        split = self.split(dataset, repeat)
        if not isinstance(split, Split):
            raise InputError(f"{type(self).__name__}.split must return a fewtab.RowSplit.")
        return split if options.test_limit is None else split.with_test_limit(options.test_limit)
