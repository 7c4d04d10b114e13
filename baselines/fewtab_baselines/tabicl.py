"""TabICL version 2 (Qu et al. 2026), through its makers' package."""

from typing import ClassVar

from pydantic import PositiveInt

from fewtab import Context, Method, Predictor, Rows, Table, Weights, fit_estimator

HUB = "https://huggingface.co/jingang/TabICL/resolve/main"
FILES = ("tabicl-classifier-v2-20260212.ckpt", "tabicl-regressor-v2-20260212.ckpt")


class TabICL(Method):
    """A pre-trained transformer that embeds each row, and predicts from the training rows.

    Args:
        n_estimators: The size of its ensemble. By default, the package's choice.
    """

    n_estimators: PositiveInt | None = None

    devices = ("cpu", "cuda")
    reads = ()
    quick: ClassVar = {"n_estimators": 1}
    slow = True
    requires: ClassVar = {"tabicl": "pip install tabicl", "torch": "pip install torch"}
    weights = tuple(Weights(file, f"{HUB}/{file}") for file in FILES)

    def fit(self, train: Table, context: Context) -> Predictor:
        """Give the model its training rows as context. No weight changes.

        Args:
            train: The labelled rows.
            context: The seed and the device.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from tabicl import TabICLClassifier, TabICLRegressor

        regression = not train.target.classes
        classifier, regressor = self.weights
        model = (TabICLRegressor if regression else TabICLClassifier)(
            model_path=(regressor if regression else classifier).path,
            allow_auto_download=False,
            device=context.device,
            use_amp=False,  # by default it depends on the hardware and the table's size
            use_fa3=False,
            random_state=context.seed,
            **self.model_dump(exclude_none=True),
        )
        return fit_estimator(model, train, Rows.with_codes, standard_target=True)
