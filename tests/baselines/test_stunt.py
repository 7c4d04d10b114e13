from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestCentroid

from fewtab import Column, Context, Table, Target, Unsupported
from fewtab_baselines.stunt import STUNT, training

SMALL = STUNT(hidden=32, steps=4, tasks_per_step=1, check_every=2)


def hidden_classes(rows, seed=0):
    """Six columns agree on the class, and 24 are noise of the same spread."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % 2
    x = np.hstack([y[:, None] + rng.normal(size=(rows, 6)) / 10, rng.integers(2, size=(rows, 24))])
    columns = tuple(Column(f"x{i}") for i in range(30))
    codes = np.zeros((rows, 0), np.int64)
    return Table((2 * x - 1).astype(np.float32), codes, columns, y, Target("y", ("a", "b")))


def test_unlabelled_rows_teach_it_which_columns_matter():
    pool, test = hidden_classes(600), hidden_classes(200, seed=1)
    trains = [hidden_classes(2, seed) for seed in range(2, 12)]
    accuracies = []
    for steps in (1, 150):
        method = STUNT(hidden=32, steps=steps, tasks_per_step=1, ways=4, learning_rate=0.003)
        predictors = method.fit_many(trains, [Context(0, unlabelled=pool) for _ in trains])
        accuracies.append(np.mean([p(test).argmax(axis=1) == test.y for p in predictors]))
    assert accuracies[0] < 0.75 and accuracies[1] > 0.85


def test_a_job_trains_once_for_each_pool_and_a_run_ignores_the_others(monkeypatch):
    calls, learn = [], training.learn
    monkeypatch.setattr(training, "learn", lambda *given: calls.append(given) or learn(*given))
    trains, test = [hidden_classes(4, seed) for seed in (1, 2, 3)], hidden_classes(20, 4)
    pools = [hidden_classes(100, seed) for seed in (5, 5, 6)]
    contexts = [Context(seed, unlabelled=pool) for seed, pool in enumerate(pools)]
    together = [predict(test) for predict in SMALL.fit_many(trains, contexts)]
    assert len(calls) == 2
    assert [len(c.curves["pseudo_validation_accuracy"]) for c in contexts] == [2, 2, 2]
    for train, pool, expected in zip(trains, pools, together, strict=True):
        assert np.array_equal(SMALL.fit(train, Context(9, unlabelled=pool))(test), expected)


def test_it_predicts_the_nearest_class_mean_and_never_an_absent_class(monkeypatch):
    monkeypatch.setattr(training, "learn", lambda *_: (lambda rows: rows.numbers[:, 6:], []))
    train, test = hidden_classes(14), hidden_classes(50, seed=1)
    train = replace(train, y=2 * train.y, target=Target("y", ("a", "b", "c")))
    train.numbers[:] += np.random.default_rng(0).normal(size=(14, 30))
    expected = NearestCentroid().fit(train.numbers[:, 6:], train.y).predict(test.numbers[:, 6:])
    found = SMALL.fit(train, Context(0, unlabelled=test))(test)
    assert np.array_equal(found.argmax(axis=1), expected)
    assert not found[:, 1].any()


def test_a_tasks_classes_come_from_columns_that_are_then_shuffled():
    """Two columns of two positions each are copies, so the one left alone shows the clusters."""
    x = np.tile(np.eye(2, dtype=np.float32), (100, 2))
    settings = training.Settings(**STUNT(ways=2).model_dump())
    rows, labels = training.labelled_by_some_columns(
        x, np.array([0, 0, 1, 1]), settings, np.random.default_rng(0)
    )
    agreement = sorted(adjusted_rand_score(labels, rows[:, i]) for i in (0, 2))
    assert agreement == pytest.approx([0, 1], abs=0.05)
    assert (rows[:, ::2] + rows[:, 1::2] == 1).all() and (rows.sum(axis=0) == 100).all()


def test_a_task_keeps_support_and_queries_apart_and_leaves_out_a_cluster_of_one():
    labels, rng = np.array([7, 7, 7, 7, 7, 3, 5, 5]), np.random.default_rng(0)
    task = training.draw_task(labels, 1, 3, rng)
    assert labels[task.support].tolist() == [[5], [7]]
    assert (labels[task.queries].tolist(), task.labels.tolist()) == ([5, 7, 7, 7], [0, 1, 1, 1])
    assert not set(task.support.flat) & set(task.queries)
    assert training.draw_task(labels[:6], 1, 3, rng) is None


def test_the_training_logits_are_squared_distances_to_the_means():
    support, queries = torch.randn(2, 3, 5, 4, generator=torch.Generator().manual_seed(0))
    expected = -torch.cdist(queries[0], support.mean(dim=1)).square()
    found = training.logits(support, queries[0])
    torch.testing.assert_close(found.log_softmax(dim=1), expected.log_softmax(dim=1))


def test_training_stops_after_its_patience_and_keeps_the_best_step(monkeypatch):
    pool, embedded = hidden_classes(100), []
    for steps, expected in [(50, [0.5, 0.9, 0.8, 0.9]), (2, [0.5, 0.9])]:
        given = iter(expected)
        monkeypatch.setattr(training, "_accuracy", lambda *_, given=given: next(given))
        changes = {"steps": steps, "check_every": 1, "patience": 2}
        embed, scores = training.learn(pool, 2, training.Settings(**SMALL.model_dump() | changes))
        assert scores == expected
        embedded.append(embed(pool))
    assert np.array_equal(*embedded)


def test_it_needs_unlabelled_rows_and_shares_in_order():
    with pytest.raises(Unsupported, match="needs unlabelled rows"):
        SMALL.fit(hidden_classes(4), Context(0))
    with pytest.raises(ValueError, match="least_share"):
        STUNT(least_share=0.6)
