"""Fits an estimator to a partly labelled table, and judges it beside two simpler answers."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fewtab.core.table import Table
from fewtab.sklearn_api import frames
from fewtab.sklearn_api.estimators import Learner
from fewtab.sklearn_api.predicting import quality
from fewtab.sklearn_api.predicting.quality import Errors
from fewtab.sklearn_api.pretraining import PretrainedModel
from fewtab.sklearn_api.problem import MOST_UNLABELLED, sample_of

#: The default methods, for a user who has an old table and for one who has none. Of their kinds,
#: they lead the arena, or tie for its lead, where the labelled rows are drawn at random.
WITH_OLD_TABLE = "blend"
WITHOUT_OLD_TABLE = "xgboost-few-rows"


@dataclass(frozen=True)
class Verdict:
    """The errors of the method and of its rivals, or else why the rows are too few to tell."""

    too_few: str | None = None
    errors: Errors | None = None
    constant: Errors | None = None
    without_old_table: Errors | None = None


def fit_and_judge(
    learner: Learner,
    features: pd.DataFrame,
    labels: "pd.Series[Any]",
    upstream: Table | None = None,
    rivals: bool = True,
) -> Verdict:
    """Fit the learner, and cross-validate it on the rows that have a label.

    `upstream` holds the old table's rows, for a method that reads them.
    """
    blank = labels.isna().to_numpy()
    others = sample_of(np.flatnonzero(blank), MOST_UNLABELLED, seed=0)
    rows = np.concatenate([np.flatnonzero(~blank), others])
    x, y = features.iloc[rows], labels.iloc[rows]
    problem = learner._prepare(x, y)
    problem = replace(problem, context=replace(problem.context, upstream=upstream))
    learner._learn(problem)
    if reason := quality.why_too_few(problem):
        return Verdict(reason)
    folds, alone = quality.folds_of(problem), None
    with frames.value_errors(), warnings.catch_warnings(action="ignore"):  # the fit gave them
        errors = quality.cross_validate(problem, folds)
        if rivals and isinstance(learner.method, PretrainedModel):
            plain = {"method": WITHOUT_OLD_TABLE, "parameters": None, "match": ()}
            rival = type(learner)(**learner.get_params(deep=False) | plain)._prepare(x, y)
            alone = quality.cross_validate(replace(rival, groups=problem.groups), folds)
    return Verdict(None, errors, quality.of_a_constant(problem, folds), alone)
