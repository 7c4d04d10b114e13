from dataclasses import replace

import numpy as np
import pytest
import torch

from fewtab import Column, Context, Pretrained, Target, TargetScale, nn, slices
from fewtab.datasets.catalogue.bundled import synthetic
from fewtab.datasets.loading import Loader
from fewtab.nn.fitting import fit_stack
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab_baselines.mlp import MLP
from fewtab_baselines.resnet import ResNet
from fewtab_baselines.transformer import Transformer
from fewtab_methods.tabtoken import TabToken
from fewtab_methods.tabtoken.new_head import NewHead
from fewtab_methods.tabtoken.reuse import downstream_tokens
from tests.helpers import dataset, frame, pretrained

SMALL = {"width": 16, "heads": 2, "layers": 1, "epochs": 2}


def test_downstream_tokens_by_hand():
    upstream = (Column("height"), Column("age"), Column("job", ("a", "b")))
    tokens = np.float32([[3], [6], [100], [100], [8], [10]])  # job's first two were never used
    state = {"tokenizer.weight": tokens, "trained": np.array([1, 1, 0, 0, 1, 1], bool)}
    columns = (Column("age"), Column("new"), Column("job", ("a", "b", "pool only")))
    start, frozen = downstream_tokens(
        columns, Pretrained(state, upstream, Target("y")), ["age", "job"]
    )
    mean = (3 + 6 + (8 + 10) / 2) / 3
    assert start[:, 0].tolist() == [6, mean, mean, mean, 8, 10, mean]
    assert frozen.tolist() == [True, False, False, False, True, True, False]


def test_a_new_head_is_all_that_tells_its_reading_from_the_warm_one():
    split = FewShotSplit(dataset(), FewShot())
    warm, new_head = TabToken(**SMALL, top="kept"), NewHead(**SMALL)
    context, trains = pretrained(warm, split), split.data("train", 0, [0]).trains
    np.testing.assert_equal(pretrained(new_head, split).pretrained.state, context.pretrained.state)
    one, other = (
        nn.state_of(method.network(nn.Stack([0]), trains[0], [context]))
        for method in (warm, new_head)
    )
    differing = {name for name in one if not np.array_equal(one[name], other[name])}
    assert differing == {"top.0.head.weight", "top.0.head.bias"}


@pytest.mark.parametrize("top", ["new", "kept"])
def test_shared_tokens_stay_bit_identical_while_the_others_train(top):
    method = TabToken(**SMALL, top=top, weight_decay=0.5, fit_learning_rate=0.05)
    split = FewShotSplit(dataset(frame("nnncnn")), FewShot())
    context, trains = pretrained(method, split), split.data("train", 0, [0, 1]).trains
    after = fit_stack(method, trains, [context] * 2).network.tokenizer.weight.detach().numpy()
    source, before = (
        context.pretrained,
        downstream_tokens(trains[0].columns, context.pretrained, split.shared)[0],
    )
    ours, theirs = slices(trains[0].columns), slices(source.columns)
    assert split.shared == ("n2", "c3")
    for tokens in after:
        assert (
            tokens[ours["n2"]].tobytes() == source.state["tokenizer.weight"][theirs["n2"]].tobytes()
        )
        assert (
            tokens[ours["c3"]][2:].tobytes()
            == source.state["tokenizer.weight"][theirs["c3"]][2:].tobytes()
        )
        assert (tokens[ours["n4"]] != before[ours["n4"]]).all()


def test_only_the_warm_reading_keeps_the_top_and_its_head_only_for_the_same_target():
    split = FewShotSplit(dataset(), FewShot())
    context, train = pretrained(TabToken(**SMALL), split), split.data("train", 0, [0]).trains[0]

    def kept(top, table):
        network = TabToken(**SMALL, top=top).network(nn.Stack([1]), table, [context])
        return [
            np.array_equal(network.get_parameter(name)[0].detach(), context.pretrained.state[name])
            for name in ("top.0.layers.0.attention.project.weight", "top.0.head.weight")
        ]

    assert kept("new", train) == [False, False]
    assert kept("kept", train) == [True, True]
    assert kept("kept", replace(train, target=Target("other", ("a", "b")))) == [True, False]


@pytest.mark.parametrize("kind", [TabToken, MLP, ResNet, Transformer])
def test_the_penalty_is_beta_times_ctr_of_the_averaged_tokens(kind):
    network = nn.Network(nn.Tokenizer(nn.Stack([0]), [Column("a"), Column("b")], 1))
    network.tokenizer.weight.data = torch.tensor([[[2.0], [4.0]]])
    numbers = torch.tensor([[[1.0, 0], [1, 2]]])  # instance tokens 1 and 5, about a centre of 3
    batch = nn.Batch(numbers, torch.zeros(1, 2, 0).long(), torch.zeros(1, 2), torch.ones(1, 2, 1))
    assert kind(beta=0.5).penalty(network, nn.Stack([0]), batch).item() == 0.5 * 4


@pytest.mark.slow
@pytest.mark.parametrize(("beta", "collapses"), [(1, True), (0, False)])
def test_ctr_collapses_the_noise_columns_tokens_and_plain_training_does_not(beta, collapses):
    # Enough rows that the noise columns offer nothing to memorise. 5 epochs are 600 steps.
    table = dataset(synthetic(60_000).rename(columns=lambda name: name.replace("x", "c")))
    upstream, _ = FewShotSplit(table, FewShot(upstream_columns="all")).upstream()
    method = TabToken(beta=beta, batch_size=256, fit_epochs=5, fit_learning_rate=1e-3)
    tokens = method.train_network(upstream, Context(0))[0].tokenizer.weight[0].detach()
    spread = [tokens[place][2:].std(dim=0).norm() for place in slices(upstream.columns).values()]
    ratio = np.mean(spread[4:]) / np.mean(spread[:4])
    assert ratio < 0.5 if collapses else ratio > 0.7


def test_pretraining_on_htru_reaches_the_accuracy_of_an_independent_implementation(real_data):
    context = pretrained(TabToken(epochs=6), FewShotSplit(Loader().load("htru"), FewShot()))
    # Its validation rows were others, so allow three standard errors of 2,864 rows.
    assert context.pretrained.state["validation"].max() == pytest.approx(0.975, abs=0.009)


def moved(method, split):
    """The names of the parameters that fine-tuning changes."""
    context, trains = pretrained(method, split), split.data("train", 0, [0]).trains
    before = method.network(nn.Stack([context.seed]), trains[0], [context]).state_dict()
    after = fit_stack(method, trains, [context]).network.state_dict()
    return {name for name in after if not torch.equal(before[name], after[name])}


@pytest.mark.parametrize(
    ("tune", "parts"),
    [
        ("all", {f"{i}.{part}" for i in "01" for part in ("attention", "feed_forward", "after")}),
        ("last-layer", {"1.attention", "1.feed_forward", "1.after"}),
        ("attention", {"0.attention", "1.attention"}),
        ("linear", {"0.feed_forward", "1.feed_forward"}),
        ("tokens", set()),
    ],
)
def test_only_the_named_modules_are_tuned(tune, parts):
    names = moved(
        TabToken(**SMALL | {"layers": 2}, top="kept", tune=tune), FewShotSplit(dataset(), FewShot())
    )
    assert {".".join(name.split(".")[3:5]) for name in names if ".layers." in name} == parts
    assert ("top.0.head.weight" in names) == (tune != "tokens")
    assert ("tokenizer.weight" in names) == (tune == "tokens")  # held tokens go by another name


@pytest.mark.parametrize(
    ("top", "part"),
    [("mlp", "top.1.hidden.1."), ("resnet", "top.1.blocks.1."), ("transformer", "top.0.layers.1.")],
)
def test_the_upstream_top_has_its_own_type_and_depth_and_the_downstream_one_is_a_transformer(
    top, part
):
    method, split = (
        TabToken(**SMALL, upstream_top=top, upstream_layers=2),
        FewShotSplit(dataset(), FewShot()),
    )
    assert any(name.startswith(part) for name in pretrained(method, split).pretrained.state)
    assert {name.split(".")[3] for name in moved(method, split) if ".layers." in name} == {"0"}


def test_reweighted_tokens_are_a_learnt_mix_of_fixed_pretrained_tokens_and_four_new_ones():
    other = dataset(frame("nnn", 3).rename(columns=lambda name: name.replace("n", "nOther")))
    method, split = (
        TabToken(**SMALL, reweight=True),
        FewShotSplit(dataset(), FewShot(), other=other),
    )
    context = pretrained(method, split)
    tokenizer = fit_stack(method, split.data("train", 0, [0]).trains, [context]).network.tokenizer
    (library,) = tokenizer.parametrizations.weight
    old = torch.from_numpy(context.pretrained.state["tokenizer.weight"])
    assert library.matching.shape[2] == 3 + 4
    torch.testing.assert_close(
        tokenizer.weight[0], library.matching[0] @ torch.cat([old, library.new[0]])
    )
    assert {"matching", "new"} <= {name.rpartition(".")[2] for name in moved(method, split)}


def test_every_variant_pretrains_other_tokens():
    names = [
        "ctr",
        "hardest",
        "all-hard",
        "ctr-hard",
        "supcon",
        "triplet",
        "token-loss",
        "self-supervised",
    ]
    variants = [{"regulariser": name} for name in names] + [{"beta": 0}, {"combine": "concatenate"}]
    split = FewShotSplit(dataset(frame(classes=3)), FewShot())
    states = [
        pretrained(TabToken(**SMALL, **variant, batch_size=32), split).pretrained.state
        for variant in variants
    ]
    assert len({state["tokenizer.weight"].tobytes() for state in states}) == len(variants)


def test_token_loss_by_hand_and_the_corruption_rate_matters():
    train, stack = FewShotSplit(dataset(), FewShot()).data("train", 0, [0]).trains[0], nn.Stack
    batch = nn.as_batch([train], [TargetScale()], torch.device("cpu"))
    method = TabToken(**SMALL, regulariser="token-loss")
    network = method.network(stack([0]), train, [Context(0)])
    head, tokens = network.token_head, network.tokenizer(batch.numbers, batch.codes)[0].mean(dim=1)
    expected = torch.nn.functional.cross_entropy(tokens @ head.weight[0] + head.bias[0], batch.y[0])
    torch.testing.assert_close(method.penalty(network, stack([0]), batch)[0], expected)
    low, high = (
        TabToken(regulariser="self-supervised", corruption=rate).penalty(network, stack([0]), batch)
        for rate in (0.01, 0.9)
    )
    assert low < high
