"""The CPU kernels on one core, against torch's own."""

from functools import partial

import compiled
import numpy as np
import plain_gated
import pytest
import torch
from timing import best_seconds, one_thread

from fewtab import Context, nn
from fewtab.nn.native import operations
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from fewtab_methods.gated_tabtransformer import GatedTabTransformer
from fewtab_methods.gated_tabtransformer.gmlp import GatedBlock

PRODUCTS = [(816, 64, 192), (816, 64, 64), (816, 64, 170), (816, 85, 64), (15, 168, 487)]
PRODUCTS += [(256, 168, 487), (1024, 1088, 168), (256, 768, 3072), (2208, 8, 64), (1024, 64, 2)]
MODULES = {
    **{
        f"linear {rows}x{inputs}x{outputs}": (
            lambda stack, sizes=(inputs, outputs): nn.Linear(stack, *sizes),
            (1, rows, inputs),
        )
        for rows, inputs, outputs in PRODUCTS
    },
    "norm 816x64": (lambda stack: nn.LayerNorm(stack, 64), (1, 816, 64)),
    "norm 272x8": (lambda stack: nn.LayerNorm(stack, 8), (1, 272, 8)),
    "transformer layer": (lambda stack: nn.Layer(stack, nn.Layout(), "after"), (1, 48, 17, 64)),
    "gMLP block": (lambda stack: GatedBlock(stack, 138, 64, "gelu"), (1, 16, 138, 64)),
}


@pytest.fixture(autouse=True)
def one_core():
    with one_thread():
        yield


@pytest.mark.parametrize("name", MODULES)
def test_kernel(name, row):
    build, shape = MODULES[name]
    module, x = build(nn.Stack([0])), torch.randn(shape, requires_grad=True)
    dy = torch.randn_like(module(x))

    def both_passes(kernels):
        with operations.enabled(kernels):
            module(x).backward(dy)

    @torch.no_grad()
    def forward(kernels):
        with operations.enabled(kernels):
            module(x)

    for what, call in [("forward", forward), ("forward and backward", both_passes)]:
        ours, torchs = best_seconds([lambda: call(True), lambda: call(False)], 40)  # noqa: B023
        row(f"{name}, {what}", ours, torchs)


@pytest.mark.parametrize("name", ["blastchar", "bank_marketing"])
def test_step_at_the_authors_size(tables, name, row, hold, compiling):
    """The time of our step is that of five steps, less that of one, divided by four."""
    (train,) = SupervisedSplit(tables(name), Supervised()).data("train", 0, [0]).trains
    batch = train.take(np.arange(256))
    methods = [GatedTabTransformer(activation="gelu", fit_epochs=steps) for steps in (5, 1)]
    five, one = best_seconds([partial(method.fit, batch, Context(0)) for method in methods], 2)
    steps = [plain_gated.training_step(batch, "cpu")]
    if compiling:
        steps.append(plain_gated.training_step(batch, "cpu", compiled.compile_for_one_shape))
    title = f"A `gated-tabtransformer` step on {name}, one core"
    times = (five - one) / 4, *best_seconds(steps, 3)
    row(title, *times)
    hold("step", name, *times)
