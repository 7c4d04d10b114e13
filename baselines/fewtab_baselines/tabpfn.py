"""TabPFN version 2 (Hollmann et al. 2025). The TabToken paper's version 1 no longer runs."""

from typing import ClassVar

from pydantic import PositiveInt

from fewtab import Context, Method, Predictor, Rows, Table, Weights, fit_estimator

#: These checkpoints were trained only on synthetic tables. The package's default classifier was
#: also fine-tuned on real ones, which may include those that we test on.
FILES = {"clf": "tabpfn-v2-classifier.ckpt", "reg": "tabpfn-v2-regressor.ckpt"}


class TabPFN(Method):
    """A pre-trained transformer that predicts from the training rows in context.

    Args:
        n_estimators: The size of its ensemble. By default, the package's choice.
    """

    n_estimators: PositiveInt | None = None

    devices = ("cpu", "cuda")
    reads = ()
    quick: ClassVar = {"n_estimators": 1}
    rowwise = False  # its preprocessing looks at all the rows of a call
    slow = True
    max_classes = 10
    max_columns = 500
    max_rows = 10_000
    requires: ClassVar = {"tabpfn": "pip install tabpfn", "torch": "pip install torch"}
    weights = tuple(
        Weights(file, f"https://huggingface.co/Prior-Labs/TabPFN-v2-{kind}/resolve/main/{file}")
        for kind, file in FILES.items()
    )

    def fit(self, train: Table, context: Context) -> Predictor:
        """Give the model its training rows as context. No weight changes.

        Args:
            train: The labelled rows.
            context: The seed and the device.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        import torch
        from tabpfn import TabPFNClassifier, TabPFNRegressor

        regression = not train.target.classes
        classifier, regressor = self.weights
        # Given a path that does not exist, the package would download from hosts that it chooses.
        path = (regressor if regression else classifier).path.resolve(strict=True)
        model = (TabPFNRegressor if regression else TabPFNClassifier)(
            model_path=path,
            categorical_features_indices=list(range(train.numbers.shape[1], len(train.columns))),
            # The class's own limits apply instead, since the package's are lower on a CPU.
            ignore_pretraining_limits=True,
            device=context.device,
            inference_precision=torch.float32,  # by default it depends on the hardware
            random_state=context.seed,
            **self.model_dump(exclude_none=True),
        )
        return fit_estimator(model, train, Rows.with_codes, standard_target=True)
