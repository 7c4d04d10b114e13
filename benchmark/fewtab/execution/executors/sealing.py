"""Sending a notebook's class to a worker in a way that lets its imports be watched."""

import pickle
from dataclasses import dataclass
from typing import Any

from fewtab.execution.executors.base import TimedJob
from fewtab.plugins.notebooks import MAIN
from fewtab.plugins.watching import watch


def sendable(timed: TimedJob) -> Any:
    """Return what to send, which arrives in the worker as `timed`."""
    return timed if timed.jobs[0].code.in_memory is None else _Sealed(timed)


@dataclass(frozen=True)
class _Sealed:
    timed: TimedJob

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle

        return _opened, (cloudpickle.dumps(self.timed), self.timed.jobs[0].code.imports)


def _opened(content: bytes, imports: tuple[str, ...]) -> Any:
    with watch.importing(MAIN, imports):
        return pickle.loads(content)
