"""The baselines that stand on published weights or on their authors' packages."""

import hashlib

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from tabicl import TabICLClassifier, TabICLRegressor
from tabpfn import TabPFNClassifier

from fewtab import Context, nn
from fewtab.core.scaling import TargetScale
from fewtab.evaluation.scoring import scorer
from fewtab.nn.fitting import fit_stack
from fewtab.plugins import registry, specs
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from fewtab_baselines.orca import ORCA, alignment
from fewtab_baselines.tabicl import TabICL
from fewtab_baselines.tabm import TabM
from fewtab_baselines.tabnet import TabNet
from fewtab_baselines.tabpfn import TabPFN
from fewtab_baselines.xtab import XTab
from tests.helpers import dataset, frame, run
from tests.tiny_weights import rtdl_backbone, xtab_name


def tables_of(kinds="ncnnc", **setting):
    data = FewShotSplit(dataset(frame(kinds)), FewShot(**setting)).data("train", 0, [0])
    return data.trains[0], data.test


class GEGLU(torch.nn.Module):
    def forward(self, x):
        first, second = x.chunk(2, dim=-1)
        return first * torch.nn.functional.gelu(second)


@pytest.mark.parametrize("weights", ["tiny_weights", "real_data"])
def test_xtabs_loaded_backbone_matches_rtdl(request, weights):
    """rtdl has no GEGLU, and reads its CLS token first. In all else the two agree."""
    request.getfixturevalue(weights)
    if reason := XTab().unavailable("xtab"):
        pytest.skip(reason)
    checkpoint = torch.load(XTab.weights[0].path, weights_only=True, map_location="cpu")[
        "state_dict"
    ]
    theirs = rtdl_backbone()
    theirs.load_state_dict({name: checkpoint[xtab_name(name)] for name in theirs.state_dict()})
    for block in theirs.blocks:
        block["ffn"].activation = GEGLU()
    ours = XTab().network(nn.Stack([0, 1]), tables_of()[0], []).eval()
    x = torch.randn(2, 4, 6, 192)
    torch.testing.assert_close(
        ours.backbone(x)[1, :, -1], theirs(x[1].roll(1, 1)), atol=1e-3, rtol=1e-3
    )


def test_light_fine_tuning_is_three_small_steps_on_every_weight(tiny_weights):
    train, _ = tables_of()
    before = XTab().network(nn.Stack([0]), train, [])
    after = fit_stack(XTab(), [train], [Context(0)]).network
    for old, new in zip(before.parameters(), after.parameters(), strict=True):
        assert 1e-4 < (new - old).abs().max() < 3.1e-4


def test_without_their_weights_these_methods_are_unavailable_and_nothing_runs(inline):
    results = run(
        toml="methods = ['xtab', 'orca', 'tabpfn', 'tabicl', 'transtab']\nreferences = []"
    )
    assert len(results.cells) == 5
    for cell in results.cells:
        assert {result.status for result in cell.runs} == {"unavailable"}
        assert cell.runs[0].message.endswith(f"run: fewtab fetch {cell.method}")


def test_other_weights_or_text_make_runs_stale(inline, tiny_weights, tmp_path):
    keys = set()
    for text in ("a\tthe\nb\tof a\n", "a\tthe\nb\twas in\n"):
        (tmp_path / "texts.tsv").write_text(text)
        (cell,) = run("orca[text='texts.tsv',align_steps=1,fit_epochs=1]", subsets=1).cells
        assert cell.runs[0].status == "ok"
        assert {"texts.tsv", "model.safetensors"} <= cell.provenance.files.keys()
        keys.add(cell.key)
    assert len(keys) == 2


@pytest.mark.parametrize(
    ("kinds", "tokens"), [("n" * 20, 1), ("nc" * 8, 16), ("nc" * 9, 9), ("c" * 17, 1)]
)
def test_orcas_embedder_makes_at_most_16_tokens(tiny_weights, kinds, tokens):
    train, _ = tables_of(kinds, downstream_columns="all")
    network = ORCA().network(nn.Stack([0]), train, [])
    assert network.project(torch.tensor(train.numbers), torch.tensor(train.codes)).shape == (
        10,
        tokens,
        16,
    )


def test_the_dataset_distance_is_optimal_transport_with_a_cost_for_labels():
    a, b = torch.randn(2, 6, 3, generator=torch.Generator().manual_seed(0)).double() * 3
    costs = torch.cdist(a, b).square().numpy()
    exact = costs[linear_sum_assignment(costs)].mean()
    found = alignment.distance([a], [b], alignment.transport_cost([b], [b]))
    assert found.item() == pytest.approx(2 * exact, rel=0.05)  # once for points, once for classes
    assert alignment.distance([a], [a], alignment.transport_cost([a], [a])).item() == pytest.approx(
        0, abs=1e-6
    )


def test_orcas_alignment_lowers_its_distance_and_moves_only_the_embedder(tiny_weights):
    (train, _), stack = tables_of(), nn.Stack([0])
    torch.manual_seed(0)
    network = ORCA().network(stack, train, [])
    before = {name: value.clone() for name, value in network.state_dict().items()}
    data = nn.as_batch([train], [TargetScale()], stack.device)
    history = alignment.align(network, stack, data, ORCA().files()[-1], 8, 1e-2)
    assert history[-1] < 0.9 * history[0]
    moved = {
        name for name, value in network.state_dict().items() if not torch.equal(value, before[name])
    }
    assert "convolution.weight" in moved
    assert all(name.startswith(("convolution", "roberta.embeddings")) for name in moved)


def test_orca_aligns_and_then_trains_robertas_own_layers(tiny_weights):
    train, test = tables_of()
    loaded = ORCA().network(nn.Stack([0]), train, []).roberta.encoder.layer[0].output.dense.weight
    plain, aligned = (
        fit_stack(ORCA(align_steps=n, fit_epochs=2), [train], [Context(0)]) for n in (0, 2)
    )
    assert (
        0
        < (aligned.network.roberta.encoder.layer[0].output.dense.weight - loaded).abs().max()
        < 1e-5
    )
    assert not np.array_equal(plain.predictors[0](test), aligned.predictors[0](test))


def test_tabpfn_is_the_package_on_our_file_with_category_codes(tiny_weights):
    train, test = tables_of()
    direct = TabPFNClassifier(
        model_path=TabPFN.weights[0].path,
        n_estimators=1,
        random_state=3,
        categorical_features_indices=[2],
        device="cpu",
        inference_precision=torch.float32,
    ).fit(train.with_codes(), train.y)
    ours = TabPFN(n_estimators=1).fit(train, Context(3))(test)
    assert np.array_equal(ours, direct.predict_proba(test.with_codes()))
    assert ours.std(axis=0).min() > 0


@pytest.mark.parametrize("classes", [2, 12, 0])
def test_tabicl_is_the_package_on_our_files_with_category_codes(tiny_weights, classes):
    table = dataset(frame(classes=classes), regression=not classes)
    data = FewShotSplit(table, FewShot(shots=3)).data("train", 0, [0])
    (train,), test = data.trains, data.test
    kind, weights = (TabICLClassifier, 0) if classes else (TabICLRegressor, 1)
    direct = kind(
        model_path=TabICL.weights[weights].path,
        allow_auto_download=False,
        n_estimators=2,
        random_state=3,
        device="cpu",
    ).fit(train.with_codes(), train.y)
    ours = TabICL(n_estimators=2).fit(train, Context(3))(test)
    expected = (direct.predict_proba if classes else direct.predict)(test.with_codes())
    np.testing.assert_allclose(ours, expected, atol=2e-6)
    assert ours.std(axis=0).min() > 1e-5


def test_tabm_trains_each_member_and_averages_their_probabilities():
    train, test = tables_of()
    method = TabM(members=4, hidden=16, layers=1, fit_learning_rate=0.02)
    fitted = fit_stack(method, [train], [Context(0)])
    inputs = torch.tensor(test.numbers)[None], torch.tensor(test.codes)[None]
    members = fitted.network.eval()(*inputs, each=True).softmax(dim=2).detach()
    np.testing.assert_allclose(fitted.predictors[0](test), members.mean(dim=0), atol=1e-6)
    loss = method.row_loss(fitted.network, *inputs, torch.tensor(test.y)[None])
    torch.testing.assert_close(loss[0], -members[:, range(len(test)), test.y].log().mean(dim=0))
    assert np.mean(members.mean(dim=0).argmax(dim=1).numpy() == test.y) > 0.7


def test_tabnet_trains_on_a_small_table_whose_last_batch_would_be_one_row():
    data = SupervisedSplit(dataset(), Supervised()).data("train", 0, [0])
    (train,), test = data.trains, data.test
    for size in (1024, len(train) - 1):
        predict = TabNet(epochs=40, batch_size=size).fit(train, Context(0))
        assert np.mean(predict(test).argmax(axis=1) == test.y) > 0.75


@pytest.mark.parametrize(
    ("classes", "metric", "best"), [(2, "auroc", max), (3, "accuracy", max), (0, "rmse", min)]
)
def test_tabnet_logs_each_epochs_validation_score(classes, metric, best):
    table = frame(classes=classes)
    data = dataset(table.assign(y=10 * table.y), regression=not classes)
    train, validation = FewShotSplit(data, FewShot()).upstream()
    context = Context(0, validation=validation)
    predict = TabNet(epochs=3).fit(train, context)
    (scores,) = context.curves.values()
    assert (list(context.curves), len(scores)) == ([f"validation_{metric}"], 3)
    assert best(scores) == pytest.approx(scorer(validation)(predict)[metric], rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["tabpfn", "tabicl"])
def test_weights_without_a_published_checksum_have_their_digest_stored(
    inline, tiny_weights, method
):
    (cell,) = run(f"{method}[n_estimators=1]", subsets=1).cells
    paths = [weights.path for weights in registry.load(specs.parse(method)).method.weights]
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    assert cell.scored and len(digests) == 2 and cell.provenance.files == digests
