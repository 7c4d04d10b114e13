import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from fewtab import Context, Pretrained
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab_baselines.lr_transfer import LRTransfer
from fewtab_baselines.opid import OPID, ridge
from tests.helpers import dataset, frame, pretrained


@pytest.mark.parametrize("classes", [2, 3])
def test_lr_transfer_starts_from_the_shared_weights_and_zeros_then_descends(classes):
    split = FewShotSplit(dataset(frame("nnnnn", classes)), FewShot())
    upstream, data = split.upstream()[0], split.data("train", 0, [0])
    (train,), test, context = data.trains, data.test, pretrained(LRTransfer(), split)
    only_shared = np.column_stack([np.zeros((len(test), 2)), test.numbers[:, 0]])
    expected = (
        LogisticRegression()
        .fit(upstream.numbers.astype(float), upstream.y)
        .predict_proba(only_shared)
    )
    np.testing.assert_allclose(LRTransfer(steps=0).fit(train, context)(test), expected, atol=1e-6)
    losses = [log_loss(train.y, LRTransfer(steps=n).fit(train, context)(train)) for n in (0, 1, 10)]
    assert losses[0] > losses[1] > losses[2]


def opid_on(table):
    split = FewShotSplit(dataset(table), FewShot(shots=10))
    upstream = split.upstream()[0]
    state = OPID(agreement=3, ridge=2).pretrain(upstream, Context(0, shared=split.shared))
    return split, upstream, state


def test_opids_upstream_weights_minimise_its_objective():
    _, upstream, state = opid_on(frame("nnnnn"))
    x = torch.tensor(np.column_stack([upstream.numbers, np.ones(len(upstream))]))
    w, shared = (torch.tensor(state[name], requires_grad=True) for name in ("all", "shared"))
    y, every, few = torch.eye(2)[upstream.y], x @ w, x[:, 2:] @ shared
    terms = [(1, every - y), (1, few - y), (3, every - few), (2, w), (2, shared)]
    sum(weight * term.square().sum() for weight, term in terms).backward()
    assert max(w.grad.abs().max(), shared.grad.abs().max()) < 1e-8


@pytest.mark.parametrize("telling", ["n2", "n4"])
def test_opid_uses_whichever_of_the_shared_and_unseen_columns_tells_the_label(telling):
    noise = frame("nnnnn", 0).assign(y=np.arange(400) % 2)
    split, _, state = opid_on(noise.assign(**{telling: noise.y + noise[telling] / 20}))
    data = split.data("train", 0, [0])
    context = Context(
        0, pretrained=Pretrained(state, *split.upstream_layout()), shared=split.shared
    )
    assert np.array_equal(OPID().fit(data.trains[0], context)(data.test).labels, data.test.y)


def test_the_leave_one_out_shortcut_is_leave_one_out():
    x, y = np.random.default_rng(0).normal(size=(2, 9, 3))
    expected = cross_val_predict(Ridge(2, fit_intercept=False), x, y, cv=LeaveOneOut())
    np.testing.assert_allclose(ridge(x, y, 2)[1], expected)


def test_opid_leans_on_the_upstream_model_alone_where_the_unseen_columns_are_noise():
    noise = frame("n" * 30, 0).assign(y=np.arange(400) % 2)
    split, _, state = opid_on(noise.assign(n15=noise.y * 9 + noise.n15))
    data = split.data("train", 0, [0])

    def scores(weights, rows):
        source = Pretrained(weights, *split.upstream_layout())
        context = Context(0, pretrained=source, shared=split.shared)
        return OPID(ridge=0.01).fit(data.trains[0], context)(rows).scores

    test, moved = data.test, data.test.take(np.arange(len(data.test)))
    moved.numbers[:, len(split.shared) :] = 0
    z = (
        np.column_stack([test.numbers[:, : len(split.shared)], np.ones(len(test))])
        @ state["shared"]
    )
    assert np.corrcoef(scores(state, moved)[:, 1], z[:, 1])[0, 1] > 0.9999
    assert np.abs(scores(state, moved) - scores(state, test)).max() < 0.02
