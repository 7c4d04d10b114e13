"""Penalties on a batch's instance tokens."""

from torch import Tensor


def class_centres(instances: Tensor, membership: Tensor) -> Tensor:
    """Average each class's instance tokens.

    Args:
        instances: One vector for each row, (S, N, K).
        membership: One-hot classes, (S, N, C).

    Returns:
        The centres, (S, C, K). A class with no rows has its centre at zero.
    """
    return membership.mT @ instances / membership.sum(dim=1).clamp(min=1)[..., None]


def ctr(instances: Tensor, membership: Tensor) -> Tensor:
    """Compute TabToken's contrastive token regularisation (CTR).

    Args:
        instances: One vector for each row, (S, N, K).
        membership: One-hot classes, (S, N, C).

    Returns:
        Each model's mean squared distance from a row to its class's centre, (S,).

    >>> import torch
    >>> ctr(torch.tensor([[[0.0], [4.0]]]), membership=torch.ones(1, 2, 1))
    tensor([4.])
    """
    centres = membership @ class_centres(instances, membership)
    return (instances - centres).square().sum(dim=2).mean(dim=1)
