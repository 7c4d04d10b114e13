"""TabTransformer with its plain head. With `layers=0` it is the Gated paper's MLP baseline."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from fewtab import nn

if TYPE_CHECKING:
    from torch.nn import Module


class TabTransformer(nn.TabTransformerMethod):
    """A transformer on the categorical columns, under an MLP that also reads the numbers.

    It also takes the parameters of `nn.TabTransformerMethod`.

    Args:
        head_width: The width of the MLP's hidden layers.
    """

    head_width: PositiveInt = 128

    def head(self, stack: nn.Stack, inputs: int, outputs: int) -> Module:
        """Build an MLP without dropout.

        Args:
            stack: The models' random generators and device.
            inputs: The length of a row's flattened tokens and numbers.
            outputs: The number of outputs.

        Returns:
            A module from (S, N, inputs) to (S, N, outputs).
        """
        widths = [inputs, *[self.head_width] * self.head_layers, outputs]
        return nn.MLP(stack, widths, dropout=0, activation=self.activation)
