"""Turning a plan's unfinished runs into jobs, and starting each when its inputs are ready.

Earlier repeats go first, so that an interrupted study has the same repeats for every method.
"""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from fewtab.config.options import Request
from fewtab.execution.batches import RunBatch, batches, jobs_together, trial_job, with_companions
from fewtab.execution.executors.base import Executor, JobResult, TimedJob
from fewtab.execution.jobs import Failure, FitJob, PretrainJob, failure
from fewtab.execution.progress import Kind, Progress
from fewtab.execution.recording import Recorder
from fewtab.execution.tuning import Search
from fewtab.planning import cached, seeding
from fewtab.planning.cells import PlannedCell
from fewtab.planning.plan import Plan
from fewtab.plugins.inputs import Inputs
from fewtab.results.cell import Trial
from fewtab.results.runs import Checkpoint, Run
from fewtab.utils.errors import Unsupported

DIED = Failure("failed", "The worker died: it crashed, was killed, or ran out of memory.")
#: Every job gets a second try. A cell gets this many more, to find a run that kills its worker.
EXTRA_RETRIES = 8
#: More threads on one pre-training would mostly wait for the interpreter.
MAX_SPARE_THREADS = 3


class Task(NamedTuple):
    job: PretrainJob | FitJob
    #: Called with the job's result and the seconds that it took.
    then: Callable[[JobResult, float], None]
    #: Whether to retry the job if its worker dies. If not, `then` handles the death.
    retry: bool = True


class Scheduler:
    def __init__(self, plan: Plan, request: Request, workers: Executor, recorder: Recorder) -> None:
        self.workers, self.recorder = workers, recorder
        self.time_limit, self.calibrate = request.time_limit, plan.calibrate and not request.pdb
        self.further_tries: Counter[PlannedCell] = Counter()
        self.retries: list[tuple[PlannedCell, Task]] = []
        #: Finished runs are recorded once their worker has its next job.
        self.unrecorded: list[tuple[RunBatch, JobResult, dict[str, Checkpoint]]] = []
        # Every cell's first batch goes first, so that the estimate of the time left is soon good.
        ranked = [pair for planned in plan.cells for pair in enumerate(batches(planned))]
        ranked.sort(key=lambda pair: (pair[1].repeat, pair[0] > 0))
        self.batches = [batch for _, batch in ranked]

        needed = {key: batch for batch in self.batches for key in sorted(batch.checkpoints)}
        for batch in self.batches:  # a search may need a checkpoint that no remaining run needs
            if batch.planned.searches and not batch.planned.cell.repeats[batch.repeat].chosen:
                needed |= {
                    k: batch
                    for k in _trial_checkpoints(batch.planned, batch.repeat)
                    if k not in needed
                }
        self.checkpoints: dict[str, Checkpoint | Failure] = {}
        #: What each pre-training read, by the checkpoint's key.
        self.inputs: dict[str, Inputs] = {}
        for key, batch in () if request.fresh else needed.items():
            if (kept := cached.checkpoint(key)) and not batch.planned.method.changes(kept[1]):
                self.checkpoints[key], self.inputs[key] = kept
        self.pretrainings = [pair for pair in needed.items() if pair[0] not in self.checkpoints]

        #: `untuned` has each search that is unfinished (None) or has failed. `searches` has those
        #: that wait for a worker.
        self.untuned: dict[tuple[PlannedCell, int], Failure | None] = {
            (planned, repeat): None for planned in plan.cells for repeat in planned.untuned_repeats
        }
        self.searches = [(*key, _search(*key, request.fresh)) for key in self.untuned]

        sizes = Counter(_kind("pretrain", batch.planned) for _, batch in self.pretrainings)
        sizes.update(_kind("fit", batch.planned) for batch in self.batches for _ in batch.runs)
        for planned, _, search in self.searches:
            sizes[_kind("fit", planned)] += search.budget
        self.progress = Progress(sizes, workers.capacity, bar=not request.pdb)

    def run(self, now_and_then: Callable[[], None]) -> None:
        with self.progress.bar, ExitStack() as at_the_end:
            at_the_end.callback(self._record)
            while self.batches or self.retries or self.workers.running:
                self.progress.workers = self.workers.capacity
                self._start_all()
                self._record()
                now_and_then()
                if self.batches:
                    with suppress(Unsupported):
                        _ = self.batches[0].data  # drawn now, so that no worker waits for it
                self.workers.collect(timeout=1)

    def _start_all(self) -> None:
        for cuda in (True, False):
            while self.workers.has_room(cuda) and self._start_one(cuda):
                pass

    def _record(self) -> None:
        while self.unrecorded:
            self.recorder.batch(*self.unrecorded.pop(0))

    def _start_one(self, cuda: bool) -> bool:
        """Start the next job, and return whether there was one.

        Within a repeat, pre-training comes first, then searches, then runs. A GPU also takes the
        same cell's other jobs that are ready.
        """
        if retry := next((pair for pair in self.retries if pair[0].on_gpu == cuda), None):
            self.retries = [pair for pair in self.retries if pair is not retry]
            self._submit(retry[0], [retry[1]], first=False)
            return True
        pretrainings = [pair for pair in self.pretrainings if pair[1].planned.on_gpu == cuda]
        searches = sorted((s for s in self.searches if s[0].on_gpu == cuda), key=lambda s: s[1])
        searches = [s for s in searches if _trial_checkpoints(*s[:2]) <= self.checkpoints.keys()]
        ready = (b for b in self.batches if b.planned.on_gpu == cuda and self._is_ready(b))
        first = next(ready, None)
        earliest = min(first.repeat if first else np.inf, searches[0][1] if searches else np.inf)
        tasks: list[Task] = []
        if pretrainings and pretrainings[0][1].repeat <= earliest:
            planned = pretrainings[0][1].planned
            for pair in [p for p in pretrainings if p[1].planned is planned][
                : jobs_together(planned)
            ]:
                self.pretrainings.remove(pair)
                tasks += self._pretrain(pair[0], planned)
        elif searches and searches[0][1] == earliest:
            planned = searches[0][0]
            for entry in searches:
                if entry[0] is planned and (room := jobs_together(planned) - len(tasks)) > 0:
                    self.searches.remove(entry)
                    tasks += self._try(*entry, room)
        elif first:
            planned = first.planned
            for batch in with_companions(first, ready):
                self.batches.remove(batch)
                tasks += self._fit(batch)
        else:
            return False
        if tasks:
            self._submit(planned, tasks)
        return True

    def _is_ready(self, batch: RunBatch) -> bool:
        searching = self.untuned.get((batch.planned, batch.repeat), False) is None
        return not searching and batch.checkpoints <= self.checkpoints.keys()

    def _submit(self, planned: PlannedCell, tasks: list[Task], first: bool = True) -> None:
        """Send tasks to one worker. If together they exceed the time limit, retry each alone."""
        jobs: list[Any] = [task.job for task in tasks]
        limit, started = self.time_limit, time.monotonic()
        overdue = f"The job passed its time limit of {self.time_limit} s. See --time-limit."

        def finished(done: JobResult | None) -> None:
            seconds = time.monotonic() - started
            late = seconds >= limit
            # Where jobs queue, the time includes waiting, so a late death may not be a time-out.
            again = (self.workers.queues or len(tasks) > 1) if late else tasks[0].retry
            if not done and first and again:
                self.retries += [(planned, task) for task in tasks]
                return
            done = done or JobResult(Failure("failed", overdue) if late else DIED)
            each = done.result if isinstance(done.result, list) else [done.result] * len(tasks)
            for task, result in zip(tasks, each, strict=True):
                task.then(done._replace(result=result), seconds / len(tasks))

        self.workers.submit(TimedJob(jobs, planned.on_gpu, limit, self.calibrate), finished)

    def _pretrain(self, key: str, planned: PlannedCell) -> list[Task]:
        def then(done: JobResult, seconds: float) -> None:
            self.checkpoints[key], self.inputs[key] = done.result, self.recorder.inputs(done)
            if isinstance(done.result, Checkpoint):
                self.recorder.pretraining(key, done)
            self.progress.advance(_kind("pretrain", planned), 1, seconds)

        repeat, _, seed = planned.pretrainings[key]
        split, loaded = planned.splits[repeat], planned.loaded
        if reason := loaded.method.unsupported(split.data("train", 0, [0]).trains[0]):
            then(JobResult(Failure("unsupported", reason)), 0)
            return []
        method = planned.method.spec, loaded.code, split.shared
        return [Task(PretrainJob(*method, *split.upstream(), seed, self._spare_threads()), then)]

    def _starting_points(
        self, planned: PlannedCell, keys: set[str]
    ) -> dict[str, Checkpoint | Failure]:
        """Return these checkpoints. The cell then depends on what their pre-trainings read."""
        for key in keys:
            planned.depend_on(self.inputs[key])
        return {key: self.checkpoints[key] for key in keys}

    def _spare_threads(self) -> int:
        """Return how many idle cores a pre-training that starts now may borrow.

        Reference rows are so quick that they do not count as waiting work.
        """
        if self.calibrate or self.workers.queues:
            return 0
        ready = sum(self._is_ready(b) and not b.planned.cell.reference for b in self.batches)
        jobs = 1 + self.workers.running + len(self.pretrainings) + len(self.searches) + ready
        return min(max(self.workers.capacity // jobs - 1, 0), MAX_SPARE_THREADS)

    def _try(self, planned: PlannedCell, repeat: int, search: Search, most: int) -> list[Task]:
        """Return tasks for a search's next independent trials, or end it if none is left."""
        needed = self._starting_points(planned, _trial_checkpoints(planned, repeat))
        usable = {key: found for key, found in needed.items() if isinstance(found, Checkpoint)}
        for found in needed.values():
            if isinstance(found, Failure):
                self.untuned[planned, repeat] = found
                return []
        before, parameters = len(search.trials), search.ask()
        self.progress.skip(_kind("fit", planned), len(search.trials) - before)
        if parameters is None:
            self._end_search(planned, repeat, search)
            return []
        trials = (search.foreseen()[:most] if most > 1 else []) or [parameters]
        finished: dict[int, Trial] = {}

        def then(number: int, done: JobResult, seconds: float) -> None:
            result = done.result
            planned.depend_on(self.recorder.inputs(done))
            if not number:  # the search counts the others as it replays them
                self.progress.advance(_kind("fit", planned), 1, seconds)
            if not isinstance(result, Failure) and result.runs[0].status == "unsupported":
                result = Failure("unsupported", result.runs[0].message, result.runs[0].declined)
            if isinstance(result, Failure):  # the parameters are not to blame, so this is no trial
                self.untuned[planned, repeat] = result
                return
            made = self.recorder.with_metrics(result, {search.key: search.metric})
            finished[number] = _trial(trials[number], made, search.key)
            if finished[number].score is not None:
                cached.keep_trial(planned.cell, repeat, finished[number])
            if len(finished) == len(trials):
                search.tell(finished.pop(0))
                search.known += finished.values()
                self.searches.append((planned, repeat, search))

        job = trial_job(planned, repeat, usable)
        specs = map(planned.method.spec.with_parameters, trials)
        return [Task(replace(job, spec=spec), partial(then, i)) for i, spec in enumerate(specs)]

    def _end_search(self, planned: PlannedCell, repeat: int, search: Search) -> None:
        stored = planned.cell.repeats[repeat]
        stored.trials = search.trials
        if best := search.best():
            stored.chosen = best.parameters
            del self.untuned[planned, repeat]
        else:
            undefined = f"No trial has a score in {search.metric.name}. Tune on another metric."
            self.untuned[planned, repeat] = Failure("failed", search.trials[0].message or undefined)

    def _fit(self, batch: RunBatch) -> list[Task]:
        planned = batch.planned
        needed = self._starting_points(planned, batch.checkpoints)
        usable = {key: found for key, found in needed.items() if isinstance(found, Checkpoint)}

        def then(done: JobResult, seconds: float) -> None:
            if done.result is DIED and self._may_try_again(batch):
                self.batches[:0] = batch.halves()
                return
            self.unrecorded.append((batch, done, usable))
            self.progress.advance(_kind("fit", planned), len(batch.runs), seconds)

        for earlier in (*needed.values(), self.untuned.get((planned, batch.repeat))):
            if isinstance(earlier, Failure):
                then(JobResult(Failure(*earlier)), 0)  # a copy: this batch killed no worker
                return []
        try:
            return [Task(batch.job(usable), then, retry=False)]
        except Unsupported as error:
            then(JobResult(failure(error)), 0)
            return []

    def _may_try_again(self, batch: RunBatch) -> bool:
        if batch.deaths and len(batch.runs) > 1:
            self.further_tries[batch.planned] += 1
            return self.further_tries[batch.planned] <= EXTRA_RETRIES
        return not batch.deaths


def _search(planned: PlannedCell, repeat: int, fresh: bool) -> Search:
    tuning, known = planned.recipe.tuning, []
    assert tuning
    for trial, inputs in () if fresh else cached.trials(planned.cell, repeat):
        if not planned.method.changes(inputs):
            known.append(trial)
            planned.depend_on(inputs)
    seed = seeding.for_tuning(planned.recipe, repeat)
    return Search(tuning, planned.metrics[tuning.metric], seed, known)


def _trial_checkpoints(planned: PlannedCell, repeat: int) -> set[str]:
    return {key} if (key := planned.first_checkpoint(repeat)) else set()


def _trial(parameters: dict[str, Any], runs: list[Run], metric: str) -> Trial:
    """Summarise a trial's runs. The trial has a score only if every run has one."""
    scores = [score for run in runs if (score := run.scores.get(metric)) is not None]
    error = next((run.message for run in runs if run.status != "ok"), "")
    mean = fmean(scores) if len(scores) == len(runs) else None
    return Trial(parameters, mean, sum(run.seconds for run in runs), error)


def _kind(stage: str, planned: PlannedCell) -> Kind:
    cell = planned.cell
    return stage, cell.method, cell.setting, cell.dataset
