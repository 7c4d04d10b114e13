"""The package's model, with our inputs and outputs."""

from typing import Any

import tabm
import torch
from torch import Tensor

from fewtab import Table


class Ensemble(torch.nn.Module):
    def __init__(self, train: Table, **sizes: Any) -> None:
        super().__init__()
        self.model = tabm.TabM.make(
            n_num_features=train.numbers.shape[1],
            cat_cardinalities=[column.size for column in train.categorical],
            d_out=train.target.outputs,
            **sizes,
        )

    def forward(self, numbers: Tensor, codes: Tensor, each: bool = False) -> Tensor:
        """Return the ensemble's mean output, (1, N, outputs), averaging classes as probabilities.

        With `each`, return every member's output, (members, N, outputs).
        """
        inputs = (x[0] if x.shape[2] else None for x in (numbers, codes))
        outputs: Tensor = self.model(*inputs).transpose(0, 1)
        if each:
            return outputs
        if outputs.shape[2] == 1:
            return outputs.mean(dim=0, keepdim=True)
        return outputs.log_softmax(dim=2).logsumexp(dim=0, keepdim=True)
