"""A job as a worker carries it out, under either executor."""

import faulthandler
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from fewtab.execution.jobs import FitJob, PretrainJob
from fewtab.results import provenance
from fewtab.utils.threads import ONE_THREAD

ENVIRONMENT = ONE_THREAD | {
    # Without these glibc returns each large tensor to the system, and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**29),
}


class JobResult(NamedTuple):
    result: Any
    hardware: str = ""
    calibration: float = 0.0  # the seconds that a fixed workload took beside the job


@dataclass(frozen=True)
class TimedJob:
    """A job with its time limit."""

    job: PretrainJob | FitJob
    cuda: bool
    time_limit: float
    calibrate: bool

    def __call__(self, device: str) -> JobResult:
        # This shows where a job is stuck, even in C. The executor does not rely on it.
        faulthandler.dump_traceback_later(self.time_limit, exit=True, file=2)
        try:
            before = _calibration() if self.calibrate else 0.0
            result = self.job(device if self.cuda else "cpu")
            after = _calibration() if self.calibrate else 0.0
        finally:
            faulthandler.cancel_dump_traceback_later()
        return JobResult(
            result, provenance.hardware(device if self.cuda else "cpu"), (before + after) / 2
        )


class Executor(Protocol):
    #: A job may wait before it starts.
    queues: bool

    @property
    def capacity(self) -> int:
        """How many jobs may be under way at once."""

    @property
    def running(self) -> int: ...

    def submit(self, timed: TimedJob, then: Callable[[JobResult | None], None]) -> None:
        """`collect` calls `then` with the outcome, or None if the worker died or is overdue."""

    def collect(self, timeout: float) -> None: ...

    def close(self) -> None: ...


def _calibration() -> float:
    """Matrix products and interpreted code, as in a run. Changing it needs a new baseline."""
    matrix, started = np.ones((128, 128), np.float32), time.perf_counter()
    for _ in range(200):
        np.tanh(matrix @ matrix)
        sum(i * i for i in range(1000))
    return time.perf_counter() - started
