"""Pre-trains without labels, and carries the shared columns' parameters downstream."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch

from fewtab import Column, Context, Table, TargetScale, nn, shared_positions
from fewtab.nn.sizing import row_floats, rows_per_pass


class Pretext(torch.nn.Module):
    @abstractmethod
    def loss(self, stack: nn.Stack, batch: nn.Batch, chunk: int) -> torch.Tensor:
        """Return the batch's mean loss. In training mode, also accumulate its gradient."""


def pretrain(
    network: Pretext,
    stack: nn.Stack,
    train: Table,
    validation: Table,
    schedule: nn.Schedule,
    patience: int,
) -> list[float]:
    """Train, keep the epoch with the lowest validation loss, and return every epoch's loss."""
    data, held_out = (
        nn.as_batch([table], [TargetScale()], stack.device) for table in (train, validation)
    )
    chunk = rows_per_pass(row_floats(network, data.numbers, data.codes), stack.device)

    @torch.no_grad()
    def validate() -> float:
        same_draws = nn.Stack([0], str(stack.device))
        batches = held_out.split(schedule.batch_size)
        return (
            -sum(float(network.eval().loss(same_draws, b, chunk)) * b.rows for b in batches)
            / held_out.rows
        )

    progress = nn.epochs(
        network, stack, data, schedule, lambda batch: network.loss(stack, batch, chunk)
    )
    return [-score for score in nn.keep_best(network, progress, validate, patience)]


@torch.no_grad()
def carry_over(
    network: torch.nn.Module,
    columns: Sequence[Column],
    contexts: Sequence[Context],
    by_code: Sequence[str],
    by_column: Sequence[str],
) -> None:
    """Copy and freeze the shared columns' rows of the named parameters. The others still train."""
    sources, shared = [context.source() for context in contexts], contexts[0].shared
    one_row_each = [
        [Column(column.name) for column in side] for side in (sources[0].columns, columns)
    ]
    for names, (upstream, downstream) in [
        (by_code, (sources[0].columns, columns)),
        (by_column, one_row_each),
    ]:
        up, down = shared_positions(upstream, downstream, shared)
        for name in names:
            parameter = network.get_parameter(name)
            values = np.stack([source.state[name][up] for source in sources])
            parameter[:, down] = torch.from_numpy(values).to(parameter.device)
            frozen = torch.zeros(parameter.shape[:2], dtype=torch.bool)
            frozen[:, down] = True
            owner, _, attribute = name.rpartition(".")
            nn.hold(network.get_submodule(owner), attribute, frozen)
