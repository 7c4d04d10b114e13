"""What fitting needs of a method. `NeuralMethod` provides it, and documents each member."""

from collections.abc import Sequence
from typing import ClassVar, Protocol

from torch import Tensor, nn

from fewtab.core.method import Context
from fewtab.core.scaling import TargetScale
from fewtab.core.table import Table
from fewtab.nn.batches import Batch
from fewtab.nn.schedule import Schedule
from fewtab.nn.stack import Stack


class Trainable(Protocol):
    stacks: ClassVar[bool]

    @property
    def batch_size(self) -> int: ...

    @property
    def patience(self) -> int: ...

    @property
    def select(self) -> str: ...

    def network(self, stack: Stack, train: Table, contexts: Sequence[Context]) -> nn.Module: ...

    def row_loss(self, network: nn.Module, numbers: Tensor, codes: Tensor, y: Tensor) -> Tensor: ...

    def penalty(self, network: nn.Module, stack: Stack, batch: Batch) -> Tensor | None: ...

    def prepare(self, network: nn.Module, stack: Stack, data: Batch, chunk: int) -> None: ...

    def schedule(self, validated: bool) -> Schedule: ...

    def target_scale(self, train: Table, context: Context) -> TargetScale: ...
