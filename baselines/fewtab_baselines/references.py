"""The reference rows, which show what is possible with no shots and with all training rows."""

import numpy as np

from fewtab import Context, Method, Predictor, Rows, Table, fit_estimator


class Constant(Method):
    """Predicts the upstream class frequencies, and so the majority class, or the upstream mean."""

    devices = ("cpu",)
    reads = ()
    trains_on = "upstream-labels"

    def fit(self, train: Table, context: Context) -> Predictor:
        """Take the class frequencies or the mean.

        Args:
            train: The rows whose labels are counted.
            context: Unused.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        prior = train.prior()
        return lambda rows: np.broadcast_to(prior, (len(rows), *prior.shape))


class BoostedTrees(Method):
    """scikit-learn's histogram gradient boosting, with its defaults."""

    devices = ("cpu",)
    reads = ()

    def fit(self, train: Table, context: Context) -> Predictor:
        """Fit the trees, with categories as codes.

        Args:
            train: The labelled rows.
            context: The run's seed.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        kind = (
            HistGradientBoostingClassifier
            if train.target.classes
            else HistGradientBoostingRegressor
        )
        # The trees take at most 255 levels as categories, and see a longer list as ordered codes.
        categorical = [c.levels is not None and c.size <= 255 for c in train.columns]
        model = kind(categorical_features=categorical, random_state=context.seed)
        return fit_estimator(model, train, Rows.with_codes, standard_target=True)


class UpstreamOnly(BoostedTrees):
    """Boosted trees trained on the upstream rows' shared columns, with no shots."""

    trains_on = "upstream-shared"


class FullData(BoostedTrees):
    """Boosted trees trained on the downstream columns of all training rows."""

    trains_on = "all-training-rows"
