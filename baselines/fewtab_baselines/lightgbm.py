"""LightGBM, with defaults for few rows."""

from typing import ClassVar

from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import softmax

from fewtab import Context, Method, Predictor, Table, scale_of
from fewtab_baselines import boosting


class LightGBM(Method):
    """LightGBM's boosted trees on one-hot columns.

    Args:
        n_estimators: The number of boosting rounds.
        num_leaves: The most leaves in a tree.
        learning_rate: The factor on each tree's output.
        min_child_samples: The fewest rows in a leaf. By default it is a fifth of the average class
            size, between 1 and the library's default of 20. With 20, fewer than 40 rows cannot be
            split.
        colsample_bytree: The share of the columns that each tree may use.
        extra_trees: Try one random threshold for each column, in place of all.
    """

    n_estimators: PositiveInt = 100
    num_leaves: int = Field(default=8, ge=2)
    learning_rate: PositiveFloat = 0.05
    min_child_samples: PositiveInt | None = None
    colsample_bytree: float = Field(default=0.3, gt=0, le=1)
    extra_trees: bool = True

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
        import lightgbm

        target, scale = train.target, scale_of(train)
        leaf = self.min_child_samples or min(max(len(train) // (5 * target.outputs), 1), 20)
        parameters = self.model_dump(exclude={"n_estimators"}) | {
            "min_child_samples": leaf,
            "min_data_in_bin": 1,
            "max_bin": 63,
        }
        trees = lightgbm.train(
            boosting.settings(target, context.seed) | parameters,
            lightgbm.Dataset(train.one_hot(), scale.apply(train.y)),
            self.n_estimators,
        )
        if target.classes:
            return lambda rows: softmax(boosting.outputs(trees, rows.one_hot(), target), axis=1)
        return lambda rows: scale.undo(boosting.outputs(trees, rows.one_hot(), target)[:, 0])
