"""Turning what is left of a plan into jobs, each started once what it needs is there.

Earlier repeats go first, so that a study which is cut short is balanced where it stands.
"""

import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from fewtab.config.options import Request
from fewtab.execution.batches import RunBatch, batches
from fewtab.execution.executors.base import Executor, JobResult, TimedJob
from fewtab.execution.jobs import Failure, FitJob, PretrainJob, failure
from fewtab.execution.progress import Kind, Progress
from fewtab.execution.recording import Recorder
from fewtab.execution.tuning import Search
from fewtab.planning import cached, seeding
from fewtab.planning.cells import PlannedCell
from fewtab.planning.plan import Plan
from fewtab.planning.seeding import PlannedRun
from fewtab.results.cell import Trial
from fewtab.results.runs import Checkpoint, RunId
from fewtab.utils.errors import Unsupported

DIED = Failure("failed", "The worker died: it crashed, was killed, or ran out of memory.")
#: Every job gets a second try. A cell gets this many more, to find a run that kills its worker.
FURTHER_TRIES = 8

Then = Callable[[JobResult], None]


class Scheduler:
    def __init__(self, plan: Plan, request: Request, workers: Executor, recorder: Recorder) -> None:
        self.workers, self.recorder = workers, recorder
        self.time_limit, self.calibrate = request.time_limit, plan.calibrate
        self.further_tries: Counter[PlannedCell] = Counter()
        # The first batch of every cell goes first, so that the time left is soon well known.
        ranked = [pair for planned in plan.cells for pair in enumerate(batches(planned))]
        ranked.sort(key=lambda pair: (pair[1].repeat, pair[0] > 0))
        self.batches = [batch for _, batch in ranked]

        needed = {key: batch for batch in self.batches for key in sorted(batch.checkpoints)}
        kept = {} if request.fresh else {key: cached.checkpoint(key) for key in needed}
        self.checkpoints: dict[str, Checkpoint | Failure] = {k: v for k, v in kept.items() if v}
        self.pretrainings = [pair for pair in needed.items() if pair[0] not in self.checkpoints]

        #: Each search that is under way or has failed, and those of them that wait for a worker.
        self.untuned: dict[tuple[PlannedCell, int], Failure | None] = {
            (planned, repeat): None for planned in plan.cells for repeat in planned.untuned_repeats
        }
        self.searches = [(*key, _search(*key, request.fresh)) for key in self.untuned]

        sizes = Counter(_kind("pretrain", batch.planned) for _, batch in self.pretrainings)
        sizes.update(_kind("fit", batch.planned) for batch in self.batches for _ in batch.runs)
        for planned, _, search in self.searches:
            sizes[_kind("fit", planned)] += search.budget
        self.progress = Progress(sizes, workers.capacity)

    def run(self, now_and_then: Callable[[], None]) -> None:
        with self.progress.bar:
            while self.batches or self.workers.running:
                while self.workers.running < self.workers.capacity and self._start_one():
                    pass
                self.workers.collect(timeout=1)
                self.progress.workers = self.workers.capacity
                now_and_then()

    def _start_one(self) -> bool:
        """Within a repeat, pre-training goes before searches, and those before runs."""
        ready = next((batch for batch in self.batches if self._is_ready(batch)), None)
        search = min(self.searches, key=lambda entry: entry[1], default=None)
        earliest = min(ready.repeat if ready else np.inf, search[1] if search else np.inf)
        if self.pretrainings and self.pretrainings[0][1].repeat <= earliest:
            key, batch = self.pretrainings.pop(0)
            self._pretrain(key, batch.planned)
        elif search and search[1] == earliest:
            self.searches.remove(search)
            self._try(*search)
        elif ready:
            self.batches.remove(ready)
            self._fit(ready)
        else:
            return False
        return True

    def _is_ready(self, batch: RunBatch) -> bool:
        searching = self.untuned.get((batch.planned, batch.repeat), False) is None
        return not searching and batch.checkpoints <= self.checkpoints.keys()

    def _submit(
        self, planned: PlannedCell, job: PretrainJob | FitJob, then: Then, retry: bool = True
    ) -> None:
        """Without `retry`, a death is left to `then`."""
        timed = TimedJob(job, planned.recipe.device == "cuda", self.time_limit, self.calibrate)
        overdue = f"The job passed its time limit of {self.time_limit} s. See --time-limit."

        def attempt(first: bool) -> None:
            started = time.monotonic()

            def finished(done: JobResult | None) -> None:
                late = time.monotonic() - started >= self.time_limit
                # Where jobs queue, a late death may be no time-out.
                if not done and first and (self.workers.queues if late else retry):
                    attempt(first=False)
                else:
                    then(done or JobResult(Failure("failed", overdue) if late else DIED))

            self.workers.submit(timed, finished)

        attempt(first=True)

    def _pretrain(self, key: str, planned: PlannedCell) -> None:
        started = time.monotonic()

        def then(done: JobResult) -> None:
            self.checkpoints[key] = done.result
            if isinstance(done.result, Checkpoint):
                self.recorder.pretraining(key, done.result, done.calibration)
            self.progress.advance(_kind("pretrain", planned), 1, time.monotonic() - started)

        repeat, _, seed = planned.pretrainings[key]
        split, loaded = planned.splits[repeat], planned.loaded
        if reason := loaded.method.unsupported(split.data("train", 0, [0]).trains[0]):
            return then(JobResult(Failure("unsupported", reason)))
        job = PretrainJob(planned.method.spec, loaded.code, split.shared, *split.upstream(), seed)
        return self._submit(planned, job, then)

    def _try(self, planned: PlannedCell, repeat: int, search: Search) -> None:
        """Start a search's next trial, or end the search."""
        started, before, parameters = time.monotonic(), len(search.trials), search.ask()
        self.progress.skip(_kind("fit", planned), len(search.trials) - before)
        if parameters is None:
            return self._end_search(planned, repeat, search)

        def then(done: JobResult) -> None:
            result = done.result
            self.progress.advance(_kind("fit", planned), 1, time.monotonic() - started)
            if not isinstance(result, Failure) and result.runs[0].status == "unsupported":
                result = Failure("unsupported", result.runs[0].message)
            if isinstance(result, Failure):  # the parameters are not to blame, so this is no trial
                self.untuned[planned, repeat] = result
                return
            (run,) = self.recorder.with_metrics(result, {search.key: search.metric})
            error = "" if run.status == "ok" else run.message
            trial = Trial(parameters, run.scores.get(search.key), run.seconds, error)
            search.tell(trial)
            if trial.score is not None:
                cached.keep_trial(planned.cell, repeat, trial)
            self.searches.append((planned, repeat, search))

        data = planned.splits[repeat].tuning_data()
        runs = [PlannedRun(RunId(repeat, 0, 0), search.seed, None)]
        spec, rows = planned.method.spec.with_parameters(parameters), np.arange(len(data.test))
        return self._submit(planned, FitJob(spec, planned.loaded.code, (), runs, data, rows), then)

    def _end_search(self, planned: PlannedCell, repeat: int, search: Search) -> None:
        stored = planned.cell.repeats[repeat]
        stored.trials = search.trials
        if best := search.best():
            stored.chosen = best.parameters
            del self.untuned[planned, repeat]
        else:
            undefined = f"No trial has a score in {search.metric.name}. Tune on another metric."
            self.untuned[planned, repeat] = Failure("failed", search.trials[0].message or undefined)

    def _fit(self, batch: RunBatch) -> None:
        started, planned = time.monotonic(), batch.planned
        needed = {key: self.checkpoints[key] for key in batch.checkpoints}
        usable = {key: found for key, found in needed.items() if isinstance(found, Checkpoint)}

        def then(done: JobResult) -> None:
            if done.result is DIED and self._may_try_again(batch):
                self.batches[:0] = batch.after_a_death()
                return
            self.recorder.batch(batch, done, usable)
            seconds = time.monotonic() - started
            self.progress.advance(_kind("fit", planned), len(batch.runs), seconds)

        for earlier in (*needed.values(), self.untuned.get((planned, batch.repeat))):
            if isinstance(earlier, Failure):
                return then(JobResult(Failure(*earlier)))  # a copy: this batch killed no worker
        try:
            job = batch.job(usable)
        except Unsupported as error:
            return then(JobResult(failure(error)))
        return self._submit(planned, job, then, retry=False)

    def _may_try_again(self, batch: RunBatch) -> bool:
        if batch.deaths and len(batch.runs) > 1:
            self.further_tries[batch.planned] += 1
            return self.further_tries[batch.planned] <= FURTHER_TRIES
        return not batch.deaths


def _search(planned: PlannedCell, repeat: int, fresh: bool) -> Search:
    tuning, known = planned.recipe.tuning, [] if fresh else cached.trials(planned.cell, repeat)
    assert tuning
    seed = seeding.for_tuning(planned.recipe, repeat)
    return Search(tuning, planned.metrics[tuning.metric], seed, known)


def _kind(stage: str, planned: PlannedCell) -> Kind:
    cell = planned.cell
    return stage, cell.method, cell.setting, cell.dataset
