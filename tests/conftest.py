import logging
import os
import socket
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests import helpers

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

DATA = os.environ.get("FEWTAB_DATA") and Path(os.environ["FEWTAB_DATA"]).resolve()
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def closed_port():
    """A loopback address that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, closed_port):
    """No test sees the user's cache, data or results, and none can reach a real server."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # which loading a plugin adds to
    monkeypatch.setenv("FEWTAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FEWTAB_OPENML_SERVER", closed_port)
    monkeypatch.setenv("FEWTAB_UCI_SERVER", closed_port)
    monkeypatch.setenv("FEWTAB_GITHUB_SERVER", closed_port)
    monkeypatch.delenv("FEWTAB_DATA", raising=False)
    monkeypatch.delenv("FEWTAB_OFFLINE", raising=False)


@pytest.fixture
def real_data(monkeypatch):
    if not DATA:
        pytest.skip("FEWTAB_DATA does not name the papers' datasets")
    monkeypatch.setenv("FEWTAB_DATA", str(DATA))
    return DATA


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    folder = tmp_path / "data"
    folder.mkdir()
    monkeypatch.setenv("FEWTAB_DATA", str(folder))
    return folder


@pytest.fixture
def inline(monkeypatch):
    """Jobs run in the test's own process, which saves starting workers."""
    monkeypatch.setattr("fewtab.execution.executors.local.Workers", helpers.InlineWorkers)


@pytest.fixture
def cli(monkeypatch, capfd, inline):
    """The command line in this process: its exit code, standard output and standard error."""
    from fewtab.cli import main

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["fewtab", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capfd.readouterr()

    return call


@pytest.fixture
def said(caplog, monkeypatch):
    """What fewtab logs."""
    monkeypatch.setattr(logging.getLogger("fewtab"), "propagate", True)
    caplog.set_level(logging.INFO, "fewtab")
    return caplog


@pytest.fixture
def executor():
    return "local"


@pytest.fixture
def tables(monkeypatch, inline):
    """Datasets put into this dictionary stand in for the catalogue's of the same name."""
    from fewtab.datasets.loading import Loader

    given, load = {}, Loader.load
    monkeypatch.setattr(Loader, "load", lambda self, name: given.get(name) or load(self, name))
    return given


@pytest.fixture(scope="session")
def tiny_files(tmp_path_factory):
    from tests import tiny_weights

    return tiny_weights.write(tmp_path_factory.mktemp("weights"))


@pytest.fixture
def tiny_weights(tiny_files, monkeypatch):
    """Random weights in the published formats. Scores from them mean nothing."""
    from fewtab import Weights
    from fewtab_baselines import orca, tabicl, tabpfn, transtab, xtab

    for kind in (orca.ORCA, tabicl.TabICL, tabpfn.TabPFN, transtab.TransTab, xtab.XTab):
        tiny = tuple(Weights(str(tiny_files / weights.file), "") for weights in kind.weights)
        monkeypatch.setattr(kind, "weights", tiny)


SMALL_ARENA = """
    title = "A small arena"
    part_of = "Tests"
    rated_against = "linear"
    datasets = ["iris", "wine", "synthetic"]
    design_datasets = ["wine", "synthetic"]
    methods = ["linear", "knn"]
    references = ["constant"]
    settings = [{ protocol = { kind = "fewshot", shots = 5 } }]
    profiles.laptop = { seeds = 1, subsets = 2 }
"""


@pytest.fixture
def small_arena(monkeypatch, tmp_path, inline):
    """A small experiment stands in for the arena. This is the store that comes with fewtab."""
    from fewtab.config.options import Request
    from fewtab.execution import runner
    from fewtab.results.store import Store

    helpers.write("built-in/arena.toml", SMALL_ARENA)
    monkeypatch.setattr("fewtab.config.experiment.BUILT_IN", tmp_path / "built-in")
    monkeypatch.setattr("fewtab.results.local.OURS", (ours := tmp_path / "ours",))
    monkeypatch.setattr("fewtab.reporting.plots.canvas.save", lambda *_, **__: None)
    for rows in ("test", "validation"):
        runner.run(Request("arena", score_on=rows, results=ours))
    return Store(ours, "arena", "laptop")
