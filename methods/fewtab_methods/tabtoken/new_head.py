"""A reading of TabToken that lies between a new transformer and the whole pre-trained one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

from fewtab import Context, Table, nn
from fewtab_methods.tabtoken import TabToken

if TYPE_CHECKING:
    from torch.nn import Module


class NewHead(TabToken):
    """TabToken that keeps the pre-trained transformer's layers, under a new output layer.

    It takes the parameters of `TabToken`, and shares its checkpoints.
    """

    top: Literal["kept"] = "kept"

    _inherits_pretraining: ClassVar[bool] = True

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build TabToken's network and, given checkpoints, replace its output layer.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: Each model's checkpoint, if any, and the shared columns.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
        network = super().network(stack, train, contexts)
        if contexts[0].pretrained:
            network.get_submodule("top.0").head = nn.Linear(stack, self.width, train.target.outputs)
        return network
