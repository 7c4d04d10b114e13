"""XGBoost, with its defaults."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from fewtab import Context, Method, Predictor, Table, fit_estimator


class XGBoost(Method):
    """XGBoost's boosted trees on one-hot columns.

    Args:
        n_estimators: The number of boosting rounds.
        max_depth: The greatest depth of a tree.
        learning_rate: The factor on each tree's output.
        min_child_weight: The least sum of Hessians in a leaf. At 1, a tree cannot split fewer than
            4 rows a class.
    """

    n_estimators: PositiveInt = 100
    max_depth: PositiveInt = 6
    learning_rate: PositiveFloat = 0.3
    min_child_weight: NonNegativeFloat = 1.0

    devices = ("cpu",)
    reads = ()
    deterministic = True

    def fit(self, train: Table, context: Context) -> Predictor:
        """Fit the trees, on one thread.

        Args:
            train: The labelled rows.
            context: Unused.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from xgboost import XGBClassifier, XGBRegressor

        kind = XGBClassifier if train.target.classes else XGBRegressor
        return fit_estimator(kind(**self.model_dump(), n_jobs=1), train, standard_target=True)
