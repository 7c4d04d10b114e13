"""What the runner needs from a protocol."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from fewtab.core.method import Source
from fewtab.core.table import Column, Table, Target


@dataclass(frozen=True)
class Material:
    """Tables to train on, one a run, and the rows that judge the result."""

    trains: list[Table]
    test: Table
    validation: Table | None = None


class Split(ABC):
    """One dataset under one setting. Making one is cheap; rows are encoded when first asked for."""

    #: Equal keys mean equal data, training rows, columns and test rows: such runs can be paired.
    key: str
    #: Row and column counts, for the report.
    sizes: dict[str, int]
    #: Identifies what pre-training sees. None where there is no upstream table.
    upstream_key: str | None = None
    shared: tuple[str, ...] = ()
    #: Each seed has its own training rows, so even a deterministic method runs for each.
    seeds_draw_rows = False

    @abstractmethod
    def material(self, source: Source, seed: int, subsets: Sequence[int]) -> Material:
        """The tables for these runs. Raises `Unsupported` where the split has no such source."""

    def tuning(self) -> Material:
        """The first seed's rows, with validation rows in the place of test rows."""
        own = self.material("train", 0, [0])
        assert own.validation is not None
        return Material(own.trains, own.validation, own.validation)

    def upstream(self) -> tuple[Table, Table]:
        """The rows for pre-training, and those that choose its checkpoint."""
        raise NotImplementedError

    def upstream_layout(self) -> tuple[tuple[Column, ...], Target]:
        raise NotImplementedError
