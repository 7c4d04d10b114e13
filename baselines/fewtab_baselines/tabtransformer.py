"""TabTransformer with its plain head. With `layers=0` it is the Gated paper's MLP baseline."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from fewtab import nn

if TYPE_CHECKING:
    from torch.nn import Module


class TabTransformer(nn.TabTransformerMethod):
    head_width: PositiveInt = 128

    def head(self, stack: nn.Stack, inputs: int, outputs: int) -> Module:
        widths = [inputs, *[self.head_width] * self.head_layers, outputs]
        return nn.MLP(stack, widths, dropout=0, activation=self.activation)
