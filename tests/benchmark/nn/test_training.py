import numpy as np
import pytest
import torch
from torch.nn import functional as F

from fewtab import Context, nn
from fewtab.core.scaling import TargetScale
from fewtab.nn import sizing
from fewtab.nn.batches import as_batch
from fewtab.nn.fitting import fit_stack
from fewtab.nn.native import operations
from fewtab.nn.resnet import BatchNorm
from fewtab.nn.schedule import Schedule
from fewtab.nn.training import epochs, keep_best
from fewtab.plugins import registry, specs
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from tests.helpers import FURTHER, TINY, dataset, frame

NEURAL = [registry.load(specs.parse(text)).method for text in TINY[4:]]
NEURAL += [
    NEURAL[2].model_copy(update={"regulariser": name})
    for name in ("hardest", "ctr-hard", "supcon", "triplet", "token-loss", "self-supervised")
]
SPLIT = FewShotSplit(dataset(frame("ncncnc", 3)), FewShot())
DATA = SPLIT.data("train", 0, range(3))
each_network = pytest.mark.parametrize(
    "method", NEURAL, ids=lambda method: getattr(method, "regulariser", type(method).__name__)
)


class OneLayer(torch.nn.Module):
    def __init__(self, stack):
        super().__init__()
        self.linear, self.seen = nn.Linear(stack, 2, 3), []

    def forward(self, numbers, codes):
        self.seen.append(numbers[0, :, 0])
        return self.linear(numbers)


def start():
    stack = nn.Stack([0])
    return OneLayer(stack), stack, as_batch(DATA.trains[:1], [TargetScale()], stack.device)


@pytest.mark.parametrize("amsgrad", [False, True])
def test_training_in_chunks_is_torchs_adamw_with_step_decay_on_the_mean_loss(amsgrad):
    ours, stack, data = start()
    reference = torch.nn.Linear(2, 3)
    reference.load_state_dict({"weight": ours.linear.weight[0].T, "bias": ours.linear.bias[0]})
    optimiser = torch.optim.AdamW(reference.parameters(), 0.1, weight_decay=0.2, amsgrad=amsgrad)
    decay = torch.optim.lr_scheduler.StepLR(optimiser, 20, 0.5)
    schedule = Schedule(40, 100, 0.1, 0.2, decay=0.5, decay_epochs=20, amsgrad=amsgrad)

    def backward(batch):
        nn.accumulate(stack, 4, lambda n, c, y: nn.task_loss(ours(n, c), y), *batch[:3])
        ours.linear.bias.square().sum().backward()

    for _ in epochs(ours, stack, data, schedule, backward):
        optimiser.zero_grad()
        (
            F.cross_entropy(reference(data.numbers[0]), data.y[0]) + reference.bias.square().sum()
        ).backward()
        optimiser.step()
        decay.step()
    torch.testing.assert_close(ours.linear.weight[0].T, reference.weight)
    torch.testing.assert_close(ours.linear.bias[0], reference.bias)


@pytest.mark.parametrize("shuffle", [False, True])
def test_without_shuffling_every_epoch_has_the_firsts_batches(shuffle):
    network, stack, data = start()
    schedule = Schedule(2, 8, 0.1, 0, shuffle=shuffle)
    list(epochs(network, stack, data, schedule, lambda b: network(*b[:2]).sum().backward()))
    first, second = torch.cat(network.seen).chunk(2)
    assert torch.equal(first, second) != shuffle
    assert not torch.equal(first, data.numbers[0, :, 0])


@pytest.mark.parametrize(("size", "batches"), [(7, [7, 7, 1]), (1024, [15])])
def test_an_epoch_trains_on_every_row(size, batches):
    network, stack, data = start()
    next(
        epochs(
            network,
            stack,
            data,
            Schedule(1, size, 0.1, 0),
            lambda b: network(*b[:2]).sum().backward(),
        )
    )
    assert list(map(len, network.seen)) == batches
    assert torch.equal(torch.cat(network.seen).sort().values, data.numbers[0, :, 0].sort().values)


def test_early_stopping_waits_for_patience_and_restores_the_best_epoch():
    network = torch.nn.Linear(1, 1)

    def progress():
        for epoch in range(8):
            network.bias.data.fill_(epoch)
            yield epoch

    history = keep_best(network, progress(), iter([1, 0, 3, 3, 2, 1, 9, 9]).__next__, patience=3)
    assert (history, network.bias.item()) == ([1, 0, 3, 3, 2, 1], 2)


def test_regressions_pseudo_classes_split_at_the_median():
    train = (
        FewShotSplit(dataset(frame(classes=0), True), FewShot(shots=6)).data("train", 0, [0]).trains
    )
    batch = as_batch(train, [TargetScale()], torch.device("cpu"))
    assert batch.membership[0, batch.y[0].argsort()].argmax(1).tolist() == [0, 0, 0, 1, 1, 1]


@each_network
@pytest.mark.parametrize("batch_size", [4, 1024])
def test_a_model_in_a_stack_is_the_model_alone_dropout_included(method, batch_size):
    method = method.model_copy(update={"batch_size": batch_size})
    contexts = [Context(seed) for seed in range(3)]
    predictors = list(method.fit_many(DATA.trains, contexts))
    assert [predict.index for predict in predictors] == [0, 1, 2]
    stacked = [predict(DATA.test) for predict in predictors]
    for train, context, expected in zip(DATA.trains, contexts, stacked, strict=True):
        np.testing.assert_allclose(method.fit(train, context)(DATA.test), expected, atol=1e-4)
    assert not np.allclose(stacked[0], stacked[1], atol=1e-3)


@each_network
def test_no_tensor_strays_from_the_device_and_no_step_reads_one(method):
    """A `meta` tensor has no values, and refuses to meet a CPU tensor."""
    method = method.model_copy(update={"batch_size": 8})
    fitted = fit_stack(method, DATA.trains, [Context(seed, "meta") for seed in range(3)])
    assert {p.device.type for p in [*fitted.network.parameters(), *fitted.network.buffers()]} == {
        "meta"
    }


@pytest.mark.parametrize("method", NEURAL[:8], ids=lambda method: type(method).__name__)
def test_each_network_learns(method):
    upstream, validation = SPLIT.upstream()
    method = method.model_copy(
        update={"epochs": 25, "learning_rate": 0.01, "batch_size": 64, "select": "accuracy"}
    )
    _, history = method.train_network(upstream, Context(0, validation=validation))
    assert max(history) > 0.7


def test_stacks_shrink_with_free_memory(monkeypatch):
    network, sizes = nn.Linear(nn.Stack([0]), 100, 100), []
    for free in (2**27, 2**23, 0):
        memory = sizing.psutil.virtual_memory()._replace(available=free)
        monkeypatch.setattr("psutil.virtual_memory", lambda memory=memory: memory)
        sizes.append(sizing.models_per_stack(network, 1000, 0, torch.device("cpu")))
    assert sizes[0] > sizes[1] > sizes[2] == 1


@each_network
def test_the_size_of_a_pass_changes_no_random_number(method):
    upstream, _ = SPLIT.upstream()
    whole, cut = (fit_stack(method, [upstream], [Context(0)], rows) for rows in (1024, 48))
    np.testing.assert_allclose(*(f.predictors[0](DATA.test) for f in (whole, cut)), atol=1e-4)


def test_a_pass_is_halved_until_it_fits_in_memory(monkeypatch):
    upstream, _ = SPLIT.upstream()
    expected = NEURAL[0].fit(upstream, Context(0))(DATA.test)
    forward, refused = nn.MLP.forward, []

    def short_of_memory(self, x):
        if x.shape[1] > 40:
            refused.append(x.shape[1])
            raise torch.OutOfMemoryError
        return forward(self, x)

    monkeypatch.setattr(nn.MLP, "forward", short_of_memory)
    np.testing.assert_allclose(NEURAL[0].fit(upstream, Context(0))(DATA.test), expected, atol=1e-4)
    assert len(upstream) in refused


@pytest.mark.parametrize(
    ("classes", "select", "curve"),
    [(3, "accuracy", "accuracy"), (3, "log_loss", "log_loss"), (0, "accuracy", "rmse")],
)
def test_each_epochs_validation_score_is_logged(classes, select, curve):
    upstream, validation = FewShotSplit(
        dataset(frame(classes=classes), not classes), FewShot()
    ).upstream()
    context = Context(0, validation=validation)
    predict = NEURAL[0].model_copy(update={"select": select}).fit(upstream, context)
    predicted, y = predict(validation), validation.y
    (scores,) = context.curves.values()
    assert (list(context.curves), len(scores)) == ([f"validation_{curve}"], NEURAL[0].epochs)
    if curve == "accuracy":
        assert max(scores) == pytest.approx(np.mean(predicted.argmax(axis=1) == y))
    elif curve == "log_loss":
        assert min(scores) == pytest.approx(-np.log(predicted[np.arange(len(y)), y]).mean())
    else:
        assert min(scores) == pytest.approx(np.sqrt(np.mean((predicted - y) ** 2)))


def test_training_that_restarts_for_lack_of_memory_is_logged_once(monkeypatch):
    upstream, validation = SPLIT.upstream()
    row_loss, calls = nn.NeuralMethod.row_loss, []

    def fails_in_the_second_epoch(*arguments):
        calls.append(None)
        if len(calls) == 2:
            raise torch.OutOfMemoryError
        return row_loss(*arguments)

    monkeypatch.setattr(nn.NeuralMethod, "row_loss", fails_in_the_second_epoch)
    context = Context(0, validation=validation)
    _, history = NEURAL[0].train_network(upstream, context)
    assert (len(upstream), len(calls), len(history)) == (205, 2 + 2 * 3, 2)  # 96 rows a pass
    assert context.curves == {"validation_accuracy": history}


@pytest.mark.parametrize(
    "text", [text for text in FURTHER if text.startswith(("scarf", "tabret", "carryover"))]
)
def test_pretraining_logs_its_validation_loss(text):
    upstream, validation = SPLIT.upstream()
    context = Context(0, validation=validation)
    state = registry.load(specs.parse(text)).method.pretrain(upstream, context)
    assert context.curves == {"validation_loss": state["validation"].tolist()}


@pytest.mark.parametrize("layer", [lambda: torch.nn.LayerNorm(8), lambda: torch.nn.Dropout(0.5)])
def test_an_ordinary_torch_layer_is_never_shared_between_runs(layer):
    class Mixed(nn.NeuralMethod):
        def network(self, stack, train, contexts):
            top = layer(), torch.nn.Flatten(2), nn.Linear(stack, 8 * len(train.columns), 3)
            return nn.Network(nn.Tokenizer(stack, train.columns, 8), *top)

    method, contexts = Mixed(fit_learning_rate=0.1), [Context(seed) for seed in range(3)]
    *_, last = method.fit_many(DATA.trains, contexts)
    assert np.array_equal(last(DATA.test), method.fit(DATA.trains[2], contexts[2])(DATA.test))


def test_batch_norm_is_torchs_and_takes_a_batch_of_one_row():
    ours, reference, x = (
        BatchNorm(nn.Stack([0, 1]), 3),
        torch.nn.BatchNorm1d(3),
        torch.randn(2, 6, 3),
    )
    torch.testing.assert_close(ours(x)[1], reference(x[1]))
    torch.testing.assert_close(ours(x[:, :1])[1], reference.eval()(x[1, :1]))
    torch.testing.assert_close(ours.eval()(x)[1], reference(x[1]))


def test_only_a_built_in_transformer_on_the_kernels_takes_longer_passes():
    class Plugin(type(NEURAL[0])):
        """It might call torch's dropout, whose masks depend on the length of a pass."""

    stack, cpu = nn.Stack([0]), torch.device("cpu")
    layer = nn.Layer(stack, nn.Layout())

    def rows(network=layer, method=NEURAL[0], usual=16):
        return sizing.rows_per_pass_of(method, network, sizing.CPU_PASS_FLOATS // usual, cpu)

    assert [rows(usual=usual) for usual in (16, 64, 512)] == [64, 128, 512]
    assert rows(nn.Linear(stack, 8, 8)) == rows(method=Plugin()) == 16
    with operations.enabled(False):
        assert rows() == 16
    with sizing.passes_of_at_most(32):
        assert rows() == 32
