"""Cached predictions: new metrics without a refit, `export --predictions` and `fewtab cache`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fewtab
from fewtab.datasets.loading import Loader
from fewtab.evaluation.predictions import Predictions
from fewtab.results.predictions import compact, expand
from fewtab.utils import cache
from tests import helpers
from tests.helpers import dataset, frame, run, write

pytestmark = pytest.mark.usefixtures("inline")

METRIC = """
    from fewtab import Metric
    errors = Metric(lambda y, labels: {}, higher_is_better=False, decimals=1)
"""
RUN = ["run", "trial.toml", "-d", "wine", "-m", "svm", "-m", "linear", "--subsets", 2]
ERRORS = ["--metric", "mine.py:errors"]


@pytest.fixture
def fitted(inline):
    write("mine.py", METRIC.format("(y != labels).sum()"))
    return run("svm", "linear", datasets=["wine"])


def wide():
    runs = fewtab.export("trial")
    return runs.pivot(index=["method", "subset"], columns="metric", values="value")


def test_a_metric_added_afterwards_refits_nothing_and_leads_the_report(fitted, cli, monkeypatch):
    monkeypatch.delattr(helpers.InlineWorkers, "submit")
    code, out, error = cli(*RUN, *ERRORS)
    assert (code, "0 runs to make" in error) == (0, True)
    assert wide()["errors"].tolist() == pytest.approx((36 * (1 - wide()["accuracy"])).tolist())
    assert f"{wide()['errors']['svm'].mean():.1f} ±" in out
    write("mine.py", METRIC.format("(y != labels).sum() + 100"))
    cli(*RUN, *ERRORS)
    assert wide()["errors"].min() >= 100


def test_a_report_scores_cached_predictions_and_stores_nothing(fitted, cli):
    before = {path: path.read_bytes() for path in Path("results").rglob("*.json*")}
    code, out, _ = cli("report", "trial", *ERRORS)
    assert (code, f"{36 * (1 - wide()['accuracy']['svm'].mean()):.1f} ±" in out) == (0, True)
    assert {path: path.read_bytes() for path in before} == before


def test_without_predictions_a_report_says_so_and_only_run_refits(fitted, cli):
    shutil.rmtree("cache/predictions")
    assert cli("report", "trial", *ERRORS)[0] == 0
    text = Path("reports/trial/laptop.md").read_text("utf-8")
    assert "is not stored for runs of" in text and "fewtab run with --metric" in text
    assert "errors" not in wide()
    assert "it has neither errors nor its predictions.\n4 runs to make" in cli(*RUN, *ERRORS)[2]
    assert wide()["errors"].notna().all()


def test_a_metric_that_raises_is_named_and_costs_no_run(cli):
    write("mine.py", METRIC.format("1 / 0"))
    write("trial.toml", "references = []")
    code, _, error = cli(*RUN, *ERRORS)
    assert (code, error.count("The metric errors failed")) == (1, 1)
    assert wide()["accuracy"].notna().sum() == 4


def test_an_experiment_can_lead_with_and_tune_on_its_own_metric(tables):
    tables["iris"] = dataset(frame(classes=0), regression=True)
    write("mine.py", METRIC.format("abs(labels.mean() - y.mean() - 0.5)"))
    toml = "[[settings]]\nprotocol.kind = 'supervised'\nmetric = 'mine.py:errors'\n"
    toml += "[spaces.Dial]\nshift = [0.0, 0.5]"
    results = run("tests.plugins:Dial", toml=toml, trials=6)
    assert results.cells[0].repeats[0].chosen == {"shift": 0.5}
    assert results.settings["supervised"].metric == "errors"


@pytest.mark.parametrize("name", ["breast-cancer", "wine", "progression"])
def test_exported_predictions_give_the_stored_scores_in_scikit_learn(cli, name):
    run("linear", "svm", datasets=[name], repeats=2)
    assert cli("export", "trial", "--predictions", "out")[0] == 0
    truth, stored = Loader().load(name), fewtab.export("trial")
    stored = stored.set_index(["method", "repeat", "subset", "metric"])["value"].sort_index()
    table = pd.concat(map(pd.read_parquet, Path("out").iterdir()))
    assert table.groupby(["method", "repeat", "subset"]).ngroups == 8
    for (method, *place), rows in table.groupby(["method", "repeat", "subset"]):
        scores = stored[method, *place]
        assert rows["y"].tolist() == truth.labels[rows["row"]].tolist()
        if not truth.target.classes:
            assert scores["mae"] == pytest.approx(np.abs(rows["y"] - rows["prediction"]).mean())
            continue
        assert scores["accuracy"] == metrics.accuracy_score(rows["y"], rows["prediction"])
        if method == "linear":
            loss = metrics.log_loss(rows["y"], rows.filter(like="probability "))
            assert scores["log_loss"] == pytest.approx(loss)


def test_the_oldest_predictions_go_when_the_limit_is_reached(monkeypatch, cli):
    monkeypatch.setenv("FEWTAB_PREDICTIONS_GB", "6e-6")
    for c in range(1, 8):
        run(f"linear[C={c}]", datasets=["wine"])
        assert 0 < cache.size("predictions") <= 6000
    assert "The others are not in the cache" in cli("export", "trial", "--predictions", "out")[2]
    methods = {pd.read_parquet(path)["method"][0] for path in Path("out").iterdir()}
    assert "linear[C=7]" in methods and "linear[C=1]" not in methods


def test_pruning_the_cache_keeps_downloads_and_results(fitted, cli):
    download = Path(write("cache/datasets/table.parquet", "x" * 10**6))
    assert "of at most 2,000.0 MB" in cli("cache")[1]
    assert cli("cache", "--prune")[1].splitlines()[-1].split() == ["total", "1.0", "MB"]
    assert {path.parts[1] for path in Path("cache").rglob("*") if path.is_file()} == {"datasets"}
    assert download.exists()
    assert "0 runs to make" in cli(*RUN)[2]
    assert cli("export", "trial", "--predictions", "out")[0] == 2


def test_methods_that_the_call_does_not_name_get_its_metric_in_the_report(fitted, cli):
    code, out, _ = cli("run", "trial.toml", "-d", "wine", "-m", "svm", "--subsets", 2, *ERRORS)
    assert (code, "linear" in out, "not stored" in out) == (0, True, False)


def test_pruning_leaves_files_that_fewtab_did_not_write(fitted, cli):
    mine = Path(write("cache/checkpoints/first/model.pt", "weights"))
    assert (cli("cache", "--prune")[0], mine.exists(), cache.size("predictions")) == (0, True, 0)


@pytest.mark.parametrize(
    ("values", "size"),
    [
        ([0.5, 0.25], 8),
        ([0.1, 0.5], 16),
        ([0.5, 0.1], 16),  # only the first fits float32
        ([2.0**200, 2.0**-200], 16),  # few digits, but beyond float32's range
        ([[0.75, 0.25], [0.5, 0.5]], 8),
        ([[-0.1, 0.1], [3.0, -3.0]], 16),
        ([[0.75, 0.25], [0.25, 0.5]], 16),  # only the first row sums to 1
    ],
)
def test_compact_predictions_lose_no_bit(values, size):
    arrays = compact(Predictions(np.array(values)))
    assert expand(arrays).values.tolist() == values
    assert sum(array.nbytes for array in arrays.values()) == size
