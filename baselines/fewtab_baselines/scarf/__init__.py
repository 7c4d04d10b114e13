"""SCARF (Bahri et al. 2022) on a transformer, as in TabRet's repository."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fewtab import Context, Table, nn
from fewtab_baselines.retokenizing import Retokenizing

if TYPE_CHECKING:
    from torch.nn import Module

    from fewtab_baselines.retokenizing.pretext import Pretext


class SCARF(Retokenizing):
    """A transformer that is pre-trained to match each row with a corrupted copy of it.

    It also takes the parameters of `Retokenizing`.

    Args:
        corruption: The share of a row's cells that are replaced in its copy.
    """

    corruption: nn.Rate = 0.6

    def pretext(self, stack: nn.Stack, upstream: Table) -> Pretext:
        """Build the encoder with its contrastive task.

        Args:
            stack: One model's random generator and device.
            upstream: The upstream training rows, as normal scores.

        Returns:
            The untrained network, with its loss.
        """
        from fewtab_baselines.scarf.network import Contrastive

        return Contrastive(stack, upstream, self.layout(), self.corruption)

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build the pre-trained encoder, with new tokens for unseen columns and a new head.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: Each model's checkpoint and the shared columns.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
        from fewtab_baselines.scarf.network import downstream

        return downstream(stack, train, self.layout(), contexts)
