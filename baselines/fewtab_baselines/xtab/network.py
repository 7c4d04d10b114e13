"""XTab's network, and the mapping from its checkpoint's names to our layers."""

from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from fewtab import State, Table, nn

WIDTH = 192
LAYOUT = nn.Layout(
    width=WIDTH,
    head_width=WIDTH // 8,
    hidden=WIDTH,
    gate="gelu",
    attention_dropout=0.2,
    hidden_dropout=0.1,
    residual_dropout=0,
)
PARTS = {
    "before": ["attention_normalization"],
    "attention.project": ["attention.W_q", "attention.W_k", "attention.W_v"],
    "attention.output": ["attention.W_out"],
    "between": ["ffn_normalization"],
    "feed_forward.expand": ["ffn.linear_first"],
    "feed_forward.output": ["ffn.linear_second"],
}


@cache
def backbone_state(path: Path) -> State:
    theirs = torch.load(path, weights_only=True, map_location="cpu")["state_dict"]
    return {
        f"{i}.{ours}.{kind}": torch.cat([theirs[f"blocks.{i}.{n}.{kind}"] for n in names]).numpy().T
        for i in range(LAYOUT.layers)
        for ours, names in PARTS.items()
        for kind in ("weight", "bias")
        if (i, ours) != (0, "before")
    }


class XTabNetwork(torch.nn.Module):
    """XTab's backbone, with all other layers new for each task. The CLS token comes last."""

    def __init__(self, stack: nn.Stack, train: Table) -> None:
        super().__init__()
        self.tokenizer = nn.Tokenizer(stack, train.columns, WIDTH, bias=True)
        self.adapters = torch.nn.ModuleList(nn.Linear(stack, WIDTH, WIDTH) for _ in range(2))
        self.cls = stack.uniform(1, 1, WIDTH, bound=WIDTH**-0.5)
        self.backbone = nn.encoder(stack, LAYOUT)
        self.head = torch.nn.Sequential(
            nn.Linear(stack, WIDTH, WIDTH),
            nn.LayerNorm(stack, WIDTH),
            torch.nn.ReLU(),
            nn.Linear(stack, WIDTH, train.target.outputs),
        )

    def forward(self, numbers: Tensor, codes: Tensor) -> Tensor:
        by_type = self.tokenizer(numbers, codes).split([numbers.shape[2], codes.shape[2]], dim=2)
        tokens = [adapt(group) for adapt, group in zip(self.adapters, by_type, strict=True)]
        cls = self.cls.expand(-1, numbers.shape[1], -1, -1)
        y: Tensor = self.head(self.backbone(torch.cat([*tokens, cls], dim=2))[:, :, -1])
        return y
