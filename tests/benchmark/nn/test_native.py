"""Every kernel against the torch formula that it stands in for."""

import platform
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fewtab import Column, nn
from fewtab.nn.native import building
from fewtab.nn.native import operations as native
from fewtab.nn.transformer import Layer
from fewtab_methods.gated_tabtransformer.gmlp import GatedBlock
from tests.benchmark.nn.test_layers import randomised
from tests.helpers import TINY, command

needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")

layouts = st.builds(
    nn.Layout,
    width=st.sampled_from([3, 8, 32, 64, 70]),
    heads=st.sampled_from([1, 3, 8, 12]),
    head_width=st.sampled_from([2, 8, 12, 16, 48]),
    hidden=st.sampled_from([1, 32, 85, 140]),
    gate=st.sampled_from(native.ACTIVATIONS),
    attention_bias=st.booleans(),
    attention_dropout=st.sampled_from([0, 0.3]),
    hidden_dropout=st.sampled_from([0, 0.3]),
)
ON_INTEL = native.on_intel
norms = st.sets(st.sampled_from(["before", "between", "after"]))


@pytest.fixture(autouse=True, scope="module")
def every_shape_takes_the_kernel():
    with mock.patch.object(native, "on_intel", return_value=False):
        yield


def outputs_and_gradients(build, shape, dtype, frozen=()):
    """In float64 no kernel applies, so that gives the torch formula."""
    module = randomised(build(nn.Stack(range(shape[0])))).to(dtype).train()
    for i, parameter in enumerate(module.parameters()):
        parameter.requires_grad_(i not in frozen)
    x = (torch.randn(shape) / 4).to(dtype).requires_grad_()
    y = module(x)
    y.backward(torch.randn(y.shape).to(dtype))
    assert (y.grad_fn.name() == "KernelBackward") == (dtype == torch.float32)
    with torch.no_grad():
        scored = module.eval()(x)
    return [y, scored, x.grad, *(p.grad for p in module.parameters() if p.requires_grad)]


def assert_agree(build, shape, frozen=()):
    both = (outputs_and_gradients(build, shape, t, frozen) for t in (torch.float32, torch.float64))
    for found, expected in zip(*both, strict=True):
        assert (found - expected).norm() <= 2e-4 * expected.norm() + 1e-4


shapes = st.tuples(st.integers(1, 3), st.integers(1, 40), st.integers(1, 35))
frozen_parameters = st.sets(st.integers(0, 13), max_size=4)


@needs_compiler
@given(layouts, norms, shapes, frozen_parameters)
def test_a_transformer_layer_agrees_with_torch_dropout_included(layout, places, shape, frozen):
    assert_agree(lambda stack: Layer(stack, layout, *places), (*shape, layout.width), frozen)


@needs_compiler
@given(
    st.tuples(st.integers(1, 2), st.integers(1, 20), st.sampled_from([1, 7, 33, 150, 270])),
    st.sampled_from([3, 8, 36]),
    st.sampled_from(native.ACTIVATIONS),
    frozen_parameters,
)
def test_a_gmlp_block_agrees_with_torch(shape, width, activation, frozen):
    assert_agree(
        lambda stack: GatedBlock(stack, shape[2], width, activation), (*shape, width), frozen
    )


@needs_compiler
@given(shapes, st.integers(native.MIN_INPUTS, 300), st.integers(1, 150), st.booleans())
def test_a_linear_layer_and_a_norm_agree_with_torch(shape, inputs, outputs, bias):
    assert_agree(lambda stack: nn.Linear(stack, inputs, outputs, bias), (*shape, inputs))
    assert_agree(lambda stack: nn.LayerNorm(stack, inputs), (*shape, inputs))


@needs_compiler
@pytest.mark.parametrize("name", native.ACTIVATIONS)
def test_an_activation_is_within_rounding_of_torchs_from_tail_to_tail(name):
    """With its bias for an expansion and a gate of 1, a block adds the activation to its input."""
    block, x = GatedBlock(nn.Stack([0] * 500), 1, 2, name), torch.zeros(500, 1, 1, 2)
    values = torch.cat([torch.linspace(-9, 9, 996), torch.tensor([-1e30, -50, 50, 1e30])])
    with torch.no_grad():
        block.u.bias.zero_()[:, :2] = values.view(500, 2)
        block.v.weight[:], block.v.bias[:] = torch.eye(4, 2), 0
        expected = nn.ACTIVATIONS[name](values.double()).float()
        torch.testing.assert_close(block(x).flatten(), expected, atol=6e-7, rtol=4e-7)


@needs_compiler
@pytest.mark.parametrize("target", ["", "-march=native -mno-avx512f"])
def test_a_build_for_narrower_registers_agrees_too(monkeypatch, target):
    if target and platform.machine() != "x86_64":
        pytest.skip("this is not an x86 processor")
    portable = building._load(["c++", *building.FLAGS.replace("-march=native", target).split()])
    monkeypatch.setattr(native, "library", lambda: portable)
    assert_agree(lambda stack: Layer(stack, nn.Layout(), "after"), (2, 41, 7, 64))
    assert_agree(lambda stack: GatedBlock(stack, 37, 7, "gelu"), (2, 5, 37, 7))


@needs_compiler
@pytest.mark.parametrize("models", [1, 3])
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((15, 168, 487), "small"),
        ((2208, 8, 64), "small"),
        ((816, 64, 64), "middle"),
        ((16, 768, 3072), "large"),
    ],
)
def test_on_intel_torch_takes_large_products_and_small_ones_outside_training(
    monkeypatch, models, training, shape, size
):
    rows, inputs, outputs = shape
    layer = nn.Linear(nn.Stack(range(models)), inputs, outputs)
    x = torch.randn(models, rows, inputs)
    monkeypatch.setattr(native, "linear", kernel := mock.Mock(wraps=native.linear))
    with torch.set_grad_enabled(training):
        elsewhere = layer(x)
        assert kernel.call_count == 1
        monkeypatch.setattr(native, "on_intel", lambda: True)
        torch.testing.assert_close(layer(x), elsewhere)
    assert (kernel.call_count == 2) == (size == "middle" or (size == "small" and training))


@needs_compiler
@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="this is not Linux")
def test_the_kernels_know_the_processors_maker():
    assert ON_INTEL() == ("GenuineIntel" in Path("/proc/cpuinfo").read_text())


def numeric_network(models, columns, layout, bias=False):
    stack = nn.Stack(range(models))
    tokenizer = nn.Tokenizer(stack, [Column(f"c{i}") for i in range(columns)], layout.width, bias)
    return randomised(nn.Network(tokenizer, nn.MeanTransformer(stack, layout, 3)))


def no_codes(numbers):
    return torch.zeros(*numbers.shape[:2], 0, dtype=torch.int64)


@needs_compiler
@given(layouts, shapes, st.booleans())
def test_projecting_each_columns_vector_once_agrees_with_torch(layout, shape, frozen):
    layout = replace(layout, layers=2, gate="gelu")  # ReLU's slope could jump between precisions

    def values(dtype):
        network = numeric_network(shape[0], shape[2], layout).to(dtype).train()
        if frozen:
            nn.hold(network.tokenizer, "weight", torch.arange(shape[2]).expand(shape[0], -1) < 1)
        numbers = (torch.randn(shape) / 4).to(dtype).requires_grad_()
        with mock.patch.object(native, "transformer_layer", wraps=native.transformer_layer) as spy:
            y = network(numbers, no_codes(numbers))
        factored = [call.args[-1] is not None for call in spy.call_args_list]
        assert factored == ([True, False] if dtype == torch.float32 else [])
        y.square().sum().backward()
        return [y, numbers.grad, *(p.grad for p in network.parameters())]

    for found, expected in zip(values(torch.float32), values(torch.float64), strict=True):
        assert (found - expected).norm() <= 1e-3 * expected.norm() + 1e-4


@pytest.mark.parametrize(
    "change",
    ["tokenizer", "top", "top.0", "top.0.layers", "top.0.layers.0", "bias", "norm", "rows"],
)
def test_a_changed_network_of_numbers_still_gives_what_its_parts_give(change):
    network = numeric_network(2, 4, nn.Layout(layers=2), bias=change == "bias").eval()
    numbers = torch.randn(1 if change == "rows" else 2, 5, 4)
    if change == "norm":
        network.top[0].layers[0].before = nn.LayerNorm(nn.Stack([0, 1]), 64)
    elif change.startswith("to"):
        network.get_submodule(change).register_forward_hook(lambda _, __, y: 1 - y)
    expected = network.top(network.tokenizer(numbers, no_codes(numbers)))
    torch.testing.assert_close(network(numbers, no_codes(numbers)), expected)


def test_a_nan_is_never_hidden_and_stays_in_its_row():
    layer, x = Layer(nn.Stack([0]), nn.Layout(), "after").eval(), torch.randn(1, 3, 4, 64)
    x[0, 1, 2, 3] = torch.nan
    with torch.no_grad():
        assert layer(x)[0].isnan().flatten(1).float().mean(1).tolist() == [0, 1, 0]


@pytest.mark.parametrize("shape", [(1, 5, 4), (3, 5, 3)])
def test_inputs_of_the_wrong_shape_are_refused(shape):
    with pytest.raises((ValueError, RuntimeError)):
        nn.Linear(nn.Stack([0, 1]), 3, 2)(torch.ones(shape))


def replaced(module, name, *shape):
    owner, _, attribute = name.rpartition(".")
    setattr(module.get_submodule(owner), attribute, torch.nn.Parameter(torch.randn(shape)))
    return module


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("attention.output.bias", (2, 1)),
        ("feed_forward.expand.bias", (1, 170)),
        ("after.weight", (1, 64)),
        ("after.bias", (2, 1)),
    ],
)
def test_a_parameter_that_torch_broadcasts_gives_torchs_answer(name, shape):
    layer = replaced(Layer(nn.Stack([0, 1]), nn.Layout(), "after"), name, *shape).eval()
    x = torch.randn(2, 3, 4, 64)
    torch.testing.assert_close(layer(x), layer.double()(x.double()).float(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("fault", ["heads", "odd width", "short bias"])
def test_what_torch_refuses_is_refused(fault):
    stack = nn.Stack([0])
    layer = Layer(stack, nn.Layout(), "after")
    if fault == "heads":
        layer.attention.heads = 7
    elif fault == "odd width":
        layer.feed_forward.expand = nn.Linear(stack, 64, 171)
    else:
        replaced(layer, "attention.project.bias", 1, 100)
    with pytest.raises(RuntimeError):
        layer(torch.ones(1, 3, 4, 64))


def test_a_hook_inside_a_layer_is_called():
    layer, seen = Layer(nn.Stack([0]), nn.Layout()), []
    layer.feed_forward.expand.register_forward_hook(lambda _, __, y: seen.append(y.shape))
    layer(torch.ones(1, 3, 4, 64))
    assert seen == [(1, 3, 4, 170)]


def test_without_a_compiler_networks_still_run_and_that_is_said_once(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    Path("e.toml").write_text('datasets = ["synthetic"]\nreferences = []')
    done = command("run", "e.toml", "-m", TINY[5], "--seeds", "2", "--subsets", "2", "--jobs", "2")
    assert (done.returncode, done.stderr.count("No working C++ compiler")) == (0, 1)


@pytest.mark.parametrize("part", [torch.nn.Tanh(), torch.nn.RMSNorm(64)])
def test_a_layer_with_a_replaced_part_scores_as_it_trains(part):
    layer, x = Layer(nn.Stack([0]), nn.Layout(), "after").eval(), torch.randn(1, 3, 4, 64)
    layer.after = part
    expected = layer(x)
    with torch.no_grad():
        torch.testing.assert_close(layer(x), expected)
