"""FT-Transformer (Gorishniy et al. 2021), at the size of TabToken's Table 17."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fewtab import Context, Table, nn

if TYPE_CHECKING:
    from torch.nn import Module


class FTTransformer(nn.TransformerMethod):
    #: The original has a bias for each column's token, and Table 17 has none.
    token_bias: bool = False

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        return nn.Network(
            nn.Tokenizer(stack, train.columns, self.width, self.token_bias),
            nn.ClsTransformer(stack, self.layout(), train.target.outputs),
        )
