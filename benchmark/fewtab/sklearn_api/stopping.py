"""How an estimator knows when a network has learnt, whatever the number of rows."""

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

#: From this many rows on, they are no support set, and every method that can stops early.
MANY_ROWS = 500
#: Fewer validation rows than these choose an epoch worse than the training rows do.
MIN_VALIDATION_ROWS = 10
FOR_SUPPORT_SETS = {"fit_epochs", "fit_learning_rate"}
#: Up to this many rows a class are a support set. A regression counts as two classes.
FEW_SHOTS = 25


def chosen(method: Method, overrides: Iterable[str] | None) -> set[str]:
    """The parameters that a user gave a pre-trained method. Its model lists the others too."""
    fields = type(method).model_fields
    return {*(overrides or ()), *(k for k in fields if getattr(method, k) != fields[k].default)}


def plan(
    method: Method, dataset: Dataset, wanted: Safeguards, given: set[str], pretrained: bool
) -> tuple[Method, Index, Index | None]:
    """The method to fit, its training rows, and any rows that choose its best epoch.

    A network's few epochs on a support set are made for fine-tuning on a few shots. Elsewhere
    they learn little, and apply only where they are among the parameters `given` by the user.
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
    # The first epoch that fits the training rows best, as later ones only grow overconfident.
    if "patience" not in given:
        method = method.model_copy(update={"patience": method.epochs})
    return method, rows, rows
