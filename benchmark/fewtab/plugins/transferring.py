"""Lets a method that knows only one table use the upstream one, by pooling or by stacking.

A change here that moves a score needs a new version of `estimators` in `planning/versions.py`.
"""

from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from pydantic import PositiveInt, SerializeAsAny

from fewtab.core import calling
from fewtab.core.method import Context, Method, Predictor, Ranking, pretrains
from fewtab.core.scaling import scale_of
from fewtab.core.table import MISSING, Column, Rows, Table
from fewtab.utils.errors import InputError, Unsupported

R = TypeVar("R", bound=Rows)

#: The declarations that the wrapped method passes on.
DECLARED = (
    "tasks", "max_classes", "max_columns", "max_rows", "devices", "only_ranks", "rowwise",
    "requires", "weights", "slow",
)  # fmt: skip
#: Probabilities are raised to this before their logarithms become columns.
LEAST_PROBABILITY = 0.01


class Transferring(Method):
    """A method with a sample of the upstream rows to help it.

    Args:
        method: The method that does the fitting.
        transfer: With `pooled`, it is fitted once, on both tables' rows. With `stacked`, it is
            fitted on the upstream rows, and then on the support set with the first fit's
            predictions as further columns.
        transfer_rows: The most upstream rows that it is given.
    """

    method: SerializeAsAny[Method]
    transfer: Literal["pooled", "stacked"]
    transfer_rows: PositiveInt = 1000

    reads = ("upstream",)

    def files(self) -> list[Path]:
        return self.method.files()

    def unavailable(self, name: str) -> str | None:
        return self.method.unavailable(name)

    def unsupported(self, train: Table) -> str | None:
        return self.method.unsupported(train)

    def fit(self, train: Table, context: Context) -> Predictor:
        upstream = context.upstream
        if upstream is None:
            raise Unsupported("it needs an upstream table")
        if not context.shared:
            raise Unsupported("the tables share no column")
        upstream, context = upstream.select(context.shared), replace(context, upstream=None)
        if self.transfer == "stacked":
            return self._stacked(train, upstream, context)
        if upstream.target != train.target:
            raise Unsupported("the upstream table has another target")
        return self._pooled(train, upstream, context)

    def _pooled(self, train: Table, upstream: Table, context: Context) -> Predictor:
        """Give the upstream rows the support set's class frequencies, or its level and scale.

        They lack the columns that are not shared, and a flag says which table a row is from.
        """
        room = (self.max_rows or np.inf) - len(train)
        upstream = _sample(upstream, int(min(self.transfer_rows, room)), train, context.seed)
        y = upstream.y
        if not train.target.classes:
            y = scale_of(train).undo(scale_of(upstream).apply(y))

        def flagged(rows: R, flag: int = 1) -> R:
            return _with_numbers(rows, np.full((len(rows), 1), flag), "is downstream")

        old, new = flagged(_laid_out_as(upstream, train), 0), flagged(train)
        both = replace(
            new,
            numbers=np.vstack([old.numbers, new.numbers]),
            codes=np.vstack([old.codes, new.codes]),
            y=np.concatenate([y, train.y]),
        )
        predict = self._fitted(both, context)
        return lambda rows: predict(flagged(rows))

    def _stacked(self, train: Table, upstream: Table, context: Context) -> Predictor:
        size = min(self.transfer_rows, self.max_rows or self.transfer_rows)
        upstream = _sample(upstream, size, None, context.seed)
        predict_upstream, scale = self._fitted(upstream, context), scale_of(upstream)

        def extended(rows: R) -> R:
            found = predict_upstream(_laid_out_as(rows, upstream))
            if not upstream.target.classes:
                scores = scale.apply(np.asarray(found))[:, None]
            else:
                if isinstance(found, Ranking):
                    scores = np.asarray(found.scores)
                else:
                    scores = np.log(np.asarray(found).clip(min=LEAST_PROBABILITY))
                scores = scores - scores.mean(axis=1, keepdims=True)
                scores = 2 * scores[:, 1:] if upstream.target.task == "binary" else scores
            return _with_numbers(rows, scores, "upstream score")

        predict = self._fitted(extended(train), context)
        return lambda rows: predict(extended(rows))

    def _fitted(self, table: Table, context: Context) -> Predictor:
        if reason := self.method.unsupported(table):
            raise Unsupported(reason)
        if calling.nothing_to_learn(self.method, table):
            return calling.prior(table)
        return self.method.fit(table, context)


def wrapper_of(method: Method, name: str) -> type[Transferring]:
    """Make the class that wraps this method, and declares what it declares."""
    if pretrains(method) or method.reads or method.trains_on != "train":
        raise InputError(
            f"{name} cannot take `transfer`, which is for a method that reads nothing but its "
            "encoded training rows."
        )
    declared = {key: getattr(method, key) for key in DECLARED}
    return type(Transferring.__name__, (Transferring,), declared | {"__module__": __name__})


def _sample(upstream: Table, size: int, like: Table | None, seed: int) -> Table:
    """Draw at most `size` rows, and for classification keep the class frequencies of `like`."""
    order = np.random.default_rng(seed).permutation(len(upstream))
    if like is None or not like.target.classes:
        return upstream.take(order[: max(size, 1)])
    members = [order[upstream.y[order] == label] for label in range(like.target.outputs)]
    shares = like.prior()
    sizes = [len(rows) / share for rows, share in zip(members, shares, strict=True) if share]
    total = min([size, *filter(None, sizes)])
    parts = [rows[: int(total * share)] for rows, share in zip(members, shares, strict=True)]
    return upstream.take(np.concatenate(parts))


def _laid_out_as(rows: Rows, like: Rows) -> Rows:
    """Give rows another table's columns. A column or a level that they cannot fill is missing."""
    given = dict(zip((c.name for c in rows.columns), [*rows.numbers.T, *rows.codes.T], strict=True))
    values = np.full((len(rows), len(like.columns)), MISSING, np.float32)
    for i, column in enumerate(like.columns):
        if column.name in given:
            known = column.levels is None or given[column.name] < column.size
            values[:, i] = np.where(known, given[column.name], MISSING)
    numbers, codes = np.hsplit(values, [like.numbers.shape[1]])
    return Rows(numbers, codes.astype(np.int64), like.columns)


def _with_numbers(rows: R, numbers: np.ndarray, name: str) -> R:
    columns = (*(Column(f"({name} {i})") for i in range(numbers.shape[1])), *rows.columns)
    numbers = np.hstack([numbers, rows.numbers], dtype=np.float32)
    return replace(rows, numbers=numbers, columns=columns)
