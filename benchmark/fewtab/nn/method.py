"""The base class of methods that train a network."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fewtab.core.method import Context, Device, ExtraData, Method, Predictor, State
from fewtab.core.scaling import TargetScale, scale_of
from fewtab.core.table import Table
from fewtab.nn import variants
from fewtab.nn.schedule import Schedule

if TYPE_CHECKING:
    from torch import Tensor, nn

    from fewtab.nn.batches import Batch
    from fewtab.nn.stack import Stack


class NeuralMethod(Method):
    """A method that trains a network. Subclass it and write `network`.

    It trains with AdamW, and stops early where there are validation rows. Many support sets are
    fitted as one stack, and on a GPU so are pre-trainings, supervised runs and tuning trials. A
    network whose models might not be independent, such as one with ordinary torch layers, is fitted
    one model at a time. The defaults are TabToken's Appendix F.

    Args:
        epochs: The most epochs with validation rows: in pre-training, and in supervised runs.
        patience: The epochs without a better validation score after which training stops.
        learning_rate: The learning rate with validation rows.
        decay: A factor on that rate, applied every `decay_epochs`.
        decay_epochs: The epochs between two decays.
        select: The validation metric that picks the best epoch. Regression uses RMSE.
        fit_epochs: The epochs on a support set, which has no validation rows.
        fit_learning_rate: The learning rate on a support set.
        batch_size: The rows of one optimiser step.
        weight_decay: AdamW's weight decay.

    >>> import numpy as np
    >>> from fewtab import Column, Target, nn
    >>> class Small(nn.TokenMethod):
    ...     def network(self, stack, train, contexts):
    ...         outputs = train.target.outputs
    ...         return self.combined(stack, train, lambda n: nn.MLP(stack, [n, 16, outputs], 0.1))
    >>> numbers, codes = np.float32([[-1], [1]]), np.zeros((2, 0), np.int64)
    >>> train = Table(numbers, codes, (Column("x"),), np.arange(2), Target("y", ("no", "yes")))
    >>> Small(fit_learning_rate=0.1).fit(train, Context(seed=0))(train).argmax(axis=1).tolist()
    [0, 1]
    """

    epochs: PositiveInt = 200
    patience: PositiveInt = 20
    learning_rate: PositiveFloat = 1e-3
    decay: float = Field(default=1.0, gt=0, le=1)
    decay_epochs: PositiveInt = 8
    select: Literal["accuracy", "auroc", "log_loss"] = "accuracy"
    fit_epochs: NonNegativeInt = 10
    fit_learning_rate: PositiveFloat = 5e-4
    batch_size: PositiveInt = 1024
    weight_decay: NonNegativeFloat = 2e-4

    #: Set it to False for ordinary torch layers. Each model is then fitted alone, with torch
    #: seeded.
    stacks: ClassVar[bool] = True
    devices: ClassVar[tuple[Device, ...] | None] = ("cpu", "cuda")
    reads: ClassVar[tuple[ExtraData, ...]] = ()
    stops_early = True
    quick: ClassVar[dict[str, Any]] = {"epochs": 2, "fit_epochs": 2}

    @abstractmethod
    def network(self, stack: Stack, train: Table, contexts: Sequence[Context]) -> nn.Module:
        """Build the untrained models. It is also called for trial networks that are never trained.

        Args:
            stack: The models' random generators and device. Draw every weight from it.
            train: One model's table. Read only its columns, target and size: a network that
                depends on its rows cannot be stacked.
            contexts: One context for each model.

        Returns:
            A module from numbers (S, N, numeric) and codes (S, N, categorical) to logits or
            standardised targets, (S, N, train.target.outputs).
        """

    def row_loss(self, network: nn.Module, numbers: Tensor, codes: Tensor, y: Tensor) -> Tensor:
        """Compute the loss of each row. By default, `task_loss` of the network's outputs.

        Args:
            network: The stack, in training mode.
            numbers: The numeric columns of a batch, or of a part of one, (S, N, numeric).
            codes: Its categorical columns, (S, N, categorical).
            y: Its class indices or standardised targets, (S, N).

        Returns:
            The losses, (S, N).
        """
        from fewtab.nn.training import task_loss

        return task_loss(network(numbers, codes), y)

    def penalty(self, network: nn.Module, stack: Stack, batch: Batch) -> Tensor | None:
        """Compute a regulariser on a whole batch. By default there is none.

        Args:
            network: The stack, in training mode.
            stack: The models' random generators, for any draws.
            batch: The rows of this optimiser step.

        Returns:
            What each model adds to its mean loss, (S,), or None.
        """
        return None

    def prepare(self, network: nn.Module, stack: Stack, data: Batch, chunk: int) -> None:
        """Run a first stage of training, before the task is learnt. By default there is none.

        Args:
            network: The stack, to be changed in place.
            stack: The models' random generators, for any draws.
            data: All the training rows.
            chunk: The most rows that one forward pass should take.
        """

    def schedule(self, validated: bool) -> Schedule:
        """Choose the epochs and learning rates.

        Args:
            validated: Whether there are validation rows. A support set has none.

        Returns:
            The schedule of `epochs` and `learning_rate` if so, and else of their `fit_` forms.
        """
        size, decay = self.batch_size, self.weight_decay
        if validated:
            return Schedule(
                self.epochs, size, self.learning_rate, decay, self.decay, self.decay_epochs
            )
        return Schedule(self.fit_epochs, size, self.fit_learning_rate, decay)

    def target_scale(self, train: Table, context: Context) -> TargetScale:
        """Choose how a regression target is standardised.

        It is not called where the protocol scales by the support set, as the target then is too.

        Args:
            train: One model's table.
            context: That model's context.

        Returns:
            The scale. By default, the table's mean and standard deviation.
        """
        return scale_of(train)

    def fit(self, train: Table, context: Context) -> Predictor:
        """Train one model. With validation rows, each epoch's score on them is logged.

        Args:
            train: The labelled rows.
            context: The seed, the device, any validation rows, and what pre-training left.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        return next(self.fit_many([train], [context]))

    def fit_many(self, trains: Sequence[Table], contexts: Sequence[Context]) -> Iterator[Predictor]:
        """Train a model for each table, in stacks that fit in memory.

        Args:
            trains: Tables with the same columns and number of rows.
            contexts: One context for each table.

        Returns:
            For each table in order, the predictor that `fit` would give, up to rounding.
        """
        from fewtab.nn.fitting import fit_in_stacks

        return fit_in_stacks([self] * len(trains), trains, contexts)

    def train_network(self, train: Table, context: Context) -> tuple[nn.Module, list[float]]:
        """Train one model and return its network, for `pretrain` to keep with `state_of`.

        Args:
            train: The labelled rows.
            context: The seed, the device and any validation rows.

        Returns:
            A stack of one at its best epoch, and the validation score after each epoch. Without
            validation rows, the last epoch and an empty list.
        """
        from fewtab.nn.pretraining import train_network

        return train_network(self, train, context)

    def _pretrain_each(
        self,
        call: Callable[[Table, Context], State],
        upstreams: Sequence[Table],
        contexts: Sequence[Context],
    ) -> list[State]:
        from fewtab.nn.pretraining import pretrain_each

        return pretrain_each(self, call, upstreams, contexts)

    def _shape(self) -> Hashable:
        plain = type(self).fit_many is NeuralMethod.fit_many
        return variants.shape_of(self) if plain and self.stacks else None

    def _fit_variants(
        self, methods: Sequence[Self], trains: Sequence[Table], contexts: Sequence[Context]
    ) -> Iterable[Predictor]:
        from fewtab.nn.fitting import fit_in_stacks

        return fit_in_stacks(methods, trains, contexts)
