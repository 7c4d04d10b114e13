"""XGBoost, with its defaults."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from fewtab import Context, Method, Predictor, Table, fit_estimator


class XGBoost(Method):
    n_estimators: PositiveInt = 100
    max_depth: PositiveInt = 6
    learning_rate: PositiveFloat = 0.3
    #: At 1, a tree cannot split fewer than 4 rows a class.
    min_child_weight: NonNegativeFloat = 1.0

    devices = ("cpu",)
    deterministic = True

    def fit(self, train: Table, context: Context) -> Predictor:
        from xgboost import XGBClassifier, XGBRegressor

        kind = XGBClassifier if train.target.classes else XGBRegressor
        return fit_estimator(kind(**self.model_dump(), n_jobs=1), train, standard_target=True)
