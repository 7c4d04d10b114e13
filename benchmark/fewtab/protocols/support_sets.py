"""A split whose runs each train on a support set, drawn from a pool of rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from fewtab.core.table import Index, Rows, Table, without_labels
from fewtab.protocols.base import Split, SplitData, TooSmall
from fewtab.protocols.preprocessing import Encoding, encode, key_of_constants, with_raw_numbers
from fewtab.protocols.sampling import draw
from fewtab.protocols.standardising import scale_of_values, standardised
from fewtab.utils.hashing import shuffled

#: Which rows standardise the numbers: the pool, or each run's own support set.
Scaling = Literal["pool", "support"]


class SupportSplit(Split):
    #: The rows of each part. The parts always include `pool` and `test`.
    rows: dict[str, Index]
    #: The pool's rows of each class, and how many of each go into a support set.
    pool: list[Index]
    counts: list[int]
    scaling: Scaling
    _repeat: tuple[object, ...]

    def support(self, subset: int) -> Index:
        return draw(self.pool, self.counts, "support", subset, *self._repeat)

    def unlabelled(self) -> Rows:
        if self.dataset.as_published:
            return without_labels(self._pool)
        # Shuffle the rows, since in a file sorted by its target a row's position reveals its label.
        return without_labels(self._pool.take(shuffled(np.arange(len(self._pool)), "unlabelled")))

    def seen_rows(self) -> Index:
        return np.concatenate([rows for part, rows in self.rows.items() if part != "test"])

    def _support_data(self, subsets: Sequence[int]) -> SplitData:
        supports, dataset = list(map(self.support, subsets)), self.dataset
        trains = [self._pool.take(np.searchsorted(self.rows["pool"], rows)) for rows in supports]
        ties = list(map(dataset.ties.among, supports)) if dataset.ties else None
        if self.scaling == "pool":
            return SplitData(trains, self._test, ties=ties)
        scales = [[scale_of_values(c, dataset.as_published) for c in t.numbers.T] for t in trains]
        return SplitData(list(map(standardised, trains, scales)), self._test, None, scales, ties)

    def _key_of_constants(self, columns: Sequence[str]) -> tuple[object, ...]:
        """Return the part of the key that lists constant columns.

        When each support set has its own scale, any column may be constant.
        """
        rows = self.rows["pool"] if self.scaling == "pool" else self.rows["pool"][:0]
        return key_of_constants(self.dataset, columns, rows)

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
        classes = [f"class {name!r}" for name in self.dataset.target.classes]
        classes = classes if len(self.pool) > 1 else ["the target"]
        name, rows = min(zip(classes, self.pool, strict=True), key=lambda pair: len(pair[1]))
        if len(rows) < shots:
            raise TooSmall(
                f"{self.dataset.name}: {name} has {len(rows)} rows in the pool, too few for "
                f"{shots} shots. Use fewer shots or more data."
            )
