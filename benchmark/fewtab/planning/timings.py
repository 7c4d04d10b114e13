"""Measured times, and the time of a workload as predicted from the nearest of them."""

import gzip
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from fewtab.planning import workloads
from fewtab.planning.workloads import Kind, Shape, Stage, Workload
from fewtab.results.cell import Cell

#: `python -m tests.speed.record_timings` writes this from the committed results.
SHIPPED = Path(__file__).with_name("timings.json.gz")

#: The power of each factor in the time, before a method's timings correct it. Any other is 1.
POWERS = {"rows": 0.5, "test rows": 0.3, "upstream rows": 0.0, "columns": 0.7}
POWERS |= {"categories": 0.0, "outputs": 0.2}
#: Timings correct a power by at most this much, since they often vary two factors together.
MAX_CHANGE = 0.5
#: How far a timing counts as being from a workload if only its dataset or its parameters differ.
OTHER_DATASET, OTHER_VARIANT = 0.5, 0.25
#: A timing's weight falls by a factor of e over this distance.
REACH = 0.25
#: A stored time can be rounded to zero, which has no logarithm. A pre-training's has two decimals.
LEAST_SECONDS: dict[Stage, float] = {"pretrain": 0.005, "run": 1e-5, "trial": 1e-5}


class Timing(NamedTuple):
    workload: Workload
    seconds: float
    #: The machines that made the cell's runs, as `provenance.hardware` names them.
    hardware: tuple[str, ...]


class Table(BaseModel):
    """The timings that come with fewtab, so that an estimate needs no results."""

    #: The seconds of the calibration workload on the reference machine, which wrote this table.
    calibration: float
    #: How many times as long as on the reference machine each processor's stored timings are.
    slowness: dict[str, float]
    timings: list[Timing]
    #: The usual size of each dataset's tables, for few-shot and for other settings.
    shapes: list[tuple[str, bool, Shape]]


class Prediction(NamedTuple):
    seconds: float
    #: The nearest timing was multiplied or divided by this much to fit the workload.
    stretch: float
    #: The machines of the nearest timing.
    hardware: tuple[str, ...]


@cache
def shipped() -> Table:
    return Table.model_validate_json(gzip.decompress(SHIPPED.read_bytes()))


def of_cells(cells: Iterable[Cell]) -> Iterator[Timing]:
    """Yield each cell's timings. Runs give their median, as the first also pays for imports."""
    for cell in cells:
        runs = [run.seconds for run in cell.runs if run.status == "ok"]
        if not (cell.recipe and cell.sizes and any(runs)):
            continue
        repeats = cell.repeats.values()
        pretrainings = [one.seconds for repeat in repeats for one in repeat.pretrainings.values()]
        trials = [trial.seconds for repeat in repeats for trial in repeat.trials]
        stages: dict[Stage, float] = {"run": median(runs)}
        if pretrainings:
            stages["pretrain"] = fmean(pretrainings)
        if trials:
            stages["trial"] = fmean(trials)
        hardware = tuple(sorted({origin.hardware for origin in cell.provenance.origins}))
        for stage, seconds in stages.items():
            workload = workloads.of_cell(cell, stage, bool(pretrainings))
            yield Timing(workload, max(seconds, LEAST_SECONDS[stage]), hardware)


def scaled(timing: Timing, slowness: dict[str, float]) -> Timing:
    """Divide a CPU's timing by its processor's slowness. Any other timing stays as it is."""
    if timing.workload.kind.device != "cpu" or not timing.hardware:
        return timing
    return timing._replace(
        seconds=timing.seconds / fmean(slowness.get(name, 1) for name in timing.hardware)
    )


class Predictor:
    """Predicts times on the machine to which all of its timings are scaled."""

    def __init__(self, timings: Iterable[Timing]) -> None:
        self._timings: dict[Kind, list[Timing]] = defaultdict(list)
        for timing in timings:
            self._timings[timing.workload.kind].append(timing)
        self._laws: dict[Kind, _PowerLaw] = {}

    def __call__(self, workload: Workload) -> Prediction | None:
        """Return None where no timing is of the workload's kind."""
        if (kind := workload.kind) not in self._timings:
            return None
        if kind not in self._laws:
            self._laws[kind] = _PowerLaw(self._timings[kind])
        return self._laws[kind].predict(workload)


class _PowerLaw:
    """Takes a time to be a product of powers of its factors, and scales near timings by that.

    The powers are fitted by ridge regression towards `POWERS`, so that one timing is enough.
    """

    def __init__(self, timings: list[Timing]) -> None:
        self.timings = timings
        self.datasets = np.array([timing.workload.dataset for timing in timings])
        self.variants = np.array([timing.workload.variant for timing in timings])
        names = {name for timing in timings for name in timing.workload.factors}
        self.names = sorted(names | {"candidates"})
        logs = np.array([self._logs(timing.workload) for timing in timings])
        self.usual = np.nanmean(logs, axis=0)
        self.logs = np.where(np.isnan(logs), self.usual, logs)
        self.log_seconds = np.log([timing.seconds for timing in timings])

        prior = np.array([POWERS.get(name, 1.0) for name in self.names])
        x, y = self.logs - self.usual, self.log_seconds - self.log_seconds.mean()
        change = np.linalg.solve(x.T @ x + np.eye(len(prior)), x.T @ (y - x @ prior))
        self.powers = (prior + change.clip(-MAX_CHANGE, MAX_CHANGE)).clip(0)

    def predict(self, workload: Workload) -> Prediction:
        logs = np.array(self._logs(workload))
        gaps = np.where(np.isnan(logs), self.usual, logs) - self.logs
        distances = np.abs(gaps) @ self.powers
        distances += OTHER_DATASET * (self.datasets != workload.dataset)
        distances += OTHER_VARIANT * (self.variants != workload.variant)
        nearest, shifts = int(distances.argmin()), gaps @ self.powers
        weights = np.exp((distances[nearest] - distances) / REACH)
        seconds = math.exp(np.average(self.log_seconds + shifts, weights=weights))
        return Prediction(seconds, math.exp(abs(shifts[nearest])), self.timings[nearest].hardware)

    def _logs(self, workload: Workload) -> list[float]:
        factors = {"candidates": 1.0} | workload.factors
        return [math.log(factors.get(name, math.nan)) for name in self.names]
