"""Boosted trees on the upstream rows and the support set together."""

from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from scipy.special import softmax

from fewtab import Context, Method, Predictor, Rows, Table, Unsupported, scale_of
from fewtab_baselines import boosting

#: A tree may use half of the columns, but no more than this, which bounds a wide table's cost.
COLUMNS_PER_TREE = 16


class PooledTrees(Method):
    """LightGBM on the upstream and support rows together.

    Its inputs are the downstream columns, and a flag that says which table a row is from. The
    upstream rows are weighted to the support set's class frequencies. Each table's regression
    target is standardised by its own rows.

    Args:
        n_estimators: The number of boosting rounds.
        num_leaves: The most leaves in a tree.
        learning_rate: The factor on each tree's output.
        min_child_samples: The fewest rows in a leaf. A smaller support set gets no leaf of its
            own, so its unseen columns are not used.
        support_weight: How many upstream rows a support row counts as. By default, the fourth root
            of the ratio of the tables' sizes, and at least 1.
    """

    n_estimators: PositiveInt = 50
    num_leaves: int = Field(default=16, ge=2)
    learning_rate: PositiveFloat = 0.15
    min_child_samples: PositiveInt = 20
    support_weight: PositiveFloat | None = None

    devices = ("cpu",)
    reads = ("upstream",)
    quick: ClassVar = {"n_estimators": 10}

    def fit(self, train: Table, context: Context) -> Predictor:
        """Fit the trees, on one thread. Upstream rows have missing values in the unseen columns.

        Args:
            train: The labelled rows.
            context: The seed, the upstream rows and the shared columns.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        import lightgbm

        upstream, target, scale = context.upstream, train.target, scale_of(train)
        if upstream is None:
            raise Unsupported("it needs an upstream table")
        if not context.shared:
            raise Unsupported("the tables share no column")
        if upstream.target != target:
            raise Unsupported("the upstream table has another target")
        names = [column.name for column in train.columns]

        def inputs(rows: Rows, downstream: bool = True) -> np.ndarray:
            return np.column_stack([boosting.by_name(rows, names), np.full(len(rows), downstream)])

        pooled = lightgbm.Dataset(
            np.vstack([inputs(upstream, downstream=False), inputs(train)]),
            np.concatenate([scale_of(upstream).apply(upstream.y), scale.apply(train.y)]),
            weight=self.row_weights(upstream, train),
            categorical_feature=boosting.categorical_among(train, names),
        )
        parameters = {
            "num_leaves": self.num_leaves,
            "learning_rate": self.learning_rate,
            "min_child_samples": self.min_child_samples,
            "colsample_bytree": min(0.5, COLUMNS_PER_TREE / len(names)),
            "reg_lambda": 1.0,
            "max_bin": 63,
        }
        trees = lightgbm.train(
            boosting.settings(target, context.seed) | parameters, pooled, self.n_estimators
        )
        if target.classes:
            return lambda rows: softmax(boosting.outputs(trees, inputs(rows), target), axis=1)
        return lambda rows: scale.undo(boosting.outputs(trees, inputs(rows), target)[:, 0])

    def row_weights(self, upstream: Table, train: Table) -> np.ndarray:
        """Weigh the pooled rows.

        Args:
            upstream: The upstream rows.
            train: The support set.

        Returns:
            The weights of the upstream rows, then those of the support set, (rows of both,).
        """
        weight = self.support_weight or max((len(upstream) / len(train)) ** 0.25, 1)
        balance = np.ones(len(upstream))
        if train.target.classes:
            balance = train.prior()[upstream.y] / upstream.prior()[upstream.y]
        return np.concatenate([balance, np.full(len(train), weight)])
