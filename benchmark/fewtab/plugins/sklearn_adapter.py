"""scikit-learn estimators as methods."""

import difflib
import inspect
from typing import Any, ClassVar

from fewtab.core.estimators import fit_estimator
from fewtab.core.method import Context, Method, Predictor
from fewtab.core.table import Table
from fewtab.utils.errors import InputError, unknown

#: An argument whose similarity to a listed one reaches this ratio is taken for a misspelling.
MISSPELT = 0.82


class Estimator(Method):
    """A scikit-learn class with its arguments. The run's seed becomes its `random_state`."""

    factory: ClassVar[Any]
    #: The arguments that it takes through `**kwargs`, and so may ignore.
    unchecked: ClassVar[list[str]] = []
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

    for name in arguments:
        if name.endswith("random_state"):
            raise InputError(f"{name} is set from each run's seed; use --base-seed to change it.")
    try:
        unchecked = _unlisted(factory, arguments)
        estimator = factory(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make {factory.__name__}: {error}") from error
    if not (is_classifier(estimator) or is_regressor(estimator)):
        raise InputError(f"{factory.__name__} is neither a classifier nor a regressor.")
    tasks = ("binary", "multiclass") if is_classifier(estimator) else ("regression",)
    namespace = {"factory": factory, "tasks": tasks, "unchecked": unchecked, "__module__": __name__}
    namespace["only_ranks"] = not hasattr(estimator, "predict_proba")
    method: Method = type(factory.__name__, (Estimator,), namespace)(arguments=arguments)
    return method


def _unlisted(factory: Any, arguments: dict[str, Any]) -> list[str]:
    """Return the arguments that only `**kwargs` accepts, as in LightGBM's and XGBoost's classes."""
    signature = inspect.signature(factory).parameters.values()
    named = {one.name for one in signature if one.kind is not one.VAR_KEYWORD}
    listed = named | factory().get_params().keys()
    unlisted = sorted(arguments.keys() - listed)
    for name in unlisted:
        if len(named) == len(signature) or difflib.get_close_matches(name, listed, 1, MISSPELT):
            raise unknown(f"parameter of {factory.__name__}", name, listed)
    return unlisted
