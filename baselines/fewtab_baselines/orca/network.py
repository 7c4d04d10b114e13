"""RoBERTa behind ORCA's embedder for tables."""

from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional as F
from transformers import RobertaConfig, RobertaModel
from transformers.utils import logging

from fewtab import Table

MAX_TOKENS = 16


class OrcaNetwork(torch.nn.Module):
    def __init__(self, folder: Path, train: Table) -> None:
        super().__init__()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        config = RobertaConfig.from_json_file(folder / "config.json")
        config.hidden_dropout_prob = config.attention_probs_dropout_prob = 0
        self.roberta = RobertaModel.from_pretrained(folder, config=config, add_pooling_layer=False)
        self.roberta.embeddings.word_embeddings.requires_grad_(False)  # only text uses them
        self.folder = folder

        columns = len(train.columns)
        self.levels = max((column.size for column in train.categorical), default=0)
        fitting = (
            n for n in range(1, columns + 1) if columns % n == 0 and columns <= n * MAX_TOKENS
        )
        stride = next(fitting) if self.levels else 1
        self.convolution = torch.nn.Conv1d(
            self.levels or columns, config.hidden_size, stride, stride
        )
        self.head = torch.nn.Linear(config.hidden_size, train.target.outputs)

    def project(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Project rows (N, p) and (N, q) to (N, tokens, width). An all-numeric row is one token."""
        signal = numbers[..., None]
        if self.levels:
            scalars = F.pad(signal, (0, self.levels - 1))
            signal = torch.cat([scalars, F.one_hot(codes, self.levels)], dim=1).mT
        projected: Tensor = self.convolution(signal)
        return projected.mT

    def embed_rows(self, numbers: Tensor, codes: Tensor) -> Tensor:
        """Embed rows as (N, width), by applying RoBERTa's positions and LayerNorm and averaging."""
        embedded: Tensor = self.roberta.embeddings(inputs_embeds=self.project(numbers, codes))
        return embedded.mean(dim=1)

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        encoded = Tokenizer.from_file(str(self.folder / "tokenizer.json")).encode_batch(texts)
        longest = self.roberta.config.max_position_embeddings - 2
        ids = (
            torch.tensor([text.ids[:longest]], device=self.head.weight.device) for text in encoded
        )
        return torch.cat([self.roberta.embeddings(text_ids).mean(dim=1) for text_ids in ids])

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        states = self.roberta(inputs_embeds=self.project(numbers[0], codes[0])).last_hidden_state
        y: Tensor = self.head(states.mean(dim=1))
        return y[None]
