"""Running an experiment: plan, resume, compute, store."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from fewtab.config.options import Request
from fewtab.core.failures import debugging
from fewtab.evaluation.metrics import Metric
from fewtab.execution import revalidation
from fewtab.execution.devices import Devices, devices_for
from fewtab.execution.executors.base import Executor
from fewtab.execution.executors.in_process import InProcess
from fewtab.execution.executors.ray import Cluster
from fewtab.execution.recording import Recorder
from fewtab.execution.scheduler import Scheduler
from fewtab.nn.native import building
from fewtab.planning import pairing, resume
from fewtab.planning.cells import PlannedCell
from fewtab.planning.plan import Plan, plan
from fewtab.plugins import inputs, notebooks
from fewtab.results import local
from fewtab.results.merging import contradict
from fewtab.results.rescoring import with_loaded_metrics
from fewtab.results.schema import Results
from fewtab.results.store import Store
from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 20


class Outcome(NamedTuple):
    results: Results  # all that is stored, not only what was asked for
    asked: Results
    failed: int  # failed runs among those asked for, plus users' metrics that raised
    metrics: list[Metric]  # the metrics that the request named, in order


class Prepared(NamedTuple):
    plan: Plan
    store: Store
    devices: Devices
    #: For each user's metric that raised, the traceback.
    errors: dict[str, str]
    #: The read-only results that a user's own runs in the arena are rated against.
    baselines: Results | None


def prepare(request: Request, offline: bool = False) -> Prepared:
    """Plan a request, and mark stored and cached runs as finished. No stored result changes."""
    if request.revalidate and (request.fresh or request.replace):
        raise InputError("--revalidate keeps stored runs. Leave out --fresh and --replace.")
    if request.pdb and (request.executor == "ray" or (request.jobs or 1) > 1):
        raise InputError("--pdb runs in this one process. Leave out --jobs and --executor.")
    devices = devices_for(request)
    planned = plan(request, "cpu" if devices.names == ["cpu"] else "cuda", offline)
    if request.pdb:
        _refuse_outdated_imports(planned)
    store = Store(request.results, planned.manifest.experiment, request.profile)
    prepared = Prepared(planned, store, devices, {}, local.baselines(planned.manifest, store.root))
    stored = store.read()  # read now, so that a damaged file is reported before any work
    cells = local.on_top_of(prepared.baselines, stored or planned.results([])).cells
    resume.note_changed_inputs(planned.cells, cells)
    if not request.fresh:
        resume.resume(planned.cells, cells, store, prepared.errors, request)
        if not request.revalidate:
            resume.explain(planned.cells, cells)
    if not (request.revalidate or request.searching):
        pairing.warn_of_unpaired(planned.cells, cells)
    return prepared


def _refuse_outdated_imports(planned: Plan) -> None:
    """Raise if a notebook's class uses a module that was edited after it was imported.

    The class would run the old code, and its runs would be stored under the new code's key.
    """
    for loaded in (cell.method.loaded for cell in planned.cells):
        if loaded and loaded.dependencies.in_memory:
            for path in notebooks.edited_since_import(loaded.dependencies):
                raise InputError(f"{path.name} was edited after it was imported. Reload it.")


def run(request: Request) -> Outcome:
    with debugging(request.pdb):
        return _run(request)


def _run(request: Request) -> Outcome:
    prepared = prepare(request)
    planned, store, _, errors, baselines = prepared
    for reason in planned.missing:
        log.warning("%s", reason)
    if request.revalidate:
        return _revalidate(prepared, request)
    # `--replace` leaves a reference row alone unless the command names it.
    replaced = {
        cell.cell.address for cell in planned.cells if request.replace and cell.method.asked
    }

    def save() -> Results:
        cells = [cell.so_far() for cell in planned.cells]
        return store.add(planned.results(cells), replaced, request.fresh)

    results = save()  # save now, so that an unwritable folder is reported before any work
    unfinished = [cell for cell in planned.cells if cell.todo]
    todo = sum(len(cell.todo) for cell in unfinished)
    log.info("%d runs to make.", todo)
    if todo:
        try:
            _compute(prepared, request, Recorder(errors), save)
        finally:
            results = save()
    results = local.on_top_of(baselines, results)
    _log_unsettled(unfinished)
    if not request.fresh:
        _log_new_versions(unfinished, results)
    # Other methods in the table get the call's metrics too, from their predictions.
    asked_for = {results.key_of(metric.name): metric for metric in planned.metrics}
    results = with_loaded_metrics(results, asked_for, errors)
    for name, text in errors.items():
        log.error("The metric %s failed:\n%s", name, text)
    asked = planned.results([cell.so_far() for cell in planned.cells])
    failed = sum(map(_log_failures, planned.cells)) + len(errors)
    return Outcome(results, asked, failed, planned.metrics)


def _revalidate(prepared: Prepared, request: Request) -> Outcome:
    """Rerun a sample of each stale cell, and store the cells whose sample agrees."""
    planned, store = prepared.plan, prepared.store
    if (stored := store.read()) is None:
        raise InputError(f"{store.folder} holds no results to revalidate.")
    samples = revalidation.samples([cell for cell in planned.cells if cell.todo], stored.cells)
    sampled = replace(planned, cells=[sample.planned for sample in samples])
    log.info("%d runs to make again.", sum(len(cell.runs) for cell in sampled.cells))
    if samples:
        recorder = Recorder(prepared.errors, resumable=False)
        _compute(prepared._replace(plan=sampled), request, recorder, lambda: None)
    cells, disagreed = revalidation.agreeing(samples)
    asked = planned.results(cells)
    results = local.on_top_of(prepared.baselines, store.add(asked) if cells else stored)
    return Outcome(results, asked, disagreed, planned.metrics)


def _compute(
    prepared: Prepared, request: Request, recorder: Recorder, save: Callable[[], object]
) -> None:
    workers = _executor(prepared, request)
    saved = time.monotonic()

    def save_when_due() -> None:
        nonlocal saved
        if time.monotonic() - saved > SECONDS_BETWEEN_SAVES:
            save()
            saved = time.monotonic()

    try:
        Scheduler(prepared.plan, request, workers, recorder).run(save_when_due)
    finally:
        workers.close()


def _executor(prepared: Prepared, request: Request) -> Executor:
    import loky

    from fewtab.execution.executors.local import Workers

    cells, devices = [cell for cell in prepared.plan.cells if cell.todo], prepared.devices
    if request.executor == "ray":
        return Cluster([cell.method for cell in cells], request.jobs)
    if any(cell.loaded.code.uses_nn and cell.recipe.device == "cpu" for cell in cells):
        building.library()  # build here, so that it compiles once and warns once
    if devices.remark and any("cuda" in cell.loaded.code.devices for cell in cells):
        log.info("%s", devices.remark)
    if request.pdb:
        return InProcess(devices.names[0])
    cores = request.jobs or loky.cpu_count(only_physical_cores=True)
    return Workers(["cpu"] * cores + [name for name in devices.names if name != "cpu"])


def _log_unsettled(made: list[PlannedCell]) -> None:
    names: dict[str, list[str]] = {}
    for cell in (planned.cell for planned in made):
        for name in (name for name, state in cell.inputs.items() if state == inputs.UNSETTLED):
            names.setdefault(cell.method, []).append(name)
    for method, unsettled in names.items():
        log.warning(
            "While %s ran, %s changed. The next command will make those runs again.",
            *(method, inputs.described(unsettled)),
        )


def _log_new_versions(made: list[PlannedCell], results: Results) -> None:
    by_address = {planned.cell.address: planned for planned in made}
    for old in results.cells:
        new = by_address.get(old.address)
        if not new or new.cell.key != old.key or new.method.changes(old.inputs):
            continue
        if contradict(old.runs, new.finished.values()):
            log.warning(
                "%s on %s (%s) was run again, and scored differently, as it may on another "
                "processor. Both results are kept.",
                *(old.method, old.dataset, old.setting),
            )


def _log_failures(planned: PlannedCell) -> int:
    messages = Counter(run.message for run in planned.finished.values() if run.status == "failed")
    if messages:
        dataset, setting, method = planned.cell.address
        counts = f"{messages.total()} of {len(planned.runs)} runs"
        first = next(iter(messages))
        log.error("%s of %s on %s (%s) failed:\n%s", counts, method, dataset, setting, first)
    return messages.total()
