"""The `transtab` package's classifier, on encoded rows.

The package's feature extractor downloads its tokenizer, writes it into the working directory, and
tokenizes each batch as text. Here each name and level is tokenized once. The model has no
positions, so padding between two columns' words changes nothing.
"""

import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transtab.modeling_transtab import TransTabClassifier

from fewtab import State, Table
from fewtab.core.table import FIRST_LEVEL

#: The ids of [PAD] and [UNK] in BERT's vocabulary.
PADDING, UNKNOWN_WORD = 0, 100
WORD_VECTORS = "model.input_encoder.feature_processor.word_embedding.word_embeddings.weight"


class TransTabNetwork(torch.nn.Module):
    """TransTab's classifier.

    It has vectors only for its table's words, since training would change no others.
    """

    words: Tensor
    names: Tensor
    levels: Tensor
    starts: Tensor
    filled: Tensor

    def __init__(
        self, file: Path, train: Table, width: int, layers: int, heads: int, device: torch.device
    ) -> None:
        super().__init__()
        tokenizer = Tokenizer.from_file(str(file))

        def ids(text: str) -> list[int]:
            return tokenizer.encode(text, add_special_tokens=False).ids or [UNKNOWN_WORD]

        names = [ids(column.name) for column in train.columns if column.levels is None]
        # A missing or unknown level has no words.
        columns = [
            [*[[]] * FIRST_LEVEL, *(ids(f"{column.name} {level}") for level in column.levels or ())]
            for column in train.categorical
        ]
        levels = [text for column in columns for text in column]
        words = torch.tensor(sorted({PADDING}.union(*names, *levels)))
        self.register_buffer("words", words)

        def padded(texts: list[list[int]]) -> Tensor:
            rows = [torch.tensor(text, dtype=torch.long) for text in texts or [[]]]
            return torch.searchsorted(words, pad_sequence(rows, batch_first=True))[: len(texts)]

        longest = torch.tensor([max(map(len, column)) for column in columns])
        lookup = {"names": padded(names), "levels": padded(levels)}
        lookup["starts"] = torch.tensor(np.cumsum([0, *map(len, columns)])[:-1])
        lookup["filled"] = torch.arange(lookup["levels"].shape[1]) < longest[:, None]
        for name, table in lookup.items():
            self.register_buffer(name, table, persistent=False)

        self.is_binary = train.target.task == "binary"
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "enable_nested_tensor")
            self.model = TransTabClassifier(
                feature_extractor=SimpleNamespace(vocab_size=len(words), pad_token_id=PADDING),
                num_class=train.target.outputs,  # with fewer than 3 classes it has one output
                hidden_dim=width,
                num_layer=layers,
                num_attention_head=heads,
                ffn_dim=2 * width,
                device=device,
            )
        self.to(device)

    def carry_over(self, state: State, with_head: bool) -> None:
        """Load an upstream network's weights. A word that it lacked keeps its random vector."""
        weights = self.state_dict()
        _, here, there = np.intersect1d(self.words.cpu(), state["words"], return_indices=True)
        vectors = weights[WORD_VECTORS]
        vectors[here] = torch.tensor(state[WORD_VECTORS][there], device=vectors.device)
        for name in weights.keys() - {"words", WORD_VECTORS}:
            if with_head or not name.startswith("model.clf."):
                weights[name].copy_(torch.tensor(state[name]))

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        text = self.levels[codes[0] + self.starts][:, self.filled]
        inputs = {"x_cat_input_ids": text, "cat_att_mask": (text != PADDING).long()}
        if len(self.names):
            inputs |= {"x_num": numbers[0], "num_col_input_ids": self.names}
            inputs |= {"num_att_mask": (self.names != PADDING).long()}
        outputs: Tensor = self.model(inputs)[0]
        if self.is_binary:
            outputs = torch.cat([torch.zeros_like(outputs), outputs], dim=1)
        return outputs[None]
