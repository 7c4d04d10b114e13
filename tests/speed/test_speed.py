"""Ours through the whole harness, worker start-up included, beside the plain loop."""

import gc
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import arithmetic
import compiled
import floors
import loky
import numpy as np
import plain
import psutil
import pytest
from harness import run
from timing import best_seconds, one_thread, seconds_in_turns, seconds_on_all_cores

from fewtab import Context, Ranking
from fewtab.evaluation.scoring import scorer
from fewtab.nn.native import building, operations
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from fewtab_methods.gated_tabtransformer import GatedTabTransformer

DATASETS = ["htru", "eye", "elevators", "jannis-sample", "cardio"]

PLUGIN = """
import json, os
from pathlib import Path
from fewtab_baselines.svm import SVM

class Mine(SVM):
    def fit(self, train, context):
        json.loads(Path("settings.json").read_text()), os.environ.get("MY_SETTING")
        return super().fit(train, context)
"""


@contextmanager
def worker_memory():
    """The peak resident size of any child process, in GB."""
    peak, stop = [0.0], threading.Event()

    def watch():
        while not stop.wait(0.25):
            with suppress(psutil.Error):
                peak[0] = max(
                    [*peak, *(c.memory_info().rss / 1e9 for c in psutil.Process().children())]
                )

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        stop.set()


@pytest.mark.parametrize("name", DATASETS)
def test_cell(tables, race, note, row, hold, compiling, name):
    """All 300 runs of ours. The plain loop does a few, as each of its runs costs the same."""
    split = FewShotSplit(tables(name), FewShot())
    data = split.data("train", 0, range(10))
    building.library.cache_clear()
    run(name, "tabtoken[epochs=1]", seeds=1, subsets=1, results=Path("first"))
    for path in Path("cache/jobs").glob("*/*"):
        path.unlink()
    plain.cell(data.trains[:1], data.test, len(split.shared), "cpu")

    def yardstick():
        plain.cell(data.trains, data.test, len(split.shared), "cpu")
        return len(data.trains)

    with worker_memory() as peak:
        times = race(lambda: len(run(name, "tabtoken[epochs=1]").runs), yardstick)
    note(f"peak memory of a worker: {peak[0]:.2f} GB")
    flops, rate = arithmetic.tabtoken_flops(data.trains[0], data.test), arithmetic.peak_flops()
    note(
        f"its products alone would take {flops / rate * 1e3:.0f} ms at {rate / 1e9:.0f} "
        f"GFLOP/s, which is {times[1] * rate / flops:.1f} times as fast as the plain loop"
    )
    if compiling:
        stack = split.data("train", 0, range(30)).trains
        problem = data.test, len(split.shared), "cpu"
        best = []
        for ways in (compiled.fine_tunings(stack, *problem), compiled.scorings(*problem)):
            seconds = seconds_on_all_cores(list(ways.values()), 2)
            best.append(min(zip(seconds, ways, strict=True)))
        times += (best[0][0] / len(stack) + best[1][0],)
        note(f"torch's best fine-tuning is {best[0][1]}, and its best scoring {best[1][1]}")
    row(f"A `tabtoken` run in a cell of 300, on {name}", *times)
    hold("cell", name, *times)


@pytest.mark.parametrize("name", DATASETS)
def test_pretraining(tables, benchmark, note, row, hold, compiling, name):
    """A lone pre-training has all cores. Several take a core each."""
    upstream, validation = FewShotSplit(tables(name), FewShot()).upstream()
    epochs = 1 if name == "jannis-sample" else 4
    many = loky.cpu_count(only_physical_cores=True)
    plain.pretrain(upstream.take(np.arange(1024)), validation, 1, "cpu")
    started = time.perf_counter()
    plain.pretrain(upstream, validation, epochs, "cpu")
    theirs = [(time.perf_counter() - started) / epochs]
    side_by_side = list(theirs)
    if compiling:
        epoch = compiled.pretraining_epoch(upstream, validation, "cpu")
        theirs += best_seconds([epoch], 1)
        side_by_side.append(min(theirs[1], *seconds_on_all_cores([epoch], 1)))
    building.library.cache_clear()

    def seconds(seeds):
        options = {"seeds": seeds, "subsets": 1, "profile": "paper", "fresh": True}
        cell = run(name, f"tabtoken[epochs={epochs}]", **options)
        longest = max(made.seconds for made in cell.repeats[0].pretrainings.values())
        return longest / epochs / seeds

    with worker_memory() as peak:
        lone, together = seconds(1), benchmark.pedantic(seconds, [many])
    benchmark.extra_info["ratio"] = theirs[0] / together
    row(f"An epoch of a lone pre-training, on {name}", lone, *theirs)
    row(f"The same, for each of {many} at once", together, *side_by_side)
    note(f"peak memory of a worker: {peak[0]:.2f} GB")
    hold("epoch", name, lone, *theirs)


def test_gated_epoch(tables, race, note, monkeypatch):
    """Our kernels against the same model on torch's own, both on one core."""
    data = SupervisedSplit(tables("blastchar"), Supervised()).data("train", 0, [0])
    method = GatedTabTransformer(layers=2, head_layers=2, head_width=32, epochs=1)

    def epoch():
        method.fit(data.trains[0], Context(0, validation=data.validation))
        return 1

    def without_kernels():
        with monkeypatch.context() as patch:
            patch.setattr(operations, "library", lambda: None)
            return epoch()

    with one_thread():
        epoch()
        ours, theirs = race(epoch, without_kernels)
    note(f"{theirs / ours:.2f} times as fast as on torch's kernels")


def test_harness_overhead(tables, benchmark, note, refuse):
    refuse(floors.excess(measure_overhead(tables, benchmark, note, "svm")))


def test_harness_overhead_with_a_plugin(tables, benchmark, note, refuse):
    """The plugin reads a file and a variable in every fit, and so does its loop."""
    Path("mine.py").write_text(PLUGIN)
    Path("settings.json").write_text("{}")
    refuse(floors.excess(measure_overhead(tables, benchmark, note, "mine.py:Mine")))


def measure_overhead(tables, benchmark, note, method):
    """3,000 SVM runs against a loop of the same fits and scoring, each in one new process."""
    data = FewShotSplit(tables("htru"), FewShot()).data("train", 0, range(3000))
    gc.freeze()  # what earlier benchmarks left in this process is not the harness's

    def loop():
        from sklearn.svm import SVC

        def ranking(rows):
            margins = model.decision_function(rows.numbers)
            return Ranking(model.predict(rows.numbers), np.column_stack([-margins, margins]))

        score = scorer(data.test)
        for train in data.trains:
            if method != "svm":
                json.loads(Path("settings.json").read_text()), os.environ.get("MY_SETTING")
            model = SVC().fit(train.numbers, train.y)
            score(ranking)

    def bare():
        with loky.ProcessPoolExecutor(1) as process:
            process.submit(loop).result()

    def ours(subsets=3000):
        run("htru", method, subsets=subsets, jobs=1, fresh=True)

    ours(subsets=1)  # so that this process has made its imports, as it has the loop's
    ratios = []
    benchmark.pedantic(lambda: ratios.append(np.divide(*seconds_in_turns(ours, bare))), rounds=5)
    low, middle, high = np.percentile(ratios, [0, 50, 100])
    benchmark.extra_info["ratio"] = 1 / middle
    note(f"{middle:.2f} times as long as the bare loop, from {low:.2f} to {high:.2f}")
    return ratios


def test_ten_times_the_rows(tables, note):
    costs = []
    for times in (1, 10):
        tables("eye", times)
        with worker_memory() as peak:
            cell = run("eye", "tabtoken[epochs=2]", seeds=1, subsets=10)
        costs.append(
            (
                cell.repeats[0].pretrainings[0].seconds,
                sum(made.seconds for made in cell.runs),
                peak[0],
            )
        )
    note(
        "an epoch takes {:.1f}, a run {:.1f} and memory {:.1f} times as much".format(
            *np.divide(*costs[::-1])
        )
    )


def test_compiling(benchmark, note):
    building.library.cache_clear()
    benchmark.pedantic(building.library)
    note(f"{benchmark.stats['min']:.1f} s with an empty cache")


@pytest.mark.parametrize(
    "arguments", ["--help", "run demo", "run tabtoken-table1 --repeats 10 --dry-run"]
)
def test_command_with_nothing_to_do(benchmark, note, arguments):
    for module in ("catboost", "matplotlib", "xgboost"):
        pytest.importorskip(module)

    def command():
        subprocess.run(
            [sys.executable, "-m", "fewtab", *arguments.split()], check=True, capture_output=True
        )

    benchmark.pedantic(command, rounds=5, warmup_rounds=1)
    note(f"{benchmark.stats['median']:.2f} s")
