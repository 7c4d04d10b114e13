"""XTab (Zhu et al. 2023): light fine-tuning of its published transformer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fewtab import Context, Table, Weights, nn

if TYPE_CHECKING:
    from torch.nn import Module

COMMIT = "dec064be0b3639b24be9ff895ae3612e243c5142"
CHECKPOINT = Weights(
    "iter_2k.ckpt",
    f"https://github.com/BingzhaoZhu/XTab/raw/{COMMIT}/pretrained%20checkpoints/iter_2k.ckpt",
    "a067cc251c5086d36ac518f1f6d119aaee41ff58042ab641c58e0dd5ef9154b8",
)


class XTab(nn.NeuralMethod):
    """A transformer that was pre-trained across tables, with a new tokenizer and head.

    It takes the parameters of `nn.NeuralMethod`.
    """

    fit_epochs: NonNegativeInt = 3
    fit_learning_rate: PositiveFloat = 1e-4
    learning_rate: PositiveFloat = 1e-4
    batch_size: PositiveInt = 128
    weight_decay: NonNegativeFloat = 1e-5

    weights = (CHECKPOINT,)

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build a new tokenizer and head around the published transformer.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: Unused.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
        from fewtab_baselines.xtab.network import XTabNetwork, backbone_state

        network = XTabNetwork(stack, train)
        nn.load(network.backbone, "", [backbone_state(self.weights[0].path)] * len(stack))
        return network
