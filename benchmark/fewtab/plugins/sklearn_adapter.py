"""scikit-learn estimators as methods."""

from typing import Any, ClassVar

from fewtab.core.estimators import fit_estimator
from fewtab.core.method import Context, Method, Predictor
from fewtab.core.table import Table
from fewtab.utils.errors import InputError, unknown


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
