"""The reference row that shows what all the labelled rows of both tables allow."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from fewtab import Rows, Table, TargetScale, scale_of
from fewtab_baselines import boosting
from fewtab_baselines.blend import Array, Blend, with_score

#: The blend learns from at most this many rows. The boosted trees get all that are not held out.
MAX_ROWS = 2000
#: A fifth of the rows are held out, but no more than this.
MAX_HELD_OUT = 2000
#: With fewer rows, too few can be held out to judge the boosted trees by.
MIN_TO_BOOST = 150
MAX_ROUNDS, PATIENCE = 200, 10

Predict = Callable[[Rows, Array], Array]


class FullDataBlend(Blend):
    """`Blend` on all training rows, averaged with boosted trees by their loss on held-out rows.

    Boosted trees alone overfit a table of some hundred rows, and are then no ceiling.
    """

    trains_on = "all-training-rows"
    _inherits_pretraining: ClassVar[bool] = True

    def _learn(self, train: Table, score: Array, scale: TargetScale | None, seed: int) -> Predict:
        order, learn = np.random.default_rng(seed).permutation(len(train)), super()._learn

        def blend_on(rows: Array) -> Predict:
            return learn(train.take(rows[:MAX_ROWS]), score[rows[:MAX_ROWS]], scale, seed)

        if len(train) < MIN_TO_BOOST:
            return blend_on(order)
        held, rest = np.split(order, [min(len(train) // 5, MAX_HELD_OUT)])
        blend, boosted = blend_on(rest), _boosted(with_score(train, score), rest, held, seed)
        check = train.take(held), score[held]
        share = _share(blend(*check), boosted(*check), check[0])
        blend = blend if len(rest) >= MAX_ROWS else blend_on(order)
        return lambda rows, score: (1 - share) * blend(rows, score) + share * boosted(rows, score)


def _boosted(table: Table, rest: Array, held: Array, seed: int) -> Predict:
    import lightgbm

    target, scale = table.target, scale_of(table)
    categorical = list(range(table.numbers.shape[1], len(table.columns)))
    learnt, judged = (
        lightgbm.Dataset(part.with_codes(), scale.apply(part.y), categorical_feature=categorical)
        for part in (table.take(rest), table.take(held))
    )
    parameters = {
        "num_leaves": int(np.clip(len(rest) // 200, 4, 31)),
        "learning_rate": 0.1,
        "min_child_samples": 10,
        "colsample_bytree": min(0.7, 30 / len(table.columns)),
        "reg_lambda": 1.0,
        "max_bin": 63,
        "early_stopping_round": PATIENCE,
    }
    settings = boosting.settings(target, seed) | parameters
    trees = lightgbm.train(settings, learnt, MAX_ROUNDS, valid_sets=[judged])

    def predict(rows: Rows, score: Array) -> Array:
        outputs = boosting.outputs(trees, with_score(rows, score).with_codes(), target)
        return softmax(outputs, axis=1) if target.classes else scale.undo(outputs[:, 0])

    return predict


def _share(first: Array, second: Array, held: Table) -> float:
    """Return the posterior mean of the second prediction's weight, under a uniform prior."""
    shares = np.linspace(0, 1, 11)
    if held.target.classes:
        first, second = (p[np.arange(len(held)), held.y] for p in (first, second))
    mixed = first + shares[:, None] * (second - first)
    if held.target.classes:
        return float(softmax(np.log(mixed + 1e-12).sum(axis=1)) @ shares)
    errors = np.square(mixed - held.y).mean(axis=1)
    return float(softmax(-len(held) * np.log(errors + 1e-300) / 2) @ shares)
