"""Running an experiment: plan, resume, work, store."""

import logging
import time
from collections import Counter
from typing import NamedTuple

from fewtab.config.options import Request
from fewtab.execution.executors.base import Executor
from fewtab.execution.executors.ray import Cluster
from fewtab.execution.scheduler import Scheduler
from fewtab.nn.native import building
from fewtab.planning.cells import Work
from fewtab.planning.plan import Plan, plan
from fewtab.planning.resume import resume
from fewtab.results import store
from fewtab.results.runs import Run
from fewtab.results.schema import UNFINISHED, Results

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 20


class Outcome(NamedTuple):
    results: Results  # all that is stored, not only what was asked for
    asked: Results
    failed: int  # among the runs that were asked for


def prepare(request: Request, offline: bool = False) -> Plan:
    """The plan, with all that need not be computed already settled. It changes no result."""
    planned = plan(request, offline)
    stored = store.read(store.path_of(request.results, planned.frame.experiment, request.profile))
    if not request.fresh:
        resume(planned.work, stored)
    return planned


def run(request: Request) -> Outcome:
    planned = prepare(request)
    for reason in planned.missing:
        log.warning("%s", reason)
    results = _save(planned, request)  # a folder that cannot be written shows before any work
    todo = sum(len(item.todo) for item in planned.work)
    log.info("%d runs to make.", todo)
    if todo:
        try:
            _compute(planned, request)
        finally:
            results = _save(planned, request)
    return Outcome(results, _so_far(planned), sum(map(_log_failures, planned.work)))


def _executor(planned: Plan, request: Request) -> Executor:
    import loky

    from fewtab.execution.executors.local import Workers

    entrants, devices = [item.entrant for item in planned.work if item.todo], planned.devices
    if request.executor == "ray":
        return Cluster(entrants, request.jobs)
    if devices == ["cpu"] and any(building.__name__ in own.dependencies.code for own in entrants):
        building.library()  # here, so that it is built once and a missing compiler is said once
    count = request.jobs or (
        loky.cpu_count(only_physical_cores=True) if devices == ["cpu"] else len(devices)
    )
    return Workers([devices[i % len(devices)] for i in range(count)])


def _compute(planned: Plan, request: Request) -> None:
    workers = _executor(planned, request)
    saved = time.monotonic()

    def save_when_due() -> None:
        nonlocal saved
        if time.monotonic() - saved > SECONDS_BETWEEN_SAVES:
            _save(planned, request)
            saved = time.monotonic()

    try:
        Scheduler(planned, request, workers).run(save_when_due)
    finally:
        workers.close()


def _save(planned: Plan, request: Request) -> Results:
    path = store.path_of(request.results, planned.frame.experiment, request.profile)
    return store.add(path, _so_far(planned))


def _so_far(planned: Plan) -> Results:
    cells = [
        item.cell.model_copy(
            update={
                "runs": [
                    item.runs.get(ticket[:2]) or Run(*ticket[:2], "failed", {}, 0.0, UNFINISHED)
                    for ticket in item.tickets
                ]
            }
        )
        for item in planned.work
    ]
    return planned.frame.model_copy(update={"cells": cells})


def _log_failures(item: Work) -> int:
    messages = Counter(run.message for run in item.runs.values() if run.status == "failed")
    if messages:
        dataset, setting, method = item.cell.address
        counts = f"{messages.total()} of {len(item.tickets)} runs"
        log.error(
            "%s of %s on %s (%s) failed:\n%s",
            counts,
            method,
            dataset,
            setting,
            next(iter(messages)),
        )
    return messages.total()
