"""Carryover: an upstream model that works on any subset of columns, corrected by the support set.

It was developed in this project, and is in neither paper.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, field_validator
from scipy.special import softmax

from fewtab import (
    Context,
    Method,
    Predictor,
    Pretrained,
    Rows,
    State,
    Table,
    TargetScale,
    Unsupported,
    nn,
    scale_of,
)
from fewtab_methods.carryover import alignment, classification, inputs, linear, regression
from fewtab_methods.carryover.correction import Floats

#: The upstream model is not trusted unless it removes more than this share of the validation loss.
MIN_SKILL = 0.01
ROWS_PER_PASS = 2048


@dataclass(frozen=True)
class Fitted:
    """A predictor that also says how far it relies on the upstream model, from 0 to 1."""

    predict: Callable[[Rows], Floats]
    upstream_trust: float

    def __call__(self, rows: Rows) -> Floats:
        parts = np.array_split(np.arange(len(rows)), 1 + len(rows) // ROWS_PER_PASS)
        return np.concatenate([self.predict(rows.take(part)) for part in parts])


class Carryover(Method):
    """An upstream model of the shared columns, with a Bayesian correction.

    Args:
        bins: The quantile bins of each numeric column in the network.
        layers: The number of hidden layers in the network.
        hidden: The width of each.
        steps: About how many optimiser steps pre-training takes.
        batch_size: The rows of one step.
        learning_rate: The peak learning rate.
        weight_decay: AdamW's weight decay.
        class_priors: The class frequencies that predictions assume: `upstream`, `uniform`, or a
            number for each class by its name. `auto` starts from the upstream frequencies, and
            updates them if the support set is not balanced. If the upstream target is a different
            one, its frequencies are taken as uniform.
        correct: Whether the support set corrects the upstream model. False gives that model alone,
            on the shared columns as they are.
    """

    bins: PositiveInt = 4
    layers: PositiveInt = 3
    hidden: PositiveInt = 128
    steps: PositiveInt = 4000
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.1
    class_priors: Literal["auto", "upstream", "uniform"] | dict[str, PositiveFloat] = "auto"
    correct: bool = True

    devices = ("cpu", "cuda")
    reads = ()
    max_classes = 100
    fit_only = ("class_priors", "correct")
    quick: ClassVar[dict[str, Any]] = {"steps": 20}

    @field_validator("class_priors", mode="before")
    @classmethod
    def _classes_as_text(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        return {k if isinstance(k, str) else str(k).removesuffix(".0"): v for k, v in value.items()}

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Train a network on random subsets of the columns, and blend it with a linear model.

        Args:
            upstream: The upstream training rows.
            context: The seed, the device and the upstream validation rows.

        Returns:
            The network's weights, its bin `edges` (numeric, bins + 1), the `used` levels, the class
            `frequencies`, `target_scale`, `target_min`, the `skill`, the `validation` losses, the
            columns' quantiles, the linear model's moments and the `network_share`.
        """
        from fewtab_methods.carryover import blending, prior

        assert context.validation is not None
        stack, edges = (
            nn.Stack([context.seed], context.device),
            prior.quantile_edges(upstream, self.bins),
        )
        network = prior.Masked(stack, upstream.columns, upstream.target, edges, self._widths())
        rates = self.batch_size, self.learning_rate, self.weight_decay
        losses = prior.train(network, stack, upstream, context.validation, self.steps, *rates)
        for loss in losses:
            context.log(validation_loss=loss)
        state = nn.state_of(network) | {
            "edges": edges,
            "used": prior.used_levels(upstream),
            "frequencies": np.atleast_1d(upstream.prior()).clip(min=1 / len(upstream)),
            "target_scale": np.array(scale_of(upstream)),
            "target_min": np.array(float(upstream.y.min())),
            "skill": np.array(prior.skill(network, upstream, context.validation)),
            "validation": np.array(losses),
        }
        state |= linear.moments(upstream) | alignment.distributions(upstream)
        source = Pretrained(state, upstream.columns, upstream.target)
        return state | blending.blend(source, context.validation, self._widths(), context.seed)

    def fit(self, train: Table, context: Context) -> Predictor:
        """Correct the upstream model's predictions with the support set.

        Args:
            train: The labelled rows.
            context: The device, the checkpoint and the shared columns.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from fewtab_methods.carryover import blending

        source, shared = context.source(), context.shared
        same_target = source.target == train.target
        read = blending.reader(source, shared, train, self._widths(), context.device)
        scale = TargetScale(*source.state["target_scale"].tolist())
        if not self.correct:
            if not same_target:
                raise Unsupported("the upstream table has another target")
            if not train.target.classes:
                return Fitted(lambda rows: scale.undo(read(rows).values[:, 0]), 1.0)
            log_priors = np.log(self._frequencies(train, source))
            return Fitted(lambda rows: softmax(read(rows).values + log_priors, axis=1), 1.0)

        align = alignment.aligner(source, shared, train)
        support, landmarks, inputs_of = inputs.prepare(align(train), shared, read)
        useful = bool(shared and source.state["skill"] > MIN_SKILL)
        if train.target.classes:
            predict, trust = classification.classify(
                support,
                landmarks,
                train.y,
                self._frequencies(train, source),
                useful and same_target,
            )
        else:  # a different numeric target may still be correlated with the upstream one
            numeric = not source.target.classes
            y, scale = train.y.astype(np.float64), scale if numeric else scale_of(train)
            predict, trust = regression.regress(
                support, landmarks, y, scale, useful and numeric, same_target
            )
        never_negative = min(source.state.get("target_min", -1), train.y.min()) >= 0
        floor = 0 if never_negative and same_target else -np.inf
        return Fitted(lambda rows: predict(inputs_of(align(rows))).clip(min=floor), trust)

    def _widths(self) -> list[int]:
        return [self.hidden] * self.layers

    def _frequencies(self, train: Table, source: Pretrained) -> Floats:
        classes, stated = train.target.classes, self.class_priors
        if isinstance(stated, dict):
            if stated.keys() != set(classes):
                raise Unsupported(f"class_priors must name each class once: {', '.join(classes)}")
            return np.array([stated[name] / sum(stated.values()) for name in classes])
        known = source.target == train.target and stated != "uniform"
        expected = source.state["frequencies"] if known else np.ones(len(classes))
        expected = expected / expected.sum()
        return (
            classification.estimated_frequencies(train.y, expected)
            if stated == "auto"
            else expected
        )
