"""An MLP on feature tokens: TabToken's Appendix C.1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from pydantic import NonNegativeFloat, PositiveInt

from fewtab import Context, Table, nn

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module


class MLP(nn.NeuralMethod):
    width: PositiveInt = 64
    layers: PositiveInt = 3
    hidden: PositiveInt = 168
    dropout: nn.Rate = 0.2
    #: The weight of CTR.
    beta: NonNegativeFloat = 0.0
    #: By default tokens are averaged under CTR, and concatenated without it.
    combine: Literal["average", "concatenate"] | None = None

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        average = self.combine == "average" if self.combine else self.beta > 0
        inputs = self.width * (1 if average else len(train.columns))
        return nn.Network(
            nn.Tokenizer(stack, train.columns, self.width),
            nn.Combine(average),
            nn.MLP(
                stack, [inputs, *[self.hidden] * self.layers, train.target.outputs], self.dropout
            ),
        )

    def penalty(self, network: Module, batch: nn.Batch) -> Tensor | None:
        if not self.beta:
            return None
        tokens = network.get_submodule("tokenizer")(batch.numbers, batch.codes)
        return self.beta * nn.ctr(network.get_submodule("top.0")(tokens), batch.membership)
