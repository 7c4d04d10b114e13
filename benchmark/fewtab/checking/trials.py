"""Small test tables, and calling a method on them as the harness would."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy
from numpy.typing import NDArray

from fewtab.core import calling
from fewtab.core.generators import generators_restored
from fewtab.core.method import Context, Method, Predictor, Pretrained, pretrains
from fewtab.core.table import Rows, Table, Task, without_labels
from fewtab.datasets.dataset import Dataset, normalise
from fewtab.evaluation.predictions import checked
from fewtab.protocols.base import Split, SplitData
from fewtab.utils.errors import Unsupported
from fewtab.utils.hashing import digest

CLASSES = {"binary": 2, "multiclass": 3, "regression": 0}


class Fault(Exception):
    """The method breaks the contract."""


def easy(task: Task, kinds: str = "ncnncn", rows: int = 240) -> pd.DataFrame:
    """Make a table of numeric (n) and categorical (c) columns that all follow the target `y`."""
    rng, classes = np.random.default_rng(0), CLASSES[task]
    y = np.arange(rows) % classes if classes else rng.normal(1, size=rows)
    columns = {f"{kind}{i}": y + 0.5 * rng.normal(size=rows) for i, kind in enumerate(kinds)}
    rounded = {name: x.round().clip(0, 3) for name, x in columns.items() if name[0] == "c"}
    return pd.DataFrame(columns | rounded | {"y": y})


def dataset_of(task: Task, frame: pd.DataFrame) -> Dataset:
    categorical = [name for name in frame.columns if name[0] == "c"]
    if CLASSES[task]:
        categorical.append("y")
    return Dataset("trial", *normalise("trial", frame, "y", categorical))


class Trial:
    """Calls a method on copies of a split's data.

    `changed` names the calls that wrote into them.
    """

    def __init__(self, method: Method, split: Split, rows: int | None = None) -> None:
        split = split.with_frames() if "frame" in method.reads else split
        self.method, self.split, self.changed = method, split, set[str]()
        data = split.data(method.trains_on, 0, range(3), method.stops_early)
        trains = [train.take(np.arange(len(train))[:rows]) for train in data.trains]
        self.data = SplitData((trains * 3)[:3], data.test, data.validation)
        if reason := method.unsupported(trains[0]):
            raise Unsupported(reason)
        self.pretrained = self.pretrain() if pretrains(method) and split.upstream_key else None

    def pretrain(self) -> Pretrained:
        upstream, validation = self.split.upstream()
        context = Context(0, validation=validation, shared=self.split.shared)
        with generators_restored():
            call = partial(calling.pretrain, self.method)
            state = self._watched("pretrain", call, upstream, context)
        try:
            state = safetensors.numpy.load(safetensors.numpy.save(state))
        except Exception as error:
            raise Fault(f"pretrain must return a dictionary of numeric arrays ({error})") from error
        return Pretrained(state, *self.split.upstream_layout())

    def fit(self, subset: int = 0, seed: int = 1) -> Predictor:
        train = self.data.trains[subset]
        if calling.nothing_to_learn(self.method, train):
            raise Unsupported("the harness predicts the prior here")

        def fitted(train: Table, context: Context) -> Predictor:
            return next(calling.fit(self.method, [train], [context], stacked=False))

        with generators_restored():
            predict: Predictor = self._watched("fit", fitted, train, self._context(seed))
        if not callable(predict):
            raise Fault(f"fit must return a function of rows, and returned {type(predict)}")
        return predict

    def fit_many(self, seeds: Sequence[int]) -> list[NDArray[np.float64]]:
        """Fit a model on each support set, and return its predictions, made right after its fit."""

        def answers(trains: list[Table], contexts: list[Context]) -> list[NDArray[np.float64]]:
            return list(map(self.answer, calling.fit(self.method, trains, contexts)))

        contexts = [self._context(seed) for seed in seeds]
        with generators_restored():
            return list(self._watched("fit_many", answers, self.data.trains, contexts))

    def answer(self, predict: Predictor, rows: Rows | None = None) -> NDArray[np.float64]:
        """Return validated predictions for these rows, or by default for the test rows."""
        test = self.data.test
        rows = test if rows is None else rows
        prediction = self._watched("predict", predict, without_labels(rows))
        return checked(prediction, len(rows), len(test.target.classes)).values

    def _context(self, seed: int) -> Context:
        split, reads = self.split, self.method.reads
        return Context(
            seed,
            validation=self.data.validation,
            pretrained=self.pretrained,
            shared=split.shared,
            upstream=split.upstream()[0] if "upstream" in reads and split.upstream_key else None,
            unlabelled=split.unlabelled() if "unlabelled" in reads else None,
        )

    def _watched(self, name: str, call: Callable[..., Any], *arguments: Any) -> Any:
        copies = copy.deepcopy(arguments)
        result = call(*copies)
        if digest(_arrays(copies)) != digest(_arrays(arguments)):
            self.changed.add(name)
        return result


def _arrays(value: Any) -> list[NDArray[Any]]:
    if isinstance(value, Rows | Context | Pretrained):
        value = vars(value)
    if isinstance(value, pd.DataFrame):
        return [np.frombuffer(value.to_csv().encode(), np.uint8)]
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [array for part in value for array in _arrays(part)]
    return [value] if isinstance(value, np.ndarray) else []
