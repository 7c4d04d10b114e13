"""Carryover: a prior that reads any subset of the upstream columns, corrected by the shots.

It was developed in this project, and is in neither paper.
"""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import log_softmax, softmax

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
from fewtab_methods.carryover import correction
from fewtab_methods.carryover.correction import Floats, Inputs
from fewtab_methods.carryover.features import scaled

#: A prior that removes less of the validation loss than this has learnt nothing to trust.
MIN_SKILL = 0.01


class Carryover(Method):
    """An upstream model of the shared columns, with a Bayesian linear correction.

    Args:
        bins: The quantile bins of each numeric column in the prior.
        layers: The number of hidden layers in the prior.
        hidden: The width of each.
        steps: About how many optimiser steps pre-training takes.
        batch_size: The rows of one step.
        learning_rate: The peak learning rate.
        weight_decay: AdamW's weight decay.
        class_priors: The class frequencies that predictions assume. For another target they are
            always uniform.
        correct: Whether the support set corrects the prior. False gives the zero-shot prior.
    """

    bins: PositiveInt = 4
    layers: PositiveInt = 3
    hidden: PositiveInt = 128
    steps: PositiveInt = 4000
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.1
    class_priors: Literal["upstream", "uniform"] = "upstream"
    correct: bool = True

    devices = ("cpu", "cuda")
    reads = ()
    max_classes = 100
    fit_only = ("class_priors", "correct")
    quick: ClassVar[dict[str, Any]] = {"steps": 20}

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Train the prior on random subsets of the columns, and log its validation loss.

        Args:
            upstream: The upstream training rows.
            context: The seed, the device and the upstream validation rows.

        Returns:
            The prior's weights, its bin `edges` (numeric, bins + 1), the `used` levels, the class
            `frequencies`, `target_scale`, its `skill` and its `validation` losses.
        """
        from fewtab_methods.carryover import prior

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
        return nn.state_of(network) | {
            "edges": edges,
            "used": prior.used_levels(upstream),
            "frequencies": np.atleast_1d(upstream.prior()).clip(min=1 / len(upstream)),
            "target_scale": np.array(scale_of(upstream)),
            "skill": np.array(prior.skill(network, upstream, context.validation)),
            "validation": np.array(losses),
        }

    def fit(self, train: Table, context: Context) -> Predictor:
        """Correct the prior's predictions with the support set.

        Args:
            train: The labelled rows.
            context: The device, the checkpoint and the shared columns.

        Returns:
            A function from `Rows` to probabilities (rows, classes), or to numbers (rows,).
        """
        from fewtab_methods.carryover import prior

        source = context.source()
        same_target = source.target == train.target
        if not (same_target or self.correct):
            raise Unsupported("the upstream table has another target")
        predict_prior = prior.reader(source, context.shared, self._widths(), context.device)
        inputs = _inputs(train, context, predict_prior, same_target)
        candidates = correction.CLASSIFICATION if train.target.classes else correction.REGRESSION
        useful = same_target and context.shared and source.state["skill"] > MIN_SKILL
        hypotheses = [h for h in candidates if useful or not h.trust]

        if classes := len(train.target.classes):
            upstream = same_target and self.class_priors == "upstream"
            log_priors = _log_frequencies(source) if upstream else np.zeros(classes)
            if not self.correct:
                return lambda rows: softmax(inputs(rows).prior + log_priors, axis=1)
            classify = correction.classify(hypotheses, inputs(train), train.y, log_priors)
            return lambda rows: classify(inputs(rows))

        scale = (
            TargetScale(*source.state["target_scale"].tolist()) if same_target else scale_of(train)
        )
        if not self.correct:
            return lambda rows: scale.undo(inputs(rows).prior[:, 0])
        variances = np.exp(predict_prior(train)[:, -1])
        regress = correction.regress(hypotheses, inputs(train), scale.apply(train.y), variances)
        return lambda rows: scale.undo(regress(inputs(rows)))

    def _widths(self) -> list[int]:
        return [self.hidden] * self.layers


def _inputs(
    train: Table, context: Context, predict_prior: Callable[[Rows], Floats], same_target: bool
) -> Callable[[Rows], Inputs]:
    source, names = context.source(), {column.name for column in train.columns}
    unseen, shared = scaled(train, names - set(context.shared)), scaled(train, context.shared)

    def prior_outputs(rows: Rows) -> Floats:
        """Logits under uniform class priors, or the predicted mean."""
        if not source.target.classes:
            return predict_prior(rows)[:, :1]
        logits: Floats = log_softmax(predict_prior(rows), axis=1) - _log_frequencies(source)
        logits -= logits.mean(axis=1, keepdims=True)
        return logits

    on_support = prior_outputs(train)
    centre, size = on_support.mean(axis=0), np.sqrt(on_support.var(axis=0).sum() + 0.1)

    def inputs(rows: Rows) -> Inputs:
        outputs = prior_outputs(rows)
        prior = outputs if same_target else np.zeros((len(rows), train.target.outputs))
        return Inputs(unseen(rows), shared(rows), (outputs - centre) / size, prior)

    return inputs


def _log_frequencies(source: Pretrained) -> Floats:
    return np.asarray(np.log(source.state["frequencies"]))
