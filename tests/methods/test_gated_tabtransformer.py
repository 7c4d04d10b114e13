import numpy as np
import torch

from fewtab import nn
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from fewtab_methods.gated_tabtransformer import GatedTabTransformer
from fewtab_methods.gated_tabtransformer.gmlp import GatedBlock, SpatialGate
from tests.benchmark.nn.test_layers import randomised
from tests.helpers import dataset, frame


def test_a_block_is_equations_2_to_4():
    block = randomised(GatedBlock(nn.Stack([0, 1]), tokens=5, width=3, activation="relu"))
    w = {name: value[1].detach().numpy() for name, value in block.named_parameters()}
    inputs = torch.randn(2, 4, 5, 3)

    def norm(x, name):
        standard = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return standard * w[f"{name}.weight"] + w[f"{name}.bias"]

    for x, found in zip(inputs[1].numpy(), block(inputs)[1].detach().numpy(), strict=True):
        z = np.maximum(norm(x, "norm") @ w["u.weight"] + w["u.bias"], 0)
        f = w["gate.mix.weight"].T @ norm(z[:, 6:], "gate.norm") + w["gate.mix.bias"][:, None]
        np.testing.assert_allclose(
            found, x + (z[:, :6] * f) @ w["v.weight"] + w["v.bias"], atol=1e-5
        )


def test_the_gate_starts_open():
    gate, z = SpatialGate(nn.Stack([0]), tokens=50, width=4), torch.randn(1, 3, 50, 8)
    assert 0 < gate.mix.weight.abs().max() <= 1e-3 / 50
    torch.testing.assert_close(gate(z), z[..., :4], rtol=2e-3, atol=0)


def network(**parameters):
    train = SupervisedSplit(dataset(frame("nccnc")), Supervised()).data("train", 0, [0]).trains[0]
    return GatedTabTransformer(**parameters).network(nn.Stack([0]), train, []).eval()


def test_the_sizes_are_those_of_the_authors_example():
    model = network()
    attention = model.layers[0].attention
    assert model.head.blocks[0].gate.mix.weight.shape == (1, 8 * 3 + 2, 8 * 3 + 2)
    assert (attention.project.weight.shape, attention.project.bias) == ((1, 8, 3 * 8 * 16), None)
    assert model.layers[0].feed_forward.output.weight.shape == (1, 32, 8)
    assert (len(model.layers), len(model.head.blocks)) == (6, 6)


def test_the_row_norm_keeps_only_which_of_two_numbers_is_larger():
    numbers, codes = torch.tensor([[[1.0, 2], [-5, 3]]]), torch.full((1, 2, 3), 2)
    for row_norm in (True, False):
        first, second = network(row_norm=row_norm, layers=1, head_layers=1)(numbers, codes)[0]
        assert torch.allclose(first, second, atol=1e-5) == row_norm
