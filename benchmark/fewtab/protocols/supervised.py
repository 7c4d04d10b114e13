"""The full-data protocol: GatedTabTransformer's section 4, and TabToken's Table 6."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from fewtab.core.method import Source
from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset
from fewtab.protocols.base import Protocol, Split, SplitData, SplitOptions
from fewtab.protocols.fewshot import FewShot, divide_columns, divide_rows
from fewtab.protocols.official_folds import OfficialFolds
from fewtab.protocols.preprocessing import key_of_constants
from fewtab.protocols.row_split import encoded
from fewtab.protocols.sampling import at_most, held_for_test, hold_out, of_repeat, scored_sizes
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

#: A column in which at most this many rows differ from the rest may be constant in another seed's
#: training rows.
RARE_VALUES = 8


class Supervised(Protocol):
    """Supervised learning on all training rows. A dataset with official folds is split by them."""

    #: `gated` splits the rows 65/15/20 and uses all columns. `upstream` uses the few-shot
    #: protocol's upstream table.
    rows: Literal["gated", "upstream"] = Field(default="gated", alias="split")
    #: The same as `--group-duplicates`. By default, equal rows stay together if chance cannot
    #: explain them.
    group_duplicates: bool | None = None
    #: With `none`, numbers keep their units, and a missing one becomes the training mean.
    scaling: Literal["standard", "none"] = "standard"

    def split(self, dataset: Dataset, repeat: int) -> Split:
        return self.limited_split(dataset, repeat, SplitOptions())

    def limited_split(self, dataset: Dataset, repeat: int, options: SplitOptions) -> Split:
        if dataset.folds and self.rows == "gated":
            if self.scaling == "none":
                raise InputError(f"{dataset.name} has official folds, which are always scaled.")
            return OfficialFolds().limited_split(dataset, repeat, options)
        return SupervisedSplit(dataset, self, options.test_limit, repeat)


class SupervisedSplit(Split):
    def __init__(
        self,
        dataset: Dataset,
        protocol: Supervised,
        test_limit: int | None = None,
        repeat: int = 0,
        on_validation: bool = False,
    ) -> None:
        self.protocol, self.on_validation = protocol, False
        self.dataset, self.repeat, self.raw = dataset, repeat, protocol.scaling == "none"
        ties = dataset.ties  # a split by time alone is the same for every seed
        fixed = ties.times is not None and ties.groups is None and not ties.only_for_test
        self.seeds_draw_rows = protocol.rows == "gated" and not fixed
        self.test, self.rest, unused = held_for_test(dataset, repeat, test_limit)
        self.columns = dataset.columns
        if protocol.rows == "upstream":
            self.columns = divide_columns(dataset, FewShot(), repeat)[0]
        if on_validation:
            self.rest, offered = self.rows(0)
            self.test = at_most(dataset, offered, test_limit, *of_repeat(repeat))
            self.on_validation, unused = True, len(offered) - len(self.test)
        train, validation = self.rows(0)
        spare = RARE_VALUES if self.seeds_draw_rows else 0
        constants = key_of_constants(dataset, self.columns, train, spare)
        self.key = digest(
            dataset.key, self.columns, self.test, train, validation, self.rows(1), *constants
        )
        self.sizes = {
            "training rows": len(train),
            "validation rows": len(validation),
            **scored_sizes(self.test, unused, on_validation),
            "columns": len(self.columns),
        }

    def rows(self, seed: int) -> tuple[Index, Index]:
        """Return the training and validation rows of a seed."""
        if self.protocol.rows == "gated":
            purpose = "validation", seed, *of_repeat(self.repeat)
            validation, train = hold_out(self.dataset, self.rest, 15 / 80, *purpose)
            return train, validation
        rows, _ = divide_rows(self.dataset, FewShot(), self.repeat, None, self.on_validation)
        return rows["upstream"], rows["validation"]

    def on_validation_rows(self, limit: int | None) -> Split:
        """Return a split in which every seed is scored on the first seed's validation rows."""
        return SupervisedSplit(self.dataset, self.protocol, limit, self.repeat, on_validation=True)

    def seen_rows(self) -> Index:
        return np.concatenate(self.rows(0))

    def data(
        self, source: Source, seed: int, subsets: Sequence[int], validated: bool = False
    ) -> SplitData:
        return encoded(self, self.columns, source, *self.rows(seed), len(subsets), self.raw)
