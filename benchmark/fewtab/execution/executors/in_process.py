"""Running jobs one at a time in the command's own process, so that a debugger can be used."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from fewtab.core.generators import generators_restored
from fewtab.execution.executors.base import JobResult, TimedJob
from fewtab.utils.threads import ONE_THREAD


class InProcess:
    queues, capacity = False, 1

    def __init__(self, device: str) -> None:
        self.device = device
        self._waiting: list[tuple[TimedJob, Callable[[JobResult | None], None]]] = []

    @property
    def running(self) -> int:
        return len(self._waiting)

    def has_room(self, cuda: bool) -> bool:
        return not self._waiting

    def submit(self, timed: TimedJob, then: Callable[[JobResult | None], None]) -> None:
        self._waiting.append((timed, then))

    def collect(self, timeout: float) -> None:
        """Run the waiting jobs. There is no time limit, because a job may wait at a breakpoint."""
        while self._waiting:
            timed, then = self._waiting.pop()
            if "torch" in timed.jobs[0].code.libraries:
                import_module("torch")  # first, so that its state is restored too
            with generators_restored(), _one_thread():
                done = timed.carry_out(self.device)
            then(done)

    def close(self) -> None:
        self._waiting.clear()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Limit the block to one thread, so that sums round as they do in a worker.

    The environment variables cover libraries that are not loaded yet.
    """
    from threadpoolctl import threadpool_limits

    with ExitStack() as restoring:
        if torch := sys.modules.get("torch"):
            restoring.callback(torch.set_num_threads, torch.get_num_threads())
        for name, value in ONE_THREAD.items():
            if name in os.environ:
                restoring.callback(os.environ.__setitem__, name, os.environ[name])
            else:
                restoring.callback(os.environ.pop, name, None)
            os.environ[name] = value
        restoring.enter_context(threadpool_limits(1))
        yield
