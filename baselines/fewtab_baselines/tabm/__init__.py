"""TabM (Gorishniy et al. 2025), through its authors' package, with that package's defaults."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fewtab import Context, Table, nn

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module


class TabM(nn.NeuralMethod):
    """An ensemble of MLPs that share most of their weights.

    It also takes the parameters of `nn.NeuralMethod`.

    Args:
        members: The number of MLPs, k.
        layers: The number of hidden layers.
        hidden: The width of each.
        dropout: The dropout rate.
    """

    members: PositiveInt = 32
    layers: PositiveInt = 3
    hidden: PositiveInt = 512
    dropout: nn.Rate = 0.1

    patience: PositiveInt = 16
    learning_rate: PositiveFloat = 2e-3
    fit_epochs: NonNegativeInt = 50
    fit_learning_rate: PositiveFloat = 2e-3
    batch_size: PositiveInt = 256
    weight_decay: NonNegativeFloat = 3e-4

    requires: ClassVar = {"tabm": "pip install tabm"}
    stacks = False

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build the ensemble.

        Args:
            stack: A stack of one, for its device.
            train: One model's table, for its columns and target.
            contexts: Unused.

        Returns:
            A module from numbers and codes to (1, N, outputs).
        """
        from fewtab_baselines.tabm.network import Ensemble

        sizes = {"k": self.members, "n_blocks": self.layers, "d_block": self.hidden}
        return Ensemble(train, **sizes, dropout=self.dropout).to(stack.device)

    def row_loss(self, network: Module, numbers: Tensor, codes: Tensor, y: Tensor) -> Tensor:
        """Average the members' losses. Training their mean prediction would undo the ensemble.

        Args:
            network: The ensemble.
            numbers: The numeric columns, (1, N, numeric).
            codes: The categorical columns, (1, N, categorical).
            y: Class indices or standardised targets, (1, N).

        Returns:
            The losses, (1, N).
        """
        outputs = network(numbers, codes, each=True)
        return nn.task_loss(outputs, y.expand(len(outputs), -1)).mean(dim=0, keepdim=True)
