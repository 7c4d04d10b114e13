"""Whatever a network stores, a model in a stack predicts as it does when fitted alone."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from fewtab import Column, Context, Table, Target, nn
from fewtab.nn import fitting
from fewtab.nn.native import operations as native
from fewtab.nn.stacking import TRIAL_ROWS, NotStackable, shared_names

MODELS = WIDTH = 3  # equal, so that no shape alone tells which axis is the models'


def table(seed, rows=12):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(seed, size=(rows, WIDTH)).astype(np.float32)
    columns = tuple(map(Column, "abc"))
    codes, y = np.zeros((rows, 0), np.int64), np.arange(rows) % 2
    return Table(numbers, codes, columns, y, Target("y", ("no", "yes")))


TRAINS, TEST = [table(seed) for seed in range(MODELS)], table(1, rows=20)


class Network(torch.nn.Module):
    """A linear model of `use(self, numbers)`, where `self.value` is stored in the way named."""

    def __init__(self, stack, kind, value, use):
        super().__init__()
        self.linear, self.use = nn.Linear(stack, WIDTH, 2), use
        if kind == "buffer":
            self.register_buffer("value", value)
        else:
            self.value = torch.nn.Parameter(value) if kind == "parameter" else value

    def forward(self, numbers, codes):
        return self.linear(self.use(self, numbers))


def method_with(kind, make, use, prepare=lambda network, data: None):
    class Method(nn.NeuralMethod):
        def network(self, stack, train, contexts):
            return Network(stack, kind, make(stack, train), use)

        def prepare(self, network, stack, data, chunk):
            prepare(network, data)

    return Method(fit_learning_rate=0.05)


def contexts(device="cpu"):
    return [Context(10 + i, device) for i in range(MODELS)]


def stack_sizes(method):
    """Check each prediction against the model fitted alone, and count the models of each stack."""
    predictors = list(method.fit_many(TRAINS, contexts()))
    for predict, train, context in zip(predictors, TRAINS, contexts(), strict=True):
        np.testing.assert_allclose(predict(TEST), method.fit(train, context)(TEST), atol=1e-5)
    return [len(predict.network.linear.weight) for predict in predictors]


STACKED, ALONE = [MODELS] * MODELS, [1] * MODELS
each_kind = pytest.mark.parametrize("kind", ["buffer", "attribute"])


def ramp(*shape):
    return torch.linspace(0.5, 2, int(np.prod(shape))).view(shape)


def add_shared(network, x):
    return x + network.value.cumsum(0).mean()


def add_per_model(network, x):
    return x * network.value.reshape(len(x), -1).mean(dim=1)[:, None, None]


@each_kind
@pytest.mark.parametrize("shape", [(), (1,), (3,), (1, 3), (2, 3), (3, 3), (5, 3), (3, 2, 4)])
def test_a_shared_tensor_of_any_shape_is_used_whole(kind, shape):
    assert stack_sizes(method_with(kind, lambda *_: ramp(*shape), add_shared)) == STACKED


def test_a_shared_matrix_gives_the_model_of_the_rows_multiplied_by_it():
    method = method_with("buffer", lambda *_: ramp(3, 3), lambda net, x: x @ net.value)
    *_, predict = method.fit_many(TRAINS, contexts())
    linear, x = predict.network.linear, torch.from_numpy(TEST.numbers) @ ramp(3, 3)
    expected = (x @ linear.weight[2] + linear.bias[2]).softmax(dim=1).detach()
    np.testing.assert_allclose(predict(TEST), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["parameter", "buffer", "attribute"])
@pytest.mark.parametrize("shape", [(), (1,), (3,), (2, 3)])
def test_a_per_model_tensor_of_any_shape_is_sliced(kind, shape):
    method = method_with(kind, lambda stack, _: stack.normal(*shape).detach(), add_per_model)
    assert stack_sizes(method) == STACKED


@each_kind
def test_a_tensor_made_from_the_tables_layout_is_shared(kind):
    def make(stack, train):
        return torch.ones(len(train.columns), train.numbers.shape[1]).tril()

    assert stack_sizes(method_with(kind, make, lambda net, x: x @ net.value)) == STACKED


@each_kind
@pytest.mark.parametrize(
    "make",
    [
        lambda stack, train: torch.from_numpy(train.numbers.mean(axis=0)),
        lambda stack, train: torch.from_numpy(train.numbers[:1]).expand(len(stack), -1),
        lambda stack, train: torch.tensor([float(train.numbers.mean() > 0.7)]),
        lambda stack, train: torch.randn(3, 3),
        lambda stack, train: stack.normal(3).detach()[0],
        lambda stack, train: stack.normal(3).detach().T,
        lambda stack, train: torch.arange(len(stack)) + 1.0,
    ],
    ids=["rows", "rows-repeated", "rows-flag", "global-draw", "first-seed", "axis-last", "place"],
)
def test_a_tensor_that_is_neither_shared_nor_per_model_is_fitted_alone(kind, make):
    assert stack_sizes(method_with(kind, make, add_shared)) == ALONE


@pytest.mark.parametrize(
    ("make", "use"),
    [
        (lambda s, t: float(t.numbers.std()), lambda net, x: x / net.value),
        (lambda s, t: len(s), lambda net, x: x.reshape(net.value, -1, WIDTH)),
        (lambda s, t: [s.normal(1, 1).detach()], lambda net, x: x * net.value[0]),
        (lambda s, t: SimpleNamespace(a=s.normal(1, 1).detach()), lambda net, x: x * net.value.a),
        (lambda s, t: s.normal(1, 1).detach().numpy(), lambda n, x: x * torch.tensor(n.value)),
        (lambda s, t: s.normal(1, 1).detach().mul, lambda net, x: net.value(x)),
        (lambda s, t: 0.5, lambda net, x: torch.dropout(x, net.value, net.training)),
    ],
    ids=["float", "size", "list", "object", "array", "closure", "global-dropout"],
)
def test_what_cannot_be_sliced_is_fitted_alone(make, use):
    assert stack_sizes(method_with("attribute", make, use)) == ALONE


@pytest.mark.parametrize("shape", [(), (1,), (2,), (3, 3)])
def test_a_parameter_with_no_model_axis_is_fitted_alone(shape):
    assert stack_sizes(method_with("parameter", lambda *_: ramp(*shape), add_shared)) == ALONE


def centred_by(update):
    def use(network, x):
        if network.training:
            update(network, x.detach())
        return x - network.value

    return use


UPDATES = {
    "in-place": lambda net, x: net.value.lerp_(x.mean(dim=(0, 1)), 0.1),
    "through-data": lambda net, x: net.value.data.lerp_(x.mean(dim=(0, 1)), 0.1),
    "replaced": lambda net, x: setattr(net, "value", net.value.lerp(x.mean(dim=(0, 1)), 0.1)),
}


@each_kind
@pytest.mark.parametrize("update", UPDATES)
def test_a_shared_tensor_that_training_changes_is_fitted_alone(kind, update):
    method = method_with(kind, lambda *_: torch.zeros(3), centred_by(UPDATES[update]))
    assert stack_sizes(method) == ALONE


@pytest.mark.parametrize(("axes", "sizes"), [(1, STACKED), ((0, 1), ALONE)])
def test_running_statistics_are_stacked_only_where_each_model_keeps_them_apart(axes, sizes):
    use = centred_by(lambda net, x: net.value.lerp_(x.mean(dim=axes, keepdim=True), 0.1))
    assert stack_sizes(method_with("buffer", lambda s, _: torch.zeros(len(s), 1, 3), use)) == sizes


@pytest.mark.parametrize("update", UPDATES)
def test_a_change_that_only_the_real_fit_makes_is_found_too(update):
    def prepare(network, data):
        UPDATES[update](network, data.numbers)

    method = method_with("buffer", lambda *_: torch.zeros(3), add_shared, prepare)
    assert stack_sizes(method) == ALONE


def test_a_buffer_that_prepare_adds_is_fitted_alone():
    def prepare(network, data):
        network.register_buffer("mean", data.numbers.mean(dim=(0, 1)))

    method = method_with("buffer", lambda *_: None, lambda n, x: x - getattr(n, "mean", 0), prepare)
    assert stack_sizes(method) == ALONE


def test_stacks_that_were_sound_are_kept_when_a_later_one_is_not(monkeypatch):
    def prepare(network, data):
        if data.rows > TRIAL_ROWS and data.numbers.mean() > 1.5:
            network.value += data.numbers.mean()

    monkeypatch.setattr(fitting.sizing, "models_per_stack", lambda *_: 2)
    method = method_with("buffer", lambda *_: torch.zeros(3), add_shared, prepare)
    predictors = method.fit_many([*TRAINS, table(3)], [*contexts(), Context(0)])
    assert [predict.index for predict in predictors] == [0, 1, None, None]


def test_off_the_cpu_a_change_is_found_without_reading_a_value_or_compiling(monkeypatch):
    """A `meta` tensor has no values."""
    monkeypatch.setattr(native, "library", lambda: pytest.fail("the kernels were built"))
    method = method_with(
        "buffer",
        lambda stack, _: torch.zeros(3, device=stack.device),
        add_shared,
        lambda network, data: data.rows > TRIAL_ROWS and UPDATES["in-place"](network, data.numbers),
    )
    assert "value" in shared_names(method, TRAINS, contexts("meta"))
    with pytest.raises(NotStackable, match="value is shared, and changed"):
        fitting.fit_stack(method, TRAINS, contexts("meta"))


def test_a_fault_in_the_network_is_raised_as_it_is():
    def use(network, x):
        if network.training:
            raise KeyError("mistyped")
        return x

    with pytest.raises(KeyError, match="mistyped"):
        list(method_with("attribute", lambda *_: None, use).fit_many(TRAINS, contexts()))


class Tied(nn.NeuralMethod):
    def network(self, stack, train, contexts):
        first, second = nn.Linear(stack, 3, 3), nn.Linear(stack, 3, 3)
        second.weight = first.weight
        network = Network(stack, "buffer", ramp(3, 3), through_both)
        network.both = torch.nn.Sequential(first, second)
        nn.hold(network.linear, "weight", torch.tensor([[True, False, False]] * len(stack)))
        return network


def through_both(network, x):
    return network.both(x @ network.value)


def test_tied_and_frozen_weights_stack_and_survive_pickling():
    assert stack_sizes(Tied()) == STACKED
    _, second, third = Tied().fit_many(TRAINS, contexts())
    expected = second(TEST), third(TEST)
    restored = pickle.loads(pickle.dumps(second))
    np.testing.assert_array_equal((restored(TEST), third(TEST)), expected)


@pytest.mark.parametrize("shape", [(), (3,), (3, 3)])
def test_a_state_keeps_a_shared_buffer_whole(shape):
    state = nn.state_of(Network(nn.Stack([0]), "buffer", ramp(*shape), add_shared))
    assert (state["value"].shape, state["linear.weight"].shape) == (shape, (3, 2))
