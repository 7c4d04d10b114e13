"""Predictions of one model in a stack."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fewtab.core.scaling import TargetScale
from fewtab.core.table import FIRST_LEVEL, Column, Rows, slices
from fewtab.nn.freezing import release
from fewtab.nn.sizing import halving
from fewtab.nn.stacking import call_with, model_tensors
from fewtab.nn.tokens import Network


@dataclass(frozen=True)
class Member:
    """One model of a stack, as a predictor. `index` is None where it is the only one."""

    network: nn.Module
    index: int | None
    columns: tuple[Column, ...]
    scale: TargetScale
    chunk: int
    shared: frozenset[str] = frozenset()  # the attributes that have no model axis

    def __call__(self, rows: Rows) -> NDArray[np.float64]:
        """Probabilities, or with one output numbers in the target's units."""
        values = halving(partial(self._outputs, rows), self.chunk)
        if values.shape[1] == 1:
            return self.scale.undo(values[:, 0].cpu().numpy())
        # In float32 confident rows would tie at exactly 1, which costs AUROC.
        return values.double().T.softmax(dim=0).T.cpu().numpy()

    def __getstate__(self) -> dict[str, Any]:
        release(self.network)
        return vars(self)

    def tokens(self) -> dict[str, NDArray[Any]]:
        """For each categorical column, its levels' tokens."""
        if not isinstance(self.network, Network):
            return {}
        table = self.network.tokenizer.weight[self.index or 0].detach().cpu().numpy()
        places = slices(self.columns)
        return {c.name: table[places[c.name]][FIRST_LEVEL:] for c in self.columns if c.levels}

    @torch.no_grad()
    def _outputs(self, rows: Rows, chunk: int) -> Tensor:
        network = self.network.eval()
        tensors = {} if self.index is None else model_tensors(network, self.index, self.shared)
        device = next(network.parameters()).device
        numbers, codes = (torch.from_numpy(x).to(device)[None] for x in (rows.numbers, rows.codes))
        chunks = zip(numbers.split(chunk, dim=1), codes.split(chunk, dim=1), strict=True)
        return torch.cat([call_with(network, tensors, *pair)[0] for pair in chunks])
