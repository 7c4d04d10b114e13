"""The form of Carryover that also learns from the new table's unlabelled rows."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from fewtab import Context, Predictor, Rows, Table, TargetScale, scale_of
from fewtab_methods.carryover import (
    MIN_SKILL,
    Carryover,
    Fitted,
    alignment,
    classification,
    population,
    regression,
)
from fewtab_methods.carryover.correction import Floats

#: Fewer unlabelled rows say too little, and are ignored. Of many, a sample is read.
MIN_ROWS, MAX_ROWS = 30, 1000


class CarryoverUnlabelled(Carryover):
    """Carryover that learns from unlabelled rows how the new table's columns are distributed.

    It takes the parameters of `Carryover`, and shares its checkpoints. With fewer than 30
    unlabelled rows it predicts as `Carryover` does.
    """

    reads = ("unlabelled",)  # type: ignore[assignment]
    _inherits_pretraining: ClassVar[bool] = True

    def fit(self, train: Table, context: Context) -> Predictor:
        """Correct the upstream model's predictions with the support set and the unlabelled rows.

        Args:
            train: The labelled rows.
            context: The device, the checkpoint, the shared columns and the unlabelled rows.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from fewtab_methods.carryover import blending

        source, shared, others = context.source(), context.shared, context.unlabelled
        if not self.correct or others is None or len(others) < MIN_ROWS:
            return super().fit(train, context)
        others = others.take(np.random.default_rng(0).permutation(len(others))[:MAX_ROWS])
        align = alignment.aligner(source, shared, others)
        others, support = align(others), align(train)
        upstream = blending.reader(source, shared, train, self._widths(), context.device)
        by_rank = population.rank_matcher(source, shared, others)

        def read(rows: Rows) -> tuple[Floats, Floats]:
            """Average the outputs for the values as they are and as matched by rank."""
            values, variances = upstream(rows)
            return (values + upstream(by_rank(rows)).values) / 2, variances

        same_target = source.target == train.target
        useful = bool(shared and source.state["skill"] > MIN_SKILL)
        predict: Callable[..., Floats]
        if train.target.classes:
            frequencies = self._frequencies(train, source)
            weights = frequencies[train.y] / np.bincount(train.y)[train.y]
            own, landmarks, inputs = population.prepare(support, others, shared, read, weights)
            predict, trust = classification.classify(
                own, landmarks, train.y, frequencies, useful and same_target
            )
            return Fitted(lambda rows: predict(inputs(align(rows))), trust)

        own, landmarks, inputs = population.prepare(support, others, shared, read)
        numeric, y = not source.target.classes, train.y.astype(np.float64)
        scale = TargetScale(*source.state["target_scale"].tolist()) if numeric else scale_of(train)
        predict, trust = regression.regress(
            own, landmarks, y, scale, useful and numeric, same_target
        )
        floor = 0 if same_target and min(source.state.get("target_min", -1), y.min()) >= 0 else None
        return Fitted(lambda rows: np.clip(predict(inputs(align(rows))), floor, np.inf), trust)
