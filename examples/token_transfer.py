"""A transfer method on `fewtab.nn`: an MLP on summed tokens that reuses shared columns' tokens."""

from collections.abc import Sequence

import numpy as np
import torch

from fewtab import Context, State, Table, nn, shared_positions


class Sum(torch.nn.Module):
    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return tokens.sum(dim=2)  # (models, rows, columns, width) to (models, rows, width)


class TokenTransfer(nn.NeuralMethod):
    width: int = 32
    epochs: int = 40
    batch_size: int = 128
    tasks = ("binary", "multiclass")
    fit_only = ("fit_epochs", "fit_learning_rate")

    def pretrain(self, upstream: Table, context: Context) -> State:
        network, _ = self.train_network(upstream, context)
        return nn.state_of(network)

    def network(self, stack: nn.Stack, train: Table, contexts: Sequence[Context]) -> nn.Network:
        tokenizer = nn.Tokenizer(stack, train.columns, self.width)
        top = nn.MLP(stack, [self.width, 64, train.target.outputs], dropout=0.1)
        network = nn.Network(tokenizer, Sum(), top)
        if contexts[0].pretrained is None:  # in pre-training, or with no upstream table
            return network

        sources = [context.source() for context in contexts]  # one for each model of the stack
        up, down = shared_positions(sources[0].columns, train.columns, contexts[0].shared)
        tokens = np.zeros(tokenizer.weight.shape, np.float32)  # an unseen column starts at zero
        tokens[:, down] = np.stack([source.state["tokenizer.weight"][up] for source in sources])
        tokenizer.weight.data.copy_(torch.from_numpy(tokens))
        if sources[0].target == train.target:
            nn.load(top, "top.1", [source.state for source in sources])
        return network
