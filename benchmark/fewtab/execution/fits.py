"""Carrying out fitting jobs in a worker: their runs are fitted as stacks, and scored."""

import copy
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from fewtab.core import calling
from fewtab.core.failures import stop_if_debugging
from fewtab.core.method import Context, Method, Pretrained, fits_stacks
from fewtab.core.table import Table
from fewtab.evaluation.diagnostics import Arrays, diagnose
from fewtab.evaluation.predictions import Predictions, TestRows
from fewtab.evaluation.scoring import RunScores, score
from fewtab.execution.declining import failure_in_fitting
from fewtab.execution.jobs import Failure, FitJob, Fitted, failure, grouped
from fewtab.planning.seeding import PlannedRun
from fewtab.protocols.standardising import R, Scale, standardised
from fewtab.results import predictions
from fewtab.results.runs import Run, unscored
from fewtab.utils.errors import Unsupported

CONSTANT = "It made the same prediction for every test row."
#: Unstacked runs are scored this many at a time, while the metrics' code is in the CPU's cache.
SCORED_TOGETHER = 16

Scored = tuple[Run, predictions.Compact | None]


@dataclass(eq=False)
class LoadedJob:
    """A job with its method loaded, and the runs that it has finished."""

    job: FitJob
    method: Method
    test: TestRows
    done: list[Scored] = field(default_factory=list)

    def result(self) -> Fitted:
        runs = [run for run, _ in self.done]
        kept = [(run, predicted) for run, predicted in self.done if predicted]
        if self.job.test_rows is None or not kept:
            return Fitted(runs)
        return Fitted(runs, predictions.pack(self.test.truth, self.job.test_rows, kept))


class Fit(NamedTuple):
    owner: LoadedJob
    run: PlannedRun
    train: Table
    #: This run's own scales, if the job's test and unlabelled rows are not standardised yet.
    scales: list[Scale] | None

    def shown(self, rows: R) -> R:
        return rows if self.scales is None else standardised(rows, self.scales)


@dataclass(eq=False)
class FittedRun:
    """A fitted run. It holds its full predictions until it is scored."""

    owner: LoadedJob
    run: Run
    unscored: Predictions | None = None
    compact: predictions.Compact | None = None


def fit(jobs: Sequence[FitJob], device: str) -> list[Fitted | Failure]:
    """Fit and score the jobs' runs. The jobs must be of one method, but parameters may differ."""
    opened = list(map(load_job, jobs))
    finish([owner for owner in opened if isinstance(owner, LoadedJob)], device)
    return [owner.result() if isinstance(owner, LoadedJob) else owner for owner in opened]


def finish(owners: Sequence[LoadedJob], device: str) -> None:
    """Fit and score the runs of these jobs, and add each run to its job's `done`."""
    fits = [fit for owner in owners for fit in _to_fit(owner)]
    made = (one for group in grouped(fits, _shape) for one in _fit(group, device))
    while waiting := list(islice(made, SCORED_TOGETHER)):
        for one in map(_scored, waiting):
            one.owner.done.append((one.run, one.compact))


def load_job(job: FitJob) -> LoadedJob | Failure:
    try:
        method = job.method()
        if reason := method.unsupported(job.data.trains[0]):
            raise Unsupported(reason)
        return LoadedJob(job, method, TestRows(job.data.test, method.rowwise))
    except (Exception, SystemExit) as error:
        stop_if_debugging(error)
        return failure(error)


def _to_fit(owner: LoadedJob) -> Iterator[Fit]:
    """Yield the runs that need fitting. A run with nothing to learn is scored here instead."""
    job, test = owner.job, owner.test
    each: Sequence[list[Scale] | None] = job.data.scales or [None for _ in job.runs]
    for run, train, scales in zip(job.runs, job.data.trains, each, strict=True):
        if remark := calling.nothing_to_learn(owner.method, train):
            prior = test.predict(calling.prior(train))
            arrays: Arrays = {key: {} for key in job.diagnostics}
            made = Run(*run.id, "ok", score(test.truth, prior), 0.0, remark, arrays or None)
            made = made._replace(constant=test.rows_differ)
            owner.done.append((made, predictions.compact(prior)))
        else:
            yield Fit(owner, run, train, scales)


def _shape(fit: Fit) -> object:
    """Return a key. Runs with equal keys are given to the method together."""
    job, method, train = fit.owner.job, fit.owner.method, fit.train
    if not fits_stacks(method):
        return id(fit)
    if (shape := method._shape()) is None or method.reads:
        return id(job)
    validation_rows = None if job.data.validation is None else len(job.data.validation)
    tables = train.columns, train.target, len(train), validation_rows
    return shape, tables, job.shared, job.upstream_layout


def _fit(group: Sequence[Fit], device: str) -> list[FittedRun]:
    """Fit a group of runs, and retry each half after an error.

    Halving isolates one bad run, and needs less memory.
    """
    started = time.perf_counter()
    try:
        # A stack's runs are scored as they come, while a GPU works on the next stack.
        done = [_scored(one) if len(group) > 1 else one for one in _predicted(group, device)]
        seconds = round((time.perf_counter() - started) / len(group), 5)
        for one in done:
            one.run = one.run._replace(seconds=seconds)
        return done
    except (Exception, SystemExit) as error:
        stop_if_debugging(error)
        if len(group) == 1:
            owner, run, train, _ = group[0]
            fault = failure_in_fitting(error, owner.job, owner.method, train)
            return [FittedRun(owner, unscored(run.id, *fault))]
    middle = len(group) // 2
    return _fit(group[:middle], device) + _fit(group[middle:], device)


def _predicted(group: Sequence[Fit], device: str) -> Iterator[FittedRun]:
    """Fit a group of runs, and yield each with its predictions.

    Each call gets its own copy of the arrays, so a method that writes into them affects no other
    run.
    """
    contexts = _contexts(group, device)
    trains = [fit.train.take(np.arange(len(fit.train))) for fit in group]
    predictors = calling.fit_variants([fit.owner.method for fit in group], trains, contexts)
    answers = calling.predict(predictors, [fit.shown(fit.owner.test.rows) for fit in group])
    for fit, context, (predictor, answer) in zip(group, contexts, answers, strict=True):
        job, test, run = fit.owner.job, fit.owner.test, fit.run
        predicted = test.checked(answer)
        table = fit.shown(job.data.test) if job.diagnostics else job.data.test
        of_tokens, arrays = diagnose(job.diagnostics, predictor, fit.train, table)
        scores: RunScores = {**of_tokens}
        made = Run(*run.id, "ok", scores, arrays=arrays or None, curves=context.curves or None)
        yield FittedRun(fit.owner, made, predicted)


def _scored(made: FittedRun) -> FittedRun:
    """Score a run if it has no scores yet, and add the scoring time to the run's time."""
    if (predicted := made.unscored) is None:
        return made
    started, test, run = time.perf_counter(), made.owner.test, made.run
    try:
        scores, compact = score(test.truth, predicted) | run.scores, predictions.compact(predicted)
        if predicted.is_constant and test.rows_differ:
            run = run._replace(message=CONSTANT, constant=True)
    except Exception as error:
        stop_if_debugging(error)
        return FittedRun(made.owner, unscored(run.id, *failure(error)))
    seconds = round(run.seconds + time.perf_counter() - started, 5)
    return FittedRun(made.owner, run._replace(scores=scores, seconds=seconds), None, compact)


def _contexts(group: Sequence[Fit], device: str) -> list[Context]:
    given: dict[tuple[LoadedJob, str | None], tuple[Any, ...]] = {}
    for owner in dict.fromkeys(fit.owner for fit in group):
        job = owner.job
        validation = job.data.validation and copy.deepcopy(job.data.validation)
        extra = job.upstream, job.unlabelled
        upstream, unlabelled = copy.deepcopy(extra) if any(extra) else extra
        for key in {fit.run.checkpoint for fit in group if fit.owner is owner}:
            source = None
            if key and job.upstream_layout:
                state = safetensors.numpy.load(job.checkpoints[key])
                source = Pretrained(state, *job.upstream_layout)
            given[owner, key] = validation, source, job.shared, upstream, unlabelled
    return [_context(fit, device, *given[fit.owner, fit.run.checkpoint]) for fit in group]


def _context(fit: Fit, device: str, *given: Any) -> Context:
    context = Context(fit.owner.job.seeds[fit.run.id], device, *given)
    if fit.scales is None:
        return context
    unlabelled = context.unlabelled and fit.shown(context.unlabelled)
    return replace(context, unlabelled=unlabelled, scaled_by_support=True)
