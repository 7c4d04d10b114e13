"""Running jobs one at a time in the command's own process, so that a debugger can be used."""

from collections.abc import Callable
from importlib import import_module

from fewtab.core.generators import generators_restored
from fewtab.execution.executors.base import JobResult, TimedJob
from fewtab.utils.threads import one_thread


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
            with generators_restored(), one_thread():
                done = timed.carry_out(self.device)
            then(done)

    def close(self) -> None:
        self._waiting.clear()
