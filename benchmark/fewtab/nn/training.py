"""One training loop for pre-training, fine-tuning and learning from scratch."""

from collections.abc import Callable, Iterator, Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from fewtab.nn.batches import Batch
from fewtab.nn.optimiser import AdamW, clip_gradients
from fewtab.nn.schedule import Schedule
from fewtab.nn.stack import Stack


def task_loss(outputs: Tensor, y: Tensor) -> Tensor:
    """Compute each row's cross-entropy, or its squared error where there is one output.

    Args:
        outputs: Logits or standardised predictions, (S, N, outputs).
        y: Class indices or standardised targets, (S, N).

    Returns:
        The losses, (S, N).

    >>> import torch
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

    >>> import torch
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

    Returns:
        An iterator over the number of the epoch that has just ended, from 0.
    """
    return epochs_of_each(network, stack, data, [schedule] * len(stack), backward)


def epochs_of_each(
    network: nn.Module,
    stack: Stack,
    data: Batch,
    schedules: Sequence[Schedule],
    backward: Callable[[Batch], object],
) -> Iterator[int]:
    """Train like `epochs`, but let each model have its own learning rates and weight decay."""
    first, distinct = schedules[0], list(dict.fromkeys(schedules))
    if len({(s.epochs, s.batch_size, s.clip, s.amsgrad, s.shuffle) for s in distinct}) > 1:
        raise ValueError("the models of a stack need the same epochs, batches and optimiser")
    schedules = schedules if len(distinct) > 1 else distinct
    optimiser = AdamW(network, [schedule.weight_decay for schedule in schedules], first.amsgrad)
    batches: list[Batch] = []
    for epoch in range(first.epochs):
        network.train()
        if first.shuffle or not batches:
            batches = _batches(stack, data, first.batch_size)
        for step, batch in enumerate(batches, 1):
            stack.start_batch()
            backward(batch)
            if first.clip:
                clip_gradients(network, len(stack), first.clip)
            optimiser.step([schedule.rate(epoch, step / len(batches)) for schedule in schedules])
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
