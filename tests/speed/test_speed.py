"""Ours through the whole harness, worker start-up included, beside the plain loop."""

import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import loky
import numpy as np
import plain
import psutil
import pytest
import torch

from fewtab import Context, Ranking
from fewtab.config.options import Request
from fewtab.evaluation.scoring import scorer
from fewtab.execution import runner
from fewtab.nn.native import building, operations
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from fewtab_methods.gated_tabtransformer import GatedTabTransformer
from fewtab_methods.tabtoken import TabToken

DATASETS = ["htru", "eye", "elevators", "jannis-sample", "cardio"]


def run(name, method, **options):
    Path("speed.toml").write_text("references = []")
    outcome = runner.run(Request("speed.toml", (name,), (method,), **options))
    assert not outcome.failed
    return outcome.asked.cells[0]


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


def test_cpu_and_cuda_agree(tables, device, note):
    if device != "cuda":
        pytest.skip("there is no CUDA device")
    data = FewShotSplit(tables("synthetic"), FewShot()).data("train", 0, range(4))
    numeric = FewShotSplit(tables("wine"), FewShot()).data("train", 0, range(4))
    for method in (TabToken(), GatedTabTransformer(fit_epochs=3)):
        for part in (data, numeric):
            cpu, cuda = (
                [
                    p(part.test)
                    for p in method.fit_many(part.trains, [Context(i, d) for i in range(4)])
                ]
                for d in ("cpu", "cuda")
            )
            gap = np.abs(np.subtract(cpu, cuda)).max()
            note(f"{type(method).__name__}: probabilities differ by at most {gap:.1e}")
            assert gap < 5e-3


@pytest.mark.parametrize("name", DATASETS)
def test_cell(tables, device, race, note, name):
    """All 300 runs of ours. The plain loop does a few, as each of its runs costs the same."""
    split = FewShotSplit(tables(name), FewShot())
    data = split.data("train", 0, range(30 if device == "cuda" else 10))
    building.library.cache_clear()
    run(name, "tabtoken[epochs=1]", seeds=1, subsets=1, device=device, results=Path("first"))
    for path in Path("cache/jobs").glob("*/*"):
        path.unlink()
    plain.cell(data.trains[:1], data.test, len(split.shared), device)

    def yardstick():
        plain.cell(data.trains, data.test, len(split.shared), device)
        return len(data.trains)

    with worker_memory() as peak:
        race(lambda: len(run(name, "tabtoken[epochs=1]", device=device).runs), yardstick, "a run")
    note(f"peak memory of a worker: {peak[0]:.2f} GB")


@pytest.mark.parametrize("name", DATASETS)
def test_pretraining(tables, device, benchmark, note, name):
    """The plain loop spreads one pre-training over all cores. We give each worker its own."""
    upstream, validation = FewShotSplit(tables(name), FewShot()).upstream()
    epochs = 20 if device == "cuda" else 1 if name == "jannis-sample" else 4
    workers = 1 if device == "cuda" else loky.cpu_count(only_physical_cores=True)
    plain.pretrain(upstream.take(np.arange(1024)), validation, 1, device)
    started = time.perf_counter()
    plain.pretrain(upstream, validation, epochs, device)
    theirs = (time.perf_counter() - started) / epochs
    building.library.cache_clear()
    with worker_memory() as peak:
        options = {
            "seeds": workers,
            "jobs": workers,
            "subsets": 1,
            "device": device,
            "profile": "paper",
        }
        cell = benchmark.pedantic(run, [name, f"tabtoken[epochs={epochs}]"], options)
    ours = max(made.seconds for made in cell.repeats[0].pretrainings.values()) / epochs
    benchmark.extra_info["ratio"] = ratio = workers * theirs / ours
    note(f"{ratio:5.2f}x: {ours:.2f} s an epoch on each of {workers} workers, against {theirs:.2f}")
    note(f"peak memory of a worker: {peak[0]:.2f} GB")


def test_gated_epoch(tables, race, monkeypatch):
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

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    epoch()
    race(epoch, without_kernels, "an epoch")
    torch.set_num_threads(threads)


def test_harness_overhead(tables, race):
    """3,000 SVM runs against a loop of the same fits and scoring, each in one new process."""
    data = FewShotSplit(tables("htru"), FewShot()).data("train", 0, range(3000))

    def loop():
        from sklearn.svm import SVC

        def ranking(rows):
            margins = model.decision_function(rows.numbers)
            return Ranking(model.predict(rows.numbers), np.column_stack([-margins, margins]))

        score = scorer(data.test)
        for train in data.trains:
            model = SVC().fit(train.numbers, train.y)
            score(ranking)
        return len(data.trains)

    def bare():
        with loky.ProcessPoolExecutor(1) as process:
            return process.submit(loop).result()

    race(lambda: len(run("htru", "svm", subsets=3000, jobs=1, fresh=True).runs), bare, "a run", 4)


def test_ten_times_the_rows(tables, device, note):
    costs = []
    for times in (1, 10):
        tables("eye", times)
        with worker_memory() as peak:
            cell = run("eye", "tabtoken[epochs=2]", seeds=1, subsets=10, device=device)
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


@pytest.mark.parametrize("arguments", ["--help", "run demo"])
def test_command_with_nothing_to_do(benchmark, note, arguments):
    for module in ("catboost", "matplotlib", "xgboost"):
        pytest.importorskip(module)

    def command():
        subprocess.run(
            [sys.executable, "-m", "fewtab", *arguments.split()], check=True, capture_output=True
        )

    benchmark.pedantic(command, rounds=5, warmup_rounds=1)
    note(f"{benchmark.stats['median']:.2f} s")
