"""On coin-flip labels no tree method beats chance under the defaults, whatever leak is planted."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fewtab
from tests.benchmark.leaks import planted

pytestmark = pytest.mark.usefixtures("inline")
TREES = [
    "xgboost[n_estimators=30]",
    "lightgbm[n_estimators=30]",
    "random-forest[n_estimators=20]",
    "catboost[iterations=30]",
]
TRANSFER_TREES = ["stacked-trees[n_estimators=30]", "pooled-trees[n_estimators=30]"]
#: Each leak, the fewest coin flips among its test rows, and the options that let it through.
LEAKS = [
    (planted.copies, 60, {"group_duplicates": False}),
    (planted.numbered_copies, 60, {"group_duplicates": False}),
    (planted.visits, 30, {"group": "none"}),
    (planted.unnamed_visits, 30, {"group": "none"}),
    (planted.days, 80, {"time": "none"}),
    (planted.mixed_days, 80, {"time": "none"}),
    (planted.sorted_with_ids, 160, {"keep": "row"}),
    (planted.relabelled, 160, {"keep": "state"}),
]


def best_auroc(experiment, table, methods, **options):
    with tempfile.TemporaryDirectory() as folder:
        runs = fewtab.run(
            experiment, table, methods, target="y", seeds=1, results=Path(folder), reports=None,
            **options,
        )  # fmt: skip
    assert "failed" not in set(runs["status"])
    return runs[runs["metric"] == "auroc"].groupby("method")["value"].mean().max()


def chance(flips):
    """Three standard errors above one half, for an AUROC on so many coin flips."""
    return 0.5 + 3 / np.sqrt(3 * flips)


@pytest.mark.parametrize(("plant", "flips"), [leak[:2] for leak in LEAKS])
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32))
def test_no_tree_method_beats_chance(plant, flips, seed):
    table = plant(np.random.default_rng(seed))
    assert best_auroc("supervised", table, TREES) < chance(flips)
    assert best_auroc("fewshot", table, TRANSFER_TREES, subsets=2) < chance(flips)


@pytest.mark.parametrize(("plant", "flips", "override"), LEAKS)
def test_each_planted_leak_is_real_and_can_be_overridden(plant, flips, override):
    table = plant(np.random.default_rng(0))
    trees = "xgboost[max_depth=12,n_estimators=150]"
    assert best_auroc("supervised", table, trees, **override) > chance(flips)


@pytest.mark.parametrize("plant", [planted.noise, planted.copies, planted.visits])
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32))
def test_an_upstream_table_that_holds_the_test_rows_gives_nothing_away(plant, seed):
    old = plant(np.random.default_rng(seed))
    new = old[-len(old) // 3 :]
    assert best_auroc("fewshot", new, TRANSFER_TREES, upstream=old, subsets=2) < chance(50)
