"""Few-shot learning with no upstream table, as in the papers on TabLLM and STUNT."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import ClassVar, Literal, Self

import numpy as np

from fewtab.config.counts import RowCount
from fewtab.core.method import Source
from fewtab.datasets.dataset import Dataset
from fewtab.protocols.base import Protocol, Split, SplitData, SplitOptions, TooSmall
from fewtab.protocols.preprocessing import Encoding, encode, learn
from fewtab.protocols.sampling import (
    at_most,
    held_for_test,
    hold_out,
    of_repeat,
    scored_sizes,
    strata,
)
from fewtab.protocols.support_sets import Scaling, SupportSplit
from fewtab.utils.errors import InputError, Unsupported
from fewtab.utils.hashing import digest


class SingleTable(Protocol):
    """A few labelled rows of one table, with all its columns and no upstream table."""

    support_sets: ClassVar[bool] = True

    shots: RowCount = 5
    #: With `table`, a support set has `shots` rows in all, spread over the classes.
    shots_per: Literal["class", "table"] = "class"
    scaling: Scaling = "pool"

    @property
    def label(self) -> str:
        return f"{self.shots}-shot"

    def with_options(self, shots: int | None, upstream: str | None) -> Self:
        if upstream:
            raise InputError("The protocol single-table has no upstream table. Use fewshot.")
        return self.model_copy(update={"shots": shots or self.shots})

    def split(self, dataset: Dataset, repeat: int) -> Split:
        return self.limited_split(dataset, repeat, SplitOptions())

    def limited_split(self, dataset: Dataset, repeat: int, options: SplitOptions) -> Split:
        return SingleTableSplit(dataset, self, repeat, options.test_limit)


def spread(total: int, sizes: Sequence[int]) -> list[int]:
    """Divide `total` evenly among classes of these sizes. Others make up what a small one lacks.

    >>> spread(8, [50, 50]), spread(12, [50, 2, 50]), spread(4, [9, 7, 8])
    ([4, 4], [5, 2, 5], [2, 1, 1])
    """
    counts = [0] * len(sizes)
    for done, position in enumerate(np.argsort(sizes, kind="stable")):
        counts[position] = min(sizes[position], (total - sum(counts)) // (len(sizes) - done))
    return counts


class SingleTableSplit(SupportSplit):
    def __init__(
        self,
        dataset: Dataset,
        protocol: SingleTable,
        repeat: int,
        limit: int | None,
        on_validation: bool = False,
    ) -> None:
        self.dataset, self.scaling, self._repeat = dataset, protocol.scaling, of_repeat(repeat)
        self._given = protocol, repeat
        self.test, pool, unused = held_for_test(dataset, repeat, limit)
        if on_validation:
            scored, pool = hold_out(dataset, pool, 0.2, "validation", *self._repeat)
            self.test = at_most(dataset, scored, limit, *self._repeat)
            unused = len(scored) - len(self.test)
        self.rows, self.pool = {"pool": pool, "test": self.test}, strata(dataset, pool)
        if protocol.shots_per == "class":
            self._refuse_a_small_pool(protocol.shots)
            self.counts = [protocol.shots] * len(self.pool)
        elif len(self.pool) <= protocol.shots <= len(pool):
            self.counts = spread(protocol.shots, list(map(len, self.pool)))
        else:
            raise TooSmall(
                f"{dataset.name} takes {len(self.pool)} to {len(pool):,} shots in all, "
                f"not {protocol.shots}."
            )
        supports = [self.support(subset) for subset in range(3)]
        columns = *dataset.hidden, *self._key_of_constants(dataset.columns)
        self.key = digest(dataset.key, self.rows, supports, *columns)
        self.sizes = {
            "pool rows": len(pool),
            "support rows": sum(self.counts),
            **scored_sizes(self.test, unused, on_validation),
            "columns": len(dataset.columns),
        }

    def on_validation_rows(self, limit: int | None) -> Split:
        return SingleTableSplit(self.dataset, *self._given, limit, on_validation=True)

    def tuning_data(self) -> SplitData:
        raise InputError(
            'The protocol single-table has no rows to tune on. Use tune_on = "support".'
        )

    def data(
        self, source: Source, seed: int, subsets: Sequence[int], validated: bool = False
    ) -> SplitData:
        if source == "train":
            return self._support_data(subsets)
        if source == "upstream-shared":
            raise Unsupported("this protocol has no upstream table")
        encoding = self._encoding if source == "all-training-rows" else {}
        table = partial(encode, self.dataset, encoding, frame=self.frames)
        return SplitData([table(self.rows["pool"])], table(self.test))

    @cached_property
    def _encoding(self) -> Encoding:
        return learn(self.dataset, self.dataset.columns, self.rows["pool"])
