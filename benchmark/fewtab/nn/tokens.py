"""Feature tokens: TabToken's section 3.2."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewtab.nn.stack import Stack
from fewtab.table import Column


def token_slices(columns: Sequence[Column]) -> dict[str, slice]:
    """Where each column's tokens lie in a tokenizer's table: one if numeric, else one a code."""
    bounds = pairwise(accumulate((column.size for column in columns), initial=0))
    return {column.name: slice(*pair) for column, pair in zip(columns, bounds, strict=True)}


class Tokenizer(nn.Module):
    """Numbers (S, N, p) and codes (S, N, q) to tokens (S, N, p + q, K).

    A number scales its column's token, and a code looks its token up.

    >>> tokenizer = Tokenizer(Stack([0]), [Column("age"), Column("job", ("a", "b"))], width=8)
    >>> tokenizer(torch.ones(1, 5, 1), torch.full((1, 5, 1), 2)).shape
    torch.Size([1, 5, 2, 8])
    """

    starts: Tensor
    frozen: Tensor | None
    fixed: Tensor

    def __init__(
        self, stack: Stack, columns: Sequence[Column], width: int, bias: bool = False
    ) -> None:
        super().__init__()
        self.weight = stack.uniform(sum(c.size for c in columns), width, bound=width**-0.5)
        self.bias = stack.uniform(len(columns), width, bound=width**-0.5) if bias else None
        slices = token_slices(columns)
        starts = [slices[column.name].start for column in columns if column.levels is not None]
        self.register_buffer(
            "starts", torch.tensor(starts, dtype=torch.int64).to(stack.device), False
        )
        self.register_buffer("frozen", None, False)

    def start_from(self, tokens: Tensor, frozen: Tensor) -> None:
        """Set the table (S, tokens, K), and hold the `frozen` (S, tokens) exactly as they are."""
        with torch.no_grad():
            self.weight.copy_(tokens)
        # Frozen tokens are read from outside the parameter, where weight decay cannot reach.
        self.register_buffer("fixed", self.weight.detach().clone(), False)
        self.frozen = frozen.to(self.weight.device)[..., None]

    def table(self) -> Tensor:
        return self.weight if self.frozen is None else self.fixed.where(self.frozen, self.weight)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        table = self.table()
        tokens = numbers[..., None] * table[:, None, : numbers.shape[-1]]
        if codes.shape[-1]:
            model_starts = torch.arange(len(table), device=codes.device) * table.shape[1]
            looked_up = F.embedding(
                codes + self.starts + model_starts[:, None, None], table.flatten(0, 1)
            )
            tokens = torch.cat([tokens, looked_up], dim=2)
        return tokens if self.bias is None else tokens + self.bias[:, None]


class Combine(nn.Module):
    """Tokens (S, N, T, K) to one vector a row: their average, or Equation 2's concatenation."""

    def __init__(self, average: bool) -> None:
        super().__init__()
        self.average = average

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens.mean(dim=2) if self.average else tokens.flatten(2)


class Network(nn.Module):
    """A top model on a tokenizer: numbers and codes to outputs (S, N, outputs)."""

    def __init__(self, tokenizer: Tokenizer, *top: nn.Module) -> None:
        super().__init__()
        self.tokenizer, self.top = tokenizer, nn.Sequential(*top)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        outputs: Tensor = self.top(self.tokenizer(numbers, codes))
        return outputs
