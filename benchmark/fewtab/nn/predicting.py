"""Predictions of the models in a stack: one by one on a CPU, and all at once on a GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fewtab.core.scaling import TargetScale
from fewtab.core.table import FIRST_LEVEL, Column, Rows, slices
from fewtab.nn import sizing, threads
from fewtab.nn.copies import download, upload
from fewtab.nn.freezing import release
from fewtab.nn.stacking import call_with, model_tensors
from fewtab.nn.tokens import Network

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Member:
    """One model of a stack, as a predictor. `index` is None where it is the only one."""

    network: nn.Module
    index: int | None
    columns: tuple[Column, ...]
    scale: TargetScale
    chunk: int
    shared: frozenset[str] = frozenset()  # the attributes that have no model axis
    #: The number of models that `start_together` takes. With 0, each is best called by itself.
    together: int = 0

    def __call__(self, rows: Rows) -> Floats:
        """Predict probabilities, or numbers in the target's units if there is one output."""
        tensors = {} if self.index is None else model_tensors(self.network, self.index, self.shared)
        attempt = partial(_outputs, self.network, tensors, Inputs.of([rows], self.network))
        return self._in_units(download(sizing.halving(attempt, self.chunk, len(rows)))()[0])

    def __getstate__(self) -> dict[str, Any]:
        release(self.network)
        return vars(self)

    def start_together(
        self, members: Sequence[object], rows: Sequence[Rows]
    ) -> Callable[[], list[Floats]] | None:
        """Start predicting with every model of this stack, each on its own rows.

        Returns a function that waits for the predictions, or None if `members` are not the stack's
        models in order.
        """
        ours = [m for m in members if isinstance(m, Member) and m.network is self.network]
        if [member.index or 0 for member in ours] != list(range(self.together)):
            return None
        return start(ours, Inputs.of(rows, self.network))

    def tokens(self) -> dict[str, NDArray[Any]]:
        """Return the tokens of each categorical column's levels."""
        if not isinstance(self.network, Network):
            return {}
        table = self.network.tokenizer.weight[self.index or 0].detach().cpu().numpy()
        places = slices(self.columns)
        return {c.name: table[places[c.name]][FIRST_LEVEL:] for c in self.columns if c.levels}

    def _in_units(self, values: NDArray[Any]) -> Floats:
        return self.scale.undo(values[:, 0]) if values.shape[1] == 1 else values


@dataclass(frozen=True)
class Inputs:
    """Each model's rows on the device. Rows that models have in common are there once."""

    numbers: Tensor  # (distinct tables, rows of the longest, numeric)
    codes: Tensor
    table_of_model: Tensor
    lengths: list[int]

    @classmethod
    def of(cls, rows: Sequence[Rows], network: nn.Module) -> "Inputs":
        places = {key: i for i, key in enumerate(dict.fromkeys(map(id, rows)))}
        distinct, longest = {id(r): r for r in rows}.values(), max(map(len, rows))
        padded = [r.take(np.arange(longest) % len(r)) if len(r) < longest else r for r in distinct]
        arrays = (
            np.stack([r.numbers for r in padded]),
            np.stack([r.codes for r in padded]),
            np.array([places[id(r)] for r in rows]),
        )
        device = next(network.parameters()).device
        numbers, codes, table_of_model = (upload(array, device) for array in arrays)
        return cls(numbers, codes, table_of_model, list(map(len, rows)))


def start(members: Sequence[Member], inputs: Inputs) -> Callable[[], list[Floats]]:
    """Start predicting with all models of a stack, and return a function that waits for them."""
    first = members[0]
    attempt = partial(_outputs, first.network, {}, inputs)
    chunk = max(first.chunk // len(members), sizing.ROW_STEP)
    wait = download(sizing.halving(attempt, chunk, max(inputs.lengths)))
    return lambda: [
        member._in_units(values[:rows])
        for member, values, rows in zip(members, wait(), inputs.lengths, strict=True)
    ]


def _outputs(network: nn.Module, tensors: dict[str, Tensor], inputs: Inputs, chunk: int) -> Tensor:
    """Return probabilities or standardised numbers, (S, N, outputs).

    Any `tensors` replace the network's own tensors of the same names.
    """

    @torch.no_grad()
    def one_pass(parts: tuple[Tensor, Tensor]) -> Tensor:
        rows = [part.index_select(0, inputs.table_of_model) for part in parts]
        outputs: Tensor = call_with(network, tensors, *rows) if tensors else network(*rows)
        return outputs

    network.eval()
    passes = zip(inputs.numbers.split(chunk, dim=1), inputs.codes.split(chunk, dim=1), strict=True)
    count = 1 if tensors else threads.available(network)
    values = torch.cat(list(threads.in_order(one_pass, passes, count)), dim=1)
    # In float32 confident rows would tie at exactly 1, which costs AUROC.
    return values if values.shape[2] == 1 else values.double().mT.softmax(dim=1).mT
