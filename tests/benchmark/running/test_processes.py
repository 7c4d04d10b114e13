"""The real command with real workers."""

import io
import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import psutil
import pytest

from fewtab.running import machine
from fewtab.running.progress import Progress
from tests.helpers import FEWTAB, TINY, command, write

PLUGIN = """
    import os, time
    from pathlib import Path
    from tests.plugins import Noise

    class Stalls(Noise):
        "Waits in its seventh run for as long as the file `stall` exists."
        def fit(self, train, context):
            with open("calls", "a") as calls:
                calls.write(".")
            while len(Path("calls").read_text()) > 6 and Path("stall").exists():
                time.sleep(0.05)
            return super().fit(train, context)

    class Dies(Noise):
        def fit(self, train, context):
            os.kill(os.getpid(), 9)
"""
SIZE = ["--seeds", "4", "--subsets", "3"]


@pytest.fixture(autouse=True)
def files(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    write("plugin.py", PLUGIN)
    write("e.toml", 'datasets = ["wine"]\nreferences = []')


def exported(folder="results"):
    table = pd.read_csv(io.StringIO(command("export", "e", "--results", folder).stdout))
    return table.drop(columns="seconds").sort_values(
        ["method", "seed", "subset", "metric"], ignore_index=True
    )


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_worker_and_two_give_the_same_scores():
    methods = [part for method in (TINY[3], TINY[6]) for part in ("-m", method)]
    for jobs in "12":
        done = command(
            "run", "e.toml", *methods, *SIZE, "--jobs", jobs, "--results", jobs, "--fresh"
        )
        assert done.returncode == 0, done.stderr
    pd.testing.assert_frame_equal(exported("1"), exported("2"), check_exact=True)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_command_keeps_finished_jobs_and_leaves_no_process(how):
    arguments = ["run", "e.toml", "-m", "plugin.py:Stalls", *SIZE, "--jobs", "1"]
    Path("stall").touch()
    with subprocess.Popen([*FEWTAB, *arguments], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: Path("calls").exists() and len(Path("calls").read_text()) == 7)
            children = psutil.Process(process.pid).children(recursive=True)
            os.kill(process.pid, how)
            assert process.wait(30) != 0
            wait_until(lambda: all(map(gone, children)))
        finally:
            Path("stall").unlink()
    assert "failed" in set(exported()["status"])
    assert "6 runs to make" in command(*arguments).stderr
    command(*arguments, "--fresh", "--results", "whole")
    pd.testing.assert_frame_equal(exported(), exported("whole"), check_exact=True)


def test_a_method_that_kills_its_worker_fails_alone():
    done = command(
        "run", "e.toml", "-m", "plugin.py:Dies", "-m", "svm", "--seeds", "1", "--jobs", "2"
    )
    assert (done.returncode, "The worker died" in done.stderr) == (1, True)
    assert exported().groupby("method")["status"].agg(set).to_dict() == {
        "Dies": {"failed"},
        "svm": {"ok"},
    }


def test_time_left_prices_each_method_by_its_own_runs():
    progress = Progress(
        Counter({("fit", "quick", "a"): 100, ("fit", "slow", "a"): 1, ("fit", "slow", "b"): 9}), 2
    )
    progress.advance(("fit", "quick", "a"), 50, seconds=1)
    progress.advance(("fit", "slow", "a"), 1, seconds=11)
    assert progress.seconds_left() == (1 + 9 * 11) / 2


def test_auto_takes_every_cuda_card_that_torch_sees(monkeypatch):
    monkeypatch.setattr(machine.metadata, "version", lambda name: "2.13.0")
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    assert (machine.devices("auto"), machine.devices("cpu")) == (["cuda:0", "cuda:1"], ["cpu"])
