"""The stronger yardstick: the plain loop's models under `torch.compile` and `torch.func.vmap`.

Compiling is not timed. Shapes are fixed, so a last batch is padded or left out.
"""

import plain
import torch
from torch.func import functional_call, stack_module_state, vmap

SCORED_ROWS = 256  # faster than 1,024 on a CPU, as they stay in the cache


def compile_for_one_shape(function):
    return torch.compile(function, dynamic=False)


def fine_tunings(trains, test, shared, device):
    """By name, ways to fine-tune a model for each support set."""
    data = [plain.tensors(train, device) for train in trains]
    stacked_data = [torch.stack(part) for part in zip(*data, strict=True)]
    template = plain.untrained(test, shared, device)

    def member_loss(parameters, buffers, *rows):
        return plain.loss(lambda x: functional_call(template, (parameters, buffers), x), *rows)

    def stacked(losses):
        def run():
            models = [plain.untrained(test, shared, device) for _ in trains]
            parameters, buffers = stack_module_state(models)
            train(
                list(parameters.values()), lambda: losses(parameters, buffers, *stacked_data).sum()
            )

        return run

    losses = vmap(member_loss, randomness="different")
    return {"vmap": stacked(losses), "compiled vmap": stacked(compile_for_one_shape(losses))}


def train(parameters, loss):
    optimiser = torch.optim.AdamW(parameters, 5e-4, weight_decay=2e-4, fused=True)
    for _ in range(10):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()


def scorings(test, shared, device):
    """By name, ways to score one model."""
    model, x = plain.untrained(test, shared, device), torch.tensor(test.numbers, device=device)
    return {
        "eager": lambda: plain.score(model, x, test),
        "compiled": scorer(model, x, test, SCORED_ROWS),
    }


def scorer(model, x, table, rows):
    forward = compile_for_one_shape(lambda batch: model(batch)[0])
    batches = torch.cat([x, x.new_zeros(-len(x) % rows, x.shape[1])]).split(rows)

    @torch.no_grad()
    def score():
        model.eval()
        return plain.metric(torch.cat([forward(batch) for batch in batches])[: len(x)], table)

    return score


def pretraining_epoch(upstream, validation, device):
    """A function that trains for an epoch and validates. It leaves out the last, short batch."""
    model, data = plain.untrained(upstream, 0, device), plain.tensors(upstream, device)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-3, weight_decay=2e-4, fused=True)
    held = torch.tensor(validation.numbers, device=device)
    score = scorer(model, held, validation, SCORED_ROWS)
    loss = compile_for_one_shape(plain.loss)

    def epoch():
        model.train()
        for rows in torch.randperm(len(upstream), device=device).split(1024)[
            : len(upstream) // 1024
        ]:
            optimiser.zero_grad()
            loss(model, *(tensor[rows] for tensor in data)).backward()
            optimiser.step()
        score()

    return epoch
