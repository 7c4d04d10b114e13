"""GatedTabTransformer (Cholakov and Kolev): TabTransformer with a gMLP for its head."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from fewtab import nn

if TYPE_CHECKING:
    from torch.nn import Module


class GatedTabTransformer(nn.TabTransformerMethod):
    head_width: PositiveInt = 64

    def head(self, stack: nn.Stack, inputs: int, outputs: int) -> Module:
        from fewtab_methods.gated_tabtransformer.gmlp import GatedMLP

        return GatedMLP(stack, inputs, self.head_width, self.head_layers, self.activation, outputs)
