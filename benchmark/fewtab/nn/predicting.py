"""Predictions of one model in a stack."""

from collections.abc import Callable
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fewtab.nn.sizing import halving
from fewtab.scaling import TargetScale
from fewtab.table import Rows


def predictor(
    network: nn.Module, model: int, scale: TargetScale, chunk: int
) -> Callable[[Rows], NDArray[np.float64]]:
    """Probabilities, or with one output numbers in the target's units, `chunk` rows at a time."""

    def predict(rows: Rows) -> NDArray[np.float64]:
        values = halving(lambda size: outputs(network, model, rows, size), chunk)
        if values.shape[1] == 1:
            return scale.undo(values[:, 0].cpu().numpy())
        # In float32 confident rows would tie at exactly 1, which costs AUROC.
        return values.double().T.softmax(dim=0).T.cpu().numpy()

    return predict


@torch.no_grad()
def outputs(network: nn.Module, model: int, rows: Rows, chunk: int) -> Tensor:
    """(rows, outputs)"""
    network.eval()
    device = next(network.parameters()).device
    own = {
        name: tensor[model : model + 1]
        for name, tensor in chain(network.named_parameters(), network.named_buffers())
        if tensor.ndim > 1  # the others have no model axis
    }
    numbers, codes = (torch.from_numpy(x).to(device)[None] for x in (rows.numbers, rows.codes))
    chunks = zip(numbers.split(chunk, dim=1), codes.split(chunk, dim=1), strict=True)
    return torch.cat([torch.func.functional_call(network, own, inputs)[0] for inputs in chunks])
