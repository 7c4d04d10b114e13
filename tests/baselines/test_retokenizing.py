import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import norm

from fewtab import Column, Rows, nn, slices
from fewtab.core.scaling import TargetScale
from fewtab.nn.fitting import fit_stack
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab_baselines.retokenizing import normal_scores
from fewtab_baselines.scarf import SCARF
from fewtab_baselines.scarf.network import corrupt, nt_xent
from fewtab_baselines.tabret import TabRet
from tests.helpers import dataset, frame, pretrained

SMALL = {"width": 16, "heads": 2, "layers": 1, "upstream_batch_size": 64, "warmup": 1}
SPLIT = FewShotSplit(dataset(frame("ncncnc", 3)), FewShot())
DATA = SPLIT.data("train", 0, [0, 1])
both = pytest.mark.parametrize("kind", [SCARF, TabRet])


def start(method, table):
    stack = nn.Stack([0])
    return method.pretext(stack, table), stack, nn.as_batch([table], [TargetScale()], stack.device)


@both
def test_the_pretraining_loss_falls_without_labels(kind):
    method = kind(**SMALL, epochs=12, learning_rate=3e-3)
    losses = pretrained(method, SPLIT).pretrained.state["validation"]
    assert losses[-1] < losses[0] - 0.1
    network, _, batch = start(method, SPLIT.upstream()[0])
    assert network.loss(nn.Stack([1]), batch._replace(y=batch.y * np.nan), 64).isfinite()


@pytest.mark.parametrize(
    ("kind", "body", "by_code", "by_column"),
    [
        (SCARF, ("top.0", "encoder"), ["tokenizer.weight"], ["tokenizer.bias"]),
        (TabRet, ("body", "body"), ["tokenizer.weight", "heads"], ["tokenizer.bias", "embeddings"]),
    ],
)
def test_downstream_the_body_and_shared_columns_stay_and_new_columns_train(
    kind, body, by_code, by_column
):
    method = kind(**SMALL, epochs=1, fit_epochs=6, weight_decay=0.1)
    context, train = pretrained(method, SPLIT), DATA.trains[0]
    source = context.pretrained
    before = method.network(nn.Stack([context.seed]), train, [context])
    after = fit_stack(method, [train], [context]).network
    for name, value in after.get_submodule(body[0]).named_parameters(body[1]):
        assert np.array_equal(value[0], source.state[name])
    for name in by_code + by_column:
        up, down = (
            slices([c if name in by_code else Column(c.name) for c in columns])
            for columns in (source.columns, train.columns)
        )
        owner, _, attribute = name.rpartition(".")
        old, new = (
            getattr(network.get_submodule(owner), attribute)[0].detach()
            for network in (before, after)
        )
        for shared in SPLIT.shared:
            assert np.array_equal(new[down[shared]], source.state[name][up[shared]])
        assert (new - old)[down["n4"]].abs().max() > 5e-5  # more than weight decay could do


@both
def test_trained_for_long_enough_it_learns_and_a_stack_changes_nothing(kind):
    method = kind(**SMALL, epochs=5, fit_epochs=60, fit_learning_rate=1e-2)
    context = pretrained(method, SPLIT)
    _, stacked = (predict(DATA.test) for predict in method.fit_many(DATA.trains, [context] * 2))
    assert np.mean(stacked.argmax(axis=1) == DATA.test.y) > 0.55
    np.testing.assert_allclose(method.fit(DATA.trains[1], context)(DATA.test), stacked, atol=2e-3)


def test_quantiles_by_hand():
    rows = Rows(np.float32([[-9], [2], [3.5], [99]]), np.zeros((4, 0), int), (Column("a"),))
    found = normal_scores(rows, [np.array([5, 2, 1, 2])]).numbers[:, 0]
    assert found == pytest.approx(norm.ppf([1 / 8, 4 / 8, 5.5 / 8, 7 / 8]), abs=1e-6)


def test_nt_xent_by_hand():
    z = torch.tensor([[1.0, 0], [0, 1], [2, 0], [0, 3]])
    assert nt_xent(z).item() == pytest.approx(-math.log(math.e / (math.e + 2)))


def test_scarf_takes_six_cells_in_ten_from_their_own_column():
    cells = torch.arange(6000).view(1, 3000, 2)
    corrupted = corrupt(nn.Stack([0]), cells, SCARF().corruption)
    assert (corrupted != cells).float().mean() == pytest.approx(0.6, abs=0.02)
    assert torch.equal(corrupted % 2, cells % 2)


def test_scarfs_two_passes_give_the_gradient_of_the_whole_batch():
    (ours, stack, batch), (plain, same, _) = (
        start(SCARF(**SMALL), SPLIT.upstream()[0]) for _ in "ab"
    )
    ours.loss(stack, batch, 32)
    nt_xent(plain(*(torch.cat([x, corrupt(same, x, 0.6)], dim=1) for x in batch[:2]))[0]).backward()
    for found, expected in zip(ours.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(found.grad, expected.grad, atol=1e-5, rtol=1e-3)


def test_tabret_shows_three_columns_in_ten_among_them_the_shuffled_one():
    table = FewShotSplit(dataset(frame("n" * 10)), FewShot(upstream_columns="all")).upstream()[0]
    network, stack, batch = start(TabRet(**SMALL), table)
    numbers, codes, visible = network.hide(stack, batch)
    (shuffled,) = (numbers != batch.numbers)[0].any(dim=0).nonzero()
    assert visible.shape[2] == 3
    assert (visible == shuffled).any(dim=2).all()

    # Masked cells are only targets, so the loss is exactly quadratic in them, with curvature 1.
    masked = torch.ones_like(numbers).scatter(2, visible, 0)
    low, middle, high = (
        network.eval().row_loss(numbers + step * masked, codes, visible) for step in (-1, 0, 1)
    )
    torch.testing.assert_close(low + high - 2 * middle, torch.full_like(low, 2), atol=1e-4, rtol=0)


def test_after_retokenizing_tabret_trains_only_the_targets_parts():
    method, stack, train = (
        TabRet(**SMALL, epochs=1, fit_epochs=1),
        nn.Stack([0]),
        DATA.trains[0],
    )
    network = method.network(stack, train, [pretrained(method, SPLIT)])
    method.prepare(network, stack, nn.as_batch([train], [TargetScale()], stack.device), 64)
    free = [name for name, weight in network.named_parameters() if weight.requires_grad]
    assert free and all(name.startswith("target") for name in free)


@both
def test_test_rows_pass_through_the_quantiles_too(kind):
    method = kind(**SMALL, epochs=1, fit_epochs=1)
    predict, rows = method.fit(DATA.trains[0], pretrained(method, SPLIT)), DATA.test
    far, further = (predict(replace(rows, numbers=rows.numbers + by)) for by in (50, 500))
    assert np.array_equal(far, further)
