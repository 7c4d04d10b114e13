"""TransTab (Wang and Sun 2022): a transformer on the words of columns' names and levels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from fewtab import Context, State, Table, Weights, nn

if TYPE_CHECKING:
    from torch.nn import Module

TOKENIZER = Weights(
    "bert-base-uncased/tokenizer.json",
    "https://huggingface.co/google-bert/bert-base-uncased/resolve/main/tokenizer.json",
    "ce64fce797c24f68df90b40a3f74f579b336a493db14bd583fd520ea0d8c9a98",
)


class TransTab(nn.NeuralMethod):
    """The `transtab` package's classifier, trained on the upstream labels and then fine-tuned.

    With no upstream table it trains from scratch. It also takes the parameters of
    `nn.NeuralMethod`.

    Args:
        width: The size of a token. The feed-forward layers have twice as many units.
        layers: The number of gated transformer layers.
        heads: The number of attention heads, which must divide `width`.
    """

    width: PositiveInt = 128
    layers: PositiveInt = 2
    heads: PositiveInt = 8

    epochs: PositiveInt = 10
    patience: PositiveInt = 5
    learning_rate: PositiveFloat = 1e-4
    select: Literal["accuracy", "auroc", "log_loss"] = "auroc"
    fit_epochs: NonNegativeInt = 10
    fit_learning_rate: PositiveFloat = 1e-4
    batch_size: PositiveInt = 64
    weight_decay: NonNegativeFloat = 0.0

    requires: ClassVar = dict.fromkeys(["transtab", "tokenizers"], "pip install transtab")
    weights = (TOKENIZER,)
    stacks = False
    fit_only = ("fit_epochs", "fit_learning_rate")
    quick: ClassVar = {"width": 16, "heads": 2, "layers": 1, "epochs": 2, "fit_epochs": 2}

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Train on the upstream labels.

        Args:
            upstream: The upstream training rows.
            context: The seed, the device and the validation rows.

        Returns:
            The network's weights, and as `words` the tokenizer's id for each of its word vectors.
        """
        network, _ = self.train_network(upstream, context)
        return {name: value.cpu().numpy() for name, value in network.state_dict().items()}

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build the network and load any pre-trained weights. A different target gets a new head.

        Args:
            stack: A stack of one, for its device.
            train: One model's table, for its columns and target.
            contexts: That model's context, for its checkpoint.

        Returns:
            A module from numbers and codes to (1, N, outputs).
        """
        from fewtab_baselines.transtab.network import TransTabNetwork

        sizes = self.width, self.layers, self.heads
        network = TransTabNetwork(self.weights[0].path, train, *sizes, stack.device)
        if contexts and (source := contexts[0].pretrained):
            network.carry_over(source.state, with_head=source.target == train.target)
        return network
