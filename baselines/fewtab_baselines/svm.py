"""scikit-learn's support vector machine, with its defaults."""

from pydantic import PositiveFloat

from fewtab import Context, Method, Predictor, Table, fit_estimator


class SVM(Method):
    """A support vector machine. It only ranks, as calibrating on a few shots costs accuracy.

    Args:
        C: The inverse of the L2 penalty's strength.
    """

    C: PositiveFloat = 1.0

    devices = ("cpu",)
    reads = ()
    deterministic = True
    only_ranks = True

    def fit(self, train: Table, context: Context) -> Predictor:
        """Fit an RBF-kernel machine on one-hot columns.

        Args:
            train: The labelled rows.
            context: Unused.

        Returns:
            A function from `Rows` to a `Ranking`, or to numbers (rows,).
        """
        from sklearn.svm import SVC, SVR

        kind = SVC if train.target.classes else SVR
        return fit_estimator(kind(C=self.C), train, standard_target=True)
