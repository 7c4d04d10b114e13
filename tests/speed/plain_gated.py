"""GatedTabTransformer at its authors' size, with stock layers."""

import torch
from torch import nn
from torch.nn import functional as F


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.before, self.between = nn.LayerNorm(8), nn.LayerNorm(8)
        self.project, self.merge = nn.Linear(8, 384, bias=False), nn.Linear(128, 8)
        self.expand, self.contract = nn.Linear(8, 64), nn.Linear(32, 8)

    def forward(self, x):
        q, k, v = self.project(self.before(x)).unflatten(-1, (3, 8, 16)).permute(2, 0, 3, 1, 4)
        heads = F.scaled_dot_product_attention(q, k, v, dropout_p=0.2)
        x = x + self.merge(heads.transpose(1, 2).flatten(2))
        value, gate = self.expand(self.between(x)).chunk(2, dim=-1)
        return x + self.contract(F.dropout(value * F.gelu(gate), 0.2))


class Block(nn.Module):
    def __init__(self, tokens):
        super().__init__()
        self.norm, self.gate_norm = nn.LayerNorm(64), nn.LayerNorm(128)
        self.expand, self.contract = nn.Linear(64, 256), nn.Linear(128, 64)
        self.mix = nn.Linear(tokens, tokens)

    def forward(self, x):
        u, v = F.gelu(self.expand(self.norm(x))).chunk(2, dim=-1)
        return x + self.contract(u * (self.mix.weight @ self.gate_norm(v) + self.mix.bias[:, None]))


class GatedTabTransformer(nn.Module):
    def __init__(self, table):
        super().__init__()
        sizes = torch.tensor([column.size for column in table.categorical])
        self.register_buffer("starts", sizes.cumsum(0) - sizes)
        self.embedding = nn.Embedding(int(sizes.sum()), 8)
        self.layers = nn.Sequential(*(Layer() for _ in range(6)))
        blocks = [Block(8 * len(sizes) + table.numbers.shape[1]) for _ in range(6)]
        self.head = nn.Sequential(nn.Linear(1, 64), *blocks, nn.LayerNorm(64))
        self.output = nn.Linear(64, 2)

    def forward(self, numbers, codes):
        flat = torch.cat([self.layers(self.embedding(codes + self.starts)).flatten(1), numbers], 1)
        return self.output(self.head(flat[..., None]).mean(dim=1))


def training_step(table, device, compile=lambda model: model):
    """A function that makes one step on all of the table's rows."""
    model = GatedTabTransformer(table).to(device)
    optimiser, forward = torch.optim.AdamW(model.parameters(), fused=True), compile(model)
    numbers, codes, y = (
        torch.tensor(x, device=device) for x in (table.numbers, table.codes, table.y)
    )

    def step():
        optimiser.zero_grad()
        (loss := F.cross_entropy(forward(numbers, codes), y)).backward()
        optimiser.step()
        return loss

    return step
