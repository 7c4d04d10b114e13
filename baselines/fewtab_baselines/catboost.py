"""CatBoost, with its defaults. It reads categories as codes."""

from typing import ClassVar

import pandas as pd
from pydantic import PositiveFloat, PositiveInt

from fewtab import Context, Method, Predictor, Rows, Table, fit_estimator


class CatBoost(Method):
    """CatBoost's boosted trees, with categories as codes.

    Args:
        iterations: The number of trees.
        depth: The depth of each tree.
        learning_rate: By default, CatBoost chooses it from the table's size.
    """

    iterations: PositiveInt = 1000
    depth: PositiveInt = 6
    learning_rate: PositiveFloat | None = None

    devices = ("cpu",)
    reads = ()
    quick: ClassVar = {"iterations": 20}

    def fit(self, train: Table, context: Context) -> Predictor:
        """Fit the trees, on one thread.

        Args:
            train: The labelled rows.
            context: The run's seed.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from catboost import CatBoostClassifier, CatBoostRegressor

        kind = CatBoostClassifier if train.target.classes else CatBoostRegressor
        model = kind(
            **self.model_dump(),
            cat_features=list(range(train.numbers.shape[1], len(train.columns))),
            random_seed=context.seed,
            thread_count=1,
            logging_level="Silent",
            allow_writing_files=False,
        )
        return fit_estimator(model, train, _frame, standard_target=True)


def _frame(rows: Rows) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate([*rows.numbers.T, *rows.codes.T])))
