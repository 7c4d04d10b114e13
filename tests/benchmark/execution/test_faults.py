"""Faults under the real command and real workers. tests/cluster runs these on Ray too."""

import gzip
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

from fewtab.results.store import Store
from tests.helpers import command, exported, write

pytestmark = pytest.mark.slow

PLUGIN = """
    import faulthandler, os, posix, re, subprocess, time
    from pathlib import Path
    import numpy as np
    from fewtab import Method
    from helper import SIGNALS

    class Steady(Method):
        nap: float = 0.0
        def fit(self, train, context):
            with open(SIGNALS / "calls", "a") as calls:
                print(os.getpid(), context.seed, file=calls)
            self.mishap(len((SIGNALS / "calls").read_text().splitlines()), context.seed)
            answer = np.random.default_rng(context.seed).dirichlet([1, 1, 1])
            return lambda rows: np.tile(answer, (len(rows), 1))
        def mishap(self, calls, seed):
            time.sleep(self.nap)
            while calls > 6 and posix.access(f"{SIGNALS}/stall", 0):  # not as an input
                time.sleep(0.05)

    class Hangs(Steady):
        def mishap(self, calls, seed):
            re.match("(a+)+$", "a" * 99 + "b")

    class Parent(Steady):
        "Starts two children that sleep, one in a session of its own, and then hangs in C."
        def mishap(self, calls, seed):
            faulthandler.cancel_dump_traceback_later()
            children = [subprocess.Popen(["sleep", "600"], start_new_session=s) for s in (0, 1)]
            note(os.getpid(), *(child.pid for child in children))
            Hangs.mishap(self, calls, seed)

    class ForksAndDies(Steady):
        def mishap(self, calls, seed):
            if not (child := os.fork()):
                time.sleep(600)
                os._exit(0)
            note(child)
            os.kill(os.getpid(), 9)

    def note(*pids):
        for pid in pids:
            (SIGNALS / f"pid {pid}").touch()

    class Dies(Steady):
        "In the first run that it was ever given, each time."
        def mishap(self, calls, seed):
            if str(seed) == (SIGNALS / "calls").read_text().split()[1]:
                os.kill(os.getpid(), 9)
"""
STORE = Path("results/e/laptop/steady.json.gz")
#: The command, saving after every job so that a kill is likely to meet a write. It listens for
#: Ctrl-C even where the tests run in the background, which makes a shell turn that off.
PROGRAM = """if True:
    import signal
    from fewtab import cli
    from fewtab.execution import runner
    signal.signal(signal.SIGINT, signal.default_int_handler)
    runner.SECONDS_BETWEEN_SAVES = 0
    cli.main()"""
EAGER = [sys.executable, "-c", PROGRAM]


@pytest.fixture
def signals():
    """A folder that the test and the workers both see, on a cluster too."""
    with tempfile.TemporaryDirectory() as folder:
        write("helper.py", f"from pathlib import Path\nSIGNALS = Path({folder!r})")
        write("plugin.py", PLUGIN)
        write("e.toml", 'datasets = ["wine"]\nreferences = []')
        yield Path(folder)


@pytest.fixture
def run(executor, signals):
    def arguments(*methods, seeds=4, subsets=3, jobs=1):
        named = [part for name in methods or ["Steady"] for part in ("-m", f"plugin.py:{name}")]
        sizes = f"--seeds {seeds} --subsets {subsets} --jobs {jobs} --executor {executor}"
        return ["run", "e.toml", *named, *sizes.split()]

    return arguments


def calls(signals):
    path = signals / "calls"
    return [int(line.split()[0]) for line in path.read_text().splitlines()] if path.exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_as_if_undisturbed(arguments):
    command(*arguments, "--fresh", "--results", "whole", "--executor", "local", check=True)
    pd.testing.assert_frame_equal(exported(), exported("whole"), check_exact=True)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_command_keeps_finished_jobs_and_leaves_no_process(run, signals, how):
    (signals / "stall").touch()
    with subprocess.Popen([*EAGER, *run()], stderr=subprocess.PIPE) as process:
        try:
            wait_until(lambda: len(calls(signals)) == 7)
            others = psutil.Process(process.pid).children(recursive=True)
            others.append(psutil.Process(calls(signals)[-1]))
            os.kill(process.pid, how)
            assert process.wait(30) != 0  # while the method still stalls
            wait_until(lambda: all(map(gone, others)))
        finally:
            (signals / "stall").unlink()
        assert b"Traceback" not in process.stderr.read()
    assert "failed" in set(exported()["status"])
    assert "6 runs to make" in command(*run()).stderr
    assert_as_if_undisturbed(run())


def test_kill_9_at_20_random_moments_never_corrupts_the_store(run, signals):
    moments, kept, arguments = random.Random(0), [], run("Steady[nap=0.005]", seeds=300, subsets=1)
    for attempt in range(20):
        before = len(calls(signals))
        with subprocess.Popen([*EAGER, *arguments], stderr=subprocess.DEVNULL) as process:
            if attempt % 5:  # most while jobs are finishing, and some while it starts
                wait_until(lambda: len(calls(signals)) > before)  # noqa: B023
            time.sleep(moments.uniform(0, 0.1 if attempt % 5 else 1))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        cells = stored.cells if (stored := Store(Path("results"), "e", "laptop").read()) else []
        kept.append(sum(made.status == "ok" for cell in cells for made in cell.runs))
    assert kept == sorted(kept) and kept[-1] > 0
    command(*arguments, check=True)
    assert_as_if_undisturbed(arguments)


def test_a_method_that_hangs_meets_the_time_limit_and_the_others_go_on(run):
    done = command(*run("Hangs", "Steady", seeds=1), "--time-limit", "3", timeout=90)
    assert (done.returncode, "time limit of 3 s" in done.stderr) == (1, True)
    statuses = exported().groupby("method")["status"].agg(set).to_dict()
    assert statuses == {"Hangs": {"failed"}, "Steady": {"ok"}}


def noted(signals):
    return [int(path.name.split()[1]) for path in signals.glob("pid *")]


def have_ended(pids):
    try:
        return all(gone(psutil.Process(pid)) for pid in pids if psutil.pid_exists(pid))
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def local_only(executor):
    if executor != "local":
        pytest.skip("on a cluster, a worker's children are Ray's to end")


@pytest.mark.usefixtures("local_only")
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_a_signal_ends_a_worker_that_is_stuck_in_c_and_its_children(run, signals, how):
    with subprocess.Popen([*EAGER, *run("Parent", seeds=1)]) as process:
        wait_until(lambda: len(noted(signals)) == 3)
        process.send_signal(how)
    wait_until(lambda: have_ended(noted(signals)))
    assert process.returncode != 0


def test_the_time_limit_holds_without_the_workers_help(run, signals, executor):
    done = command(*run("Parent", "Steady", seeds=1), "--time-limit", "2", timeout=300)
    assert (done.returncode, "time limit of 2 s" in done.stderr) == (1, True)
    statuses = exported().groupby("method")["status"].agg(set).to_dict()
    assert statuses == {"Parent": {"failed"}, "Steady": {"ok"}}
    wait_until(lambda: executor != "local" or have_ended(noted(signals)))


@pytest.mark.usefixtures("local_only")
def test_a_crash_is_seen_though_a_forked_child_lives_on(run, signals):
    done = command(*run("ForksAndDies", seeds=1, subsets=1), timeout=300)
    assert (done.returncode, "The worker died" in done.stderr) == (1, True)
    wait_until(lambda: have_ended(noted(signals)))


def test_a_run_that_kills_its_process_fails_alone(run):
    done = command(*run("Dies", seeds=2, subsets=6))
    assert (done.returncode, "The worker died" in done.stderr) == (1, True)
    statuses = exported().drop_duplicates(["seed", "subset"])["status"]
    assert statuses.tolist() == ["failed"] + ["ok"] * 11


def test_killing_a_worker_loses_nothing(run, signals):
    (signals / "stall").touch()
    with subprocess.Popen([*EAGER, *run()]) as process:
        try:
            wait_until(lambda: len(calls(signals)) == 7)
            os.kill(calls(signals)[-1], signal.SIGKILL)
        finally:
            (signals / "stall").unlink()
    assert process.returncode == 0
    assert_as_if_undisturbed(run())


@pytest.mark.parametrize("what", ["cache", "results"])
def test_a_full_disk_is_a_clear_error(run, what):
    """On a real file system, of two pages for the results and of a few for the cache."""
    Path(what).mkdir()
    size = {"cache": "24k", "results": "8k"}[what]
    script = f'mount -t tmpfs -o size={size} none {what} && exec "$@"'
    small = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if sys.platform != "linux" or subprocess.run([*small, "true"]).returncode:
        pytest.skip("a small file system cannot be mounted here")
    done = subprocess.run([*small, *EAGER, *run(seeds=9)], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "to make" in done.stderr and "No space left on device" in done.stderr
    if what == "cache":
        assert set(exported()["status"]) == {"ok", "failed"}


def test_two_commands_writing_one_folder_lose_nothing(run):
    methods = ["Steady[nap=0.01]", "Steady[nap=0.02]"]
    both = [subprocess.Popen([*EAGER, *run(name, seeds=30)]) for name in methods]
    assert [process.wait(90) for process in both] == [0, 0]
    runs = exported().query("metric == 'accuracy'")
    assert runs["method"].value_counts().to_dict() == dict.fromkeys(methods, 90)


def test_a_damaged_cache_file_is_recomputed(run):
    command(*run(), "--results", "whole", check=True)
    damaged = min(Path("cache/jobs").glob("*/*"))
    damaged.write_bytes(damaged.read_bytes()[:-1])
    done = command(*run())
    assert "is damaged" in done.stderr and "3 runs to make" in done.stderr
    pd.testing.assert_frame_equal(exported(), exported("whole"), check_exact=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"<<<<<<<", "is damaged"), (gzip.compress(b'{"format": 4}', mtime=0), "is in format 4")],
    ids=["damaged", "newer"],
)
def test_a_results_file_that_cannot_be_read_is_named_and_kept(run, signals, content, message):
    STORE.parent.mkdir(parents=True)
    STORE.write_bytes(content)
    done = command(*run(), "--fresh")
    assert (done.returncode, f"{STORE} {message}" in done.stderr) == (2, True)
    assert (STORE.read_bytes(), calls(signals)) == (content, [])
