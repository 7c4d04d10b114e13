"""scikit-learn's random forest."""

from typing import ClassVar

from pydantic import PositiveInt

from fewtab import Context, Method, Predictor, Table, fit_estimator


class RandomForest(Method):
    """A random forest on one-hot columns.

    A split chooses among the square root of the number of columns, or a third for regression.

    Args:
        n_estimators: The number of trees.
        min_samples_leaf: The fewest rows in a leaf.
    """

    n_estimators: PositiveInt = 100
    min_samples_leaf: PositiveInt = 1

    devices = ("cpu",)
    reads = ()
    quick: ClassVar = {"n_estimators": 10}

    def fit(self, train: Table, context: Context) -> Predictor:
        """Fit the trees, on one thread.

        Args:
            train: The labelled rows.
            context: The run's seed.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        parameters = self.model_dump() | {"random_state": context.seed}
        model = (
            RandomForestClassifier(**parameters)
            if train.target.classes
            else RandomForestRegressor(max_features=1 / 3, **parameters)
        )
        return fit_estimator(model, train, standard_target=True)
