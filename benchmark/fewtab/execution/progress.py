"""A progress bar whose estimate of the time left allows for methods of very different cost."""

import logging
import time
from collections import Counter, defaultdict
from datetime import timedelta

import rich.progress
from rich.console import Console

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30

Kind = tuple[str, ...]  # from general to particular: the stage, the method, the dataset


class Progress:
    """Shows a bar on a terminal, and otherwise logs a line from time to time."""

    def __init__(self, work: Counter[Kind], workers: int, bar: bool = True) -> None:
        self.left, self.total, self.workers = work.copy(), work.total(), workers
        self.done: Counter[Kind] = Counter()
        self.seconds: defaultdict[Kind, float] = defaultdict(float)
        self.last_line = time.monotonic()
        console = Console(stderr=True, emoji=False)
        self.bar = rich.progress.Progress(
            rich.progress.BarColumn(),
            rich.progress.MofNCompleteColumn(),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TextColumn("{task.description}"),
            console=console,
            transient=True,
            disable=not (bar and console.is_terminal and log.isEnabledFor(logging.INFO)),
        )
        self.task = self.bar.add_task("starting", total=self.total)

    def skip(self, kind: Kind, count: int) -> None:
        """Count work that was already done, without using it to estimate the time left."""
        self.left[kind] -= count
        self.bar.update(self.task, advance=count)

    def advance(self, kind: Kind, count: int, seconds: float) -> None:
        self.left[kind] -= count
        for general in _prefixes(kind):
            self.done[general] += count
            self.seconds[general] += seconds
        known = all(self.done[other[:1]] for other in self.left)
        estimate = timedelta(seconds=round(self.seconds_left()))
        left = f"{'about' if known else 'at least'} {estimate} left"
        self.bar.update(self.task, advance=count, description=left)
        if self.bar.disable and time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES:
            self.last_line = time.monotonic()
            log.info("%d/%d done, %s.", self.total - self.left.total(), self.total, left)

    def seconds_left(self) -> float:
        """Estimate the time left from the most similar work that has finished."""
        total = 0.0
        for kind, count in self.left.items():
            if alike := next((other for other in _prefixes(kind) if self.done[other]), None):
                total += count * self.seconds[alike] / self.done[alike]
        return total / self.workers


def _prefixes(kind: Kind) -> list[Kind]:
    return [kind[:length] for length in range(len(kind), 0, -1)]
