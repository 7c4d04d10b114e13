"""The splits that come with an OpenML task."""

from fewtab.datasets.dataset import Dataset
from fewtab.protocols.base import Protocol
from fewtab.protocols.row_split import RowSplit
from fewtab.utils.errors import InputError


class OfficialFolds(Protocol):
    """The official folds of an OpenML task. Each fold is one repeat."""

    @property
    def label(self) -> str:
        return "official folds"

    def split(self, dataset: Dataset, repeat: int) -> RowSplit:
        if not dataset.folds:
            raise InputError(f"{dataset.name} has no official folds. Name it as openml:task:ID.")
        return RowSplit(dataset, dataset.folds[repeat].train, dataset.folds[repeat].test)
