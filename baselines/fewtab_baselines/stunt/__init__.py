"""STUNT (Nam et al. 2023): a prototypical network, trained on tasks made from unlabelled rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from scipy.spatial.distance import cdist
from scipy.special import softmax

from fewtab import Context, Method, Predictor, Rows, Table, Unsupported

Embedding = Callable[[Rows], np.ndarray]


class STUNT(Method):
    """The nearest class mean, in an embedding that is learnt from the unlabelled rows alone.

    Args:
        hidden: The width of the MLP's two layers.
        steps: The most optimiser steps.
        learning_rate: Adam's learning rate.
        tasks_per_step: The tasks whose losses make one step.
        ways: The clusters, and so the classes, of a task.
        shots: A task's support rows for each class.
        queries: Its query rows for each class.
        least_share: The lowest share of the columns from which a task's classes are made.
        most_share: The highest such share.
        check_every: The steps between two scores on the pseudo-validation tasks.
        patience: Training stops after this many scores without an improvement.
        scaling: `min-max` puts each number between 0 and 1, by the unlabelled rows.
        training_seed: The seed of the training, which all support sets share.
    """

    hidden: PositiveInt = 256
    steps: PositiveInt = 1000
    learning_rate: PositiveFloat = 1e-3
    tasks_per_step: PositiveInt = 4
    ways: int = Field(default=10, ge=2)
    shots: PositiveInt = 1
    queries: PositiveInt = 15
    least_share: float = Field(default=0.2, gt=0, le=1)
    most_share: float = Field(default=0.5, gt=0, le=1)
    check_every: PositiveInt = 50
    patience: PositiveInt = 5
    scaling: Literal["standard", "min-max"] = "standard"
    training_seed: NonNegativeInt = 0

    tasks = ("binary", "multiclass")
    devices = ("cpu",)
    reads = ("unlabelled",)
    deterministic = True
    quick: ClassVar = {"hidden": 16, "steps": 2, "tasks_per_step": 2}

    @model_validator(mode="after")
    def _shares_are_in_order(self) -> Self:
        if self.least_share > self.most_share:
            raise ValueError("least_share must not be above most_share")
        return self

    def fit(self, train: Table, context: Context) -> Predictor:
        """Learn the embedding, and take each class's mean in it.

        Args:
            train: The labelled rows.
            context: The unlabelled rows.

        Returns:
            A function from `Rows` to probabilities (rows, classes).
        """
        return next(self.fit_many([train], [context]))

    def fit_many(self, trains: Sequence[Table], contexts: Sequence[Context]) -> Iterator[Predictor]:
        """Learn the embedding once for consecutive runs with the same unlabelled rows.

        It depends on no run's seed or support set, so a result is the same in any job.

        Args:
            trains: One table for each run.
            contexts: One context for each run.

        Returns:
            For each table in order, the predictor that `fit` would give.
        """
        from fewtab_baselines.stunt.training import Settings, learn

        learnt_from, settings = None, Settings(**self.model_dump())
        for train, context in zip(trains, contexts, strict=True):
            pool, classes = context.unlabelled, len(train.target.classes)
            if pool is None or not len(pool):
                raise Unsupported("it needs unlabelled rows")
            given = pool.numbers.tobytes(), pool.codes.tobytes(), pool.columns, classes
            if given != learnt_from:
                learnt_from, (embed, scores) = given, learn(pool, classes, settings)
            for score in scores:
                context.log(pseudo_validation_accuracy=score)
            yield _nearest_mean(embed, train)


def _nearest_mean(embed: Embedding, train: Table) -> Predictor:
    present, embedded = np.unique(train.y), embed(train)
    means = np.stack([embedded[train.y == label].mean(axis=0) for label in present])
    widen = np.eye(len(train.target.classes))[present]
    return lambda rows: softmax(-cdist(embed(rows), means, "sqeuclidean"), axis=1) @ widen
