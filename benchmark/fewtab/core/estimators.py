"""Fitting an estimator inside a method."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from fewtab.core.method import Prediction, Predictor, Ranking
from fewtab.core.scaling import TargetScale, scale_of
from fewtab.core.table import Rows, Table


def fit_estimator(
    estimator: Any,
    train: Table,
    inputs: Callable[[Rows], Any] = Rows.one_hot,
    standard_target: bool = False,
) -> Predictor:
    """Fit anything with scikit-learn's interface, and predict over the full list of classes.

    Args:
        estimator: An unfitted classifier or regressor, whichever suits `train`.
        train: The labelled rows.
        inputs: Makes the estimator's X, (rows, features), from rows.
        standard_target: Fit a regression target in standard units, for estimators with absolute
            thresholds: SVR ignores errors below 0.1, and XGBoost gains below 1e-6.

    Returns:
        A predictor, for `Method.fit` to return. It gives probabilities (rows, classes) where the
        estimator has them, and else a `Ranking`, or numbers (rows,) in the target's units.
    """
    if not train.target.classes:
        scale = scale_of(train) if standard_target else TargetScale()
        estimator.fit(inputs(train), scale.apply(train.y))
        return lambda rows: scale.undo(estimator.predict(inputs(rows)))

    # XGBoost wants labels without gaps, and a rare class can be absent from the training rows.
    present, labels = np.unique(train.y, return_inverse=True)
    complete = len(present) == len(train.target.classes)
    _respell_penalty(estimator)
    estimator.fit(inputs(train), labels)

    def widened(scores: np.ndarray) -> np.ndarray:
        if complete:
            return scores
        return np.asarray(scores @ np.eye(len(train.target.classes))[present])

    def predict(rows: Rows) -> Prediction:
        x = inputs(rows)
        if hasattr(estimator, "predict_proba"):
            return widened(estimator.predict_proba(x))
        chosen = np.asarray(estimator.predict(x))
        if chosen.min(initial=0) < 0:  # as an index, it would stand for the last class
            raise ValueError(f"the estimator predicted {chosen.min()}, which is not a class")
        if not hasattr(estimator, "decision_function"):
            return Ranking(present[chosen], widened(np.eye(len(present))[chosen]))
        margins = estimator.decision_function(x)
        scores = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return Ranking(chosen if complete else present[chosen], widened(scores))

    return predict


def _respell_penalty(estimator: Any) -> None:
    """Give a logistic regression its `C` as `alpha`, where scikit-learn has that parameter.

    From version 1.10 it deprecates `C` for `alpha = 1 / C`, which earlier versions lack. So a
    method can set `C`, and run without a warning on both.
    """
    linear = sys.modules.get("sklearn.linear_model")
    if not (linear and type(estimator) is linear.LogisticRegression):
        return
    given, defaults = estimator.get_params(), linear.LogisticRegression().get_params()
    if "alpha" in given and given["alpha"] == defaults["alpha"] and given["C"] != defaults["C"]:
        estimator.set_params(alpha=1 / given["C"], C=defaults["C"])
