"""What a GPU does, tried on the CPU for its values and on the `meta` device for its counts."""

from collections import Counter
from functools import cached_property

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from fewtab import Context, Pretrained, nn
from fewtab.core import calling
from fewtab.core.generators import generators_restored
from fewtab.nn import fitting, sizing
from fewtab.plugins import registry, specs
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from tests.helpers import FURTHER, TINY, dataset, frame

TABLE = dataset(frame("ncncnc", 3))
SPLIT = FewShotSplit(TABLE, FewShot())
SEEDS = [SupervisedSplit(TABLE, Supervised()).data("train", seed, [0]) for seed in range(6)]
METHODS = {text.partition("[")[0]: registry.load(specs.parse(text)).method for text in TINY[4:]}
EARLY = {"epochs": 4, "patience": 1, "learning_rate": 0.03, "batch_size": 128, "select": "log_loss"}

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
#: Batch normalisation cancels a bias, whose gradient is then rounding that Adam magnifies.
each_method = pytest.mark.parametrize("name", sorted(METHODS.keys() - {"resnet", "tabtoken-warm"}))


@pytest.fixture
def stacks(monkeypatch):
    """The CPU stacks as a GPU would. This lists the size of each stack that is trained."""
    sizes, fit = [], fitting._fit
    monkeypatch.setattr(sizing, "prefers_stacks", lambda device: True)
    monkeypatch.setattr(fitting, "_fit", lambda *a: (fit(*a), sizes.append(len(a[1])))[0])
    return sizes


def supervised(methods, device="cpu", seeds=None):
    """Each seed's curves and predictions. The test rows differ in number too."""
    seeds = seeds or range(len(methods))
    contexts = [Context(seed, device, SEEDS[seed].validation) for seed in seeds]
    predictors = calling.fit_variants(methods, [SEEDS[s].trains[0] for s in seeds], contexts)
    rows = [SEEDS[seed].test.take(np.arange(70 + seed % 2)) for seed in seeds]
    answers = [answer for _, answer in calling.predict(predictors, rows)]
    return [(*c.curves.values(), answer) for c, answer in zip(contexts, answers, strict=True)]


def assert_each_is_as_alone(methods, device="cpu", tolerance=2e-4):
    stacked = supervised(methods, device)
    for seed, found in enumerate(stacked):
        for pair in zip(found, *supervised([methods[seed]], seeds=[seed]), strict=True):
            np.testing.assert_allclose(*pair, atol=tolerance)
    return [len(curve) for curve, _ in stacked]


@each_method
def test_each_model_has_its_own_rows_early_stopping_and_best_weights(stacks, name):
    method = METHODS[name].model_copy(update=EARLY | {"epochs": 5, "select": "accuracy"})
    epochs = assert_each_is_as_alone([method] * 4)
    assert (stacks[0], len(set(epochs)) > 1) == (4, True)


def test_trials_with_other_rates_share_a_stack(stacks):
    smooth = EARLY | {"activation": "gelu"}  # at ReLU's kink, rounding flips a gradient
    changes = [
        {"dropout": 0.1, "weight_decay": 0.5, "decay_epochs": 1, "decay": 0.5},
        {"dropout": 0.4, "learning_rate": 0.003, "patience": 3},
        {"dropout": 0.2},
    ]
    trials = [METHODS["gated-tabtransformer"].model_copy(update=smooth | c) for c in changes]
    assert len({trial._shape() for trial in trials}) == 1
    assert_each_is_as_alone(trials)
    assert stacks[0] == 3


class Scaled(nn.TokenMethod):
    scale: float = 1.0

    def network(self, stack, train, contexts):
        return self.combined(stack, train, lambda n: nn.MLP(stack, [n, 3], 0))

    def row_loss(self, network, numbers, codes, y):
        return super().row_loss(network, self.scale * numbers, codes, y)


def test_trials_that_differ_in_their_loss_are_fitted_one_by_one(stacks):
    assert_each_is_as_alone([Scaled(width=4, scale=scale, **EARLY) for scale in (1.0, 5.0)])
    assert set(stacks) == {1}


class Centred(Scaled):
    @torch.no_grad()
    def prepare(self, network, stack, data, chunk):
        network.top[1].output.bias -= data.numbers.mean()


class Averaged(Scaled):
    def penalty(self, network, stack, batch):
        return network.tokenizer.weight.square().mean()


@pytest.mark.parametrize("kind", [Centred, Averaged])
def test_a_method_that_mixes_the_models_of_a_stack_is_fitted_one_by_one(stacks, kind):
    assert_each_is_as_alone([kind(width=4, **EARLY)] * 2)
    assert set(stacks) == {1}


def test_a_value_derived_from_a_parameter_is_never_another_trials(stacks):
    class Cached(Scaled):
        @cached_property
        def _rate(self):
            return 1 - self.scale

        def network(self, stack, train, contexts):
            return self.combined(stack, train, lambda n: nn.MLP(stack, [n, 4, 3], self._rate))

        row_loss = nn.NeuralMethod.row_loss

    class Private(Scaled):
        _rate: float = 0

        def model_post_init(self, context):
            self._rate = 1 - self.scale

    assert_each_is_as_alone([Cached(width=4, scale=scale, **EARLY) for scale in (0.9, 0.5)])
    assert Private(scale=0.9)._shape() != Private(scale=0.5)._shape()


def test_each_models_gradient_is_clipped_by_itself(stacks):
    class Clipped(Scaled):
        def schedule(self, validated):
            return nn.Schedule(3, 64, 0.03, 0, clip=0.3)

    assert_each_is_as_alone([Clipped(width=4, select="log_loss")] * 2)
    assert stacks[0] == 2


def pretrained(method, repeats, device="cpu"):
    tables = [FewShotSplit(TABLE, FewShot(), repeat=repeat).upstream() for repeat in repeats]
    contexts = [Context(r, device, held) for r, (_, held) in zip(repeats, tables, strict=True)]
    states = calling.pretrain_many(method, [upstream for upstream, _ in tables], contexts)
    return [state | context.curves for state, context in zip(states, contexts, strict=True)]


def assert_pretrains_as_alone(method, device="cpu"):
    for repeat, state in enumerate(pretrained(method, range(3), device)):
        (alone,) = pretrained(method, [repeat])
        assert state.keys() == alone.keys()
        # The keys' bias has no effect, and so only rounding for a gradient.
        for name in (name for name in state if not name.endswith("project.bias")):
            np.testing.assert_allclose(state[name], alone[name], atol=1e-3)


def test_pretrainings_of_several_repeats_are_one_stack(stacks):
    assert_pretrains_as_alone(METHODS["tabtoken"].model_copy(update=EARLY))
    assert stacks == [3, 1, 1, 1]


def test_a_pretraining_that_goes_on_drawing_is_made_alone(stacks):
    class Continued(type(METHODS["mlp"])):
        def pretrain(self, upstream, context):
            network, _ = self.train_network(upstream, context)
            (dropout,) = (m for m in network.modules() if isinstance(m, nn.Dropout))
            return {"draws": dropout.stack.normal(4).detach().numpy()}

    assert_pretrains_as_alone(Continued(width=4, hidden=4, epochs=2))


def test_a_pretraining_that_writes_into_its_rows_is_made_alone(stacks):
    class Clipped(type(METHODS["mlp"])):
        def pretrain(self, upstream, context):
            upstream.numbers.clip(-0.5, 0.5, out=upstream.numbers)
            return nn.state_of(self.train_network(upstream, context)[0])

    assert_pretrains_as_alone(Clipped(width=4, hidden=4, epochs=2, learning_rate=0.03))


class Counts(TorchDispatchMode):
    """A copy from the `meta` device gives equal probabilities, as it has no values."""

    def __init__(self):
        super().__init__()
        self.seen = Counter()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = options or {}
        tensors = [x for x in tree_leaves(arguments) if isinstance(x, torch.Tensor)]
        sources = {x.device.type for x in tensors if x.dim()}
        target = torch.device(options.get("device") or "meta").type
        if "meta" in sources and target == "cpu":
            self.seen["synchronisations"] += 1
            return torch.full(tensors[0].shape, 1 / tensors[0].shape[-1], dtype=tensors[0].dtype)
        result = operation(*arguments, **options)
        if "meta" in sources or getattr(result, "is_meta", False):
            self.seen["uploads" if "cpu" in sources else "launches"] += 1
        return result


def few_shot(method, models, device):
    state = pretrained(method, [0])[0]
    source = Pretrained(state, *SPLIT.upstream_layout())
    data = SPLIT.data("train", 0, range(models))
    contexts = [Context(i, device, pretrained=source, shared=SPLIT.shared) for i in range(models)]
    predictors = calling.fit(method, data.trains, contexts)
    return lambda: [answer for _, answer in calling.predict(predictors, [data.test] * models)]


@pytest.mark.parametrize("kind", ["few-shot", "supervised", "trials"])
def test_launches_uploads_and_synchronisations_do_not_grow_with_the_stack(kind, monkeypatch):
    monkeypatch.setattr(sizing, "_budget", lambda *_: 2**32)
    gated, counts = METHODS["gated-tabtransformer"], []
    for models in (2, 2, 6):  # the first fills the caches
        rates = [0.1 + i * models / 100 if kind == "trials" else 0.1 for i in range(models)]
        each = [gated.model_copy(update={"dropout": r, "learning_rate": r}) for r in rates]
        work = few_shot(METHODS["tabtoken"], models, "meta") if kind == "few-shot" else None
        nn.stack._rates_and_scales.cache_clear()
        with Counts() as mode:
            work() if work else supervised(each, "meta")
        counts.append(mode.seen)
    assert counts[1] == counts[2] and counts[1]["launches"] > 100
    # One copy back for the test rows, and one for each epoch's validation.
    assert counts[1]["synchronisations"] == (1 if kind == "few-shot" else 3)


def test_the_next_stack_is_started_before_the_last_ones_answers_are_used(stacks, monkeypatch):
    monkeypatch.setattr(fitting, "OVERLAP_FROM", 2)
    data = SPLIT.data("train", 0, range(4))
    predictors = calling.fit(METHODS["mlp"], data.trains, [Context(i) for i in range(4)])
    first, answer = next(calling.predict(predictors, [data.test] * 4))
    assert stacks == [2, 2]
    np.testing.assert_allclose(answer, first(data.test), atol=1e-6)


@pytest.mark.parametrize("message", ["CUDA error: CUBLAS_STATUS_ALLOC_FAILED", "out of memory"])
def test_halving_starts_from_the_rows_that_a_pass_has(message):
    tried = []

    def attempt(rows):
        tried.append(rows)
        if rows > 32:
            raise RuntimeError(message)

    sizing.halving(attempt, 149_216, needed=128)
    assert tried == [149_216, 64, 32]


@pytest.mark.parametrize("text", FURTHER[:2])
def test_a_pretraining_with_its_own_loop_is_halved_too(text, monkeypatch):
    method, forward = registry.load(specs.parse(text)).method, nn.Layer.forward
    (expected,) = pretrained(method, [0])

    def short_of_memory(self, x):
        if x.shape[1] > 100:
            raise torch.OutOfMemoryError
        return forward(self, x)

    monkeypatch.setattr(nn.Layer, "forward", short_of_memory)
    found = pretrained(method, [0])[0]["validation_loss"]
    np.testing.assert_allclose(found, expected["validation_loss"], rtol=1e-3)


def test_spare_threads_change_no_bit_of_a_checkpoint(monkeypatch):
    monkeypatch.setattr(sizing, "CPU_PASS_FLOATS", 1)
    (alone,), used = pretrained(METHODS["tabtoken"], [0]), []
    pool = fitting.threads._pool
    monkeypatch.setattr(fitting.threads, "_pool", lambda count: used.append(count) or pool(count))
    with calling.spare_threads(2):
        (spread,) = pretrained(METHODS["tabtoken"], [0])
    assert set(used) == {3}
    np.testing.assert_equal(spread, alone)


@cuda
@each_method
def test_a_stack_on_cuda_agrees_with_each_model_on_the_cpu(name):
    method = METHODS[name].model_copy(update=EARLY | {"epochs": 3, "patience": 3})
    assert_each_is_as_alone([method] * 3, "cuda", 5e-3)


@cuda
def test_pretraining_and_fine_tuning_on_cuda_agree_with_the_cpu():
    assert_pretrains_as_alone(METHODS["tabtoken"], "cuda")
    on_cpu, on_cuda = (few_shot(METHODS["tabtoken"], 120, device)() for device in ("cpu", "cuda"))
    np.testing.assert_allclose(on_cuda, on_cpu, atol=5e-3)


@cuda
def test_the_users_cuda_generator_is_left_as_it_was():
    before = torch.cuda.get_rng_state()
    with generators_restored():
        supervised([METHODS["mlp"]], "cuda")
    assert torch.equal(before, torch.cuda.get_rng_state())
