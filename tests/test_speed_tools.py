"""The floors of `make speed`, and the route of `make gpu`. No test here depends on a time."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.speed import floors

ROOT = Path(__file__).parents[1]
GPU = [sys.executable, ROOT / "tests/speed/gpu.py", "--wheels", "none"]


def test_the_floors_come_from_the_documented_ratios():
    works, work, documented = iter(["cell", "epoch", "step"]), None, {}
    for line in (ROOT / "docs/performance.md").read_text("utf-8").splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if len(cells) == 8 and cells[1].startswith("Zen"):
            work = next(works) if cells[0] else work
            place = work, {"Zen 5": "AVX512", "Zen 3": "AVX2"}[cells[1]], cells[2].lower()
            documented[place] = tuple(float(ratio) for ratio in cells[5::2] if ratio)
    assert documented == floors.DOCUMENTED


def test_noise_passes_and_a_halved_ratio_or_a_steady_overhead_fails():
    for place, ratios in floors.DOCUMENTED.items():
        assert floors.shortfalls(place, [0.75 * ratio for ratio in ratios]) == []
        assert len(floors.shortfalls(place, [0.5 * ratio for ratio in ratios])) == len(ratios)
    assert not floors.excess([1.07, 1.1, 1.12]) and floors.excess([1.11, 1.15, 1.2])


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/speed")
    module = import_module("gpu_rows")
    monkeypatch.setattr(module.Loader, "load", module.Loader.load)  # which `measure` replaces
    monkeypatch.setattr(module, "largest_gap", lambda *_: 0.0)
    return module


def measured(rows, monkeypatch, main, further=(), deadline=float("inf")):
    monkeypatch.setattr(rows, "MAIN", [(work, "iris") for work in main])
    monkeypatch.setattr(rows, "FURTHER", [(work, "wine") for work in further])
    monkeypatch.setattr(rows, "TITLES", {work: work.__name__ for work in (*main, *further)})
    findings = rows.Findings(Path("speed.md"), "cpu", rows.COLUMNS)
    return rows.measure(findings, "cuda", deadline), Path("speed.md").read_text("utf-8")


def first(*_):
    return 2.0, 1.0, 8.0


def test_each_row_is_written_as_it_comes_and_a_failure_loses_no_other(rows, monkeypatch):
    seen = []

    def broken(*_):
        seen.append(Path("speed.md").read_text("utf-8"))
        raise MemoryError

    sound, table = measured(rows, monkeypatch, [first, broken], [first])
    assert "| first, on iris | 8,000 ms | 2,000 ms | 4.0 | 1,000 ms | 8.0 |" in seen[0]
    assert not sound and "| first, on wine |" in table and "MemoryError" in table


def test_a_further_row_is_left_out_when_time_is_short(rows, monkeypatch):
    sound, table = measured(rows, monkeypatch, [first], [first], deadline=0)
    assert sound and "| first, on iris |" in table and "| first, on wine |" not in table


@pytest.mark.parametrize("gap", [0.01, float("nan")])
def test_a_gpu_that_disagrees_with_the_cpu_fails(rows, monkeypatch, gap):
    monkeypatch.setattr(rows, "largest_gap", lambda *_: gap)
    assert not measured(rows, monkeypatch, [first])[0]


@pytest.mark.slow
def test_the_rehearsal_gives_the_three_main_rows_over_an_earlier_table():
    Path("speed.md").write_text("An earlier table")
    subprocess.run([*GPU, "--rehearse"], check=True)
    lines = Path("speed.md").read_text("utf-8").splitlines()
    assert sum(" ms |" in line for line in lines) == 3


@pytest.mark.slow
@pytest.mark.parametrize(("options", "said"), [([], "no CUDA"), (["--minutes=0.001"], "ran out")])
def test_without_a_gpu_or_time_it_fails_and_keeps_the_earlier_table(monkeypatch, options, said):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    Path("speed.md").write_text("An earlier table")
    done = subprocess.run([*GPU, *options], capture_output=True, text=True)
    assert done.returncode == 1 and said in done.stderr
    assert Path("speed.md").read_text() == "An earlier table"
