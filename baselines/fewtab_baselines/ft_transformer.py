"""FT-Transformer (Gorishniy et al. 2021), at the size of TabToken's Table 17."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fewtab import Context, Table, nn

if TYPE_CHECKING:
    from torch.nn import Module


class FTTransformer(nn.TransformerMethod):
    """A transformer on feature tokens that predicts from a CLS token.

    It also takes the parameters of `nn.TransformerMethod`.

    Args:
        token_bias: Whether each column's token has a bias. The original has one, and Table 17 has
            none.
    """

    token_bias: bool = False

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build a tokenizer under a `ClsTransformer`.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: Unused.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
        return nn.Network(
            nn.Tokenizer(stack, train.columns, self.width, self.token_bias),
            nn.ClsTransformer(stack, self.layout(), train.target.outputs),
        )
