"""The full-data protocol: GatedTabTransformer's section 4, and TabToken's Table 6."""

from collections.abc import Sequence

from fewtab.core.method import Source
from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset
from fewtab.protocols.base import Material, Split
from fewtab.protocols.fewshot import divide_columns, divide_rows
from fewtab.protocols.preprocessing import encode, learn
from fewtab.protocols.sampling import held_for_test, hold_out, scored_sizes
from fewtab.protocols.settings import FewShot, Supervised
from fewtab.utils.errors import Unsupported
from fewtab.utils.hashing import digest


class SupervisedSplit(Split):
    def __init__(
        self, dataset: Dataset, setting: Supervised, test_limit: int | None = None
    ) -> None:
        self.dataset = dataset
        self.seeds_draw_rows = setting.split == "gated"
        self.test, self.rest = held_for_test(dataset, test_limit)
        everything = list(dataset.features.columns)
        self.columns = everything if self.seeds_draw_rows else divide_columns(dataset, FewShot())[0]
        train, validation = self.rows(0)
        self.key = digest(dataset.key, self.columns, self.test, train, validation, self.rows(1))
        self.sizes = {
            "training rows": len(train),
            "validation rows": len(validation),
            **scored_sizes(dataset, self.test, len(self.test) + len(self.rest)),
            "columns": len(self.columns),
        }

    def rows(self, seed: int) -> tuple[Index, Index]:
        """The training and validation rows of a seed."""
        if self.seeds_draw_rows:
            validation, train = hold_out(self.dataset, self.rest, 15 / 80, "validation", seed)
            return train, validation
        rows = divide_rows(self.dataset, FewShot(), None)
        return rows["upstream"], rows["validation"]

    def material(self, source: Source, seed: int, subsets: Sequence[int]) -> Material:
        if source == "upstream-shared":
            raise Unsupported("the supervised protocol has no upstream table")
        rows, held = self.rows(seed)
        encoding = learn(self.dataset, self.columns, rows)
        train, test, validation = (
            encode(self.dataset, encoding, r) for r in (rows, self.test, held)
        )
        return Material([train] * len(subsets), test, validation)
