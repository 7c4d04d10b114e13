"""Derive the timings that come with fewtab from a results folder.

    python -m tests.speed.record_timings [FOLDER]

Stored times include whatever else their machines were doing. So this also makes a few runs, on the
datasets in FEWTAB_DATA, and scales every processor's timings to their processor time here.
"""

import gzip
import os
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median, median_low
from unittest import mock

from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.execution.speed import calibration_seconds
from fewtab.planning import timings
from fewtab.planning.workloads import Shape, is_few_shot
from fewtab.results import locating

#: Each is an experiment, a setting, a dataset and some methods.
PROBES = [
    ("tabtoken-table1", "5-shot", "elevators", ("svm", "xgboost", "catboost", "tabtoken")),
    ("tabtoken-table1", "5-shot", "eye", ("svm", "xgboost", "catboost", "ft-transformer")),
    ("arena", "20-shot", "wind", ("knn", "lightgbm", "random-forest", "stacked-trees")),
    ("arena", "20-shot", "union", ("linear", "xgboost-few-rows", "shrunk-linear", "blend")),
    ("arena", "5-shot", "birth_weight", ("blend", "carryover", "tabtoken-rescaled")),
]


def probed():
    """Return the timings of the probes, measured in this process and in processor time."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, FEWTAB_CACHE=folder),
        mock.patch("time.perf_counter", time.process_time),
    ):
        options = {"seeds": 1, "subsets": 10, "device": "cpu", "pdb": True, "results": Path(folder)}
        options["fresh"] = True  # or the arena would reuse the runs that come with fewtab
        cells = []
        for experiment, setting, dataset, methods in PROBES:
            request = Request(experiment, (dataset,), methods, settings=(setting,), **options)
            cells += runner.run(request).asked.cells
    return list(timings.of_cells(cell for cell in cells if not cell.reference))


def table_of(cells, probes, calibration):
    cells = [cell for cell in cells if cell.recipe and not cell.recipe.watched and cell.scored]
    measured = defaultdict(set)  # a set, because several experiments may store one cell
    for timing in timings.of_cells(cells):
        workload = timing.workload._replace(factors=tuple(timing.workload.factors.items()))
        measured[workload, timing.hardware].add(timing.seconds)
    found = [
        timings.Timing(one._replace(factors=dict(one.factors)), median(times), hardware)
        for (one, hardware), times in sorted(measured.items())
    ]
    slowness = slowness_of(found)
    known = [timings.scaled(timing, slowness) for timing in found]
    here = compared(probes, known)
    # Libraries do not gain alike from a faster or quieter machine, so a probe corrects its method.
    works = {work_of(probe) for probe in probes}
    corrections = {w: compared([p for p in probes if work_of(p) == w], known) for w in works}

    def corrected(timing):
        factor = corrections.get(work_of(timing), here) / here
        return timing._replace(seconds=rounded(timing.seconds * factor))

    shapes = defaultdict(list)
    for cell in (cell for cell in cells if not cell.reference):
        shapes[cell.dataset, is_few_shot(cell)].append(Shape.of(cell))
    return timings.Table(
        calibration=rounded(calibration),
        slowness={name: rounded(slowness[name] / here) for name in sorted(slowness)},
        timings=list(map(corrected, found)),
        shapes=[
            (*place, Shape(*map(median_low, zip(*sizes, strict=True))))
            for place, sizes in sorted(shapes.items())
        ],
    )


def work_of(timing):
    """A method's pre-training is corrected apart, as it may be other work than its runs."""
    kind = timing.workload.kind
    return kind.method, kind.device, kind.stage == "pretrain"


def slowness_of(found):
    """Compare each processor's timings with what those of the more common ones predict."""
    found = [one for one in found if len(one.hardware) == 1 and one.workload.kind.device == "cpu"]
    slowness = {}
    for name, _ in Counter(one.hardware[0] for one in found).most_common():
        known = (timings.scaled(one, slowness) for one in found if one.hardware[0] in slowness)
        slowness[name] = compared([one for one in found if one.hardware[0] == name], known)
    return slowness


def compared(some, known):
    """Return how many times as long some timings are as the known ones predict."""
    predict = timings.Predictor(known)
    pairs = [(one, predict(one.workload)) for one in some]
    return median([one.seconds / expected.seconds for one, expected in pairs if expected] or [1])


def rounded(value):
    return float(f"{value:.3g}")


def main(folder="results"):
    cells = [cell for found in locating.find(Path(folder), None, None) for cell in found.cells]
    table = table_of(cells, probed(), calibration_seconds())
    timings.SHIPPED.write_bytes(gzip.compress(table.model_dump_json().encode(), mtime=0))
    print(f"{timings.SHIPPED} has {len(table.timings):,} timings. The processors' slowness is:")
    for name, slowness in table.slowness.items():
        print(f"{slowness:6.2f}  {name}")


if __name__ == "__main__":
    main(*sys.argv[1:])
