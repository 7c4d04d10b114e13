"""ORCA (Shen et al. 2023): align a table's embedding with text, then fine-tune RoBERTa."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pydantic import FilePath, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from fewtab import Context, Table, Weights, nn

if TYPE_CHECKING:
    from torch.nn import Module

HUB = "https://huggingface.co/FacebookAI/roberta-base/resolve/main"
ROBERTA = {
    "model.safetensors": "5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81",
    "config.json": None,
    "tokenizer.json": None,
}


class ORCA(nn.NeuralMethod):
    """RoBERTa, fine-tuned on rows whose embeddings were first aligned with text.

    It also takes the parameters of `nn.NeuralMethod`.

    Args:
        text: A file to align with, whose lines are a label, a tab and a text. The original's CoNLL
            sample is not distributed with it, so the default is a substitute.
        align_steps: The optimiser steps of alignment.
        align_learning_rate: The learning rate of alignment.
    """

    text: FilePath | None = None
    align_steps: NonNegativeInt = 20
    align_learning_rate: PositiveFloat = 1e-5

    epochs: PositiveInt = 60
    learning_rate: PositiveFloat = 1e-6
    fit_epochs: NonNegativeInt = 60
    fit_learning_rate: PositiveFloat = 1e-6
    batch_size: PositiveInt = 4
    weight_decay: NonNegativeFloat = 1e-5

    requires: ClassVar = dict.fromkeys(["transformers", "ot"], "pip install transformers POT")
    weights = tuple(Weights(f"roberta-base/{n}", f"{HUB}/{n}", sha) for n, sha in ROBERTA.items())
    stacks = False
    slow = True
    quick: ClassVar = {"epochs": 1, "fit_epochs": 1, "align_steps": 1, "batch_size": 128}

    def files(self) -> list[Path]:
        """List the files that the scores depend on.

        Returns:
            RoBERTa's files, then the text to align with.
        """
        return [*super().files(), self.text or Path(__file__).with_name("sentences.tsv")]

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        """Build a new embedder and head around RoBERTa.

        Args:
            stack: A stack of one, for its device.
            train: One model's table, for its columns and target.
            contexts: Unused.

        Returns:
            A module from numbers and codes to (1, N, outputs).
        """
        from fewtab_baselines.orca.network import OrcaNetwork

        return OrcaNetwork(self.weights[0].path.parent, train).to(stack.device)

    def prepare(self, network: Module, stack: nn.Stack, data: nn.Batch, chunk: int) -> None:
        """Train the embedder, so that rows are distributed as the text's embeddings are.

        Args:
            network: The stack, which is changed in place.
            stack: The models' random generators.
            data: All the training rows.
            chunk: Unused.
        """
        from fewtab_baselines.orca.alignment import align

        align(network, stack, data, self.files()[-1], self.align_steps, self.align_learning_rate)

    def schedule(self, validated: bool) -> nn.Schedule:
        """Choose the epochs and learning rates.

        Args:
            validated: Whether there are validation rows.

        Returns:
            The usual schedule, with 5 epochs of warm-up and the gradient's norm clipped at 1.
        """
        return replace(super().schedule(validated), warmup=5, clip=1.0)
