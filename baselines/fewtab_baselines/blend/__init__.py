"""Ordinary models of the upstream table, corrected by a linear model of the support set."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar, TypeVar

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat
from scipy.special import softmax

from fewtab import (
    Column,
    Context,
    Method,
    Predictor,
    Rows,
    State,
    Table,
    TargetScale,
    fit_estimator,
    scale_of,
)
from fewtab_baselines.blend import correction
from fewtab_baselines.blend import upstream as models

Array = np.ndarray
R = TypeVar("R", bound=Rows)


class ShrunkLinear(Method):
    """Logistic or ridge regression whose weights are shrunk toward the upstream table's.

    If the upstream target is a different one, the upstream model's outputs are further inputs. With
    no shared column, the weights are shrunk toward zero.
    """

    devices = ("cpu",)
    reads = ()
    deterministic = True
    knows_shared = True

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Fit the upstream models on the shared columns.

        Args:
            upstream: The upstream training rows.
            context: The seed and the names of the shared columns.

        Returns:
            The models' weights, and the `target_scale`. With no shared column, only the latter.
        """
        state = {"target_scale": np.array(scale_of(upstream))}
        if not context.shared:
            return state
        x = models.inputs(upstream, upstream.columns, context.shared)
        return state | self._models(x, upstream, context.seed)

    def _models(self, x: Array, upstream: Table, seed: int) -> State:
        return models.linear(x, upstream)

    def fit(self, train: Table, context: Context) -> Predictor:
        """Correct the upstream score with the support set.

        Args:
            train: The labelled rows.
            context: The seed, the checkpoint and the shared columns.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        source = context.source()
        score = models.scorer(source, context.shared)
        same = bool(context.shared) and source.target == train.target
        scale = TargetScale(*source.state["target_scale"].tolist()) if same else None
        predict = self._learn(train, score(train), scale, context.seed)
        return lambda rows: predict(rows, score(rows))

    def _learn(
        self, train: Table, score: Array, scale: TargetScale | None, seed: int
    ) -> Callable[[Rows, Array], Array]:
        """Return a function from rows and their upstream scores to predictions."""
        outputs = correction.corrected(train, score, scale)
        if train.target.classes:
            return lambda rows, score: softmax(outputs(rows, score), axis=1)
        return lambda rows, score: outputs(rows, score)[:, 0]


class Blend(ShrunkLinear):
    """The mean of three upstream models with a linear correction, averaged with a small forest.

    The upstream models are a linear one, LightGBM and an MLP. The forest has extremely randomised
    trees, and reads the support set's columns and their upstream score.

    Args:
        trees: The number of trees in the forest. With 0 there is none.
        even_at: The number of support rows at which the forest gets half of the weight.
    """

    trees: NonNegativeInt = 30
    even_at: PositiveFloat = 400

    deterministic = False
    fit_only = ("trees", "even_at")
    quick: ClassVar = {"trees": 5}

    def _models(self, x: Array, upstream: Table, seed: int) -> State:
        further = models.mlp(x, upstream, seed) | models.trees(x, upstream, seed)
        return models.linear(x, upstream) | further

    def _learn(
        self, train: Table, score: Array, scale: TargetScale | None, seed: int
    ) -> Callable[[Rows, Array], Array]:
        from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

        linear = super()._learn(train, score, scale, seed)
        if not self.trees:
            return linear
        kind = ExtraTreesClassifier if train.target.classes else ExtraTreesRegressor
        model = kind(self.trees, max_features=1 / 3, min_samples_leaf=2, random_state=seed)
        forest = fit_estimator(model, with_score(train, score))
        share = len(train) / (len(train) + self.even_at)
        return lambda rows, score: (
            (1 - share) * linear(rows, score) + share * np.asarray(forest(with_score(rows, score)))
        )


def with_score(rows: R, score: Array) -> R:
    """Put the upstream scores before the rows' own numbers."""
    columns = [Column(f"upstream score {i}") for i in range(score.shape[1])]
    numbers = np.hstack([score, rows.numbers], dtype=np.float32)
    return replace(rows, numbers=numbers, columns=(*columns, *rows.columns))
