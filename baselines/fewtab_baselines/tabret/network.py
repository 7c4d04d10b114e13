"""TabRet's masked autoencoder."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fewtab import Context, Table, nn, slices
from fewtab_baselines.retokenizing.pretext import Pretext, carry_over

DECODER = 96


class Body(torch.nn.Module):
    """The layers that belong to no column, and so transfer to any table."""

    def __init__(self, stack: nn.Stack, layout: nn.Layout) -> None:
        super().__init__()
        width = layout.width
        self.encode = torch.nn.Sequential(
            nn.LayerNorm(stack, width),
            nn.Linear(stack, width, width),
            nn.encoder(stack, layout),
            nn.Linear(stack, width, DECODER),
        )
        self.mask = stack.uniform(1, 1, DECODER, bound=DECODER**-0.5)
        small = replace(layout, width=DECODER, heads=8, head_width=DECODER // 8, hidden=128)
        self.decode = torch.nn.Sequential(
            nn.Layer(stack, small, "before", "between"), nn.LayerNorm(stack, DECODER)
        )


class TabRetNetwork(Pretext):
    def __init__(
        self, stack: nn.Stack, table: Table, layout: nn.Layout, masked: float, shuffled: float
    ) -> None:
        super().__init__()
        columns, bound = len(table.columns), DECODER**-0.5
        self.places = list(slices(table.columns).values())
        self.visible, self.shuffled = (
            max(int(columns * (1 - masked) + 1e-9), 1),
            int(columns * shuffled),
        )
        self.tokenizer = nn.Tokenizer(stack, table.columns, layout.width, bias=True)
        self.body = Body(stack, layout)
        self.embeddings = stack.uniform(columns, DECODER, bound=bound)
        #: Each column's linear head: a row of weights, then a bias, for each of its codes.
        self.heads = stack.uniform(self.places[-1].stop, DECODER + 1, bound=bound)
        self.target_embedding = stack.uniform(1, 1, DECODER, bound=bound)
        self.target_head = nn.Linear(stack, DECODER, table.target.outputs)

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Predict the target, which is treated as one more masked column."""
        known = self.body.encode(self.tokenizer(numbers, codes)) + self.embeddings[:, None]
        target = (self.body.mask + self.target_embedding).expand_as(known[:, :, :1])
        y: Tensor = self.target_head(self.body.decode(torch.cat([known, target], dim=2))[:, :, -1])
        return y

    def row_loss(self, numbers: Tensor, codes: Tensor, visible: Tensor) -> Tensor:
        """Return the mean error on each row's masked cells, (S, N).

        `visible` lists the columns that are not masked.
        """
        tokens, index = self.tokenizer(numbers, codes), visible[..., None]
        seen = self.body.encode(tokens.gather(2, index.expand(-1, -1, -1, tokens.shape[3])))
        filled = self.body.mask.expand(*tokens.shape[:3], -1).scatter(
            2, index.expand_as(seen), seen
        )
        states = F.pad(self.body.decode(filled + self.embeddings[:, None]), (0, 1), value=1)
        heads, numeric = self.heads, numbers.shape[2]
        errors = [
            ((states[:, :, :numeric] * heads[:, None, :numeric]).sum(dim=3) - numbers).square()
        ]
        for i, place in enumerate(self.places[numeric:]):
            logits = heads[:, place] @ states[:, :, numeric + i].mT
            errors.append(F.cross_entropy(logits, codes[:, :, i], reduction="none")[..., None])
        hidden = len(self.places) - visible.shape[2]
        return torch.cat(errors, dim=2).scatter(2, visible, 0).sum(dim=2) / max(hidden, 1)

    def loss(self, stack: nn.Stack, batch: nn.Batch, chunk: int) -> Tensor:
        inputs, losses = self.hide(stack, batch), []

        def recorded_loss(*parts: Tensor) -> Tensor:
            losses.append(self.row_loss(*parts))
            return losses[-1]

        if self.training:
            nn.accumulate(stack, chunk, recorded_loss, *inputs)
        else:
            for parts in nn.passes(stack, chunk, *inputs):
                recorded_loss(*parts)
        return torch.cat(losses, dim=1).detach().mean()

    def hide(self, stack: nn.Stack, batch: nn.Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Shuffle a few columns along the batch, and pick each row's visible columns.

        The shuffled columns are picked first.
        """
        rows, columns = batch.rows, len(self.places)

        def choose(rng: np.random.Generator) -> np.ndarray:
            donors, priority = (
                np.tile(np.arange(rows)[:, None], columns),
                rng.random((rows, columns)),
            )
            for column in rng.permutation(columns)[: self.shuffled]:
                donors[:, column], priority[:, column] = rng.permutation(rows), -1
            return np.hstack([donors, priority.argsort(axis=1)[:, : self.visible]])

        sizes = [batch.numbers.shape[2], batch.codes.shape[2], self.visible]
        for_numbers, for_codes, visible = stack.draw(choose).split(sizes, dim=2)
        return batch.numbers.gather(1, for_numbers), batch.codes.gather(1, for_codes), visible


def downstream(
    stack: nn.Stack, train: Table, layout: nn.Layout, contexts: Sequence[Context]
) -> TabRetNetwork:
    network = TabRetNetwork(stack, train, layout, masked=0.5, shuffled=0)
    nn.load(
        network.body.requires_grad_(False), "body", [context.source().state for context in contexts]
    )
    carry_over(
        network,
        train.columns,
        contexts,
        ["tokenizer.weight", "heads"],
        ["tokenizer.bias", "embeddings"],
    )
    return network
