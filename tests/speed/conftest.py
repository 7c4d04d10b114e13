import time

import numpy as np
import pandas as pd
import pytest

from fewtab.datasets.catalogue.entries import lookup
from fewtab.datasets.dataset import Dataset, normalise
from fewtab.datasets.loading import Loader
from fewtab.execution import devices
from fewtab.results import provenance
from fewtab.utils.errors import Unavailable

FINDINGS = []


def pytest_addoption(parser):
    parser.addoption("--device", default="auto", choices=["auto", "cpu", "cuda"])


def pytest_terminal_summary(terminalreporter, config):
    hardware = provenance.origin(devices.local(config.getoption("device"))[0]).hardware
    terminalreporter.section(f"Findings on {hardware}")
    for line in FINDINGS:
        terminalreporter.line(line)


@pytest.fixture
def device(request):
    return devices.local(request.config.getoption("device"))[0].partition(":")[0]


@pytest.fixture
def note(request):
    return lambda text: FINDINGS.append(f"{request.node.name.removeprefix('test_'):<36} {text}")


@pytest.fixture
def race(benchmark, note):
    """Time two sides in turn, and compare the best of each. A side returns a count of units."""

    def run(ours, yardstick, unit, rounds=1):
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
        note(f"{theirs / mine:5.2f}x: {mine * 1e3:.1f} ms {unit} against {theirs * 1e3:.1f}")

    return run


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch, note):
    """The datasets in FEWTAB_DATA, and for any other a random table of its shape."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FEWTAB_CACHE", str(tmp_path / "cache"))
    loaded, real = {}, Loader.load

    def load(name, times=None):
        if name not in loaded and not times:
            try:
                loaded[name] = real(Loader(offline=True), name)
            except Unavailable:
                note("on a random table of that shape:")
        if name not in loaded or times:
            loaded[name] = random_table(name, times or 1)
        return loaded[name]

    monkeypatch.setattr(Loader, "load", lambda self, name: load(name))
    return load


def random_table(name, times):
    entry, rng = lookup(name), np.random.default_rng(0)
    rows, columns = entry.shape[0] * times, entry.shape[1]
    classes = 0 if entry.regression else len(lookup(entry.sample_of or name).classes)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    categorical = list(frame.columns[: len(entry.categorical)])
    frame[categorical] = frame[categorical].round()
    frame["y"] = rng.integers(classes, size=rows) if classes else rng.normal(size=rows)
    parts = normalise(name, frame, "y", categorical + ["y"] * bool(classes))
    return Dataset(name, *parts, overlaps=entry.overlaps)
