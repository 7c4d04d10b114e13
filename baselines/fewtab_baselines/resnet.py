"""A residual network on feature tokens: TabToken's Appendix C.2."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field, PositiveInt

from fewtab import Context, Table, nn

if TYPE_CHECKING:
    from torch.nn import Module


class ResNet(nn.TokenMethod):
    """A residual network on feature tokens, trained from scratch.

    It also takes the parameters of `nn.TokenMethod`.

    Args:
        layers: The number of residual blocks.
        hidden: The width between blocks.
        factor: A block's inner width, as a multiple of `hidden`.
        hidden_dropout: The dropout rate inside a block.
        residual_dropout: The dropout rate on a block's output.
    """

    layers: PositiveInt = 3
    hidden: PositiveInt = 168
    factor: float = Field(default=2.9, ge=1)
    hidden_dropout: nn.Rate = 0.5
    residual_dropout: nn.Rate = 0.0

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build a residual network on each row's combined tokens.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: Unused.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
        sizes = train.target.outputs, self.layers, self.hidden, self.factor
        rates = self.hidden_dropout, self.residual_dropout
        return self.combined(stack, train, lambda n: nn.ResNet(stack, n, *sizes, *rates))
