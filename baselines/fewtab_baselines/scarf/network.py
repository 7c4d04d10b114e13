"""SCARF's networks and its contrastive loss."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from fewtab import Context, Table, nn
from fewtab_baselines.retokenizing.pretext import Pretext, carry_over


class Encoder(torch.nn.Module):
    """Encodes tokens (S, N, T, K) as the CLS token's state (S, N, K)."""

    def __init__(self, stack: nn.Stack, layout: nn.Layout) -> None:
        super().__init__()
        self.cls = stack.uniform(1, 1, layout.width, bound=layout.width**-0.5)
        self.layers, self.norm = nn.encoder(stack, layout), nn.LayerNorm(stack, layout.width)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = torch.cat([self.cls.expand_as(tokens[:, :, :1]), tokens], dim=2)
        y: Tensor = self.norm(self.layers(tokens)[:, :, 0])
        return y


def corrupt(stack: nn.Stack, cells: Tensor, rate: float) -> Tensor:
    """Replace each cell of (S, N, columns), with probability `rate`, by a random row's value."""
    shape = cells.shape[1:]
    donors = stack.draw(lambda rng: rng.integers(shape[0], size=shape))
    return cells.gather(1, donors).where(stack.draw(lambda rng: rng.random(shape) < rate), cells)


def nt_xent(z: Tensor) -> Tensor:
    """Compute the NT-Xent loss at temperature 1.

    `z` is (2N, K), and its rows i and i + N are two views of one row.
    """
    unit, rows = F.normalize(z, dim=1), torch.arange(len(z), device=z.device)
    similarity = (unit @ unit.T).fill_diagonal_(-torch.inf)
    return F.cross_entropy(similarity, rows.roll(len(z) // 2))


class Contrastive(Pretext):
    def __init__(self, stack: nn.Stack, table: Table, layout: nn.Layout, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.tokenizer = nn.Tokenizer(stack, table.columns, layout.width, bias=True)
        self.encoder = Encoder(stack, layout)
        self.projector = nn.MLP(stack, [*[layout.width] * 3, 128], dropout=0)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        z: Tensor = self.projector(self.encoder(self.tokenizer(numbers, codes)))
        return z

    def loss(self, stack: nn.Stack, batch: nn.Batch, chunk: int) -> Tensor:
        """Return the contrastive loss. In training mode, also accumulate its gradient.

        The loss needs the whole batch, whose activations do not fit in memory. So the batch passes
        through twice with the same dropout: first to get the gradient on the outputs, and then to
        backpropagate it.
        """
        views = [
            torch.cat([x, corrupt(stack, x, self.rate)], dim=1)
            for x in (batch.numbers, batch.codes)
        ]
        with torch.no_grad():
            z = torch.cat([self(*parts) for parts in nn.passes(stack, chunk, *views)], dim=1)
        loss = nt_xent(z.requires_grad_(self.training)[0])
        if self.training:
            gradient = torch.autograd.grad(loss, z)[0] * z.shape[1]
            nn.accumulate(
                stack, chunk, lambda n, c, dz: (self(n, c) * dz).sum(dim=2), *views, gradient
            )
        return loss.detach()


def downstream(
    stack: nn.Stack, train: Table, layout: nn.Layout, contexts: Sequence[Context]
) -> nn.Network:
    """Build the downstream network. Only the new columns' tokens and a linear head are trained."""
    encoder = Encoder(stack, layout).requires_grad_(False)
    nn.load(encoder, "encoder", [context.source().state for context in contexts])
    tokenizer = nn.Tokenizer(stack, train.columns, layout.width, bias=True)
    network = nn.Network(tokenizer, encoder, nn.Linear(stack, layout.width, train.target.outputs))
    carry_over(network, train.columns, contexts, ["tokenizer.weight"], ["tokenizer.bias"])
    return network
