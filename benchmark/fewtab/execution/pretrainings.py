"""Carrying out pre-training jobs in a worker, as one stack where the method can."""

import copy
import time
from collections.abc import Sequence

import safetensors.numpy

from fewtab.core import calling
from fewtab.core.failures import stop_if_debugging
from fewtab.core.method import Context
from fewtab.execution.declining import failure_in_pretraining
from fewtab.execution.jobs import Failure, PretrainJob, grouped
from fewtab.results.runs import Checkpoint


def pretrain(jobs: Sequence[PretrainJob], device: str) -> list[Checkpoint | Failure]:
    """Run pre-training jobs. They must all have the same method and parameters."""
    done: dict[int, Checkpoint | Failure] = {}
    for group in grouped(jobs, _shape):
        done.update(zip(map(id, group), _pretrain(group, device), strict=True))
    return [done[id(job)] for job in jobs]


def _shape(job: PretrainJob) -> object:
    table = job.upstream
    return table.columns, table.target, len(table), len(job.validation), job.shared


def _pretrain(jobs: Sequence[PretrainJob], device: str) -> list[Checkpoint | Failure]:
    """Pre-train a group of jobs, and retry each half after an error.

    Halving isolates one bad job, and needs less memory.
    """
    try:
        method = jobs[0].method()
        # Each call gets its own copy of the arrays, so writing into them affects no other call.
        tables = [copy.deepcopy((job.upstream, job.validation)) for job in jobs]
        contexts = [
            Context(job.seed, device, validation, shared=job.shared)
            for job, (_, validation) in zip(jobs, tables, strict=True)
        ]
        started = time.perf_counter()
        with calling.spare_threads(jobs[0].spare_threads):
            states = calling.pretrain_many(method, [upstream for upstream, _ in tables], contexts)
        contents = list(map(safetensors.numpy.save, states))
        seconds = (time.perf_counter() - started) / len(jobs)
        return [
            Checkpoint(content, seconds, context.curves or None)
            for content, context in zip(contents, contexts, strict=True)
        ]
    except (Exception, SystemExit) as error:
        stop_if_debugging(error)
        if len(jobs) == 1:
            return [failure_in_pretraining(error, jobs[0])]
    middle = len(jobs) // 2
    return _pretrain(jobs[:middle], device) + _pretrain(jobs[middle:], device)
