"""Converts an OpenML task and its raw table into a dataset with official folds."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fewtab.config.tables import OwnTable, check_limits, folded, tidy
from fewtab.datasets.dataset import Dataset, Fold
from fewtab.datasets.raw import RawTable
from fewtab.datasets.tasks.task import OfficialTask
from fewtab.datasets.user.columns import Hints, type_columns
from fewtab.datasets.user.frames import matching_columns
from fewtab.datasets.user.inference import to_dataset
from fewtab.utils.errors import InputError


def task_dataset(name: str, task: OfficialTask, raw: RawTable, options: OwnTable) -> Dataset:
    """Build a task's dataset.

    Column types are inferred as for a user's table, but without the checks for mistakes in a
    hand-made file.
    """
    check_limits(name, rows=len(raw.frame), columns=raw.frame.shape[1], values=raw.frame.size)
    _refuse_disagreement(options, task)
    if task.target not in raw.frame:
        raise InputError(
            f"The target of {options.source}, {task.target}, is not among the usable columns of "
            f"OpenML's dataset {task.dataset_id}."
        )
    frame = raw.frame.set_axis(column_names(task, raw), axis=1).reset_index(drop=True)
    options = options.model_copy(
        update={"target": task.target, "task": task.kind, "decimal": options.decimal or "."}
    )
    categorical = (*options.categorical, *_unclear(frame, options))
    dataset, kept = to_dataset(name, frame, options.model_copy(update={"categorical": categorical}))
    return replace(
        dataset,
        folds=_renumbered(name, task.folds, kept, len(frame)),
        family=f"openml:{task.dataset_id}",
        warnings=(*raw.warnings, *dataset.warnings),
    )


def column_names(task: OfficialTask, raw: RawTable) -> list[str]:
    """Return tidy column names.

    A name that clashes with the target or an earlier column gets a number.
    """
    names, taken = [], {folded(task.target)}
    for column in raw.frame.columns:
        name, count = tidy(column), 1
        while column != task.target and folded(name) in taken:
            count += 1
            name = f"{tidy(column)} ({count})"
        names.append(name)
        taken.add(folded(name))
    return names


def _refuse_disagreement(options: OwnTable, task: OfficialTask) -> None:
    instead = f"or use its table without the official folds: openml:{task.dataset_id}."
    if options.target is not None and folded(options.target) != folded(task.target):
        raise InputError(
            f"The target of {options.source} is {task.target}, not {options.target}. "
            f"Leave out --target, {instead}"
        )
    if options.task not in (None, task.kind):
        raise InputError(
            f"{options.source} is a {task.kind} task, not {options.task}. "
            f"Leave out --task, {instead}"
        )


def _unclear(frame: pd.DataFrame, options: OwnTable) -> list[str]:
    """Return the columns whose dates can be read in two ways.

    They are read as categories, since a suite must run without options.
    """
    declared = matching_columns(frame, [*options.categorical, *options.numeric, options.target])
    text = frame.drop(columns=list(declared)).select_dtypes(exclude=["number", "category"])
    hints = Hints(decimal=options.decimal, date_order=options.date_order)
    return [one.column for one in type_columns(text, hints).findings if one.cause == "order"]


def _renumbered(
    name: str, folds: tuple[Fold, ...], kept: NDArray[np.int64], rows: int
) -> tuple[Fold, ...]:
    """Convert the folds' row ids, which count all `rows`, into positions among the `kept` rows."""
    position = np.full(rows, -1, np.int64)
    position[kept] = np.arange(len(kept))
    result = []
    for index, fold in enumerate(folds):
        train, test = position[fold.train], position[fold.test]
        train, test = train[train >= 0], test[test >= 0]
        if not len(train) or not len(test):
            part = "test" if len(train) else "training"
            raise InputError(f"{name}: no {part} row of official fold {index} has a label.")
        result.append(Fold(train, test))
    return tuple(result)
