"""TabNet (Arik and Pfister 2021), through pytorch-tabnet, with that package's defaults."""

import contextlib
import io
import warnings
from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from fewtab import Context, Method, Predictor, Table, scale_of


class TabNet(Method):
    """A network that selects columns by sparse attention at each of several steps.

    Args:
        width: The width of the decision and attention layers, `n_d` and `n_a`.
        steps: The number of decision steps.
        learning_rate: Adam's learning rate.
        epochs: The most epochs.
        patience: The epochs without a better validation score after which training stops.
        batch_size: The rows of one optimiser step.
    """

    width: PositiveInt = 8
    steps: PositiveInt = 3
    learning_rate: PositiveFloat = 2e-2
    epochs: PositiveInt = 100
    patience: PositiveInt = 10
    batch_size: PositiveInt = 1024

    devices = ("cpu", "cuda")
    reads = ()
    requires: ClassVar = {"pytorch_tabnet": "pip install pytorch-tabnet"}
    stops_early = True
    quick: ClassVar = {"epochs": 2}

    def fit(self, train: Table, context: Context) -> Predictor:
        """Train the network. With validation rows, log each epoch's score on them and stop early.

        Args:
            train: The labelled rows.
            context: The seed, the device and any validation rows.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        import torch
        from pytorch_tabnet.tab_model import TabNetClassifier, TabNetRegressor

        classes, scale = len(train.target.classes), scale_of(train)

        def arrays(table: Table) -> tuple[Any, Any]:
            return table.with_codes(), table.y if classes else scale.apply(table.y)[:, None]

        # BatchNorm cannot take a last batch of one row, and dropping it would lose a small table.
        size = next(n for n in range(max(self.batch_size, 2), 2**31) if len(train) % n != 1)
        validation = context.validation
        if validation and classes:  # the package refuses a class that it has not trained on
            validation = validation.take(np.flatnonzero(np.isin(validation.y, train.y)))
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            model = (TabNetClassifier if classes else TabNetRegressor)(
                n_d=self.width,
                n_a=self.width,
                n_steps=self.steps,
                cat_idxs=list(range(train.numbers.shape[1], len(train.columns))),
                cat_dims=[column.size for column in train.categorical],
                optimizer_fn=torch.optim.Adam,
                optimizer_params={"lr": self.learning_rate},
                seed=context.seed,
                device_name=context.device,
                verbose=0,
            )
            model.fit(
                *arrays(train),
                eval_set=[arrays(validation)] if validation else [],
                max_epochs=self.epochs,
                patience=self.patience,
                batch_size=size,
                drop_last=False,
                compute_importance=False,
            )
        history = model.history.history  # the package chooses one validation metric by the task
        for score in history.get("val_0_auc", []):
            context.log(validation_auroc=score)
        for score in history.get("val_0_accuracy", []):
            context.log(validation_accuracy=score)
        for score in history.get("val_0_mse", []):
            context.log(validation_rmse=np.sqrt(score) * scale.deviation)
        if not classes:
            return lambda rows: scale.undo(model.predict(rows.with_codes())[:, 0])
        return lambda rows: model.predict_proba(rows.with_codes()) @ np.eye(classes)[model.classes_]
