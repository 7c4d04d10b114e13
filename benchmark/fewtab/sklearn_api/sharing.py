"""Gives a method that pre-trained on the shared columns those same columns when it is fitted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fewtab.core.method import Method
from fewtab.datasets.dataset import Dataset
from fewtab.protocols.preprocessing import Encoding
from fewtab.protocols.standardising import Scale
from fewtab.sklearn_api import frames
from fewtab.sklearn_api.pretraining import PretrainedModel
from fewtab.utils.words import abridged


def for_the_method(
    method: Method, source: PretrainedModel | None, in_both: tuple[str, ...]
) -> tuple[tuple[str, ...], Encoding]:
    """Return the context's shared columns, and those among them that the new table lacks.

    The weights of a method that `knows_shared` follow the columns that it was told, in that order.
    """
    if source and not in_both:
        frames.warn(["No column is shared with pre-training."])
    if not (source and method.knows_shared):
        return in_both, {}
    if source.shared is None:  # an older file, whose method was told its columns in sorted order
        return tuple(sorted(in_both)), {}
    absent = {name: rule for name, rule in source._shareable.items() if name not in in_both}
    if absent:
        frames.warn([
            f"X: the pre-trained model relies on {abridged([*absent])}, which this table lacks. "
            "Those values are taken to be missing, so the predictions may be poor."
        ])  # fmt: skip
    return source.shared, absent


def with_empty_columns(dataset: Dataset, columns: Encoding) -> Dataset:
    if not columns:
        return dataset
    empty = pd.DataFrame(np.nan, dataset.features.index, list(columns))
    levels = {n: pd.CategoricalDtype([*r]) for n, r in columns.items() if not isinstance(r, Scale)}
    return replace(dataset, features=pd.concat([dataset.features, empty.astype(levels)], axis=1))
