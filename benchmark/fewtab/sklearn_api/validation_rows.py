"""Holding out the rows that choose an estimator's epoch, or pre-training's checkpoint."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from fewtab.config.safeguards import NONE, Safeguards
from fewtab.core.table import Index
from fewtab.core.ties import Ties
from fewtab.datasets.dataset import Dataset
from fewtab.protocols.base import TooSmall
from fewtab.protocols.sampling import hold_out
from fewtab.sklearn_api import frames

FRACTION = 0.2
HELD = "X: the rows that are held out to choose when to stop"
WHY_NOT = "as that would leave too few rows, or a class with none to learn from."


def divide(dataset: Dataset, wanted: Safeguards, fewest: int = 1) -> tuple[Index, Index]:
    """Return the rows to hold out and the rest, and warn of any choice that the user did not make.

    The split respects the dataset's groups and order in time if it can. Otherwise it gives up the
    order in time first, and then the groups. It raises `TooSmall` if even a random draw holds out
    fewer than `fewest` rows.
    """
    rows = np.arange(len(dataset.y))
    for ties in (dataset.ties, replace(dataset.ties, times=None), Ties()):
        with suppress(TooSmall):
            held, rest = hold_out(replace(dataset, ties=ties), rows, FRACTION, "validation")
            learnable = not dataset.target.classes or set(dataset.y[rest]) == set(dataset.y)
            if len(held) >= fewest and learnable:
                frames.warn(_decisions(dataset, ties, wanted))
                return held, rest
    raise TooSmall(f"{dataset.name} is too small: it leaves too few validation rows.")


def _decisions(dataset: Dataset, used: Ties, wanted: Safeguards) -> Iterator[str]:
    group, time = dataset.safeguards.group, dataset.safeguards.time
    if dataset.ties.groups is not None:
        if used.groups is None:
            yield f"{HELD} are not kept apart from their copies and groups, {WHY_NOT}"
        elif group != NONE and wanted.group is None:
            yield f'{HELD} share no {group} with the others. To change that, set group="none".'
        elif group == NONE and not wanted.group_duplicates:
            yield f"{HELD} are no copies of others. To change that, set group_duplicates=False."
    if dataset.ties.times is not None:
        if used.times is None:
            yield f"{HELD} are not the latest, {WHY_NOT}"
        elif wanted.time is None:
            yield f'{HELD} are the latest, going by {time}. To change that, set time="none".'
