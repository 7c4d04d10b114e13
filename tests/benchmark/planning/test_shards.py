"""Shards divide a command's runs, share no work, agree on any machine, and merge into the whole."""

from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import fewtab
from fewtab.config.options import Request
from fewtab.datasets.loading import Loader
from fewtab.planning.plan import plan
from fewtab.utils.errors import Unavailable
from fewtab_baselines.xgboost import XGBoost
from tests.helpers import TRANSFORMER, exported, frame, write

EXPERIMENT = f"""
datasets = ["iris", "wine"]
methods = ["linear", "xgboost", "tabtoken[{TRANSFORMER}]", "tabtoken-new-head[{TRANSFORMER}]"]
[spaces.xgboost]
n_estimators = [2, 4]
[[settings]]
protocol = {{ kind = "fewshot", shots = 2 }}
tune_on = "validation"
[[settings]]
protocol = {{ kind = "fewshot", shots = 3 }}
[profiles.laptop]
repeats = 2
seeds = 2
subsets = 2
[profiles.paper]
seeds = 3
subsets = 70
"""


@pytest.fixture(autouse=True)
def experiment():
    write("e.toml", EXPERIMENT)


def parts(total, experiment="e.toml", **options):
    requests = (Request(experiment, shard=f"{i + 1}/{total}", **options) for i in range(total))
    return [plan(request).cells for request in requests]


def runs(cells):
    return [(planned.cell.address, run.id) for planned in cells for run in planned.runs]


def checkpoints(cells):
    return {run.checkpoint for planned in cells for run in planned.runs} - {None}


def searches(cells):
    return {(planned.cell.address, r) for planned in cells for r in planned.untuned_repeats}


def assert_divided(total, **options):
    whole = plan(Request(**{"experiment": "e.toml"} | options)).cells
    divided = parts(total, **options)
    for work in (runs, checkpoints, searches):
        assert Counter(one for part in divided for one in work(part)) == Counter(work(whole))
    return whole, divided


@pytest.mark.parametrize(("profile", "total"), [("laptop", 1), ("laptop", 5), ("paper", 4)])
def test_each_run_pretraining_and_search_is_in_exactly_one_shard(profile, total):
    whole, divided = assert_divided(total, profile=profile)
    assert checkpoints(whole) and searches(whole) and all(divided)


def test_two_own_tables_share_the_pretraining_on_their_upstream_table():
    for seed, name in enumerate(["a.csv", "b.csv", "old.csv"]):
        frame(seed=seed).to_csv(name, index=False)
    options = {"datasets": ("a.csv", "b.csv"), "upstream": "old.csv", "reading": {"target": "y"}}
    whole, _ = assert_divided(2, methods=("tabtoken",), repeats=1, **options)
    assert len(checkpoints(whole)) == 1


def test_repeats_that_only_the_protocol_knows_are_spread_too():
    protocol = """
        import numpy as np
        from fewtab import Protocol, RowSplit

        class Sixths(Protocol):
            def split(self, dataset, repeat):
                rows = np.arange(len(dataset.y))
                return RowSplit(dataset, rows[rows % 6 != repeat], rows[rows % 6 == repeat])
            def repeats(self, dataset):
                return 6
    """
    write("sixths.py", protocol)
    write("f.toml", '[[settings]]\nprotocol = { kind = "sixths.py:Sixths" }')
    _, divided = assert_divided(
        3, experiment="f.toml", datasets=("iris",), methods=("svm",), seeds=1
    )
    assert [len(runs(part)) for part in divided] == [2, 2, 2]


def test_parts_are_equal_in_cost_and_not_in_their_numbers_of_runs():
    options = {"datasets": ("wine",), "settings": ("3-shot",), "repeats": 1, "seeds": 1}
    divided = parts(2, methods=("tabtoken", "svm"), subsets=90, **options)
    methods = [{p.cell.method for p in part if not p.cell.reference} for part in divided]
    assert methods == [{"tabtoken"}, {"svm"}]
    divided = parts(3, methods=("svm",), subsets=270, **options)
    assert [sum(a[2] == "svm" for a, _ in runs(part)) for part in divided] == [90, 90, 90]


def test_a_machine_with_other_devices_data_and_packages_divides_in_the_same_way(monkeypatch):
    before, load = [runs(part) for part in parts(3)], Loader.load

    def without_iris(self, name):
        if name == "iris":
            raise Unavailable("Its host is down.")
        return load(self, name)

    monkeypatch.setattr(Loader, "load", without_iris)
    monkeypatch.setattr(XGBoost, "unavailable", lambda *_: "it is not installed")
    for number, expected in enumerate(before, 1):
        there = plan(Request("e.toml", shard=f"{number}/3"), "cuda")
        assert there.missing
        assert [run for run in runs(there.cells) if run in set().union(*before)] == expected


@pytest.mark.slow
def test_shards_that_start_at_different_times_merge_into_the_whole(cli, monkeypatch):
    small = ["run", "e.toml", "-d", "iris"]
    fewtab.run("e.toml", "iris", results="whole", reports=None)
    for number in (3, 1, 2):
        monkeypatch.setenv("FEWTAB_CACHE", str(Path(f"cache-{number}").resolve()))
        folder = "parts/a" if number > 1 else "parts/b"  # shard 2 finds the runs of shard 3 stored
        assert cli(*small, "--shard", f"{number}/3", "--results", folder)[0] == 0
    assert not Path("reports").exists()
    assert len(exported("parts/a")) < len(exported("whole"))
    assert cli("merge", "parts/a", "parts/b")[0] == 0
    order = ["setting", "method", "repeat", "seed", "subset", "metric"]
    merged, whole = (
        exported(f).sort_values(order, ignore_index=True) for f in ("results", "whole")
    )
    pd.testing.assert_frame_equal(merged, whole, check_exact=True)
    assert ", 0 to run" in cli(*small, "--dry-run")[1]


def test_python_runs_a_shard_and_an_empty_one_merges(cli):
    options = {"setting": "3-shot", "repeats": 1, "subsets": 2}
    found = [
        fewtab.run("e.toml", "iris", "svm", shard=f"{i}/6", results=f"parts/{i}", **options)
        for i in range(1, 7)
    ]
    assert any(part.empty for part in found) and not Path("reports").exists()
    assert cli("merge", *Path("parts").iterdir())[0] == 0
    assert len(exported()) == sum(map(len, found)) > 0


@pytest.mark.parametrize(
    "options", ["0/4", "5/4", "4", "1/0", "a/b", "1/10001", "1/2 --replace", "1/2 --revalidate"]
)
def test_a_bad_shard_is_refused(cli, options):
    code, _, error = cli("run", "e.toml", "--shard", *options.split())
    assert code == 2 and "--shard" in error
    assert not Path("results").exists()
