"""Early stopping, for each model of a stack on its own validation rows."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np
import torch
from torch import nn

from fewtab.nn.copies import upload
from fewtab.nn.stacking import per_model_tensors

#: A judge takes the positions of the models that still train, and returns their scores. Higher is
#: better.
Judge = Callable[[list[int]], Sequence[float]]


def keep_best_of_each(
    network: nn.Module,
    shared: Collection[str],
    progress: Iterator[int],
    judge: Judge,
    patience: Sequence[int],
) -> list[list[float]]:
    """Apply `keep_best` to each model of a stack, which trains until its last model stops."""
    histories: list[list[float]] = [[] for _ in patience]
    best_epochs, training = [0] * len(patience), list(range(len(patience)))
    restored, device = network.state_dict().keys(), next(network.parameters()).device
    kept = {name: x.detach().clone() for name, x in per_model_tensors(network, shared).items()}
    for epoch in progress:
        for model, score in zip(training, judge(training), strict=True):
            histories[model].append(score)
            if score > histories[model][best_epochs[model]]:
                best_epochs[model] = epoch
        # As when trained alone, a model keeps its best epoch's weights and its last epoch's other
        # state.
        flags = np.equal(best_epochs, epoch), np.isin(range(len(patience)), training)
        improved, trained = upload(np.stack(flags), device)
        for name, now in per_model_tensors(network, shared).items():
            changed = (improved if name in restored else trained).view(-1, *[1] * (now.dim() - 1))
            kept[name] = now.detach().where(changed, kept[name])
        training = [model for model in training if epoch - best_epochs[model] < patience[model]]
        if not training:
            break
    with torch.no_grad():
        for name, now in per_model_tensors(network, shared).items():
            now.copy_(kept[name])
    return histories
