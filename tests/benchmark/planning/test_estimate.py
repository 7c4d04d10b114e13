"""A dry run's estimate follows the stored timings, the work that is left and this machine."""

import gzip
import math
import re
from pathlib import Path

import pytest

import fewtab
from fewtab.cli.dry_run import duration
from fewtab.config.options import Request
from fewtab.execution.runner import prepare
from fewtab.planning import timings
from fewtab.planning.estimate import estimates
from fewtab.planning.timings import Predictor, Timing
from fewtab.planning.workloads import Kind, Workload
from fewtab.results import locating
from fewtab.results.store import stores
from tests.helpers import TRANSFORMER, write
from tests.speed import record_timings

RESULTS = Path(__file__).parents[3] / "results"
KIND = Kind("Mine", "run", True, "cpu")
PLUGIN = "from fewtab_baselines.svm import SVM as Base\nclass SVM(Base):\n    pass\n"


@pytest.fixture(autouse=True)
def experiment():
    write("e.toml", "references = []")


def estimated(*methods, experiment="e.toml", slower=1, **options):
    options = {"datasets": ("wine",), "seeds": 1, "subsets": 4, "device": "cpu"} | options
    request = Request(experiment, methods=methods, **options)
    prepared, calibration = prepare(request), slower * timings.shipped().calibration
    found = estimates(prepared.plan.cells, prepared.store, calibration, request.fresh)
    return {estimate.planned.cell.method: estimate.seconds for estimate in found}


def test_it_grows_with_the_runs_the_parameters_and_a_slower_processor():
    usual = estimated("xgboost")["xgboost"]
    assert estimated("xgboost", subsets=40)["xgboost"] == pytest.approx(10 * usual)
    assert estimated("xgboost", slower=3)["xgboost"] == pytest.approx(3 * usual)
    (longer,) = estimated("xgboost[n_estimators=2000]").values()
    assert 4 * usual < longer < 100 * usual


def test_a_pretraining_counts_once_and_not_at_all_if_it_is_cached(inline):
    one, other = f"tabtoken[{TRANSFORMER}]", f"tabtoken[{TRANSFORMER},fit_learning_rate=0.1]"
    (four,), (eight,) = (estimated(one, subsets=n).values() for n in (4, 8))
    runs = eight - four
    assert four > 1.1 * runs
    assert sum(estimated(one, other).values()) == pytest.approx(four + runs, rel=0.01)
    fewtab.run("e.toml", "wine", one, seeds=1, subsets=1, reports=None, results="elsewhere")
    assert sum(estimated(other).values()) == pytest.approx(runs, rel=0.01)
    assert sum(estimated(other, fresh=True).values()) == pytest.approx(four, rel=0.01)


def test_tuning_trials_count_and_a_task_that_a_method_cannot_do_does_not():
    space = "[spaces.catboost]\nlearning_rate = { low = 0.01, high = 0.1 }"
    write("t.toml", f'{space}\n[[settings]]\nprotocol = {{ kind = "supervised" }}')
    few, many = (estimated("catboost", experiment="t.toml", trials=n)["catboost"] for n in (5, 50))
    assert 3 * few < many < 10 * few
    write("mine.py", PLUGIN.replace("pass", 'tasks = ("regression",)'))
    assert estimated("mine.py:SVM") == {}


def test_a_plugin_has_no_timing_until_it_has_run_in_some_experiment(cli):
    write("mine.py", PLUGIN)  # its class has the name of one of ours
    assert estimated("mine.py:SVM") == {"SVM": None}
    arguments = ["run", "e.toml", "-d", "wine", "-m", "mine.py:SVM", "--subsets", 4, "--dry-run"]
    assert "no timing for 4 runs: SVM" in cli(*arguments)[1]
    write("other.toml", "references = []")
    runs = fewtab.run("other.toml", "wine", "mine.py:SVM", subsets=3, reports=None)
    seconds = runs.drop_duplicates("subset")["seconds"].median()
    assert estimated("mine.py:SVM", subsets=13, slower=5)["SVM"] == pytest.approx(10 * seconds)
    assert estimated("mine.py:SVM", datasets=("iris",))["SVM"] > 0


def test_the_command_prints_each_method_and_dataset_and_the_total(cli, monkeypatch):
    monkeypatch.setattr(
        "fewtab.cli.dry_run.calibration_seconds", lambda: timings.shipped().calibration
    )
    arguments = ["-d", "wine", "-d", "iris", "-m", "tabtoken", "-m", "xgboost", "--jobs", 4]
    out = cli("run", "e.toml", *arguments, "--seeds", 10, "--subsets", 100, "--dry-run")[1]
    parts = {
        name: estimated("tabtoken", "xgboost", datasets=(name,), seeds=10, subsets=100)
        for name in ("wine", "iris")
    }
    total = sum(sum(part.values()) for part in parts.values())
    assert duration(total) in out.splitlines()[1] and duration(total / 4) in out.splitlines()[1]
    for name, part in parts.items():
        for method, seconds in part.items():
            (line,) = (line for line in out.splitlines() if f"{method}:" in line)
            assert f"{name} {duration(seconds)}" in line
    assert "rough" not in out
    far = cli("run", "e.toml", "-d", "wine", "-m", "xgboost[n_estimators=1000000]", "--dry-run")[1]
    assert "rough" in far


def test_a_gpus_time_comes_from_a_gpus_timings_and_says_whose(cli, monkeypatch):
    monkeypatch.setattr("fewtab.execution.devices._working_gpus", lambda: (["cuda:0"], ""))
    usual, slow = (estimated("tabtoken", "svm", device="cuda", slower=n) for n in (1, 3))
    assert slow == pytest.approx({"tabtoken": usual["tabtoken"], "svm": 3 * usual["svm"]})
    assert "NVIDIA" in cli("run", "e.toml", "-d", "wine", "-m", "tabtoken", "--dry-run")[1]


def test_timings_teach_the_predictor_a_power_that_it_did_not_assume():
    def workload(rows, kind=KIND):
        return Workload(kind, "table", "", {"rows": rows})

    predict = Predictor(Timing(workload(n), n**0.9, ()) for n in (10, 100, 1000, 10_000))
    assert predict(workload(10**6)).seconds == pytest.approx(10**5.4, rel=0.1)
    assert predict(workload(10, KIND._replace(device="cuda"))) is None


def test_the_shipped_timings_predict_datasets_that_are_left_out_of_them():
    table = timings.shipped()
    every = [timings.scaled(timing, table.slowness) for timing in table.timings]
    held = set(sorted({timing.workload.dataset for timing in every})[::5])
    predict = Predictor(timing for timing in every if timing.workload.dataset not in held)
    pairs = [(t.seconds, predict(t.workload)) for t in every if t.workload.dataset in held]
    close = [bool(made) and abs(math.log2(made.seconds / seconds)) < 1 for seconds, made in pairs]
    assert len(close) > 300 and sum(close) > 0.7 * len(close)


def test_every_method_with_committed_scores_has_a_shipped_timing():
    """If this fails, run `python -m tests.speed.record_timings`."""
    timed = {timing.workload.kind.method for timing in timings.shipped().timings}
    seen, untimed = set(), set()
    for store in stores(RESULTS):
        for path in store._files():  # parsing them all would take long
            text = gzip.decompress(path.read_bytes()).decode()
            seen |= (names := set(re.findall(r'"class_name": ?"([^"]+)"', text)))
            for timing in timings.of_cells(store._cells(path) if names - timed else ()):
                untimed.add(timing.workload.kind.method)
    assert seen >= timed
    assert {name for name in untimed - timed if not name.startswith("plugin ")} == set()


def test_the_script_scales_stored_timings_to_its_own_runs(inline):
    fewtab.run("e.toml", "wine", "svm", subsets=3, reports=None)
    (stored,) = locating.find(Path("results"), "e.toml", None)
    probes = [one._replace(seconds=one.seconds / 4) for one in timings.of_cells(stored.cells)]
    table = record_timings.table_of(stored.cells, probes, 0.01)
    assert list(table.slowness.values()) == [pytest.approx(4, rel=0.01)]
    assert [name for name, _, _ in table.shapes] == ["wine"]
