"""Turning what is left of a plan into jobs, each started once its checkpoints exist."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from fewtab.errors import Unsupported
from fewtab.hashing import digest
from fewtab.method import fits_stacks
from fewtab.results import Origin, Run, Trial
from fewtab.running import resuming
from fewtab.running.jobs import Checkpoint, Failure, FitJob, PretrainJob, Ticket, failure
from fewtab.running.progress import Kind, Progress
from fewtab.running.tuning import Search
from fewtab.running.work import Work
from fewtab.running.workers import Workers
from fewtab.specs import Spec

log = logging.getLogger(__name__)

RUNS_PER_JOB = 30
RUNS_PER_GPU_JOB = 300
MOST_JOBS = 16  # for one seed of a cell, as a worker idles between jobs


@dataclass(eq=False)
class Lot:
    """Runs that make one job."""

    work: Work
    tickets: list[Ticket]

    def __post_init__(self) -> None:
        self.needs = {ticket.checkpoint for ticket in self.tickets if ticket.checkpoint}


class Scheduler:
    def __init__(self, work: list[Work], workers: Workers, origin: Origin, fresh: bool) -> None:
        self.workers, self.origin = workers, origin
        # The first lot of every cell goes first, so that the time left is soon well known.
        ranked = [(rank > 0, lot) for item in work for rank, lot in enumerate(_lots(item))]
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
        self.progress = Progress(sizes, len(workers.devices))

    def run(self, now_and_then: Callable[[], None]) -> None:
        with self.progress.bar:
            while self.lots or self.workers.running:
                while self.workers.running < len(self.workers.devices) and self._start_one():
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

    def _pretrain(self, key: str, item: Work) -> None:
        started = time.monotonic()

        def then(result: Checkpoint | Failure) -> None:
            self.checkpoints[key] = result
            if isinstance(result, Checkpoint):
                resuming.keep_checkpoint(key, result)
            self.progress.advance(_kind("pretrain", item), 1, time.monotonic() - started)

        entrant, split = item.entrant, item.split
        assert split and entrant.method
        if reason := entrant.method.unsupported(split.material("train", 0, [0]).trains[0]):
            return then(Failure("unsupported", reason))
        _, draws = item.pretrainings[key]
        job = PretrainJob(
            entrant.spec, entrant.dependencies, split.shared, *split.upstream(), draws
        )
        return self.workers.submit(job, then)

    def _try(self, item: Work, search: Search) -> None:
        """Start a search's next trial, or end the search."""
        started, before, parameters = time.monotonic(), len(search.trials), search.ask()
        self.progress.skip(_kind("fit", item), len(search.trials) - before)
        if parameters is None:
            best, item.cell.trials = search.best(), search.trials
            item.cell.chosen = best.parameters if best else {}
            self.tuned[item] = None if best else Failure("failed", search.trials[0].message)
            return

        def then(result: list[Run] | Failure) -> None:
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
        self.workers.submit(job, then)

    def _fit(self, lot: Lot) -> None:
        started, item = time.monotonic(), lot.work
        results = {key: self.checkpoints[key] for key in lot.needs}
        usable = {key: result for key, result in results.items() if isinstance(result, Checkpoint)}

        def then(result: list[Run] | Failure) -> None:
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
                origin=self.origin,
                checkpoints=used,
                trials=item.cell.trials,
                chosen=item.cell.chosen,
            )
            item.settle(result)
            resuming.record(item, job)
            resuming.keep_job(item, job)
            self.progress.advance(_kind("fit", item), len(result), time.monotonic() - started)

        for result in (*results.values(), self.tuned.get(item)):
            if isinstance(result, Failure):
                return then(result)
        entrant, split = item.entrant, item.split
        assert split and entrant.method
        subsets = [ticket.subset for ticket in lot.tickets]
        try:
            material = split.material(entrant.method.trains_on, lot.tickets[0].seed, subsets)
        except Unsupported as error:
            return then(failure(error))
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
        return self.workers.submit(job, then)


def _lots(item: Work) -> list[Lot]:
    """One seed's runs make a job. On a GPU a stacking method takes many seeds at once."""
    todo, method = item.todo, item.entrant.method
    if not (todo and method and item.split):
        return []
    on_gpu = item.cell.made_by["conditions"]["device"] == "cuda"
    if method.slow:
        groups, size = [todo], 1
    elif on_gpu and fits_stacks(method) and item.split.upstream_key:
        groups, size = [todo], RUNS_PER_GPU_JOB
    else:
        groups = [list(group) for _, group in groupby(todo, lambda ticket: ticket.seed)]
        size = max(RUNS_PER_JOB, len(todo) // MOST_JOBS)
    return [Lot(item, group[i : i + size]) for group in groups for i in range(0, len(group), size)]


def _kind(stage: str, item: Work) -> Kind:
    return stage, item.cell.method, item.cell.setting, item.cell.dataset


def _with(spec: Spec, parameters: dict[str, Any]) -> Spec:
    return Spec(spec.target, spec.parameters | parameters)
