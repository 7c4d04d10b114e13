"""How a worker carries out a job, and the interface that all executors share."""

import faulthandler
import os
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from fewtab.core.failures import stop_if_debugging
from fewtab.execution import cross_validation, probe
from fewtab.execution.fits import fit
from fewtab.execution.jobs import FitJob, PretrainJob, failure
from fewtab.execution.pretrainings import pretrain
from fewtab.plugins.watching import watch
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
    #: What a plugin read. A built-in method, and a job whose worker died, have no record.
    read: watch.Record | None = None


@dataclass(frozen=True)
class TimedJob:
    """Jobs that a worker runs together under one time limit. The result has an entry for each."""

    #: The jobs are all of one method. Only a GPU gets several at once, and stacks their models.
    jobs: Sequence[PretrainJob] | Sequence[FitJob]
    cuda: bool
    time_limit: float
    calibrate: bool

    def __call__(self, device: str) -> JobResult:
        # This shows where a job is stuck, even in C. The executor does not rely on it.
        faulthandler.dump_traceback_later(self.time_limit, exit=True, file=2)
        try:
            done = self.carry_out(device)
        finally:
            faulthandler.cancel_dump_traceback_later()
        if self.cuda:
            _end_if_broken(device)
        return done

    def carry_out(self, device: str) -> JobResult:
        """Run the jobs with no time limit, and without checking the device afterwards."""
        device = device if self.cuda else "cpu"
        before = calibration() if self.calibrate else 0.0
        run: Any = pretrain
        if isinstance(first := self.jobs[0], FitJob):
            run = cross_validation.fit if first.candidates else fit
        try:
            subject = first.subject()
        except (Exception, SystemExit) as error:
            stop_if_debugging(error)
            return JobResult([failure(error)] * len(self.jobs), provenance.hardware(device))
        with watch.working(subject) if subject else nullcontext():
            result = run(self.jobs, device)
        read = watch.record(subject) if subject else None
        after = calibration() if self.calibrate else 0.0
        return JobResult(result, provenance.hardware(device), (before + after) / 2, read)


class Executor(Protocol):
    #: Whether a submitted job may wait in a queue before it starts.
    queues: bool

    @property
    def capacity(self) -> int:
        """How many jobs may be under way at once."""

    @property
    def running(self) -> int: ...

    def has_room(self, cuda: bool) -> bool:
        """Return whether a GPU job (with `cuda`) or a CPU job could start now."""

    def submit(self, timed: TimedJob, then: Callable[[JobResult | None], None]) -> None:
        """Start a job.

        `collect` later calls `then` with the result, or with None if the worker died or ran out of
        time.
        """

    def collect(self, timeout: float) -> None: ...

    def close(self) -> None: ...


def _end_if_broken(device: str) -> None:
    """Exit the worker if its GPU no longer works.

    After some CUDA errors every later call fails. A new worker then finds the run that is to blame.
    """
    fault = probe.fault(device) if "torch" in sys.modules else ""
    if fault and not probe.is_lack_of_memory(fault):
        print(f"{device} no longer works in this worker: {fault}", file=sys.stderr, flush=True)
        os._exit(1)


def calibration() -> float:
    """Time a fixed workload of matrix products and Python code, which resembles a run.

    Changing the workload needs a new baseline.
    """
    matrix, started = np.ones((128, 128), np.float32), time.perf_counter()
    for _ in range(200):
        np.tanh(matrix @ matrix)
        sum(i * i for i in range(1000))
    return time.perf_counter() - started
