"""An MLP on feature tokens: TabToken's Appendix C.1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import PositiveInt

from fewtab import Context, Table, nn

if TYPE_CHECKING:
    from torch.nn import Module


class MLP(nn.TokenMethod):
    """An MLP on feature tokens, trained from scratch.

    It also takes the parameters of `nn.TokenMethod`.

    Args:
        layers: The number of hidden layers.
        hidden: The width of each.
        dropout: The dropout rate.
    """

    layers: PositiveInt = 3
    hidden: PositiveInt = 168
    dropout: nn.Rate = 0.2

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build an MLP on each row's combined tokens.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: Unused.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
        widths = [*[self.hidden] * self.layers, train.target.outputs]
        return self.combined(stack, train, lambda n: nn.MLP(stack, [n, *widths], self.dropout))
