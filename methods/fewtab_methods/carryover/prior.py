"""The upstream network, which predicts the target from any subset of its columns."""

from collections.abc import Callable, Collection, Sequence
from math import ceil

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fewtab import Column, Pretrained, Rows, Table, Target, nn, scale_of

#: Validation epochs are spaced both evenly and geometrically, with up to this many of each.
VALIDATIONS = 20
MAX_VALIDATION_ROWS = 8192
ROWS_PER_PASS = 2048


class Masked(torch.nn.Module):
    """An MLP whose inputs are the shown columns and a mask that says which those are.

    A number is encoded piecewise linearly, by how much of each quantile bin lies below it. The
    outputs are logits, or the mean and log variance of the standardised target.
    """

    edges: Tensor
    starts: Tensor

    def __init__(
        self,
        stack: nn.Stack,
        columns: Sequence[Column],
        target: Target,
        edges: np.ndarray,
        hidden: list[int],
    ) -> None:
        """`edges` is (numeric columns, bins + 1)."""
        super().__init__()
        sizes = [column.size for column in columns if column.levels is not None]
        self.register_buffer("edges", torch.from_numpy(edges).to(stack.device), False)
        self.register_buffer("starts", torch.tensor([0, *sizes]).cumsum(0).to(stack.device), False)
        self.levels = sum(sizes)
        inputs = edges[:, 1:].size + self.levels + len(columns)
        self.mlp = nn.MLP(stack, [inputs, *hidden, len(target.classes) or 2], dropout=0)

    def forward(self, numbers: Tensor, codes: Tensor, shown: Tensor) -> Tensor:
        """`shown` is (S, N, columns), with 1 for a column that may be read."""
        low, width, count = self.edges[:, :-1], self.edges.diff(), numbers.shape[2]
        progress = ((numbers[..., None] - low) / width.clamp(min=1e-6)).clamp(0, 1)
        bins = (progress - 0.5) * (width > 0) * shown[..., :count, None]
        levels = shown.new_zeros(*codes.shape[:2], self.levels)
        levels.scatter_(2, codes + self.starts[:-1], shown[..., count:])
        outputs: Tensor = self.mlp(torch.cat([bins.flatten(2), levels, shown], dim=2))
        return outputs


def quantile_edges(upstream: Table, bins: int) -> np.ndarray:
    """Compute each numeric column's bin edges.

    The outer edges exclude the most extreme values, which would otherwise stretch the outer bins.
    """
    levels = np.linspace(0, 1, bins + 1).clip(0.002, 0.998)
    edges = np.quantile(upstream.numbers, levels, axis=0).T.astype(np.float32)
    flat = edges[:, 0] == edges[:, -1]  # a flag that is nearly always off
    edges[flat, 0] = upstream.numbers[:, flat].min(axis=0)
    edges[flat, -1] = upstream.numbers[:, flat].max(axis=0)
    return np.ascontiguousarray(edges)


def random_subsets(stack: nn.Stack, rows: int, columns: int) -> Tensor:
    """Draw a mask of shown columns for each row.

    Each row first draws its probability of showing a column, so that all subset sizes are equally
    likely.
    """

    def draw(rng: np.random.Generator) -> np.ndarray:
        return (rng.random((rows, columns)) < rng.random((rows, 1))).astype(np.float32)

    return stack.draw(draw)


def loss(outputs: Tensor, y: Tensor) -> Tensor:
    """Compute cross-entropy, or for regression the squared error plus a loss on the variance."""
    if not y.is_floating_point():
        return F.cross_entropy(outputs.mT, y)
    squares, log_variance = (outputs[..., 0] - y).square(), outputs[..., 1]
    spread = log_variance + squares.detach() * (-log_variance).exp()
    return (squares + 0.1 * spread).mean()


def train(
    network: Masked,
    stack: nn.Stack,
    upstream: Table,
    validation: Table,
    steps: int,
    batch_size: int,
    learning_rate: float,
    weight_decay: float,
) -> list[float]:
    """Train for about `steps`, and keep the weights with the lowest validation loss."""
    scale, columns = scale_of(upstream), len(upstream.columns)
    data = nn.as_batch([upstream], [scale], stack.device)
    # Each validation row is repeated under several subsets, to steady the loss of a small table.
    rows = np.resize(np.arange(len(validation)), min(8 * len(validation), MAX_VALIDATION_ROWS))
    held_out = nn.as_batch([validation.take(rows)], [scale], stack.device)
    fixed = random_subsets(stack, held_out.rows, columns)

    def backward(batch: nn.Batch) -> None:
        shown = random_subsets(stack, batch.rows, columns)
        loss(network(batch.numbers, batch.codes, shown), batch.y).backward()

    @torch.no_grad()
    def validate() -> float:
        return -loss(network.eval()(held_out.numbers, held_out.codes, fixed), held_out.y).item()

    epochs = ceil(steps / ceil(len(upstream) / batch_size))
    schedule = nn.Schedule(epochs, batch_size, learning_rate, weight_decay, cosine=True)
    progress = nn.epochs(network, stack, data, schedule, backward)
    # Validate at evenly spaced epochs, and more often at the start, since a small table overfits
    # early.
    due = np.round([np.geomspace(1, epochs, VALIDATIONS), np.linspace(1, epochs, VALIDATIONS)])
    validated = (n for n, _ in enumerate(epoch for epoch in progress if epoch + 1 in due))
    return [-score for score in nn.keep_best(network, validated, validate, VALIDATIONS)]


@torch.no_grad()
def skill(network: Masked, upstream: Table, validation: Table) -> float:
    """Return the share of the validation loss that is removed by showing all columns, not none."""
    rows = np.arange(len(validation))[:: 1 + len(validation) // MAX_VALIDATION_ROWS]
    held_out = nn.as_batch([validation.take(rows)], [scale_of(upstream)], network.edges.device)
    everything = held_out.numbers.new_ones(1, held_out.rows, len(upstream.columns))

    def mean_loss(shown: Tensor) -> Tensor:
        outputs = network(held_out.numbers, held_out.codes, shown)
        return nn.task_loss(outputs[..., : upstream.target.outputs], held_out.y).mean()

    with_none, with_all = mean_loss(torch.zeros_like(everything)), mean_loss(everything)
    return float(1 - with_all / with_none.clamp(min=1e-12))


def reader(
    source: Pretrained, shared: Collection[str], hidden: list[int], device: str
) -> Callable[[Rows], np.ndarray]:
    """Return a function that runs the pre-trained network on downstream rows' shared columns.

    A level that no upstream row had is hidden, since its weights were never trained.
    """
    network = Masked(
        nn.Stack([0], device), source.columns, source.target, source.state["edges"], hidden
    )
    nn.load(network, "", [source.state])
    count, used = len(source.state["edges"]), source.state["used"]
    starts = network.starts.tolist()

    @torch.no_grad()
    def read(rows: Rows) -> np.ndarray:
        given = dict(
            zip((c.name for c in rows.columns), [*rows.numbers.T, *rows.codes.T], strict=True)
        )
        numbers = np.zeros((len(rows), count), np.float32)
        codes = np.zeros((len(rows), len(source.columns) - count), np.int64)
        shown = np.zeros((len(rows), len(source.columns)), np.float32)
        for i, column in enumerate(source.columns):
            if column.name in shared and i < count:
                numbers[:, i], shown[:, i] = given[column.name], 1
            elif column.name in shared:
                codes[:, i - count] = known = given[column.name].clip(max=column.size - 1)
                shown[:, i] = (given[column.name] < column.size) & used[starts[i - count] + known]
        parts = (
            torch.from_numpy(x).to(device)[None].split(ROWS_PER_PASS, 1)
            for x in (numbers, codes, shown)
        )
        outputs = torch.cat([network(*part)[0] for part in zip(*parts, strict=True)])
        return outputs.double().cpu().numpy()

    return read


def used_levels(upstream: Table) -> np.ndarray:
    """Mark each code of each categorical column that some upstream row has."""
    pairs = zip(upstream.codes.T, upstream.categorical, strict=True)
    return np.concatenate([[], *(np.bincount(codes, minlength=c.size) for codes, c in pairs)]) > 0
