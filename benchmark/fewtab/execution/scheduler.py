"""Turning what is left of a plan into jobs, each started once its checkpoints exist."""

import time
from collections import Counter
from collections.abc import Callable
from statistics import median
from typing import Any

from fewtab.config.options import Request
from fewtab.execution.batches import Lot, lots
from fewtab.execution.executors.base import Done, Errand, Executor
from fewtab.execution.jobs import Checkpoint, Failure, FitJob, PretrainJob, Ticket, failure
from fewtab.execution.progress import Kind, Progress
from fewtab.execution.tuning import Search
from fewtab.planning import resume as resuming
from fewtab.planning.cells import Work
from fewtab.planning.plan import Plan
from fewtab.plugins.specs import Spec
from fewtab.results import provenance
from fewtab.results.runs import Run
from fewtab.results.schema import Trial
from fewtab.utils.errors import Unsupported
from fewtab.utils.hashing import digest

DIED = Failure("failed", "The worker died: it crashed, was killed, or ran out of memory.")
#: Every job gets a second try. A cell gets this many more, to find a run that kills its worker.
FURTHER_TRIES = 8


class Scheduler:
    def __init__(self, plan: Plan, request: Request, workers: Executor) -> None:
        work, fresh = plan.work, request.fresh
        self.workers, self.origin = workers, provenance.origin("cpu")
        self.time_limit, self.calibrate = request.time_limit, plan.calibrate
        self.further_tries: Counter[Work] = Counter()
        self.pretraining_costs: dict[str, float] = {}
        # The first lot of every cell goes first, so that the time left is soon well known.
        ranked = [(rank > 0, lot) for item in work for rank, lot in enumerate(lots(item))]
        self.lots = [lot for _, lot in sorted(ranked, key=lambda pair: pair[0])]
        needed = {key: lot.work for lot in self.lots for key in sorted(lot.needs)}
        self.checkpoints: dict[str, Checkpoint | Failure] = {
            key: kept for key in needed if not fresh and (kept := resuming.kept_checkpoint(key))
        }
        self.pretrainings = [pair for pair in needed.items() if pair[0] not in self.checkpoints]
        sizes = Counter(_kind("pretrain", item) for _, item in self.pretrainings)
        sizes.update(_kind("fit", lot.work) for lot in self.lots for _ in lot.tickets)
        self.searches = [
            (
                item,
                Search(
                    item.tuning, item.tuning_stream, [] if fresh else resuming.kept_trials(item)
                ),
            )
            for item in work
            if item.todo and item.tuning
        ]
        #: For each cell whose search has ended, why it failed, if it did.
        self.tuned: dict[Work, Failure | None] = {}
        for item, search in self.searches:
            sizes[_kind("fit", item)] += search.budget
        self.progress = Progress(sizes, workers.capacity)

    def run(self, now_and_then: Callable[[], None]) -> None:
        with self.progress.bar:
            while self.lots or self.workers.running:
                while self.workers.running < self.workers.capacity and self._start_one():
                    pass
                self.workers.collect(timeout=1)
                now_and_then()

    def _start_one(self) -> bool:
        if self.pretrainings:
            self._pretrain(*self.pretrainings.pop(0))
            return True
        if self.searches:
            self._try(*self.searches.pop(0))
            return True
        for position, lot in enumerate(self.lots):
            if lot.needs <= self.checkpoints.keys() and (
                not lot.work.tuning or lot.work in self.tuned
            ):
                self._fit(self.lots.pop(position))
                return True
        return False

    def _submit(
        self,
        item: Work,
        job: PretrainJob | FitJob,
        then: Callable[[Done], None],
        retry: bool = True,
    ) -> None:
        """Without `retry`, a death is left to `then`."""
        errand = Errand(job, item.cuda, self.time_limit, self.calibrate)
        overdue = f"The job passed its time limit of {self.time_limit} s. See --time-limit."

        def attempt(first: bool) -> None:
            started = time.monotonic()

            def finished(done: Done | None) -> None:
                late = time.monotonic() - started >= self.time_limit
                # Where jobs queue, a late death may be no time-out.
                if not done and first and (self.workers.queues if late else retry):
                    attempt(first=False)
                else:
                    then(done or Done(Failure("failed", overdue) if late else DIED))

            self.workers.submit(errand, finished)

        attempt(first=True)

    def _pretrain(self, key: str, item: Work) -> None:
        started = time.monotonic()

        def then(done: Done) -> None:
            self.checkpoints[key] = result = done.result
            if isinstance(result, Checkpoint):
                if 0 < done.calibration < result.seconds:  # a shorter time is mostly noise
                    self.pretraining_costs[key] = result.seconds / done.calibration
                resuming.keep_checkpoint(key, result)
            self.progress.advance(_kind("pretrain", item), 1, time.monotonic() - started)

        entrant, split = item.entrant, item.split
        assert split and entrant.method
        if reason := entrant.method.unsupported(split.material("train", 0, [0]).trains[0]):
            return then(Done(Failure("unsupported", reason)))
        _, draws = item.pretrainings[key]
        job = PretrainJob(
            entrant.spec, entrant.dependencies, split.shared, *split.upstream(), draws
        )
        return self._submit(item, job, then)

    def _try(self, item: Work, search: Search) -> None:
        """Start a search's next trial, or end the search."""
        started, before, parameters = time.monotonic(), len(search.trials), search.ask()
        self.progress.skip(_kind("fit", item), len(search.trials) - before)
        if parameters is None:
            best, item.cell.trials = search.best(), search.trials
            item.cell.chosen = best.parameters if best else {}
            self.tuned[item] = None if best else Failure("failed", search.trials[0].message)
            return

        def then(done: Done) -> None:
            result = done.result
            self.progress.advance(_kind("fit", item), 1, time.monotonic() - started)
            if isinstance(result, list) and result[0].status == "unsupported":
                result = Failure("unsupported", result[0].message)
            if isinstance(result, Failure):  # the parameters are not to blame, so this is no trial
                self.tuned[item] = result
                return
            (run,) = result
            trial = Trial(
                parameters, run.scores.get(item.tuning["metric"]), run.seconds, run.message
            )
            search.tell(trial)
            if trial.score is not None:
                resuming.keep_trial(item, trial)
            self.searches.append((item, search))

        assert item.split
        spec, tickets = (
            _with(item.entrant.spec, parameters),
            [Ticket(0, 0, item.tuning_stream, None)],
        )
        job = FitJob(spec, item.entrant.dependencies, (), tickets, item.split.tuning(), {}, None)
        self._submit(item, job, then)

    def _fit(self, lot: Lot) -> None:
        started, item = time.monotonic(), lot.work
        results = {key: self.checkpoints[key] for key in lot.needs}
        usable = {key: result for key, result in results.items() if isinstance(result, Checkpoint)}

        def then(done: Done) -> None:
            result = done.result
            if result is DIED and self._may_try_again(lot):
                self.lots[:0] = lot.after_a_death()
                return
            if isinstance(result, Failure):
                result = [Run(*t[:2], result.status, {}, 0.0, result.message) for t in lot.tickets]
            used = {
                item.pretrainings[key][0]: (
                    digest(checkpoint.content),
                    round(checkpoint.seconds, 2),
                )
                for key, checkpoint in usable.items()
            }
            job = resuming.FinishedJob(
                runs=result,
                origin=self.origin.model_copy(update={"hardware": done.hardware})
                if done.hardware
                else None,
                checkpoints=used,
                costs=self._costs(lot, result, done.calibration),
                trials=item.cell.trials,
                chosen=item.cell.chosen,
            )
            item.settle(result)
            resuming.record(item, job)
            resuming.keep_job(item, job)
            self.progress.advance(_kind("fit", item), len(result), time.monotonic() - started)

        for result in (*results.values(), self.tuned.get(item)):
            if isinstance(result, Failure):
                return then(Done(Failure(*result)))  # a copy, as this is no death of the lot's
        entrant, split = item.entrant, item.split
        assert split and entrant.method
        subsets = [ticket.subset for ticket in lot.tickets]
        try:
            material = split.material(entrant.method.trains_on, lot.tickets[0].seed, subsets)
        except Unsupported as error:
            return then(Done(failure(error)))
        job = FitJob(
            _with(entrant.spec, item.cell.chosen),
            entrant.dependencies,
            split.shared,
            lot.tickets,
            material,
            {key: checkpoint.content for key, checkpoint in usable.items()},
            split.upstream_layout() if usable else None,
            item.probes,
        )
        return self._submit(item, job, then, retry=False)

    def _may_try_again(self, lot: Lot) -> bool:
        if lot.deaths and len(lot.tickets) > 1:
            self.further_tries[lot.work] += 1
            return self.further_tries[lot.work] <= FURTHER_TRIES
        return not lot.deaths

    def _costs(self, lot: Lot, runs: list[Run], calibration: float) -> dict[str, float]:
        """The median leaves out a first run, which pays for imports."""
        seconds = [run.seconds for run in runs if run.status == "ok"]
        if not (calibration and seconds):
            return {}
        costs = {f"fit {runs[0].seed}": median(seconds) / calibration}
        for key in lot.needs & self.pretraining_costs.keys():
            costs[f"pretrain {lot.work.pretrainings[key][0]}"] = self.pretraining_costs[key]
        return {name: float(f"{cost:.4g}") for name, cost in costs.items()}


def _kind(stage: str, item: Work) -> Kind:
    return stage, item.cell.method, item.cell.setting, item.cell.dataset


def _with(spec: Spec, parameters: dict[str, Any]) -> Spec:
    return Spec(spec.target, spec.parameters | parameters)
