"""A split whose runs each train on a support set, drawn from a pool of rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from fewtab.core.table import Index, Rows, Table, without_labels
from fewtab.protocols.base import Split, SplitData, TooSmall
from fewtab.protocols.preprocessing import Encoding, encode, with_raw_numbers
from fewtab.protocols.sampling import draw
from fewtab.protocols.standardising import scale_of_values, standardised

#: Which rows standardise the numbers: the pool's, or for each run its support set's.
Scaling = Literal["pool", "support"]


class SupportSplit(Split):
    #: Each part's rows. There are at least `pool` and `test`.
    rows: dict[str, Index]
    #: The pool's rows of each class, and how many of those a support set has.
    pool: list[Index]
    counts: list[int]
    scaling: Scaling
    _repeat: tuple[object, ...]

    def support(self, subset: int) -> Index:
        return draw(self.pool, self.counts, "support", subset, *self._repeat)

    def unlabelled(self) -> Rows:
        return without_labels(self._pool)

    def seen_rows(self) -> Index:
        return np.concatenate([rows for part, rows in self.rows.items() if part != "test"])

    def _support_data(self, subsets: Sequence[int]) -> SplitData:
        supports = [np.searchsorted(self.rows["pool"], self.support(s)) for s in subsets]
        trains = [self._pool.take(support) for support in supports]
        if self.scaling == "pool":
            return SplitData(trains, self._test)
        scales = [list(map(scale_of_values, train.numbers.T)) for train in trains]
        return SplitData(list(map(standardised, trains, scales)), self._test, scales=scales)

    @cached_property
    def _encoding(self) -> Encoding:
        raise NotImplementedError

    @cached_property
    def _pool(self) -> Table:
        return self._downstream(self.rows["pool"])

    @cached_property
    def _test(self) -> Table:
        return self._downstream(self.rows["test"])

    def _downstream(self, rows: Index) -> Table:
        encoder = encode if self.scaling == "pool" else with_raw_numbers
        return encoder(self.dataset, self._encoding, rows, self.frames)

    def _refuse_a_small_pool(self, shots: int) -> None:
        classes = [f"class {name!r}" for name in self.dataset.target.classes] or ["the target"]
        name, rows = min(zip(classes, self.pool, strict=True), key=lambda pair: len(pair[1]))
        if len(rows) < shots:
            raise TooSmall(
                f"{self.dataset.name}: {name} has {len(rows)} rows in the pool, too few for "
                f"{shots} shots. Use fewer shots or more data."
            )
