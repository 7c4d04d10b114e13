"""A transformer on feature tokens, from scratch: TabToken's Appendix C.3."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fewtab import Context, Table, nn

if TYPE_CHECKING:
    from torch.nn import Module


class Transformer(nn.TransformerMethod, nn.TokenMethod):
    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        return nn.Network(
            nn.Tokenizer(stack, train.columns, self.width),
            nn.MeanTransformer(stack, self.layout(), train.target.outputs),
        )
