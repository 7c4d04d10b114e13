"""The work that a worker does. A job carries all that it needs, and touches no file."""

import copy
import time
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from fewtab.core import calling
from fewtab.core.method import Context, Method, Pretrained, fits_stacks
from fewtab.core.table import Column, Index, Rows, Table, Target
from fewtab.evaluation.diagnostics import Arrays, diagnose
from fewtab.evaluation.predictions import Predictions, TestRows
from fewtab.evaluation.scoring import score
from fewtab.planning.seeding import PlannedRun
from fewtab.plugins import registry
from fewtab.plugins.registry import Code
from fewtab.plugins.specs import Spec
from fewtab.protocols.base import SplitData
from fewtab.results import predictions
from fewtab.results.runs import Checkpoint, Run, Status, unscored
from fewtab.utils.errors import Unsupported
from fewtab.utils.privacy import without_paths

Scored = tuple[Run, Predictions | None]

CONSTANT = "It made the same prediction for every test row."


class Failure(NamedTuple):
    status: Status
    message: str


class Fitted(NamedTuple):
    runs: list[Run]
    predictions: bytes = b""  # from `predictions.pack`


@dataclass(frozen=True)
class Job:
    spec: Spec
    code: Code  # as it was planned
    shared: tuple[str, ...]

    def method(self) -> Method:
        loaded = registry.load(self.spec)
        planned = self.code.digest, self.code.minor_versions
        if (loaded.code.digest, loaded.code.minor_versions) != planned:
            raise RuntimeError(
                "the worker has other code or libraries than the plan. "
                "They were edited while the command ran, or its node has other versions"
            )
        if "torch" in self.code.libraries:
            # With more threads, sums would round differently for each number of workers.
            import_module("torch").set_num_threads(1)
        return loaded.method


@dataclass(frozen=True)
class PretrainJob(Job):
    upstream: Table
    validation: Table
    seed: int

    def __call__(self, device: str) -> Checkpoint | Failure:
        try:
            method = self.method()
            context = Context(self.seed, device, self.validation, shared=self.shared)
            started = time.perf_counter()
            content = safetensors.numpy.save(calling.pretrain(method, self.upstream, context))
            return Checkpoint(content, time.perf_counter() - started, context.curves or None)
        except (Exception, SystemExit) as error:
            return failure(error)


@dataclass(frozen=True)
class FitJob(Job):
    runs: list[PlannedRun]
    data: SplitData
    #: The test rows' positions in the dataset. Without them no predictions are sent back.
    test_rows: Index | None = None
    checkpoints: dict[str, bytes] = field(default_factory=dict)
    upstream_layout: tuple[tuple[Column, ...], Target] | None = None
    upstream: Table | None = None
    unlabelled: Rows | None = None
    diagnostics: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __call__(self, device: str) -> Fitted | Failure:
        try:
            method = self.method()
            if reason := method.unsupported(self.data.trains[0]):
                raise Unsupported(reason)
            test = TestRows(self.data.test, method.rowwise)
        except (Exception, SystemExit) as error:
            return failure(error)

        done: list[Scored] = []
        todo = []
        for run, train in zip(self.runs, self.data.trains, strict=True):
            if remark := calling.nothing_to_learn(method, train):
                prior = test.predict(calling.prior(train))
                arrays: Arrays = {key: {} for key in self.diagnostics}
                scores = score(test.truth, prior)
                made = Run(*run.id, "ok", scores, 0.0, remark, arrays or None)
                done.append((made._replace(constant=test.rows_differ), prior))
            else:
                todo.append((run, train))
        for group in [todo] if fits_stacks(method) and todo else [[pair] for pair in todo]:
            done += self._fit(method, group, test, device)
        runs = [run for run, _ in done]
        kept = [(run, predicted) for run, predicted in done if predicted]
        if self.test_rows is None or not kept:
            return Fitted(runs)
        return Fitted(runs, predictions.pack(test.truth, self.test_rows, kept))

    def _fit(
        self, method: Method, group: Sequence[tuple[PlannedRun, Table]], test: TestRows, device: str
    ) -> list[Scored]:
        """After an error, try each half: that isolates one bad run, and eases a lack of memory."""
        started = time.perf_counter()
        try:
            done = list(self._scored(method, group, test, device))
            seconds = round((time.perf_counter() - started) / len(group), 5)
            return [(run._replace(seconds=seconds), predicted) for run, predicted in done]
        except (Exception, SystemExit) as error:
            if len(group) == 1:
                return [(unscored(group[0][0].id, *failure(error)), None)]
        halves = group[: len(group) // 2], group[len(group) // 2 :]
        return [pair for half in halves for pair in self._fit(method, half, test, device)]

    def _scored(
        self, method: Method, group: Sequence[tuple[PlannedRun, Table]], test: TestRows, device: str
    ) -> Iterator[Scored]:
        """Each call gets arrays of its own, so that writing into them reaches no later run."""
        contexts = self._contexts([run for run, _ in group], device)
        trains = [train.take(np.arange(len(train))) for _, train in group]
        predictors = calling.fit(method, trains, contexts)
        for (run, train), context, predictor in zip(group, contexts, predictors, strict=True):
            predicted = test.predict(predictor)
            of_tokens, arrays = diagnose(self.diagnostics, predictor, train, self.data.test)
            scores = score(test.truth, predicted) | of_tokens
            made = Run(*run.id, "ok", scores, arrays=arrays or None, curves=context.curves or None)
            if predicted.is_constant and test.rows_differ:
                made = made._replace(message=CONSTANT, constant=True)
            yield made, predicted

    def _contexts(self, runs: list[PlannedRun], device: str) -> list[Context]:
        tables = copy.deepcopy((self.data.validation, self.upstream, self.unlabelled))
        validation, upstream, unlabelled = tables
        base = Context(0, device, validation, None, self.shared, upstream, unlabelled)
        sources: dict[str | None, Pretrained] = {
            key: Pretrained(safetensors.numpy.load(self.checkpoints[key]), *self.upstream_layout)
            for key in {run.checkpoint for run in runs}
            if key and self.upstream_layout
        }
        return [
            replace(base, seed=run.context_seed, pretrained=sources.get(run.checkpoint), curves={})
            for run in runs
        ]


def failure(error: BaseException) -> Failure:
    if isinstance(error, Unsupported):
        return Failure("unsupported", without_paths(str(error)))
    return Failure("failed", without_paths("".join(traceback.format_exception(error))))
