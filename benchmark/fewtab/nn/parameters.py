"""The parameters that families of networks share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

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
from fewtab.nn.schedule import Schedule

if TYPE_CHECKING:
    from torch import Tensor, nn

    from fewtab.nn.batches import Batch
    from fewtab.nn.stack import Stack
    from fewtab.nn.tokens import Network
    from fewtab.nn.transformer import Layout

#: The type of a parameter such as a dropout rate: at least 0, and below 1.
Rate = Annotated[float, Field(ge=0, lt=1)]


class TransformerMethod(NeuralMethod):
    """A `NeuralMethod` with a transformer's parameters. The defaults are TabToken's Table 17.

    Args:
        width: A token's width, K. It must be a multiple of `heads`.
        layers: The number of transformer layers.
        heads: The number of attention heads.
        attention_dropout: The dropout rate on attention weights.
        hidden_dropout: The dropout rate inside the feed-forward block.
        residual_dropout: The dropout rate on each residual branch.
    """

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
        """Collect the parameters that transformer layers are built from.

        Returns:
            The layout, with a feed-forward block 4/3 as wide as a token.
        """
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
    """TabTransformer under any head. Subclass it and write `head`.

    The defaults are those of the GatedTabTransformer authors' example.

    Args:
        width: A token's width, K.
        layers: The number of transformer layers. With 0, tokens go straight to the head.
        heads: The number of attention heads.
        dropout: The dropout rate on attention weights and in the feed-forward block.
        row_norm: Whether a LayerNorm runs across a row's numbers. Of two numbers it keeps only
            the sign of their difference.
        head_layers: The head's depth, for `head` to read.
        activation: The head's activation, for `head` to read.
        amsgrad: Whether the optimiser is AdamW's AMSGrad variant, as the authors' is.
        shuffle: Whether each epoch draws its batches anew. The authors keep them.
    """

    width: PositiveInt = 8
    layers: NonNegativeInt = 6
    heads: PositiveInt = 8
    dropout: Rate = 0.2
    row_norm: bool = False
    head_layers: PositiveInt = 6
    activation: Literal["relu", "gelu", "selu", "leaky_relu"] = "relu"
    amsgrad: bool = False
    shuffle: bool = True

    batch_size: PositiveInt = 256
    patience: PositiveInt = 5
    decay: float = Field(default=0.1, gt=0, le=1)
    select: Literal["accuracy", "auroc", "log_loss"] = "auroc"
    weight_decay: NonNegativeFloat = 1e-2
    fit_epochs: NonNegativeInt = 50
    fit_learning_rate: PositiveFloat = 1e-3

    _added_parameters: ClassVar[tuple[str, ...]] = ("amsgrad", "shuffle")

    def schedule(self, validated: bool) -> Schedule:
        """Choose the epochs, learning rates and optimiser.

        Args:
            validated: Whether there are validation rows.

        Returns:
            The usual schedule, with `amsgrad` and `shuffle`.
        """
        return replace(super().schedule(validated), amsgrad=self.amsgrad, shuffle=self.shuffle)

    @abstractmethod
    def head(self, stack: Stack, inputs: int, outputs: int) -> nn.Module:
        """Build the untrained head.

        Args:
            stack: The models' random generators and device.
            inputs: The length of a row's flattened tokens and numbers.
            outputs: The number of outputs.

        Returns:
            A module from (S, N, inputs) to (S, N, outputs).
        """

    def network(self, stack: Stack, train: Table, contexts: Sequence[Context]) -> nn.Module:
        """Build a `TabTransformer` under `head`.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: One context for each model.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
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
    """A `NeuralMethod` on feature tokens that may train under `ctr`, as in TabToken's Table 6.

    Its network must have a submodule named `tokenizer`, as a `Network` has.

    Args:
        width: A token's width, K.
        beta: The weight of `ctr` in the loss.
        combine: How a row's tokens become one vector. By default they are averaged where `beta`
            is positive, and else concatenated.
    """

    width: PositiveInt = 64
    beta: NonNegativeFloat = 0.0
    combine: Literal["average", "concatenate"] | None = None

    @property
    def averages(self) -> bool:
        """Whether a row's tokens are averaged, and not concatenated."""
        return self.combine == "average" if self.combine else self.beta > 0

    def combined(self, stack: Stack, train: Table, top: Callable[[int], nn.Module]) -> Network:
        """Build a tokenizer, the combination of a row's tokens, and a top model on that.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns.
            top: Given the combined width, builds a module from (S, N, width) to (S, N, outputs).

        Returns:
            The untrained network.
        """
        from fewtab.nn.tokens import Combine, Network, Tokenizer

        inputs = self.width * (1 if self.averages else len(train.columns))
        tokenizer = Tokenizer(stack, train.columns, self.width)
        return Network(tokenizer, Combine(self.averages), top(inputs))

    def instances(self, network: nn.Module, numbers: Tensor, codes: Tensor) -> Tensor:
        """Compute each row's instance token: its feature tokens, combined.

        Args:
            network: The stack.
            numbers: The numeric columns, (S, N, numeric).
            codes: The categorical columns, (S, N, categorical).

        Returns:
            (S, N, K) where tokens are averaged, and else (S, N, T * K).
        """
        from fewtab.nn.tokens import Combine

        combined: Tensor = Combine(self.averages)(
            network.get_submodule("tokenizer")(numbers, codes)
        )
        return combined

    def penalty(self, network: nn.Module, stack: Stack, batch: Batch) -> Tensor | None:
        """Compute `beta` times `ctr` of a batch's instance tokens.

        Args:
            network: The stack.
            stack: The models' random generators.
            batch: The rows of this optimiser step.

        Returns:
            Each model's penalty, (S,), or None where `beta` is 0.
        """
        from fewtab.nn.regularisers import ctr

        if not self.beta:
            return None
        return self.beta * ctr(
            self.instances(network, batch.numbers, batch.codes), batch.membership
        )
