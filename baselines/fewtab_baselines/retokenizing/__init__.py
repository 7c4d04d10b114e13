"""What SCARF and TabRet share in TabRet's repository: an encoder, its schedules, and quantiles."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from scipy.special import ndtri

from fewtab import Context, Predictor, Rows, State, Table, nn

if TYPE_CHECKING:
    from fewtab_baselines.retokenizing.pretext import Pretext

R = TypeVar("R", bound=Rows)


class Retokenizing(nn.TransformerMethod):
    """A transformer that is pre-trained without labels, and learns tokens for new columns.

    It also takes the parameters of `nn.TransformerMethod`.

    Args:
        upstream_batch_size: The rows of one optimiser step in pre-training.
        warmup: The epochs over which pre-training's learning rate rises from zero.
        fit_warmup: The same, for fine-tuning.
    """

    width: PositiveInt = 384
    layers: PositiveInt = 6
    attention_dropout: nn.Rate = 0.1
    hidden_dropout: nn.Rate = 0.1
    residual_dropout: nn.Rate = 0.0
    weight_decay: NonNegativeFloat = 1e-5

    upstream_batch_size: PositiveInt = 4096
    learning_rate: PositiveFloat = 2.4e-4
    warmup: NonNegativeInt = 40

    batch_size: PositiveInt = 32
    fit_epochs: NonNegativeInt = 20
    fit_learning_rate: PositiveFloat = 6.25e-5
    fit_warmup: NonNegativeInt = 10

    quick: ClassVar = {"epochs": 2, "fit_epochs": 2, "width": 32, "layers": 2}
    fit_only = (
        "batch_size",
        "fit_epochs",
        "fit_learning_rate",
        "fit_warmup",
        "retokenize_learning_rate",
    )

    @abstractmethod
    def pretext(self, stack: nn.Stack, upstream: Table) -> Pretext:
        """Build the network that is pre-trained, with its task that needs no labels.

        Args:
            stack: One model's random generator and device.
            upstream: The upstream training rows, as normal scores.

        Returns:
            The untrained network, with its loss.
        """

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Train `pretext` on normal scores, and log each epoch's validation loss.

        Args:
            upstream: The upstream training rows.
            context: The seed, the device and the upstream validation rows.

        Returns:
            The network's weights, `quantiles` (numeric, 1000), and the losses as `validation`
            (epochs,).
        """
        from fewtab_baselines.retokenizing.pretext import pretrain

        assert context.validation is not None
        quantiles = np.quantile(upstream.numbers, np.linspace(0, 1, 1000), axis=0).T
        train, validation = (
            normal_scores(table, list(quantiles)) for table in (upstream, context.validation)
        )
        stack = nn.Stack([context.seed], context.device)
        network = self.pretext(stack, train)
        schedule = nn.Schedule(
            self.epochs,
            self.upstream_batch_size,
            self.learning_rate,
            self.weight_decay,
            warmup=self.warmup,
            cosine=True,
        )
        losses = pretrain(network, stack, train, validation, schedule, self.patience)
        for loss in losses:
            context.log(validation_loss=loss)
        return nn.state_of(network) | {"quantiles": quantiles, "validation": np.array(losses)}

    def schedule(self, validated: bool) -> nn.Schedule:
        """Choose the epochs and learning rates of fine-tuning.

        Args:
            validated: Whether there are validation rows.

        Returns:
            The usual schedule, with `fit_warmup` epochs of warm-up and then a cosine decay.
        """
        return replace(super().schedule(validated), warmup=self.fit_warmup, cosine=True)

    def fit_many(self, trains: Sequence[Table], contexts: Sequence[Context]) -> Iterator[Predictor]:
        """Fine-tune a model for each table, on its normal scores.

        Args:
            trains: Tables with the same columns and number of rows.
            contexts: Each table's seed, checkpoint and shared columns.

        Returns:
            One predictor for each table, in order.
        """
        samples = list(map(_samples, trains, contexts))
        fitted = super().fit_many(list(map(normal_scores, trains, samples)), contexts)
        return map(_on_normal_scores, fitted, samples)


def normal_scores(rows: R, samples: Sequence[np.ndarray]) -> R:
    """Replace each number by the normal quantile of its mid-rank in its column's sample."""
    numbers = np.empty_like(rows.numbers)
    for i, sample in enumerate(samples):
        values, counts = np.unique(sample, return_counts=True)
        ranks = (counts.cumsum() - counts / 2) / len(sample)
        numbers[:, i] = ndtri(np.interp(rows.numbers[:, i], values, ranks))
    return replace(rows, numbers=numbers)


def _samples(train: Table, context: Context) -> list[np.ndarray]:
    """Return the sample that each numeric column is ranked against.

    It is the upstream quantiles for a shared column, and the support set's values for an unseen
    one.
    """
    source = context.source()
    upstream = dict(zip((c.name for c in source.columns), source.state["quantiles"], strict=False))
    return [
        upstream[column.name] if column.name in context.shared else values
        for column, values in zip(train.columns, train.numbers.T, strict=False)
    ]


def _on_normal_scores(predict: Predictor, samples: Sequence[np.ndarray]) -> Predictor:
    return lambda rows: predict(normal_scores(rows, samples))
