"""Nearest neighbours, the forest, and the three baselines built on LightGBM."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score

from fewtab import Column, Context, Pretrained, Table, Target, Unsupported
from fewtab_baselines import stacked_trees
from fewtab_baselines.knn import KNN
from fewtab_baselines.lightgbm import LightGBM
from fewtab_baselines.pooled_trees import PooledTrees
from fewtab_baselines.random_forest import RandomForest
from fewtab_baselines.stacked_trees import StackedTrees


def table(y, classes=0, target="y", **columns):
    """Columns of integers are codes, and must come last."""
    numbers = [values for values in columns.values() if values.dtype.kind == "f"]
    codes = [values for values in columns.values() if values.dtype.kind == "i"]
    return Table(
        np.array(numbers, np.float32).reshape(-1, len(y)).T,
        np.array(codes, np.int64).reshape(-1, len(y)).T,
        tuple(Column(n, None if v.dtype.kind == "f" else tuple("abc")) for n, v in columns.items()),
        y,
        Target(target, tuple(map(str, range(classes)))),
    )


def blobs(rows, classes, seed=0, names="ab"):
    """Each column is the label, or the target, plus noise."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes if classes else rng.normal(size=rows)
    return table(y, classes, **{name: y + rng.normal(size=rows) / 2 for name in names})


def transferred(method, upstream, train):
    shared = tuple(c.name for c in train.columns if c in upstream.columns)
    if isinstance(method, PooledTrees):
        return method.fit(train, Context(0, upstream=upstream, shared=shared))
    state = method.pretrain(upstream, Context(0, shared=shared))
    source = Pretrained(state, upstream.columns, upstream.target)
    return method.fit(train, Context(0, pretrained=source, shared=shared))


TRANSFER = pytest.mark.parametrize("method", [StackedTrees(n_estimators=40), PooledTrees()])


@pytest.mark.parametrize(("rows", "classes", "count"), [(10, 2, 5), (75, 3, 10), (3, 0, 3)])
def test_knn_weighs_the_nearest_rows_by_inverse_distance(rows, classes, count):
    train, test = blobs(rows, classes), blobs(20, classes, seed=1)
    distances = cdist(test.numbers, train.numbers)
    weights = (distances <= np.sort(distances)[:, [count - 1]]) / distances
    votes = np.eye(classes)[train.y] if classes else train.y
    expected = weights / weights.sum(axis=1, keepdims=True) @ votes
    np.testing.assert_allclose(KNN().fit(train, Context(0))(test), expected, atol=1e-6)


def test_the_forest_is_scikit_learns_with_a_third_of_the_columns_for_regression():
    ours, train = RandomForest(n_estimators=5), blobs(30, 2, names="abcdef")
    theirs = RandomForestClassifier(5, random_state=3).fit(train.numbers, train.y)
    assert np.array_equal(ours.fit(train, Context(3))(train), theirs.predict_proba(train.numbers))
    train = replace(train, y=train.y * 1.0, target=Target("y"))
    theirs = RandomForestRegressor(5, max_features=2, random_state=3).fit(train.numbers, train.y)
    np.testing.assert_allclose(ours.fit(train, Context(3))(train), theirs.predict(train.numbers))


@pytest.mark.parametrize(("classes", "leaf"), [(2, 6), (3, 4), (0, 12)])
def test_lightgbm_is_the_library_with_our_settings(classes, leaf):
    train, test = blobs(60, classes), blobs(20, classes, seed=1)
    theirs = (LGBMClassifier if classes else LGBMRegressor)(
        num_leaves=8,
        learning_rate=0.05,
        min_child_samples=leaf,
        colsample_bytree=0.3,
        extra_trees=True,
        min_data_in_bin=1,
        max_bin=63,
        random_state=3,
        n_jobs=1,
        verbosity=-1,
    ).fit(train.numbers, train.y)
    expected = (theirs.predict_proba if classes else theirs.predict)(test.numbers)
    np.testing.assert_allclose(LightGBM().fit(train, Context(3))(test), expected, atol=1e-5)


def test_lightgbm_splits_five_shots_where_the_librarys_leaf_size_cannot():
    train, test = blobs(10, 2), blobs(200, 2, seed=1)
    assert (LightGBM(min_child_samples=20).fit(train, Context(0))(test) == 0.5).all()
    assert np.mean(LightGBM().fit(train, Context(0))(test).argmax(axis=1) == test.y) > 0.8


@TRANSFER
@pytest.mark.parametrize("classes", [2, 3])
def test_a_rule_that_only_the_upstream_rows_can_teach_is_carried_over(method, classes):
    """The columns come in another order downstream, beside one that is noise."""
    rng = np.random.default_rng(0)
    (a, b, noise), c = rng.normal(size=(3, 1500)), rng.integers(2, 5, 1500)
    y = (np.abs(a) > 0.7) * 1 + (classes == 3) * (c == 3)
    upstream = table(y, classes, a=a, b=b, c=c).take(np.arange(1000))
    new = table(y, classes, noise=noise, b=b, a=a, c=c).take(np.arange(1000, 1500))
    support = np.concatenate([np.flatnonzero(new.y == label)[:3] for label in range(classes)])
    predict = transferred(method, upstream, new.take(support))
    assert np.mean(predict(new).argmax(axis=1) == new.y) > 0.95


@TRANSFER
def test_upstream_class_frequencies_give_way_to_the_support_sets(method):
    """Midway between the classes, Bayes' rule gives 0.1 upstream and 0.5 for equal classes."""
    rng, y = np.random.default_rng(0), (np.arange(4000) % 10 == 0) * 1
    upstream = table(y, 2, a=y + rng.normal(size=4000))
    train = table(np.arange(4) % 2, 2, a=np.array([-0.5, 1.5, 0, 1]))
    midway = table(np.zeros(50, int), 2, a=np.linspace(0, 1, 50))
    assert transferred(method, upstream, train)(midway)[:, 1].mean() == pytest.approx(0.5, abs=0.1)


@TRANSFER
def test_the_level_and_scale_of_the_upstream_target_do_not_matter(method):
    rng = np.random.default_rng(0)
    old, new = (table(np.abs(a), a=a) for a in rng.normal(size=(2, 500)))
    same, other = (
        transferred(method, replace(old, y=y), new.take(np.arange(20)))(new)
        for y in (old.y, 300 * old.y + 5000)
    )
    np.testing.assert_allclose(other, same, atol=1e-3)
    assert r2_score(new.y, other) > 0.8


@TRANSFER
def test_an_unseen_column_is_learnt_from_the_support_set(method):
    upstream, new = blobs(200, 2, names="a"), blobs(400, 2, seed=1)
    upstream.numbers[:, 0], new.numbers[:, 0] = 0, 0
    predict = transferred(method, upstream, new.take(np.arange(100)))
    assert np.mean(predict(new).argmax(axis=1) == new.y) > 0.75


def test_pooled_weights_balance_the_upstream_classes_and_raise_the_support_rows():
    upstream = table((np.arange(32) < 8) * 1, 2, a=np.zeros(32))
    weights = PooledTrees().row_weights(upstream, blobs(2, 2))
    assert weights.tolist() == pytest.approx([2] * 8 + [2 / 3] * 24 + [2] * 2)
    assert PooledTrees(support_weight=7).row_weights(upstream, blobs(2, 2))[-1] == 7


def test_a_heavy_support_set_overrules_the_upstream_rows_in_pooled_trees():
    upstream, new = blobs(400, 2), blobs(200, 2, seed=1)
    new = replace(new, y=1 - new.y)
    light, heavy = (
        transferred(PooledTrees(support_weight=weight), upstream, new.take(np.arange(60)))(new)
        for weight in (0.001, 100)
    )
    assert np.mean(light.argmax(axis=1) == new.y) < 0.2
    assert np.mean(heavy.argmax(axis=1) == new.y) > 0.7


def test_pooled_trees_say_what_cannot_be_pooled():
    train = blobs(10, 2)
    with pytest.raises(Unsupported, match="needs an upstream table"):
        PooledTrees().fit(train, Context(0))
    with pytest.raises(Unsupported, match="share no column"):
        transferred(PooledTrees(), blobs(50, 2, names="z"), train)
    with pytest.raises(Unsupported, match="another target"):
        transferred(PooledTrees(), blobs(50, 3), train)


@pytest.mark.parametrize("classes", [3, 0])
def test_with_no_shared_column_stacked_trees_are_a_penalised_linear_model(classes):
    train = blobs(30, classes)
    ours = transferred(StackedTrees(penalty=4), blobs(50, classes, names="z"), train)(train)
    # Rows of a quarter of the weight make the default penalty four times as strong.
    theirs = (LogisticRegression() if classes else Ridge()).fit(train.numbers, train.y, 1 / 4)
    expected = (theirs.predict_proba if classes else theirs.predict)(train.numbers)
    np.testing.assert_allclose(ours, expected, atol=2e-3)


def test_stacked_trees_learn_how_another_target_bears_on_their_own():
    old, new = np.random.default_rng(0).normal(size=(2, 500))
    test = table((np.abs(new) < 0.7) * 1, 2, a=new)
    upstream = table(np.abs(old), target="size", a=old)
    predict = transferred(StackedTrees(n_estimators=40), upstream, test.take(np.arange(30)))
    assert np.mean(predict(test).argmax(axis=1) == test.y) > 0.85


@pytest.mark.parametrize("classes", [3, 0])
def test_the_linear_stage_minimises_its_objective(classes):
    train = blobs(12, classes)
    x = train.numbers.astype(float)
    offset = np.random.default_rng(1).normal(size=(12, train.target.outputs))
    fit = stacked_trees.logistic if classes else stacked_trees.ridge
    w, b, s = (torch.tensor(part, requires_grad=True) for part in fit(x, offset, train.y, 2, 3))
    scores, y = torch.tensor(x) @ w + b + s * torch.tensor(offset), torch.tensor(train.y)
    if classes:
        loss = 2 * torch.nn.functional.cross_entropy(scores, y, reduction="sum")
    else:
        loss = (scores[:, 0] - y).square().sum()
    (loss + 2 * w.square().sum() + 3 * (s - 1) ** 2).backward()
    assert max(part.grad.abs().max() for part in (w, b, s)) < 0.01


def test_validation_rows_stop_the_upstream_trees():
    noise, validation = (replace(blobs(200, 2, seed), y=np.arange(200) // 100) for seed in (0, 1))
    counts = [
        StackedTrees(n_estimators=50)
        .pretrain(noise, Context(0, validation=rows, shared=("a", "b")))["trees"]
        .tobytes()
        .count(b"\nTree=")
        for rows in (None, validation)
    ]
    assert counts[0] == 50 and counts[1] < 10
