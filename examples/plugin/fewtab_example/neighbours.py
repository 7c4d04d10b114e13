"""A method that wraps an estimator, so that it can cap `k` at the number of training rows."""

from pydantic import PositiveInt

from fewtab import Context, Method, Predictor, Table, fit_estimator


class Neighbours(Method):
    k: PositiveInt = 3
    deterministic = True

    def fit(self, train: Table, context: Context) -> Predictor:
        from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

        kind = KNeighborsClassifier if train.target.classes else KNeighborsRegressor
        return fit_estimator(kind(min(self.k, len(train))), train)
