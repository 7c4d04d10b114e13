"""What Carryover gains from unlabelled rows."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import r2_score, roc_auc_score

from fewtab import Context, Pretrained
from fewtab.core.table import without_labels
from fewtab_methods.carryover import Carryover, population
from fewtab_methods.carryover.unlabelled import CarryoverUnlabelled
from tests.baselines.test_few_rows import table

SMALL = {"steps": 150, "hidden": 16}
PLAIN, UNLABELLED = Carryover(**SMALL), CarryoverUnlabelled(**SMALL)


def symptoms(rows, classes, seed):
    """Every column is a noisy measure of one hidden cause. Only `shared` is in both tables."""
    rng = np.random.default_rng(seed)
    cause = rng.normal(size=rows)
    names = ["shared", *(f"new{i}" for i in range(6))]
    columns = {name: (-1) ** i * cause + rng.normal(size=rows) for i, name in enumerate(names)}
    y = np.int64(rng.random(rows) < expit(2 * cause - 1)) if classes else cause
    return table(y, classes, **{name: values / np.sqrt(2) for name, values in columns.items()})


@cache
def source(classes):
    upstream, validation = (symptoms(n, classes, n).select(["shared"]) for n in (1500, 300))
    state = PLAIN.pretrain(upstream, Context(0, validation=validation))
    return Pretrained(state, upstream.columns, upstream.target)


def fitted(method, train, others, pretrained=None):
    pretrained = pretrained or source(len(train.target.classes))
    unlabelled = others and without_labels(others)
    context = Context(0, pretrained=pretrained, shared=("shared",), unlabelled=unlabelled)
    return method.fit(train, context)


def mean_score(method, classes, change=lambda rows: rows):
    others, test, found = change(symptoms(800, classes, 1)), change(symptoms(800, classes, 2)), []
    for start in range(0, 80, 4):
        groups = [np.flatnonzero(others.y == c) for c in range(classes)] or [np.arange(800)]
        train = others.take(np.concatenate([g[start : start + 4 // len(groups)] for g in groups]))
        p = fitted(method, train, others)(test)
        found.append(roc_auc_score(test.y, p[:, 1]) if classes else r2_score(test.y, p))
    return np.mean(found)


@pytest.mark.parametrize(("classes", "gain"), [(2, 0.015), (0, 0.03)])
def test_new_columns_that_follow_the_upstream_prediction_are_used_at_once(classes, gain):
    assert mean_score(UNLABELLED, classes) > mean_score(PLAIN, classes) + gain


def test_a_shared_column_that_has_drifted_costs_less():
    def drifted(rows):
        return replace(rows, numbers=rows.numbers + np.float32(1.5)).select(["shared"])

    assert mean_score(UNLABELLED, 0, drifted) > mean_score(PLAIN, 0, drifted) + 0.03


def test_ranks_are_matched_and_a_missing_number_stays_missing():
    others = symptoms(2000, 0, 1)
    inflated = replace(others, numbers=np.exp(others.numbers))
    inflated.numbers[:5] = 0
    matched = population.rank_matcher(source(0), ["shared"], inflated)(inflated).numbers
    assert np.median(abs(matched[5:, 0] - others.numbers[5:, 0])) < 0.1
    assert not matched[:5].any()
    assert np.array_equal(matched[:, 1:], inflated.numbers[:, 1:])


@pytest.mark.parametrize("rows", [None, 29])
def test_with_too_few_unlabelled_rows_it_is_carryover(rows):
    train, test = symptoms(10, 2, 1), symptoms(50, 2, 2)
    others = rows and symptoms(rows, 2, 3)
    expected = fitted(PLAIN, train, None)(test)
    assert np.array_equal(fitted(UNLABELLED, train, others)(test), expected)


def test_a_checkpoint_of_the_first_release_has_no_quantiles_and_still_works():
    later = ("present_quantiles", "modes", "network_share", "target_min")
    old = replace(source(0), state={k: v for k, v in source(0).state.items() if k not in later})
    train, others = symptoms(20, 0, 1), symptoms(300, 0, 2)
    assert r2_score(others.y, fitted(UNLABELLED, train, others, old)(others)) > 0.7
