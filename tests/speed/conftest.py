import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.backends.cpu import get_cpu_capability

from fewtab.datasets.catalogue.entries import lookup
from fewtab.datasets.dataset import Dataset, normalise
from fewtab.datasets.loading import Loader
from fewtab.execution import devices
from fewtab.results import provenance
from fewtab.utils.errors import Unavailable

FINDINGS, ROWS = [], []
HEADER = [
    "| Measure | Ours | Plain torch | Ratio | Compiled | Ratio |",
    "|---|--:|--:|--:|--:|--:|",
]


def pytest_addoption(parser):
    parser.addoption("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.addoption("--compiled", action="store_true", help="Time torch.compile too.")
    parser.addoption("--table", type=Path, help="Write the findings here, as Markdown.")


def pytest_terminal_summary(terminalreporter, config):
    hardware = provenance.hardware(devices.local(config.getoption("device")).names[0])
    title = f"On {hardware}, with torch {torch.__version__} and {get_cpu_capability()}"
    terminalreporter.section(title)
    for line in (lines := [*HEADER, *ROWS, "", *(f"- {line}" for line in FINDINGS)]):
        terminalreporter.line(line)
    if path := config.getoption("table"):
        (config.invocation_params.dir / path).write_text("\n".join([f"{title}:", "", *lines, ""]))


@pytest.fixture
def compiling(request):
    yield request.config.getoption("compiled")
    torch.compiler.reset()


@pytest.fixture
def row():
    """Add a row to the table, from our seconds and each yardstick's."""

    def add(measure, ours, *yardsticks):
        cells = [
            f"{seconds * 1e3:,.{2 if ours < 0.002 else 0}f} ms" for seconds in (ours, *yardsticks)
        ]
        ratios = [f"{text} | {s / ours:.1f}" for text, s in zip(cells[1:], yardsticks, strict=True)]
        ROWS.append(f"| {measure} | {cells[0]} | {' | '.join([*ratios, ' | '][:2])} |")

    return add


@pytest.fixture
def device(request):
    return devices.local(request.config.getoption("device")).names[0].partition(":")[0]


@pytest.fixture
def note(request):
    return lambda text: FINDINGS.append(f"{request.node.name.removeprefix('test_')}: {text}")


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
