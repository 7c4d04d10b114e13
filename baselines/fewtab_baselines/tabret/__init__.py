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
    retokenize_learning_rate: PositiveFloat = 1.875e-4

    def pretext(self, stack: nn.Stack, upstream: Table) -> Pretext:
        from fewtab_baselines.tabret.network import TabRetNetwork

        return TabRetNetwork(stack, upstream, self.layout(), masked=0.7, shuffled=0.1)

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        from fewtab_baselines.tabret.network import downstream

        return downstream(stack, train, self.layout(), contexts)

    def prepare(self, network: Module, stack: nn.Stack, data: nn.Batch, chunk: int) -> None:
        """Retokenizing trains the new columns alone. Then only the target's parts train."""
        from fewtab_baselines.tabret.network import TabRetNetwork

        assert isinstance(network, TabRetNetwork)
        schedule = replace(self.schedule(False), learning_rate=self.retokenize_learning_rate)
        for _ in nn.epochs(network, stack, data, schedule, lambda b: network.loss(stack, b, chunk)):
            pass
        for name, parameter in network.named_parameters():
            parameter.requires_grad_(name.startswith("target"))
