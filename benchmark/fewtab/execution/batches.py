"""Dividing a cell's runs among jobs."""

from dataclasses import dataclass
from itertools import groupby

from fewtab.core.method import fits_stacks
from fewtab.execution.jobs import Ticket
from fewtab.planning.cells import Work

RUNS_PER_JOB = 30
RUNS_PER_GPU_JOB = 300
MOST_JOBS = 16  # for one seed of a cell, as a worker idles between jobs


@dataclass(eq=False)
class Lot:
    """Runs that make one job."""

    work: Work
    tickets: list[Ticket]
    #: How many workers have died on these runs.
    deaths: int = 0

    def __post_init__(self) -> None:
        self.needs = {ticket.checkpoint for ticket in self.tickets if ticket.checkpoint}

    def after_a_death(self) -> list["Lot"]:
        """Its halves, so that a run that kills its worker comes to do so alone."""
        middle = len(self.tickets) // 2
        if not middle:
            return [Lot(self.work, self.tickets, self.deaths + 1)]
        halves = self.tickets[:middle], self.tickets[middle:]
        return [Lot(self.work, half, self.deaths + 1) for half in halves]


def lots(item: Work) -> list[Lot]:
    """One seed's runs make a job. On a GPU a stacking method takes many seeds at once."""
    todo, method = item.todo, item.entrant.method
    if not (todo and method and item.split):
        return []
    if method.slow:
        groups, size = [todo], 1
    elif item.cuda and fits_stacks(method) and item.split.upstream_key:
        groups, size = [todo], RUNS_PER_GPU_JOB
    else:
        groups = [list(group) for _, group in groupby(todo, lambda ticket: ticket.seed)]
        size = max(RUNS_PER_JOB, len(todo) // MOST_JOBS)
    return [Lot(item, group[i : i + size]) for group in groups for i in range(0, len(group), size)]
