"""Local worker processes."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any

import loky

from fewtab.execution.executors.base import ENVIRONMENT, JobResult, TimedJob

#: loky restarts a worker that has grown this much. Its default is less than torch's import.
LOKY = {"LOKY_MAX_MEMORY_LEAK_SIZE": "3e9"}


class Workers:
    """Each worker is a pool of its own, so that one that dies takes no other job with it."""

    queues = False

    def __init__(self, devices: Sequence[str]) -> None:
        """One worker for each entry."""
        self.devices, self.capacity = list(devices), len(devices)
        self._pools: dict[int, Any] = {}
        self._busy: dict[Future[Any], tuple[int, Callable[[Any], None]]] = {}

    @property
    def running(self) -> int:
        return len(self._busy)

    def submit(self, timed: TimedJob, then: Callable[[JobResult | None], None]) -> None:
        worker = min(set(range(len(self.devices))) - {worker for worker, _ in self._busy.values()})
        try:
            future = self._pool(worker).submit(timed, self.devices[worker])
        except loky.BrokenProcessPool:  # it was killed while idle
            self._retire(worker)
            future = self._pool(worker).submit(timed, self.devices[worker])
        self._busy[future] = worker, then

    def collect(self, timeout: float) -> None:
        for future in wait(self._busy, timeout, FIRST_COMPLETED).done:
            worker, then = self._busy.pop(future)
            try:
                result = future.result()
            except loky.BrokenProcessPool:
                self._retire(worker)
                result = None
            then(result)

    def close(self) -> None:
        for worker in list(self._pools):
            self._retire(worker)

    def _pool(self, worker: int) -> Any:
        if worker not in self._pools:
            self._pools[worker] = loky.ProcessPoolExecutor(
                1, env=ENVIRONMENT | LOKY, initializer=_start, initargs=(os.getpid(),)
            )
        return self._pools[worker]

    def _retire(self, worker: int) -> None:
        self._pools.pop(worker).shutdown(kill_workers=True)


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    logging.getLogger("fewtab.nn.native.building").disabled = True  # the parent has said it
    with suppress(OSError):
        os.dup2(2, 1)  # what a method prints is a log
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
