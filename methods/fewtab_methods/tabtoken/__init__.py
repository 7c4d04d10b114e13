"""TabToken: pre-train feature tokens under CTR, then reuse the shared ones, frozen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from fewtab import Context, State, Table, TargetScale, nn, scale_of

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module

Regulariser = Literal[
    "ctr", "hardest", "all-hard", "ctr-hard", "supcon", "triplet", "token-loss", "self-supervised"
]


class TabToken(nn.TransformerMethod, nn.TokenMethod):
    """A transformer on pre-trained feature tokens, of which the shared ones stay frozen.

    It also takes the parameters of `nn.TransformerMethod` and `nn.TokenMethod`.

    Args:
        beta: The regulariser's weight in Equation 3.
        regulariser: The penalty on instance tokens.
        corruption: The share of cells that the self-supervised regulariser replaces (Table 14).
        combine: How a row's tokens become its instance token.
        upstream_top: What pre-training puts on the tokens (Figure 7).
        upstream_layers: Its depth, where that is not `layers` (Table 13).
        top: Fine-tune a new transformer (Figure 7, Table 13) or the pre-trained one (Table 12).
        tune: The part of a kept top that is trained (Table 12). `tokens` freezes the top and trains
            every token, the shared ones too.
        reweight: Whether each token is a learnt mix of the pre-trained ones and some new ones
            (Appendix E.3).
        new_tokens: The number of those new tokens.
    """

    beta: NonNegativeFloat = 1.0
    regulariser: Regulariser = "ctr"
    corruption: nn.Rate = 0.2
    combine: Literal["average", "concatenate"] = "average"
    upstream_top: Literal["transformer", "mlp", "resnet"] = "transformer"
    upstream_layers: PositiveInt | None = None
    top: Literal["new", "kept"] = "new"
    tune: Literal["all", "last-layer", "attention", "linear", "tokens"] = "all"
    reweight: bool = False
    new_tokens: NonNegativeInt = 4

    fit_only = ("top", "tune", "reweight", "new_tokens", "fit_epochs", "fit_learning_rate")

    @model_validator(mode="after")
    def _a_kept_top_fits(self) -> Self:
        same = self.upstream_top == "transformer" and self.upstream_layers in (None, self.layers)
        if self.top == "kept" and not same:
            raise ValueError("top=kept needs an upstream transformer of the same depth")
        if self.top == "new" and self.tune != "all":
            raise ValueError("tuning only part of the top needs top=kept, as in tabtoken-warm")
        return self

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Train the tokens and a top model under the regulariser.

        Args:
            upstream: The upstream training rows.
            context: The seed, the device and the upstream validation rows.

        Returns:
            The network's weights, a mask of the `trained` tokens, `target_scale` (2,), and each
            epoch's score as `validation` (epochs,).
        """
        from fewtab_methods.tabtoken.reuse import trained_tokens

        network, history = self.train_network(upstream, context)
        return nn.state_of(network) | {
            "trained": trained_tokens(upstream),
            "target_scale": np.array(scale_of(upstream)),
            "validation": np.array(history),
        }

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build the network to pre-train or, given checkpoints, the one that reuses their tokens.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: Each model's checkpoint, if any, and the shared columns.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
        from fewtab_methods.tabtoken import reuse

        sources = [context.pretrained for context in contexts if context.pretrained]
        if not sources:
            return self._build(stack, train, self.upstream_top, self.upstream_layers or self.layers)
        network = self._build(stack, train, "transformer", self.layers)
        if self.reweight:
            reuse.reweight_tokens(network.tokenizer, stack, sources, self.new_tokens)
        else:
            shared, freeze = contexts[0].shared, self.tune != "tokens"
            reuse.reuse_tokens(network.tokenizer, train.columns, sources, shared, freeze)
        if self.top == "kept":
            reuse.reuse_top(network, sources, self.tune, head=sources[0].target == train.target)
        return network

    def _build(self, stack: nn.Stack, train: Table, top: str, layers: int) -> nn.Network:
        outputs = train.target.outputs
        if top == "mlp":
            hidden = [*[168] * layers, outputs]
            network = self.combined(stack, train, lambda n: nn.MLP(stack, [n, *hidden], 0.2))
        elif top == "resnet":
            network = self.combined(stack, train, lambda n: nn.ResNet(stack, n, outputs, layers))
        else:
            tokenizer = nn.Tokenizer(stack, train.columns, self.width)
            layout = self.model_copy(update={"layers": layers}).layout()
            network = nn.Network(tokenizer, nn.MeanTransformer(stack, layout, outputs))
        if self.regulariser == "token-loss":
            inputs = self.width * (1 if self.averages else len(train.columns))
            network.token_head = nn.Linear(stack, inputs, outputs)
        return network

    def penalty(self, network: Module, stack: nn.Stack, batch: nn.Batch) -> Tensor | None:
        """Compute `beta` times the chosen regulariser of a batch's instance tokens.

        Args:
            network: The stack.
            stack: The models' random generators, which corrupt rows for `self-supervised`.
            batch: The rows of this optimiser step.

        Returns:
            Each model's penalty, (S,), or None where `beta` is 0.
        """
        from fewtab_methods.tabtoken import regularisers

        if not self.beta:
            return None
        instances = self.instances(network, batch.numbers, batch.codes)
        if self.regulariser == "token-loss":
            outputs = network.get_submodule("token_head")(instances)
            return self.beta * nn.task_loss(outputs, batch.y).mean(dim=1)
        if self.regulariser == "self-supervised":
            corrupted = self.instances(
                network, *regularisers.corrupt(stack, batch, self.corruption)
            )
            return self.beta * regularisers.info_nce(instances, corrupted)
        return self.beta * regularisers.BY_CLASS[self.regulariser](instances, batch.membership)

    def target_scale(self, train: Table, context: Context) -> TargetScale:
        """Choose how a regression target is standardised.

        Args:
            train: One model's table.
            context: That model's context.

        Returns:
            The upstream scale if the target is the same, and otherwise the table's own.
        """
        if context.pretrained and context.pretrained.target == train.target:
            return TargetScale(*context.pretrained.state["target_scale"].tolist())
        return scale_of(train)


WARM = TabToken(top="kept")
