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
    #: Lines of a label, a tab and a text, to align with. The original's CoNLL sample is not
    #: distributed with it, so the default is a substitute.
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
        return [*super().files(), self.text or Path(__file__).with_name("sentences.tsv")]

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> Module:
        from fewtab_baselines.orca.network import OrcaNetwork

        return OrcaNetwork(self.weights[0].path.parent, train).to(stack.device)

    def prepare(self, network: Module, stack: nn.Stack, data: nn.Batch, chunk: int) -> None:
        from fewtab_baselines.orca.alignment import align

        align(network, stack, data, self.files()[-1], self.align_steps, self.align_learning_rate)

    def schedule(self, validated: bool) -> nn.Schedule:
        return replace(super().schedule(validated), warmup=5, clip=1.0)
