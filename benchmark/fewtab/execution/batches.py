"""Dividing a cell's runs among jobs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from fewtab.core.method import fits_stacks
from fewtab.execution.jobs import Candidates, FitJob
from fewtab.execution.tuning import candidates
from fewtab.planning import seeding
from fewtab.planning.cells import PlannedCell
from fewtab.planning.seeding import PlannedRun
from fewtab.protocols.base import SplitData
from fewtab.results.runs import Checkpoint, RunId

RUNS_PER_JOB = 30
RUNS_PER_GPU_JOB = 300
#: Jobs that go to a GPU together hold at most about this many of a dataset's values.
VALUES_PER_GPU_JOB = 10**8
MAX_JOBS = 16  # for one seed of a cell, because a worker idles between jobs


@dataclass(eq=False)
class RunBatch:
    """A batch of runs from one repeat, which is sent to a worker as one job."""

    planned: PlannedCell
    runs: list[PlannedRun]
    #: How many workers have died on these runs.
    deaths: int = 0

    def __post_init__(self) -> None:
        self.repeat = self.runs[0].id.repeat
        self.checkpoints = {run.checkpoint for run in self.runs if run.checkpoint}

    def halves(self) -> list["RunBatch"]:
        """Split the batch in two, so that a run that kills its worker ends up alone."""
        middle = len(self.runs) // 2
        parts = (self.runs[:middle], self.runs[middle:])
        return [RunBatch(self.planned, part, self.deaths + 1) for part in parts if part]

    @cached_property
    def data(self) -> SplitData:
        """The batch's tables. It raises `Unsupported` if the split lacks the rows to train on."""
        split, method = self.planned.splits[self.repeat], self.planned.loaded.method
        subsets = [run.id.subset for run in self.runs]
        return split.data(method.trains_on, self.runs[0].id.seed, subsets, method.stops_early)

    def job(self, checkpoints: Mapping[str, Checkpoint]) -> FitJob:
        planned, tuning, among = self.planned, self.planned.recipe.tuning, None
        if tuning and not planned.searches:
            seed = seeding.for_tuning(planned.recipe, self.repeat)
            among = Candidates(candidates(tuning, seed), tuning.metric)
        return replace(
            _job(planned, self.runs, self.data, checkpoints),
            spec=planned.method.spec.with_parameters(planned.cell.repeats[self.repeat].chosen),
            diagnostics=planned.diagnostics,
            candidates=among,
        )


def trial_job(planned: PlannedCell, repeat: int, checkpoints: Mapping[str, Checkpoint]) -> FitJob:
    """Return the job for a tuning trial on validation rows. The caller sets its parameters."""
    data, key = planned.splits[repeat].tuning_data(), planned.first_checkpoint(repeat)
    runs = [PlannedRun(RunId(repeat, 0, subset), key) for subset in range(len(data.trains))]
    seeds = dict.fromkeys((run.id for run in runs), seeding.for_tuning(planned.recipe, repeat))
    job = _job(planned, runs, data, checkpoints)
    return replace(job, seeds=seeds, test_rows=np.arange(len(data.test)))


def _job(
    planned: PlannedCell,
    runs: list[PlannedRun],
    data: SplitData,
    checkpoints: Mapping[str, Checkpoint],
) -> FitJob:
    split, reads = planned.splits[runs[0].id.repeat], planned.loaded.method.reads
    return FitJob(
        planned.method.spec,
        planned.loaded.code,
        split.shared,
        runs,
        {run.id: seeding.for_run(planned.recipe, run.id) for run in runs},
        data,
        split.test,
        {key: checkpoint.content for key, checkpoint in checkpoints.items()},
        split.upstream_layout() if checkpoints else None,
        split.upstream()[0] if "upstream" in reads and split.upstream_key else None,
        split.unlabelled() if "unlabelled" in reads else None,
    )


def batches(planned: PlannedCell) -> list[RunBatch]:
    """Divide a cell's remaining runs into batches.

    A batch usually holds runs of one seed. On a GPU, a stacking method takes many seeds at once.
    """
    found = []
    for repeat, of_repeat in groupby(planned.todo, lambda run: run.id.repeat):
        todo, method = list(of_repeat), planned.loaded.method
        if method.slow:
            groups, size = [todo], 1
        elif planned.on_gpu and fits_stacks(method) and planned.splits[repeat].upstream_key:
            groups, size = [todo], RUNS_PER_GPU_JOB
        else:
            groups = [list(group) for _, group in groupby(todo, lambda run: run.id.seed)]
            size = max(RUNS_PER_JOB, len(todo) // MAX_JOBS)
        for group in groups:
            found += [RunBatch(planned, group[i : i + size]) for i in range(0, len(group), size)]
    return found


def jobs_together(planned: PlannedCell) -> int:
    """Return how many of a cell's jobs a worker may take at once, across seeds and repeats."""
    method = planned.loaded.method
    if not planned.on_gpu or method.slow or method._shape() is None or method.reads:
        return 1
    values = planned.splits[0].dataset.features.size
    return max(min(VALUES_PER_GPU_JOB // max(values, 1), RUNS_PER_GPU_JOB), 1)


def with_companions(first: RunBatch, ready: Iterable[RunBatch]) -> list[RunBatch]:
    """Return `first` and the ready batches that can go to the same worker with it.

    A batch whose worker has died before always goes alone.
    """
    taken, most = [first], 1 if first.deaths else jobs_together(first.planned)
    runs = len(first.runs)
    for batch in ready if most > 1 else ():
        if batch.planned is first.planned and not batch.deaths:
            runs += len(batch.runs)
            if len(taken) == most or runs > RUNS_PER_GPU_JOB:
                break
            taken.append(batch)
    return taken
