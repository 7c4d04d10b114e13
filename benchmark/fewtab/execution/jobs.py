"""The work that a worker does. A job carries all that it needs, and touches no file."""

import copy
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from fewtab.core.calling import contiguous, nothing_to_learn, prior, seed_globals
from fewtab.core.method import Context, Method, Predictor, Pretrained, fits_stacks
from fewtab.core.table import Column, Table, Target
from fewtab.evaluation.diagnostics import observe
from fewtab.evaluation.scoring import scorer
from fewtab.planning.freshness import method_dependencies
from fewtab.plugins import registry
from fewtab.plugins.sources import Dependencies
from fewtab.plugins.specs import Spec
from fewtab.protocols.base import Material
from fewtab.results.runs import Run, Status
from fewtab.utils.errors import Unsupported
from fewtab.utils.privacy import without_paths


class Failure(NamedTuple):
    status: Status
    message: str


class Checkpoint(NamedTuple):
    content: bytes  # safetensors
    seconds: float


class Ticket(NamedTuple):
    """A run to make: its coordinates, its random stream, and the key of its checkpoint."""

    seed: int
    subset: int
    stream: int
    checkpoint: str | None


@dataclass(frozen=True)
class Job:
    spec: Spec
    dependencies: Dependencies
    shared: tuple[str, ...]

    def method(self) -> Method:
        method, module = registry.load(self.spec)
        if method_dependencies(method, module) != self.dependencies:
            raise RuntimeError(
                "the worker has other code or libraries than the plan. "
                "They were edited while the command ran, or its node has other versions"
            )
        if "torch" in self.dependencies.libraries:
            # With more threads, sums would round differently for each number of workers.
            import_module("torch").set_num_threads(1)
        return method


@dataclass(frozen=True)
class PretrainJob(Job):
    upstream: Table
    validation: Table
    stream: int

    def __call__(self, device: str) -> Checkpoint | Failure:
        try:
            method = self.method()
            shared = self.shared if method.knows_shared else ()
            context = Context(self.stream, device, self.validation, shared=shared)
            seed_globals(self.stream)
            started = time.perf_counter()
            arrays = contiguous(method.pretrain(self.upstream, context))
            return Checkpoint(safetensors.numpy.save(arrays), time.perf_counter() - started)
        except (Exception, SystemExit) as error:
            return failure(error)


@dataclass(frozen=True)
class FitJob(Job):
    tickets: list[Ticket]
    material: Material
    checkpoints: dict[str, bytes]
    upstream_layout: tuple[tuple[Column, ...], Target] | None
    probes: tuple[dict[str, Any], ...] = ()

    def __call__(self, device: str) -> list[Run] | Failure:
        try:
            method = self.method()
            if reason := method.unsupported(self.material.trains[0]):
                raise Unsupported(reason)
            score = scorer(self.material.test, method.rowwise)
        except (Exception, SystemExit) as error:
            return failure(error)

        runs: list[Run] = []
        todo = []
        for ticket, train in zip(self.tickets, self.material.trains, strict=True):
            if remark := nothing_to_learn(method, train):
                runs.append(Run(*ticket[:2], "ok", score(prior(train)), 0.0, remark))
            else:
                todo.append((ticket, train))
        groups = [todo] if fits_stacks(method) and todo else [[pair] for pair in todo]
        return runs + [run for group in groups for run in self._fit(method, group, score, device)]

    def _fit(
        self,
        method: Method,
        group: Sequence[tuple[Ticket, Table]],
        score: Callable[[Predictor], dict[str, float]],
        device: str,
    ) -> list[Run]:
        """After an error, try each half: that isolates one bad run, and eases a lack of memory."""
        started = time.perf_counter()
        try:
            found = [
                (score(predict), *observe(self.probes, predict, self.material))
                for predict in self._predictors(method, group, device)
            ]
            seconds = round((time.perf_counter() - started) / len(group), 5)
            return [
                Run(*ticket[:2], "ok", scores | more, seconds, "", arrays or None)
                for (ticket, _), (scores, more, arrays) in zip(group, found, strict=True)
            ]
        except (Exception, SystemExit) as error:
            if len(group) == 1:
                status, message = failure(error)
                return [Run(*group[0][0][:2], status, {}, 0.0, message)]
        halves = group[: len(group) // 2], group[len(group) // 2 :]
        return [run for half in halves for run in self._fit(method, half, score, device)]

    def _predictors(
        self, method: Method, group: Sequence[tuple[Ticket, Table]], device: str
    ) -> Iterator[Predictor]:
        """Each call gets arrays of its own, so that writing into them reaches no later run."""
        validation = copy.deepcopy(self.material.validation)
        base = Context(0, device, validation, shared=self.shared)
        sources: dict[str | None, Pretrained] = {
            key: Pretrained(safetensors.numpy.load(self.checkpoints[key]), *self.upstream_layout)
            for key in {ticket.checkpoint for ticket, _ in group}
            if key and self.upstream_layout
        }
        contexts = [
            replace(base, seed=t.stream, pretrained=sources.get(t.checkpoint)) for t, _ in group
        ]
        seed_globals(contexts[0].seed)
        yield from method.fit_many(
            [train.take(np.arange(len(train))) for _, train in group], contexts
        )


def failure(error: BaseException) -> Failure:
    if isinstance(error, Unsupported):
        return Failure("unsupported", without_paths(str(error)))
    return Failure("failed", without_paths("".join(traceback.format_exception(error))))
