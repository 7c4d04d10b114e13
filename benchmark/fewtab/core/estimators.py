"""scikit-learn estimators as methods."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from fewtab.core.method import Context, Method, Prediction, Predictor, Ranking
from fewtab.core.scaling import TargetScale, scale_of
from fewtab.core.table import Rows, Table
from fewtab.utils.errors import InputError, unknown


def fit_estimator(
    estimator: Any,
    train: Table,
    inputs: Callable[[Rows], Any] = Rows.one_hot,
    standard_target: bool = False,
) -> Predictor:
    """Fit anything with scikit-learn's interface, and predict over the full list of classes.

    `standard_target` fits a regression target in standard units, for estimators with absolute
    thresholds: SVR ignores errors below 0.1, and XGBoost gains below 1e-6.
    """
    if not train.target.classes:
        scale = scale_of(train) if standard_target else TargetScale()
        estimator.fit(inputs(train), scale.apply(train.y))
        return lambda rows: scale.undo(estimator.predict(inputs(rows)))

    # XGBoost wants labels without gaps, and a rare class can be absent from the training rows.
    present, labels = np.unique(train.y, return_inverse=True)
    estimator.fit(inputs(train), labels)

    def widened(scores: np.ndarray) -> np.ndarray:
        if len(present) == len(train.target.classes):
            return scores
        return np.asarray(scores @ np.eye(len(train.target.classes))[present])

    def predict(rows: Rows) -> Prediction:
        x = inputs(rows)
        if hasattr(estimator, "predict_proba"):
            return widened(estimator.predict_proba(x))
        chosen = estimator.predict(x)
        if not hasattr(estimator, "decision_function"):
            return Ranking(present[chosen], widened(np.eye(len(present))[chosen]))
        margins = estimator.decision_function(x)
        scores = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        return Ranking(present[chosen], widened(scores))

    return predict


class Estimator(Method):
    """A scikit-learn class with its arguments. The run's seed becomes its `random_state`."""

    factory: ClassVar[Any]
    arguments: dict[str, Any]

    def fit(self, train: Table, context: Context) -> Predictor:
        estimator = self.factory(**self.arguments)
        seeds = {
            name: context.seed for name in estimator.get_params() if name.endswith("random_state")
        }
        return fit_estimator(estimator.set_params(**seeds), train)


def adapt(factory: Any, arguments: dict[str, Any]) -> Method:
    """Wrap an estimator's class, refusing arguments that it does not take."""
    from sklearn.base import is_classifier, is_regressor

    if "random_state" in arguments:
        raise InputError("random_state is set from each run's seed; use --base-seed to change it.")
    try:
        estimator = factory()
        for name in arguments.keys() - estimator.get_params().keys():
            raise unknown(f"parameter of {factory.__name__}", name, estimator.get_params())
        estimator.set_params(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make {factory.__name__}: {error}") from error
    if not (is_classifier(estimator) or is_regressor(estimator)):
        raise InputError(f"{factory.__name__} is neither a classifier nor a regressor.")
    tasks = ("binary", "multiclass") if is_classifier(estimator) else ("regression",)
    namespace = {"factory": factory, "tasks": tasks, "__module__": __name__}
    namespace["only_ranks"] = not hasattr(estimator, "predict_proba")
    method: Method = type(factory.__name__, (Estimator,), namespace)(arguments=arguments)
    return method
