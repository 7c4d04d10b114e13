"""Every kernel against the torch formula that it stands in for."""

import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fewtab import nn
from fewtab.nn.native import building
from fewtab.nn.native import operations as native
from fewtab.nn.transformer import Layer
from tests.benchmark.nn.test_layers import randomised
from tests.helpers import TINY, command

needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")

layouts = st.builds(
    nn.Layout,
    width=st.sampled_from([3, 8, 32, 64, 70]),
    heads=st.sampled_from([1, 3, 8, 12]),
    head_width=st.sampled_from([2, 8, 16, 48]),
    hidden=st.sampled_from([1, 32, 85, 140]),
    attention_bias=st.booleans(),
    attention_dropout=st.sampled_from([0, 0.3]),
    hidden_dropout=st.sampled_from([0, 0.3]),
)
norms = st.sets(st.sampled_from(["before", "between", "after"]))


def outputs_and_gradients(layout, places, shape, dtype):
    """In float64 no kernel applies, so that gives the torch formula."""
    layer = randomised(Layer(nn.Stack(range(shape[0])), layout, *places)).to(dtype).train()
    x = (torch.randn(*shape, layout.width) / 4).to(dtype).requires_grad_()
    y = layer(x)
    y.backward(torch.randn(y.shape).to(dtype))
    return [y, x.grad, *(parameter.grad for parameter in layer.parameters())]


def assert_agree(found, expected):
    assert (found - expected).norm() <= 2e-4 * expected.norm() + 1e-4


@needs_compiler
@given(layouts, norms, st.tuples(st.integers(1, 3), st.integers(1, 20), st.integers(1, 19)))
def test_training_kernels_agree_with_torch_dropout_included(layout, places, shape):
    assert native.usable(torch.ones(1))
    ours, theirs = (
        outputs_and_gradients(layout, places, shape, t) for t in (torch.float32, torch.float64)
    )
    for found, expected in zip(ours, theirs, strict=True):
        assert_agree(found, expected)


@needs_compiler
@given(layouts, norms, st.integers(1, 100), st.integers(1, 45))
def test_fused_scoring_agrees_with_the_layers_definition(layout, places, rows, tokens):
    layer = randomised(Layer(nn.Stack([0]), layout, *places))
    x = torch.randn(1, rows, tokens, layout.width) / 4
    with torch.no_grad():
        assert layer._can_fuse(x)
        assert_agree(layer(x), layer.double()(x.double()))


@needs_compiler
def test_a_build_for_narrower_registers_agrees_too(monkeypatch):
    portable = building._load(["c++", *building.FLAGS.replace("-march=native", "").split()])
    monkeypatch.setattr(native, "library", lambda: portable)
    arguments = nn.Layout(), ["after"], (2, 5, 7)
    for pair in zip(
        *(outputs_and_gradients(*arguments, t) for t in (torch.float32, torch.float64)), strict=True
    ):
        assert_agree(*pair)


def test_a_nan_is_never_hidden_and_stays_in_its_row():
    layer, x = Layer(nn.Stack([0]), nn.Layout(), "after").eval(), torch.randn(1, 3, 4, 64)
    x[0, 1, 2, 3] = torch.nan
    with torch.no_grad():
        assert layer(x)[0].isnan().flatten(1).float().mean(1).tolist() == [0, 1, 0]


@pytest.mark.parametrize("shape", [(1, 5, 4), (3, 5, 3)])
def test_inputs_of_the_wrong_shape_are_refused(shape):
    with pytest.raises((ValueError, RuntimeError)):
        nn.Linear(nn.Stack([0, 1]), 3, 2)(torch.ones(shape))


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
