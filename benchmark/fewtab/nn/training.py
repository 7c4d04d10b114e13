"""One training loop for pre-training, fine-tuning and learning from scratch."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.adamw import adamw

from fewtab.nn.batches import Batch
from fewtab.nn.schedule import Schedule
from fewtab.nn.stack import Stack


class AdamW:
    """torch's fused AdamW. Its class imports the compiler stack, which costs a worker seconds."""

    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.states = [
            (p, torch.zeros_like(p), torch.zeros_like(p), p.new_zeros((), dtype=torch.float32))
            for p in network.parameters()
            if p.requires_grad
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Use the gradients, and clear them."""
        used = [(p, p.grad, *rest) for p, *rest in self.states if p.grad is not None]
        weights, gradients, means, squares, steps = map(list, zip(*used, strict=True))
        adamw(
            weights, gradients, means, squares, [], steps, fused=True,
            lr=rate, weight_decay=self.weight_decay, beta1=0.9, beta2=0.999, eps=1e-8,
            amsgrad=False, maximize=False,
        )  # fmt: skip
        for weight in weights:
            weight.grad = None


def task_loss(outputs: Tensor, y: Tensor) -> Tensor:
    """Compute each row's cross-entropy, or its squared error where there is one output.

    Args:
        outputs: Logits or standardised predictions, (S, N, outputs).
        y: Class indices or standardised targets, (S, N).

    Returns:
        The losses, (S, N).

    >>> task_loss(torch.tensor([[[1.0], [3.0]]]), torch.ones(1, 2))
    tensor([[0., 4.]])
    """
    if outputs.shape[-1] == 1:
        return (outputs[..., 0] - y).square()
    return F.cross_entropy(outputs.mT, y, reduction="none")


def passes(stack: Stack, chunk: int, *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Cut a batch into forward passes, in which each row keeps its dropout masks.

    Args:
        stack: The stack whose masks the network uses.
        chunk: The rows of one pass. A multiple of 16 keeps attention's masks too.
        *tensors: The batch's tensors, each (S, N, ...).

    Yields:
        Each tensor's next rows, (S, at most chunk, ...).

    >>> [x.shape[1] for (x,) in passes(Stack([0]), 16, torch.ones(1, 40))]
    [16, 16, 8]
    """
    for i, parts in enumerate(zip(*(x.split(chunk, dim=1) for x in tensors), strict=True)):
        stack.start_pass(i * chunk)
        yield parts


def accumulate(stack: Stack, chunk: int, row_loss: Callable[..., Tensor], *tensors: Tensor) -> None:
    """Add the gradient of a batch's mean loss to the parameters, one pass at a time.

    The models' losses are summed, so each gets the gradient that it would get alone.

    Args:
        stack: The stack whose masks the network uses.
        chunk: The rows of one pass.
        row_loss: Given n rows of each tensor, returns their losses, (S, n).
        *tensors: The batch's tensors, each (S, N, ...).
    """
    for parts in passes(stack, chunk, *tensors):
        (row_loss(*parts).sum() / tensors[0].shape[1]).backward()
    stack.start_batch()


def epochs(
    network: nn.Module,
    stack: Stack,
    data: Batch,
    schedule: Schedule,
    backward: Callable[[Batch], object],
) -> Iterator[int]:
    """Train with AdamW on shuffled batches. Nothing runs until the result is iterated.

    Args:
        network: The stack. Its parameters that require gradients are trained.
        stack: The models' random generators, which shuffle the rows.
        data: All the training rows.
        schedule: The epochs, batch size and learning rates.
        backward: Given a batch, leaves its gradients on the network.

    Yields:
        The number of the epoch that has just ended, from 0.
    """
    optimiser = AdamW(network, schedule.weight_decay)
    for epoch in range(schedule.epochs):
        network.train()
        batches = _batches(stack, data, schedule.batch_size)
        for step, batch in enumerate(batches, 1):
            stack.start_batch()
            backward(batch)
            if schedule.clip:
                assert len(stack) == 1, "clipping would couple the models"
                nn.utils.clip_grad_norm_(network.parameters(), schedule.clip)
            optimiser.step(schedule.rate(epoch, step / len(batches)))
        yield epoch


def keep_best(
    network: nn.Module, progress: Iterator[int], judge: Callable[[], float], patience: int
) -> list[float]:
    """Train with early stopping, and restore the weights of the best epoch.

    Args:
        network: The model that is being trained.
        progress: Trains as it is iterated, and yields 0, 1, 2 and so on, as `epochs` does.
        judge: Returns the validation score of the present weights. Higher is better.
        patience: The epochs without a higher score after which training stops.

    Returns:
        The score after each epoch that ran.

    >>> scores = iter([0.6, 0.8, 0.7, 0.7, 0.9])
    >>> keep_best(nn.Linear(1, 1), iter(range(5)), lambda: next(scores), patience=2)
    [0.6, 0.8, 0.7, 0.7]
    """
    scores: list[float] = []
    best, best_epoch = network.state_dict(), 0
    for epoch in progress:
        scores.append(judge())
        if epoch == 0 or scores[-1] > scores[best_epoch]:
            best, best_epoch = {k: v.clone() for k, v in network.state_dict().items()}, epoch
        elif epoch - best_epoch >= patience:
            break
    network.load_state_dict(best)
    return scores


def _batches(stack: Stack, data: Batch, size: int) -> list[Batch]:
    if data.rows <= size:
        return [data]
    return data.take(stack.draw(lambda rng: rng.permutation(data.rows))).split(size)
