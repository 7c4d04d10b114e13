"""A report of 100,000 runs, read and written in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fewtab.config.description import Description
from fewtab.evaluation.metrics import BUILT_IN
from fewtab.results.cell import Cell, Recipe, Repeat
from fewtab.results.runs import Run
from fewtab.results.schema import Heading, Results
from fewtab.results.store import Store

MAX_SECONDS, MOST_GB, MOST_GROWTH = 20, 1, 12
METHODS = [f"method-{i}" for i in range(20)]
METRICS = [name for name, metric in BUILT_IN.items() if "binary" in metric.tasks]

#: For 10,000 and for 100,000 runs: datasets, repeats, seeds and support sets.
SHAPES = {
    "more-seeds": [(10, 1, 2, 25), (10, 1, 20, 25)],
    "more-datasets": [(2, 10, 1, 25), (20, 10, 1, 25)],
    "many-small-cells": [(5, 10, 1, 10), (50, 10, 1, 10)],
}

# Imports count, and no picture is there from an earlier report.
REBUILD = """
import json, resource, sys, time
from pathlib import Path
from fewtab.analysis.selection import select
from fewtab.reporting import report
from fewtab.results import locating

(results,) = locating.find(Path(sys.argv[1]), None, None)
report.write(select(results), Path(sys.argv[1], "reports"))
assert "torch" not in sys.modules
# Linux's getrusage would count the memory of the process that started this one.
status = Path("/proc/self/status")
if status.exists():
    peak = 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
else:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(json.dumps([time.process_time(), peak / 1e9]))
"""


def store(folder, datasets, repeats, seeds, subsets):
    rng, names = np.random.default_rng(0), [f"dataset-{i}" for i in range(datasets)]
    cells = []
    for dataset in names:
        for method in METHODS:
            scores = rng.uniform(0.5, 0.7) + rng.normal(0, 0.03, (repeats, seeds, subsets, 1))
            scores = scores + rng.normal(0, 0.01, (*scores.shape[:3], len(METRICS)))
            runs = [
                Run(*run, "ok", dict(zip(METRICS, scores[run].tolist(), strict=True)), 0.01)
                for run in np.ndindex(repeats, seeds, subsets)
            ]
            cells.append(
                Cell(
                    dataset=dataset,
                    setting="5-shot",
                    method=method,
                    runs=runs,
                    protocol={"kind": "fewshot"},
                    recipe=Recipe(class_name=method, code=method, parameters=""),
                    repeats={i: Repeat(split=f"{dataset} {i}") for i in range(repeats)},
                    facts={"task": "binary"},
                )
            )
    heading = Heading(
        protocol={"kind": "fewshot"},
        support_sets=True,
        metric="accuracy",
        compare_to=METHODS[0],
        methods=METHODS,
        datasets=names,
    )
    claim = {"setting": "5-shot", "better": METHODS[:1], "worse": METHODS[1:], "datasets": names}
    results = Results(
        experiment="large",
        profile="laptop",
        description=Description(title="Large", claims=[claim]),
        paper_counts=(10, 30),
        settings={"5-shot": heading},
        datasets={name: (name, "made up") for name in names},
        cells=cells,
    )
    Store(folder, "large", "laptop").add(results)
    return sum(len(cell.runs) for cell in cells)


def rebuild(folder):
    """Seconds of processor time, which other load barely moves, and the peak memory in GB."""
    command = [sys.executable, "-c", REBUILD, str(folder)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_report_of_100_000_runs(shape, benchmark, note):
    small, large = Path("small"), Path("large")
    assert [store(small, *SHAPES[shape][0]), store(large, *SHAPES[shape][1])] == [10_000, 100_000]
    tenth_seconds, tenth_gb = rebuild(small)
    seconds, gb = benchmark.pedantic(rebuild, (large,), rounds=1)
    note(f"{seconds:.1f} s and {gb:.2f} GB; a tenth takes {tenth_seconds:.1f} and {tenth_gb:.2f}")
    assert seconds < MAX_SECONDS and gb < MOST_GB
    assert seconds <= MOST_GROWTH * tenth_seconds and gb <= MOST_GROWTH * tenth_gb
