"""TabTransformer (Huang et al. 2020), with the head left open."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from fewtab.core.table import Column
from fewtab.nn.layers import LayerNorm
from fewtab.nn.stack import Stack
from fewtab.nn.tokens import Tokenizer
from fewtab.nn.transformer import Layer, Layout


class TabTransformer(nn.Module):
    """Categories pass a transformer, numbers join them, and a head reads the flat vector.

    Args:
        stack: The models' random generators and device.
        columns: The table's columns.
        layout: The transformer's sizes.
        row_norm: Whether a LayerNorm runs across a row's numbers.
        head: Given the flat vector's length, builds a module from it to the outputs.
    """

    def __init__(
        self,
        stack: Stack,
        columns: Sequence[Column],
        layout: Layout,
        row_norm: bool,
        head: Callable[[int], nn.Module],
    ) -> None:
        super().__init__()
        categorical = [column for column in columns if column.levels is not None]
        numeric = len(columns) - len(categorical)
        self.tokenizer = Tokenizer(stack, categorical, layout.width)
        self.tokenizer.weight = stack.normal(*self.tokenizer.weight.shape[1:])
        depth = layout.layers if categorical else 0
        self.layers = nn.Sequential(
            *(Layer(stack, layout, "before", "between") for _ in range(depth))
        )
        self.row_norm = LayerNorm(stack, numeric) if row_norm and numeric else nn.Identity()
        self.head = head(layout.width * len(categorical) + numeric)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Predict for each model's rows.

        Args:
            numbers: The numeric columns, (S, N, numeric).
            codes: The categorical columns, (S, N, categorical).

        Returns:
            The head's outputs, (S, N, outputs).
        """
        tokens = self.layers(self.tokenizer(numbers[..., :0], codes))
        y: Tensor = self.head(torch.cat([tokens.flatten(2), self.row_norm(numbers)], dim=2))
        return y
