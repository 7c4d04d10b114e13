"""scikit-learn's support vector machine, with its defaults."""

from pydantic import PositiveFloat

from fewtab import Context, Method, Predictor, Table, fit_estimator


class SVM(Method):
    """It gives no probabilities, as fitting them on a few shots costs accuracy."""

    C: PositiveFloat = 1.0

    devices = ("cpu",)
    deterministic = True
    only_ranks = True

    def fit(self, train: Table, context: Context) -> Predictor:
        from sklearn.svm import SVC, SVR

        kind = SVC if train.target.classes else SVR
        return fit_estimator(kind(C=self.C), train, standard_target=True)
