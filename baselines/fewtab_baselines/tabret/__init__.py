"""TabRet (Onishi et al. 2023): masked modelling, retokenizing, then a target token."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import PositiveFloat

from fewtab import Context, Table, nn
from fewtab_baselines.retokenizing import Retokenizing

if TYPE_CHECKING:
    from torch.nn import Module

    from fewtab_baselines.retokenizing.pretext import Pretext


class TabRet(Retokenizing):
    """A transformer that is pre-trained to fill in masked cells.

    It also takes the parameters of `Retokenizing`.

    Args:
        retokenize_learning_rate: The learning rate of the new columns' tokens.
    """

    retokenize_learning_rate: PositiveFloat = 1.875e-4

    def pretext(self, stack: nn.Stack, upstream: Table) -> Pretext:
        """Build the network with its task of filling in masked cells.

        Args:
            stack: One model's random generator and device.
            upstream: The upstream training rows, as normal scores.

        Returns:
            The untrained network, with its loss.
        """
        from fewtab_baselines.tabret.network import TabRetNetwork

        return TabRetNetwork(stack, upstream, self.layout(), masked=0.7, shuffled=0.1)

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build the pre-trained network, with new parts for unseen columns and the target.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: Each model's checkpoint and the shared columns.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
        from fewtab_baselines.tabret.network import downstream

        return downstream(stack, train, self.layout(), contexts)

    def prepare(self, network: Module, stack: nn.Stack, data: nn.Batch, chunk: int) -> None:
        """Retokenize: train the new columns alone, then freeze all but the target's parts.

        Args:
            network: The stack, which is changed in place.
            stack: The models' random generators.
            data: All the training rows.
            chunk: The most rows that one forward pass should take.
        """
        from fewtab_baselines.tabret.network import TabRetNetwork

        assert isinstance(network, TabRetNetwork)
        schedule = replace(self.schedule(False), learning_rate=self.retokenize_learning_rate)
        for _ in nn.epochs(network, stack, data, schedule, lambda b: network.loss(stack, b, chunk)):
            pass
        for name, parameter in network.named_parameters():
            parameter.requires_grad_(name.startswith("target"))
