"""TabToken for two tables whose units may differ, in the readings that fit its paper best."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np

from fewtab import Context, Predictor, Rows, Table, nn
from fewtab_methods.tabtoken import TabToken

if TYPE_CHECKING:
    from torch.nn import Module

R = TypeVar("R", bound=Rows)


class Rescaled(TabToken):
    """TabToken that standardises the numbers and a numeric target by its support set.

    It does so under any protocol, so it keeps none of the upstream table's scales. It takes the
    parameters of `TabToken`, and shares its checkpoints. With `top=kept`, it keeps the pre-trained
    transformer's layers under a new output layer.
    """

    _inherits_pretraining: ClassVar[bool] = True

    def fit_many(self, trains: Sequence[Table], contexts: Sequence[Context]) -> Iterator[Predictor]:
        """Standardise each support set by its own rows, and train a model on it.

        Args:
            trains: Tables with the same columns and number of rows.
            contexts: One context for each table.

        Returns:
            A predictor for each table, in order.
        """
        if not contexts[0].pretrained or contexts[0].scaled_by_support:
            return super().fit_many(trains, contexts)
        scaled = [_scaler(train)(train) for train in trains]
        told = [replace(context, scaled_by_support=True) for context in contexts]
        return map(_on_scaled_rows, super().fit_many(scaled, told), trains)

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build TabToken's network, and replace the output layer of a kept transformer.

        Args:
            stack: The models' random generators and device.
            train: One model's table, for its columns and target.
            contexts: Each model's checkpoint, if any, and the shared columns.

        Returns:
            A module from numbers and codes to (S, N, outputs).
        """
        network = super().network(stack, train, contexts)
        if contexts[0].pretrained and self.top == "kept":
            network.get_submodule("top.0").head = nn.Linear(stack, self.width, train.target.outputs)
        return network


def _scaler(support: Rows) -> Callable[[R], R]:
    """Return a function that standardises numbers by the support set.

    A missing number is exactly 0 before and after, and so is a column that is constant there.
    """
    present = np.ma.masked_equal(support.numbers.astype(np.float64), 0)
    mean, deviation = present.mean(axis=0).filled(0), present.std(axis=0).filled(0)
    deviation[deviation < 1e-9] = np.inf

    def scale(rows: R) -> R:
        numbers = np.where(rows.numbers == 0, 0, (rows.numbers - mean) / deviation)
        return replace(rows, numbers=numbers.astype(np.float32))

    return scale


def _on_scaled_rows(predictor: Predictor, support: Rows) -> Predictor:
    return lambda rows: predictor(_scaler(support)(rows))


KEPT = Rescaled(top="kept")
