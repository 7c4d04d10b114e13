"""A transformer on feature tokens, from scratch: TabToken's Appendix C.3."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fewtab import Context, Table, nn

if TYPE_CHECKING:
    from torch.nn import Module


class Transformer(nn.TransformerMethod, nn.TokenMethod):
    """TabToken's transformer, trained from scratch.

    It takes the parameters of `nn.TransformerMethod` and `nn.TokenMethod`.
    """

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build a tokenizer under a `MeanTransformer`.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: Unused.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
        return nn.Network(
            nn.Tokenizer(stack, train.columns, self.width),
            nn.MeanTransformer(stack, self.layout(), train.target.outputs),
        )
