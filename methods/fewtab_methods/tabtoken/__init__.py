"""TabToken: pre-train feature tokens under CTR, then reuse the shared ones, frozen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import NonNegativeFloat

from fewtab import Context, State, Table, nn
from fewtab.scaling import TargetScale, scale_of

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module


class TabToken(nn.TransformerMethod):
    #: The weight of CTR in Equation 3.
    beta: NonNegativeFloat = 1.0
    #: Fine-tune a new transformer (Figure 7, Table 13) or the pre-trained one (Table 12).
    top: Literal["new", "kept"] = "new"

    fit_only = ("top", "fit_epochs", "fit_learning_rate")

    def pretrain(self, upstream: Table, context: Context) -> State:
        from fewtab_methods.tabtoken.reuse import trained_tokens

        network, history = self.train_network(upstream, context)
        weights = {name: value[0].cpu().numpy() for name, value in network.state_dict().items()}
        return weights | {
            "trained": trained_tokens(upstream),
            "target_scale": np.array(scale_of(upstream)),
            "validation": np.array(history),
        }

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        from fewtab_methods.tabtoken.reuse import reuse_tokens, reuse_top

        network = nn.Network(
            nn.Tokenizer(stack, train.columns, self.width),
            nn.MeanTransformer(stack, self.layout(), train.target.outputs),
        )
        sources = [context.pretrained for context in contexts if context.pretrained]
        if sources:
            reuse_tokens(network.tokenizer, train.columns, sources, contexts[0].shared)
        if sources and self.top == "kept":
            reuse_top(network, sources, head=sources[0].target == train.target)
        return network

    def penalty(self, network: Module, batch: nn.Batch) -> Tensor | None:
        tokens = network.get_submodule("tokenizer")(batch.numbers, batch.codes)
        return self.beta * nn.ctr(tokens.mean(dim=2), batch.membership)

    def target_scale(self, train: Table, context: Context) -> TargetScale:
        if context.pretrained and context.pretrained.target == train.target:
            return TargetScale(*context.pretrained.state["target_scale"].tolist())
        return scale_of(train)


WARM = TabToken(top="kept")
