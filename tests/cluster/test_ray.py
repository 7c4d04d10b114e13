"""A real cluster of two nodes, which cannot see the driver's files. Start with isolated.py."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tests.benchmark.execution.test_faults import *  # noqa: F403 - every fault, on this executor
from tests.benchmark.execution.test_faults import EAGER, assert_as_if_undisturbed, calls, wait_until
from tests.helpers import TINY, command, exported, write

pytestmark = pytest.mark.skipif(
    [name for _, name in socket.if_nameindex()] != ["lo"],
    reason="Ray contacts outside hosts, and no network namespace with only loopback was made",
)
ADDRESS = "127.0.0.2:6379"
RAY = str(Path(sys.executable).with_name("ray"))
SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "1000",
}


@contextmanager
def node(number, hidden, *options):
    """It has one CPU and a cache of its own, and an empty folder in the place of `hidden`."""
    script = f'mount -t tmpfs none "{hidden}" && exec "$@"'
    start = f"start --block --num-cpus 1 --node-ip-address 127.0.0.{number}"
    start += " --object-store-memory 200000000 --disable-usage-stats"
    with tempfile.TemporaryDirectory() as home:
        log, environment = Path(home, "log"), os.environ | SETTINGS | {"FEWTAB_CACHE": home}
        arguments = ["unshare", "--mount", "sh", "-c", script, "sh", RAY, *start.split(), *options]
        with log.open("w") as output:
            process = psutil.Popen(arguments, cwd=home, env=environment, stdout=output)
        try:
            wait_until(lambda: "Ray runtime started" in log.read_text() or process.poll())
            assert process.poll() is None, log.read_text()
            yield process
        finally:
            kill(process)


def kill(process):
    with suppress(psutil.NoSuchProcess):
        for child in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                child.send_signal(signal.SIGKILL)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    hidden = tmp_path_factory.getbasetemp()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as logs:
        head = ["--head", "--include-dashboard", "false", "--temp-dir", logs]
        with node(2, hidden, *head), node(3, hidden, "--address", ADDRESS) as second:
            yield second


@pytest.fixture
def executor(cluster, monkeypatch):
    for name, value in (SETTINGS | {"RAY_ADDRESS": ADDRESS}).items():
        monkeypatch.setenv(name, value)
    return "ray"


def test_scores_equal_the_local_executors_with_pretraining_and_tuning(executor):
    settings = "[[settings]]\n[[settings]]\nprotocol.kind = 'supervised'\n[spaces.svm]\nC = [1, 9]"
    write("e.toml", f"datasets = ['wine']\n{settings}")
    write("mine.py", "from sklearn.ensemble import ExtraTreesClassifier as Trees")
    methods = ["-m", TINY[7], "-m", "svm", "-m", "mine.py:Trees[n_estimators=3]"]
    for name in ("ray", "local"):
        options = f"--seeds 2 --subsets 3 --trials 2 --fresh --executor {name} --results {name}"
        done = command("run", "e.toml", *methods, *options.split(), "--profile", "laptop")
        assert done.returncode == 0, done.stderr
    pd.testing.assert_frame_equal(exported("ray"), exported("local"), check_exact=True)


def test_a_named_file_goes_to_the_nodes_and_a_change_in_it_is_noticed(executor):
    plugin = """
        import pathlib, fewtab, numpy as np
        class Always(fewtab.Method):
            def fit(self, train, context):
                label = int((pathlib.Path(__file__).parent / "conf/label.txt").read_text())
                return lambda rows: np.eye(3)[[label] * len(rows)]
    """
    write("mine.py", plugin)
    write("e.toml", "datasets = ['wine']\nreferences = []")
    arguments = "run e.toml -m mine.py:Always --seeds 1 --subsets 2 --executor ray"
    for label, made, share in [(0, 2, 12 / 36), (0, 0, 12 / 36), (1, 2, 14 / 36)]:
        write("conf/label.txt", str(label))
        assert f"{made} runs to make" in command(*arguments.split()).stderr
        assert set(exported().query("metric == 'accuracy'")["value"]) == {share}


@pytest.mark.parametrize(
    ("address", "options", "message"),
    [("local", [], "would start a cluster"), (ADDRESS, ["--device", "cuda"], "has no GPU")],
)
def test_what_the_cluster_cannot_do_is_refused(run, monkeypatch, address, options, message):
    monkeypatch.setenv("RAY_ADDRESS", address)
    done = command(*run(), *options)
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.parametrize("token", ["", "0" * 64], ids=["missing", "wrong"])
def test_a_missing_or_wrong_token_is_named(run, monkeypatch, tmp_path, token):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_AUTH_TOKEN", token)
    done = command(*run(), timeout=300)
    assert (done.returncode, "token is missing or wrong" in done.stderr) == (2, True)


def test_a_node_that_joins_late_gets_jobs(run, signals, tmp_path_factory):
    (signals / "stall").touch()
    arguments = ["run", "e.toml", "-m", "plugin.py:Steady", "--subsets", "3", "--executor", "ray"]
    with subprocess.Popen([*EAGER, *arguments]) as process:
        try:
            wait_until(lambda: len(set(calls(signals)[6:])) == 2)
            with node(4, tmp_path_factory.getbasetemp(), "--address", ADDRESS):
                wait_until(lambda: len(set(calls(signals)[6:])) == 3)
        finally:
            (signals / "stall").unlink()
    assert process.returncode == 0


def test_without_a_cluster_none_is_started(monkeypatch):
    for name, value in (SETTINGS | {"RAY_ADDRESS": "127.0.0.9:6380"}).items():
        monkeypatch.setenv(name, value)
    done = command("run", "demo", "--executor", "ray", timeout=60)
    assert (done.returncode, "No Ray cluster answers" in done.stderr) == (2, True)


def test_killing_a_node_loses_nothing(run, signals, cluster):
    """It comes last, as it leaves one node."""
    (signals / "stall").touch()
    arguments = run("Steady[nap=0.3]", seeds=6, jobs=2)
    with subprocess.Popen([*EAGER, *arguments]) as process:
        try:
            wait_until(lambda: len(set(calls(signals)[6:])) == 2)
            assert set(calls(signals)[6:]) & {
                child.pid for child in cluster.children(recursive=True)
            }
            kill(cluster)
        finally:
            (signals / "stall").unlink()
    assert process.returncode == 0
    assert_as_if_undisturbed(arguments)
