"""XGBoost, with settings that can split a few rows."""

from typing import ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from fewtab import Context, Method, Predictor, Table, fit_estimator


class XGBoostFewRows(Method):
    """XGBoost's boosted trees on one-hot columns, kept small and made to differ from each other.

    Args:
        n_estimators: The number of boosting rounds.
        max_depth: The greatest depth of a tree.
        learning_rate: The factor on each tree's output.
        min_child_weight: The least sum of Hessians in a leaf.
        reg_lambda: The L2 penalty on each leaf's output.
        subsample: The share of the rows that each tree learns from.
        colsample_bynode: The share of the columns that each split may use.
    """

    n_estimators: PositiveInt = 100
    max_depth: PositiveInt = 2
    learning_rate: PositiveFloat = 0.05
    min_child_weight: NonNegativeFloat = 0.0
    reg_lambda: NonNegativeFloat = 3.0
    subsample: float = Field(default=0.7, gt=0, le=1)
    colsample_bynode: float = Field(default=0.2, gt=0, le=1)

    devices = ("cpu",)
    reads = ()
    quick: ClassVar = {"n_estimators": 20}

    def fit(self, train: Table, context: Context) -> Predictor:
        """Fit the trees, on one thread.

        Args:
            train: The labelled rows.
            context: The run's seed.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from xgboost import XGBClassifier, XGBRegressor

        kind = XGBClassifier if train.target.classes else XGBRegressor
        model = kind(**self.model_dump(), max_bin=64, n_jobs=1, random_state=context.seed)
        return fit_estimator(model, train, standard_target=True)
