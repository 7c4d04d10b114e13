"""Local worker processes."""

import logging
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any, NamedTuple

import loky

from fewtab.execution.executors import guard
from fewtab.execution.executors.base import ENVIRONMENT, JobResult, TimedJob
from fewtab.execution.executors.sealing import sendable
from fewtab.utils.processes import exit_with

#: loky restarts a worker that has grown this much. Its default is less than torch's import.
LOKY = {"LOKY_MAX_MEMORY_LEAK_SIZE": "3e9"}
#: Past a job's limit, the worker has this long to print where it is stuck before it is killed.
GRACE_SECONDS = 5


class Worker:
    """A pool of one process, so that a worker's death takes no other job with it.

    The process, and every process that it starts, is in the process group of a `guard`.
    """

    def __init__(self) -> None:
        self._guard = None
        if os.name == "posix":
            program = [sys.executable, "-P", guard.__file__]
            self._guard = subprocess.Popen(program, stdin=subprocess.PIPE, process_group=0)
        group = self._guard.pid if self._guard else None
        self._pool = loky.ProcessPoolExecutor(
            1, env=ENVIRONMENT | LOKY, initializer=_start, initargs=(os.getpid(), group)
        )
        self._started = self._pool.submit(int)
        self._allowed, self._deadline = math.inf, math.inf

    def submit(self, timed: TimedJob, device: str) -> "Future[JobResult]":
        self._allowed, self._deadline = timed.time_limit + GRACE_SECONDS, math.inf
        future: Future[JobResult] = self._pool.submit(sendable(timed), device)
        return future

    def is_lost(self) -> bool:
        """Return whether the worker has crashed or its job is overdue. Start-up does not count.

        loky sees no crash while a process that the worker forked holds its pipes open.
        """
        if self._started.done():
            self._deadline = min(self._deadline, time.monotonic() + self._allowed)
        crashed = any(process.exitcode for process in list((self._pool._processes or {}).values()))
        return crashed or time.monotonic() > self._deadline

    def end(self) -> None:
        if self._guard:
            self._guard.communicate()
        self._pool.shutdown(kill_workers=True)


class Busy(NamedTuple):
    worker: int
    then: Callable[[JobResult | None], None]


class Workers:
    queues = False

    def __init__(self, devices: Sequence[str]) -> None:
        """Set up one worker for each device. A GPU's worker takes only GPU jobs."""
        self.devices, self.capacity = list(devices), len(devices)
        self._workers: dict[int, Worker] = {}
        self._busy: dict[Future[Any], Busy] = {}

    @property
    def running(self) -> int:
        return len(self._busy)

    def has_room(self, cuda: bool) -> bool:
        return bool(self._idle(cuda))

    def submit(self, timed: TimedJob, then: Callable[[JobResult | None], None]) -> None:
        number = self._idle(timed.cuda)[0]
        try:
            future = self._worker(number).submit(timed, self.devices[number])
        except loky.BrokenProcessPool:  # it was killed while idle
            self._retire(number)
            future = self._worker(number).submit(timed, self.devices[number])
        self._busy[future] = Busy(number, then)

    def collect(self, timeout: float) -> None:
        wait(self._busy, timeout, FIRST_COMPLETED)
        for future, (number, then) in list(self._busy.items()):
            if not (future.done() or self._workers[number].is_lost()):
                continue
            del self._busy[future]
            try:
                result = future.result(timeout=0)
            except (loky.BrokenProcessPool, TimeoutError):
                self._retire(number)
                result = None
            then(result)

    def close(self) -> None:
        for number in list(self._workers):
            self._retire(number)

    def _idle(self, cuda: bool) -> list[int]:
        busy = {busy.worker for busy in self._busy.values()}
        return [i for i, d in enumerate(self.devices) if i not in busy and (d != "cpu") == cuda]

    def _worker(self, number: int) -> Worker:
        if number not in self._workers:
            self._workers[number] = Worker()
        return self._workers[number]

    def _retire(self, number: int) -> None:
        self._workers.pop(number).end()


def _start(parent: int, group: int | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    logging.getLogger("fewtab.nn.native.building").disabled = True  # the parent has warned already
    with suppress(OSError):
        os.dup2(2, 1)  # send a method's prints to standard error, like logs
    if group is None:
        exit_with(parent)
        return
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # so that a background group may print
    with suppress(OSError):
        os.setpgid(0, group)
    if os.getpgrp() != group or os.getppid() != parent:  # the command ended meanwhile
        os._exit(1)
