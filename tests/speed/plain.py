"""The yardstick: TabToken as a researcher would write it, with stock layers and no stacking."""

import numpy as np
import torch
from sklearn import metrics
from torch import nn
from torch.nn import functional as F


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.attention = nn.MultiheadAttention(64, 8, dropout=0.08, batch_first=True)
        self.expand, self.contract = nn.Linear(64, 170), nn.Linear(85, 64)
        self.hidden_dropout, self.dropout, self.norm = (
            nn.Dropout(0.3),
            nn.Dropout(0.1),
            nn.LayerNorm(64),
        )

    def forward(self, x):
        x = x + self.dropout(self.attention(x, x, x, need_weights=False)[0])
        value, gate = self.expand(x).chunk(2, dim=-1)
        return self.norm(x + self.dropout(self.contract(self.hidden_dropout(value * gate.relu()))))


class TabToken(nn.Module):
    """For numeric tables. The `frozen` tokens come first."""

    def __init__(self, frozen, learnt, outputs):
        super().__init__()
        self.register_buffer("frozen", frozen)
        self.learnt = nn.Parameter(learnt.clone())
        self.layers, self.head = nn.Sequential(Layer(), Layer(), Layer()), nn.Linear(64, outputs)

    def forward(self, x):
        tokens = x[..., None] * torch.cat([self.frozen, self.learnt])
        return self.head(self.layers(tokens).mean(dim=1).relu()), tokens.mean(dim=1)


def tensors(table, device):
    x, y = torch.tensor(table.numbers, device=device), torch.tensor(table.y, device=device)
    if table.target.classes:
        return x, y, y
    return x, ((y - y.mean()) / y.std()).float(), (y > y.median()).long()


def untrained(table, shared, device):
    """Token values do not change the cost."""
    tokens = torch.rand(table.numbers.shape[1], 64) / 4 - 0.125
    return TabToken(tokens[:shared], tokens[shared:], table.target.outputs).to(device)


def loss(model, x, y, groups):
    outputs, instances = model(x)
    task = F.mse_loss(outputs[:, 0], y) if y.is_floating_point() else F.cross_entropy(outputs, y)
    membership = (
        groups[:, None] == torch.arange(max(outputs.shape[1], 2), device=x.device)
    ).float()
    centres = membership.T @ instances / membership.sum(0).clamp(min=1)[:, None]
    return task + (instances - membership @ centres).square().sum(1).mean()


def step(model, optimiser, *rows):
    optimiser.zero_grad()
    loss(model, *rows).backward()
    optimiser.step()


@torch.no_grad()
def score(model, x, table):
    return metric(torch.cat([model.eval()(batch)[0] for batch in x.split(1024)]), table)


def metric(outputs, table):
    outputs = outputs.cpu().numpy()
    if table.target.classes:
        return np.mean(outputs.argmax(1) == table.y)
    return metrics.root_mean_squared_error(table.y, outputs[:, 0] * table.y.std() + table.y.mean())


def cell(trains, test, shared, device):
    """Fine-tune and score once for each support set."""
    x = torch.tensor(test.numbers, device=device)
    for train in trains:
        model = untrained(test, shared, device)
        optimiser = torch.optim.AdamW(model.parameters(), 5e-4, weight_decay=2e-4)
        data = tensors(train, device)
        for _ in range(10):
            step(model, optimiser, *data)
        score(model, x, test)


def pretrain(upstream, validation, epochs, device):
    model = untrained(upstream, 0, device)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3, weight_decay=2e-4)
    data, held = tensors(upstream, device), torch.tensor(validation.numbers, device=device)
    for _ in range(epochs):
        model.train()
        for rows in torch.randperm(len(upstream), device=device).split(1024):
            step(model, optimiser, *(tensor[rows] for tensor in data))
        score(model, held, validation)
