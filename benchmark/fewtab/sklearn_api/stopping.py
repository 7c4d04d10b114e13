"""Choosing how an estimator stops training a network, for any number of rows."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from fewtab.config.safeguards import Safeguards
from fewtab.core.method import Method
from fewtab.core.table import Index
from fewtab.datasets.dataset import Dataset
from fewtab.nn.method import NeuralMethod
from fewtab.sklearn_api.validation_rows import divide
from fewtab.utils.errors import InputError

#: A table with this many rows is no support set, and every method that can stop early does so.
MANY_ROWS = 500
#: With fewer validation rows than this, the training rows choose the best epoch more reliably.
MIN_VALIDATION_ROWS = 10
FOR_SUPPORT_SETS = {"fit_epochs", "fit_learning_rate"}
#: A table with at most this many rows per class is a support set. Regression counts as two classes.
FEW_SHOTS = 25


def chosen(method: Method, overrides: Iterable[str] | None) -> set[str]:
    """Return the parameters that the user set on a pre-trained method.

    A saved model lists all parameters, so those at their default are not counted.
    """
    fields = type(method).model_fields
    return {*(overrides or ()), *(k for k in fields if getattr(method, k) != fields[k].default)}


def plan(
    method: Method, dataset: Dataset, wanted: Safeguards, given: set[str], pretrained: bool
) -> tuple[Method, Index, Index | None]:
    """Return the method to fit, its training rows, and any rows that choose its best epoch.

    A network's short schedule for support sets is meant for fine-tuning on a few shots. Elsewhere
    it learns little, so it is used only if its parameters are among those `given` by the user.
    """
    rows = np.arange(len(dataset.y))
    many = len(rows) >= MANY_ROWS
    few = len(rows) <= FEW_SHOTS * max(2, len(dataset.target.classes))
    fixed = not many and ((pretrained and few) or bool(given & FOR_SUPPORT_SETS))
    if not method.stops_early:
        return method, rows, None
    if fixed or not isinstance(method, NeuralMethod):
        validation, rows = divide(dataset, wanted) if many else (None, rows)
        return method, rows, validation
    with suppress(InputError):  # too few rows can be spared
        validation, rest = divide(dataset, wanted, MIN_VALIDATION_ROWS)
        # Accuracy stays flat while a network still predicts the largest class.
        if "select" not in given and method.select == "accuracy":
            method = method.model_copy(update={"select": "log_loss"})
        return method, rest, validation
    # Take the first epoch that fits the training rows best, as later ones only grow overconfident.
    if "patience" not in given:
        method = method.model_copy(update={"patience": method.epochs})
    return method, rows, rows
