"""Feature tokens: TabToken's section 3.2."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrize import type_before_parametrizations

from fewtab.core.table import Column, slices
from fewtab.nn.fusing import unchanged
from fewtab.nn.stack import Stack
from fewtab.nn.transformer import MeanTransformer


class Tokenizer(nn.Module):
    """Turns each cell into a token: a number scales its column's token, and a code looks one up.

    Its `weight` is (S, sum of the columns' sizes, K). `fewtab.slices` locates each column in it.

    Args:
        stack: The models' random generators and device.
        columns: The table's columns, with the numeric ones first.
        width: A token's width, K.
        bias: Whether each column adds a learnt vector to its token.

    >>> tokenizer = Tokenizer(Stack([0]), [Column("age"), Column("job", ("a", "b"))], width=8)
    >>> tokenizer(torch.ones(1, 5, 1), torch.full((1, 5, 1), 2)).shape
    torch.Size([1, 5, 2, 8])
    """

    starts: Tensor

    def __init__(
        self, stack: Stack, columns: Sequence[Column], width: int, bias: bool = False
    ) -> None:
        super().__init__()
        self.weight = stack.uniform(sum(c.size for c in columns), width, bound=width**-0.5)
        self.bias = stack.uniform(len(columns), width, bound=width**-0.5) if bias else None
        places = slices(columns)
        starts = [places[column.name].start for column in columns if column.levels is not None]
        self.register_buffer(
            "starts", torch.tensor(starts, dtype=torch.int64).to(stack.device), False
        )

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Tokenize each model's rows.

        Args:
            numbers: The numeric columns, (S, N, numeric).
            codes: The categorical columns, (S, N, categorical).

        Returns:
            One token for each column, (S, N, T, K).
        """
        table = self.weight
        tokens = numbers[..., None] * table[:, None, : numbers.shape[-1]]
        if codes.shape[-1]:
            model_starts = torch.arange(len(table), device=codes.device) * table.shape[1]
            looked_up = F.embedding(
                codes + self.starts + model_starts[:, None, None], table.flatten(0, 1)
            )
            tokens = torch.cat([tokens, looked_up], dim=2)
        return tokens if self.bias is None else tokens + self.bias[:, None]


class Combine(nn.Module):
    """Combines tokens (S, N, T, K) into one vector per row, by averaging or concatenating (Eq.

    2).
    """

    def __init__(self, average: bool) -> None:
        super().__init__()
        self.average = average

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens.mean(dim=2) if self.average else tokens.flatten(2)


class Network(nn.Module):
    """A top model on a tokenizer.

    Args:
        tokenizer: It becomes the submodule `tokenizer`.
        *top: Modules that lead in turn from tokens (S, N, T, K) to (S, N, outputs). They become
            `top.0`, `top.1` and so on.
    """

    def __init__(self, tokenizer: Tokenizer, *top: nn.Module) -> None:
        super().__init__()
        self.tokenizer, self.top = tokenizer, nn.Sequential(*top)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Predict for each model's rows.

        Args:
            numbers: The numeric columns, (S, N, numeric).
            codes: The categorical columns, (S, N, categorical).

        Returns:
            The top model's outputs, (S, N, outputs).
        """
        if codes.shape[-1] or not self._is_plain_transformer():
            return cast(Tensor, self.top(self.tokenizer(numbers, codes)))
        vectors = self.tokenizer.weight[:, : numbers.shape[-1]]
        return cast(MeanTransformer, self.top[0])._of_numbers(numbers, vectors)

    def _is_plain_transformer(self) -> bool:
        """Tell whether this is TabToken's network, unhooked and unchanged above its layers."""
        tokenizer, top = self.tokenizer, self.top
        kinds = (tokenizer, type(tokenizer)), (top, nn.Sequential)
        return (
            type_before_parametrizations(tokenizer) is Tokenizer  # frozen tokens change its class
            and tokenizer.bias is None
            and all(unchanged(module, kind) for module, kind in kinds)
            and [unchanged(module, MeanTransformer) for module in top] == [True]
        )
