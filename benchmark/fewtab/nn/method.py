"""A method that is a network: say how to build it, and stacked fitting comes with it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fewtab.core.method import Context, Device, Method, Predictor
from fewtab.core.scaling import TargetScale, scale_of
from fewtab.core.table import Table
from fewtab.nn.schedule import Schedule

if TYPE_CHECKING:
    from torch import Tensor, nn

    from fewtab.nn.batches import Batch
    from fewtab.nn.stack import Stack


class NeuralMethod(Method):
    """The defaults are TabToken's Appendix F."""

    # With validation rows: pre-training, and the supervised protocol.
    epochs: PositiveInt = 200
    patience: PositiveInt = 20
    learning_rate: PositiveFloat = 1e-3
    decay: float = Field(default=1.0, gt=0, le=1)
    decay_epochs: PositiveInt = 8
    select: Literal["accuracy", "auroc", "log_loss"] = "accuracy"  # regression selects by RMSE
    # On a support set.
    fit_epochs: NonNegativeInt = 10
    fit_learning_rate: PositiveFloat = 5e-4
    # Both.
    batch_size: PositiveInt = 1024
    weight_decay: NonNegativeFloat = 2e-4

    #: False for a network of ordinary torch layers: it gets a stack of one, and a seeded torch.
    stacks: ClassVar[bool] = True
    devices: ClassVar[tuple[Device, ...] | None] = ("cpu", "cuda")
    stops_early = True
    quick: ClassVar[dict[str, Any]] = {"epochs": 2, "fit_epochs": 2}

    @abstractmethod
    def network(self, stack: Stack, train: Table, contexts: Sequence[Context]) -> nn.Module:
        """Untrained models, one a context, from numbers and codes to (S, N, outputs).

        Read only the layout of `train`: its rows are those of one model among many.
        """

    def row_loss(self, network: nn.Module, numbers: Tensor, codes: Tensor, y: Tensor) -> Tensor:
        """(S, N)"""
        from fewtab.nn.training import task_loss

        return task_loss(network(numbers, codes), y)

    def penalty(self, network: nn.Module, stack: Stack, batch: Batch) -> Tensor | None:
        """What each model adds to its mean loss on a batch, (S,)."""
        return None

    def prepare(self, network: nn.Module, stack: Stack, data: Batch, chunk: int) -> None:
        """A first stage on the training rows, `chunk` at a time, before the task is learnt."""

    def schedule(self, validated: bool) -> Schedule:
        """`validated` is false on a support set."""
        size, decay = self.batch_size, self.weight_decay
        if validated:
            return Schedule(
                self.epochs, size, self.learning_rate, decay, self.decay, self.decay_epochs
            )
        return Schedule(self.fit_epochs, size, self.fit_learning_rate, decay)

    def target_scale(self, train: Table, context: Context) -> TargetScale:
        return scale_of(train)

    def fit(self, train: Table, context: Context) -> Predictor:
        return next(self.fit_many([train], [context]))

    def fit_many(self, trains: Sequence[Table], contexts: Sequence[Context]) -> Iterator[Predictor]:
        from fewtab.nn.fitting import fit_in_stacks

        return fit_in_stacks(self, trains, contexts)

    def train_network(self, train: Table, context: Context) -> tuple[nn.Module, list[float]]:
        """One trained model and its validation score after each epoch, for `pretrain` to keep."""
        from fewtab.nn.fitting import fit_stack

        fitted = fit_stack(self, [train], [context])
        return fitted.network, fitted.history
