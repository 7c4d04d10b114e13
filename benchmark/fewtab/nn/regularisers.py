"""Penalties on a batch's instance tokens."""

from torch import Tensor


def class_centres(instances: Tensor, membership: Tensor) -> Tensor:
    """The mean (S, C, K) of each class's instance tokens (S, N, K). `membership` is (S, N, C)."""
    return membership.mT @ instances / membership.sum(dim=1).clamp(min=1)[..., None]


def ctr(instances: Tensor, membership: Tensor) -> Tensor:
    """Contrastive token regularisation, (S,): the mean squared distance to one's class centre."""
    centres = membership @ class_centres(instances, membership)
    return (instances - centres).square().sum(dim=2).mean(dim=1)
