"""The alternatives to CTR in Appendices E.2 and E.4.

Each maps instance tokens (S, N, K) to penalties (S,).
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from fewtab import nn

TEMPERATURE = 0.07


def hardest(instances: Tensor, membership: Tensor) -> Tensor:
    """Return minus the squared distance to the nearest other class centre.

    The paper omits the minus sign.
    """
    distances, other = _to_other_centres(instances, membership)
    nearest = distances.masked_fill(~other, torch.inf).amin(dim=2)
    return -nearest.where(other.any(dim=2), 0).mean(dim=1)


def all_hard(instances: Tensor, membership: Tensor) -> Tensor:
    """Return minus the mean squared distance to the other class centres."""
    distances, other = _to_other_centres(instances, membership)
    return -_mean_where(distances, other).mean(dim=1)


def ctr_hard(instances: Tensor, membership: Tensor) -> Tensor:
    return nn.ctr(instances, membership) + all_hard(instances, membership)


def supcon(instances: Tensor, membership: Tensor) -> Tensor:
    """Compute the supervised contrastive loss (Khosla et al. 2020).

    An anchor with no positive is skipped.
    """
    unit, (positive, _, itself) = F.normalize(instances, dim=2), _pairs(membership)
    log_probabilities = (unit @ unit.mT / TEMPERATURE).masked_fill(itself, -1e9).log_softmax(dim=2)
    return -_mean_where(_mean_where(log_probabilities, positive), positive.any(dim=2))


def triplet(instances: Tensor, membership: Tensor) -> Tensor:
    """Compute the batch-hard triplet loss (Hermans et al. 2017).

    It compares the furthest positive with the nearest negative, with a soft margin.
    """
    positive, negative, _ = _pairs(membership)
    distances = _squared_distances(instances, instances).clamp(min=1e-12).sqrt()
    furthest = distances.masked_fill(~positive, 0).amax(dim=2)
    nearest = distances.masked_fill(~negative, 1e9).amin(dim=2)
    return _mean_where(F.softplus(furthest - nearest), positive.any(dim=2) & negative.any(dim=2))


def info_nce(instances: Tensor, corrupted: Tensor) -> Tensor:
    """Compute the InfoNCE loss, in which each row must pick out its own corrupted copy."""
    similarity = F.normalize(instances, dim=2) @ F.normalize(corrupted, dim=2).mT
    return -similarity.log_softmax(dim=2).diagonal(dim1=1, dim2=2).mean(dim=1)


def corrupt(stack: nn.Stack, batch: nn.Batch, rate: float) -> tuple[Tensor, Tensor]:
    """Replace a share of the cells: a number by a normal draw, a code by another row's."""
    numbers, codes = batch.numbers.shape[1:], batch.codes.shape[1:]
    normal = stack.draw(lambda rng: rng.standard_normal(numbers, np.float32))
    donors = stack.draw(lambda rng: rng.integers(batch.rows, size=codes))
    return (
        normal.where(stack.draw(lambda rng: rng.random(numbers) < rate), batch.numbers),
        batch.codes.gather(1, donors).where(
            stack.draw(lambda rng: rng.random(codes) < rate), batch.codes
        ),
    )


def _squared_distances(a: Tensor, b: Tensor) -> Tensor:
    return a.square().sum(dim=2)[..., None] - 2 * a @ b.mT + b.square().sum(dim=2)[:, None]


def _to_other_centres(instances: Tensor, membership: Tensor) -> tuple[Tensor, Tensor]:
    """Return the squared distances to the class centres, (S, N, C), and a mask.

    The mask marks the classes that are in the batch and are not the row's own.
    """
    other = (membership == 0) & (membership.sum(dim=1, keepdim=True) > 0)
    return _squared_distances(instances, nn.class_centres(instances, membership)), other


def _pairs(membership: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return three masks of row pairs, (S, N, N): same class, different class, and same row."""
    same = membership @ membership.mT > 0
    itself = torch.eye(membership.shape[1], dtype=torch.bool, device=membership.device)
    return same & ~itself, ~same, itself


def _mean_where(values: Tensor, counted: Tensor) -> Tensor:
    return values.where(counted, 0).sum(dim=-1) / counted.sum(dim=-1).clamp(min=1)


BY_CLASS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "ctr": nn.ctr,
    "hardest": hardest,
    "all-hard": all_hard,
    "ctr-hard": ctr_hard,
    "supcon": supcon,
    "triplet": triplet,
}
