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
    corruption: nn.Rate = 0.6

    def pretext(self, stack: nn.Stack, upstream: Table) -> Pretext:
        from fewtab_baselines.scarf.network import Contrastive

        return Contrastive(stack, upstream, self.layout(), self.corruption)

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        from fewtab_baselines.scarf.network import downstream

        return downstream(stack, train, self.layout(), contexts)
