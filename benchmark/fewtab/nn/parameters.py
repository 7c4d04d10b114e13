"""The parameters that families of networks share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from fewtab.core.method import Context
from fewtab.core.table import Table
from fewtab.nn.method import NeuralMethod

if TYPE_CHECKING:
    from torch import Tensor, nn

    from fewtab.nn.batches import Batch
    from fewtab.nn.stack import Stack
    from fewtab.nn.tokens import Network
    from fewtab.nn.transformer import Layout

Rate = Annotated[float, Field(ge=0, lt=1)]


class TransformerMethod(NeuralMethod):
    """A transformer of TabToken's Table 17."""

    width: PositiveInt = 64
    layers: PositiveInt = 3
    heads: PositiveInt = 8
    attention_dropout: Rate = 0.08
    hidden_dropout: Rate = 0.3
    residual_dropout: Rate = 0.1

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width {self.width} must be a multiple of heads {self.heads}")
        return self

    def layout(self) -> Layout:
        from fewtab.nn.transformer import Layout

        return Layout(
            width=self.width,
            layers=self.layers,
            heads=self.heads,
            head_width=self.width // self.heads,
            hidden=self.width * 4 // 3,
            attention_dropout=self.attention_dropout,
            hidden_dropout=self.hidden_dropout,
            residual_dropout=self.residual_dropout,
        )


class TabTransformerMethod(NeuralMethod):
    """TabTransformer under some head. The defaults are the GatedTabTransformer authors' example."""

    width: PositiveInt = 8
    layers: NonNegativeInt = 6
    heads: PositiveInt = 8
    dropout: Rate = 0.2
    #: A LayerNorm across a row's numbers. Of two it keeps only the sign of their difference.
    row_norm: bool = False
    head_layers: PositiveInt = 6
    activation: Literal["relu", "gelu", "selu", "leaky_relu"] = "relu"

    batch_size: PositiveInt = 256
    patience: PositiveInt = 5
    decay: float = Field(default=0.1, gt=0, le=1)
    select: Literal["accuracy", "auroc", "log_loss"] = "auroc"
    weight_decay: NonNegativeFloat = 1e-2
    fit_epochs: NonNegativeInt = 50
    fit_learning_rate: PositiveFloat = 1e-3

    @abstractmethod
    def head(self, stack: Stack, inputs: int, outputs: int) -> nn.Module:
        """From (S, N, inputs) to (S, N, outputs)."""

    def network(self, stack: Stack, train: Table, contexts: Sequence[Context]) -> nn.Module:
        from fewtab.nn.tabtransformer import TabTransformer
        from fewtab.nn.transformer import Layout

        layout = Layout(
            width=self.width,
            layers=self.layers,
            heads=self.heads,
            head_width=16,
            hidden=4 * self.width,
            gate="gelu",
            attention_bias=False,
            attention_dropout=self.dropout,
            hidden_dropout=self.dropout,
            residual_dropout=0,
        )
        return TabTransformer(
            stack,
            train.columns,
            layout,
            self.row_norm,
            lambda inputs: self.head(stack, inputs, train.target.outputs),
        )


class TokenMethod(NeuralMethod):
    """A `Network` on feature tokens that may train under CTR, as in TabToken's Table 6."""

    width: PositiveInt = 64
    #: The weight of CTR.
    beta: NonNegativeFloat = 0.0
    #: By default tokens are averaged under CTR, and concatenated without it.
    combine: Literal["average", "concatenate"] | None = None

    @property
    def averages(self) -> bool:
        return self.combine == "average" if self.combine else self.beta > 0

    def combined(self, stack: Stack, train: Table, top: Callable[[int], nn.Module]) -> Network:
        """Tokens, combined into one vector a row, under the top model for that many inputs."""
        from fewtab.nn.tokens import Combine, Network, Tokenizer

        inputs = self.width * (1 if self.averages else len(train.columns))
        tokenizer = Tokenizer(stack, train.columns, self.width)
        return Network(tokenizer, Combine(self.averages), top(inputs))

    def instances(self, network: nn.Module, numbers: Tensor, codes: Tensor) -> Tensor:
        """Each row's instance token."""
        from fewtab.nn.tokens import Combine

        combined: Tensor = Combine(self.averages)(
            network.get_submodule("tokenizer")(numbers, codes)
        )
        return combined

    def penalty(self, network: nn.Module, stack: Stack, batch: Batch) -> Tensor | None:
        from fewtab.nn.regularisers import ctr

        if not self.beta:
            return None
        return self.beta * ctr(
            self.instances(network, batch.numbers, batch.codes), batch.membership
        )
