"""Dividing a cell's runs among jobs."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

from fewtab.core.method import fits_stacks
from fewtab.execution.jobs import FitJob
from fewtab.planning.cells import PlannedCell
from fewtab.planning.seeding import PlannedRun
from fewtab.results.runs import Checkpoint

RUNS_PER_JOB = 30
RUNS_PER_GPU_JOB = 300
MOST_JOBS = 16  # for one seed of a cell, as a worker idles between jobs


@dataclass(eq=False)
class RunBatch:
    """Runs of one repeat that make one job."""

    planned: PlannedCell
    runs: list[PlannedRun]
    #: How many workers have died on these runs.
    deaths: int = 0

    def __post_init__(self) -> None:
        self.repeat = self.runs[0].id.repeat
        self.checkpoints = {run.checkpoint for run in self.runs if run.checkpoint}

    def after_a_death(self) -> list["RunBatch"]:
        """Its halves, so that a run that kills its worker comes to do so alone."""
        middle = len(self.runs) // 2
        parts = (self.runs[:middle], self.runs[middle:])
        return [RunBatch(self.planned, part, self.deaths + 1) for part in parts if part]

    def job(self, checkpoints: Mapping[str, Checkpoint]) -> FitJob:
        """Raises `Unsupported` where the split lacks the rows that the method trains on."""
        planned, split = self.planned, self.planned.splits[self.repeat]
        method, subsets = planned.loaded.method, [run.id.subset for run in self.runs]
        reads_upstream = "upstream" in method.reads and split.upstream_key
        return FitJob(
            planned.method.spec.with_parameters(planned.cell.repeats[self.repeat].chosen),
            planned.loaded.code,
            split.shared,
            self.runs,
            split.data(method.trains_on, self.runs[0].id.seed, subsets, method.stops_early),
            split.test,
            {key: checkpoint.content for key, checkpoint in checkpoints.items()},
            split.upstream_layout() if checkpoints else None,
            split.upstream()[0] if reads_upstream else None,
            split.unlabelled() if "unlabelled" in method.reads else None,
            planned.diagnostics,
        )


def batches(planned: PlannedCell) -> list[RunBatch]:
    """One seed's runs make a job. On a GPU a stacking method takes many seeds at once."""
    found = []
    for repeat, of_repeat in groupby(planned.todo, lambda run: run.id.repeat):
        todo, method = list(of_repeat), planned.loaded.method
        on_gpu = planned.recipe.device == "cuda"
        if method.slow:
            groups, size = [todo], 1
        elif on_gpu and fits_stacks(method) and planned.splits[repeat].upstream_key:
            groups, size = [todo], RUNS_PER_GPU_JOB
        else:
            groups = [list(group) for _, group in groupby(todo, lambda run: run.id.seed)]
            size = max(RUNS_PER_JOB, len(todo) // MOST_JOBS)
        for group in groups:
            found += [RunBatch(planned, group[i : i + size]) for i in range(0, len(group), size)]
    return found
