"""A protocol that keeps each group, such as a patient, on one side of the split.

In an experiment file: protocol = { kind = "grouped_split.py:Grouped", column = "patient" }
"""

import pandas as pd
from sklearn.model_selection import GroupKFold

from fewtab import Dataset, InputError, Protocol, RowSplit


class Grouped(Protocol):
    """Cross-validation by group. Each fold is a repeat."""

    column: str
    folds: int = 5

    def repeats(self, dataset: Dataset) -> int:
        return self.folds

    def split(self, dataset: Dataset, repeat: int) -> RowSplit:
        if self.column not in dataset.features:
            raise InputError(f"{dataset.name} has no column {self.column}.")
        groups, names = pd.factorize(dataset.features[self.column], use_na_sentinel=False)
        if not 2 <= self.folds <= len(names):
            raise InputError(f"folds must be from 2 to {len(names)}, the number of groups.")
        splitter = GroupKFold(self.folds, shuffle=True, random_state=0)
        train, test = list(splitter.split(groups, groups=groups))[repeat]
        others = [name for name in dataset.features if name != self.column]
        return RowSplit(dataset, train, test, columns=others)
