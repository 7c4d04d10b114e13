import time
from pathlib import Path

import floors
import pytest
import torch
from findings import Findings, milliseconds
from harness import Tables
from torch.backends.cpu import get_cpu_capability

from fewtab.datasets.loading import Loader

FINDINGS = pytest.StashKey[Findings]()
COLUMNS = ["Measure", "Ours", "Plain torch", "Ratio", "Compiled", "Ratio"]


def pytest_addoption(parser):
    parser.addoption("--compiled", action="store_true", help="Time torch.compile too.")
    parser.addoption("--floors", action="store_true", help="Fail well below a documented ratio.")
    parser.addoption("--table", type=Path, help="Write the findings here, as Markdown.")


def pytest_configure(config):
    path = config.getoption("table")
    config.stash[FINDINGS] = Findings(path and config.invocation_params.dir / path, "cpu", COLUMNS)


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.section(config.stash[FINDINGS].title)
    for line in config.stash[FINDINGS].lines():
        terminalreporter.line(line)


@pytest.fixture
def compiling(request):
    yield request.config.getoption("compiled")
    torch.compiler.reset()


@pytest.fixture
def row(request):
    """Add a row to the table, from our seconds and each yardstick's."""

    def add(measure, ours, *yardsticks):
        cells = (text for s in yardsticks for text in (milliseconds(s), f"{s / ours:.1f}"))
        request.config.stash[FINDINGS].row(measure, milliseconds(ours), *cells)

    return add


@pytest.fixture
def note(request):
    name = request.node.name.removeprefix("test_")
    return lambda text: request.config.stash[FINDINGS].note(f"{name}: {text}")


@pytest.fixture
def refuse(request, note):
    """With --floors, fail if there are any of these faults."""

    def check(faults):
        if faults and request.config.getoption("floors"):
            note(" ".join(faults))
            pytest.fail(" ".join(faults), pytrace=False)

    return check


@pytest.fixture
def hold(tables, refuse, note):
    """Hold our seconds and each yardstick's to the documented ratios."""

    def check(work, name, ours, *yardsticks):
        place = work, get_cpu_capability(), name
        # Cardio's cell gains from its equal test rows, which a random table lacks.
        if place not in floors.DOCUMENTED or (name == "cardio" and name in tables.random):
            note("No ratio is documented for this processor and table, so there is no floor.")
        else:
            refuse(floors.shortfalls(place, [seconds / ours for seconds in yardsticks]))

    return check


@pytest.fixture
def race(benchmark):
    """Time two sides in turn, and give the least time of each for a unit, which it counts."""

    def run(ours, yardstick, rounds=1):
        times = {ours: [], yardstick: []}

        def measure(side):
            started = time.perf_counter()
            count = side()
            times[side].append((time.perf_counter() - started) / count)

        benchmark.pedantic(lambda: measure(ours), setup=lambda: measure(yardstick), rounds=rounds)
        if rounds == 1:
            measure(yardstick)
        mine, theirs = min(times[ours]), min(times[yardstick])
        benchmark.extra_info["ratio"] = theirs / mine
        return mine, theirs

    return run


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch, note):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FEWTAB_CACHE", str(tmp_path / "cache"))
    load = Tables(note)
    monkeypatch.setattr(Loader, "load", lambda self, name: load(name))
    return load
