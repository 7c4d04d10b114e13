"""GatedTabTransformer (Cholakov and Kolev): TabTransformer with a gMLP for its head."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from fewtab import nn

if TYPE_CHECKING:
    from torch.nn import Module


class GatedTabTransformer(nn.TabTransformerMethod):
    """A transformer on the categorical columns, under a gMLP that also reads the numbers.

    It also takes the parameters of `nn.TabTransformerMethod`.

    Args:
        head_width: The gMLP's width.
    """

    head_width: PositiveInt = 64

    def head(self, stack: nn.Stack, inputs: int, outputs: int) -> Module:
        """Build the gMLP.

        Args:
            stack: The models' random generators and device.
            inputs: The length of a row's flattened tokens and numbers.
            outputs: The number of outputs.

        Returns:
            A module from (S, N, inputs) to (S, N, outputs).
        """
        from fewtab_methods.gated_tabtransformer.gmlp import GatedMLP

        return GatedMLP(stack, inputs, self.head_width, self.head_layers, self.activation, outputs)
