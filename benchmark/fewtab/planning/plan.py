"""From a request to the list of cells and their runs. All bad input is refused here."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fewtab.config import experiment as experiments
from fewtab.config import groups
from fewtab.config.experiment import Experiment
from fewtab.config.options import Request
from fewtab.core.method import Device
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.loading import Loader
from fewtab.evaluation.metrics import Metric
from fewtab.planning import grouping, methods, metrics, refusals, shards
from fewtab.planning.cells import CellPlanner, PlannedCell
from fewtab.planning.manifest import manifest_of
from fewtab.planning.memory import refuse_what_cannot_fit
from fewtab.planning.methods import ResolvedMethod
from fewtab.planning.outlines import Outline, Outliner
from fewtab.planning.safeguarding import Guard
from fewtab.planning.settings import ResolvedSetting, listed_settings, requested_settings
from fewtab.planning.splits import dataset_names, datasets_of
from fewtab.planning.user_tables import user_tables
from fewtab.plugins import specs
from fewtab.results.cell import Cell
from fewtab.results.schema import Manifest, Results
from fewtab.utils.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    cells: list[PlannedCell]
    #: Those of the request, in its order.
    metrics: list[Metric]
    calibrate: bool

    @property
    def missing(self) -> list[str]:
        """What this machine lacks, each with its fix."""
        runs = (run for planned in self.cells for run in planned.finished.values())
        return list(dict.fromkeys(run.message for run in runs if run.status == "unavailable"))

    def results(self, cells: list[Cell]) -> Results:
        return Results(**dict(self.manifest), cells=cells)


def plan(request: Request, device: Device = "cpu", offline: bool = False) -> Plan:
    """Nothing is fitted or stored. With `offline`, nothing is downloaded."""
    shard = shards.requested(request)
    path = experiments.locate(request.experiment)
    pairs = [name for name, entry in catalogue().items() if entry.is_pair]
    experiment, home = experiments.read(path).with_skips_listed(pairs), path.parent
    loader = Loader(offline)
    named_groups = [source for source in request.datasets if groups.is_group(source)]
    sources = tuple(source for source in request.datasets if not groups.is_group(source))
    request = replace(request, datasets=sources, methods=specs.expand(request.methods))
    request, files = user_tables(experiment, request, home, loader)
    listed = listed_settings(experiment, request.profile, path, loader)
    request = grouping.with_members(request, named_groups, experiment, listed, pairs)
    settings = requested_settings(listed, request)
    planner = CellPlanner(
        experiment, request, metrics.resolve(experiment, request.metrics, home), device
    )

    methods.refuse_unknown_names(experiment, listed, request.methods)
    tables = [(one, methods.for_setting(experiment, one, request, home)) for one in settings]
    refusals.refuse_impossible_tuning(tables)  # a space may be for a setting that is not picked
    tables = [table for table in tables if table[0].picked]
    settings = [setting for setting in settings if setting.picked]
    named = [name for setting in settings for name in setting.listed.datasets]
    for name in (*request.datasets, *named, *_datasets_described(experiment)):
        loader.caption(name)  # which refuses a misspelt one before any is loaded

    _refuse_datasets_of_other_settings(experiment, settings, request)
    refusals.refuse_too_many_runs(planner, tables)
    refusals.warn_of_idle_options(planner, tables)

    division = shards.Division(list(_outlines(planner, tables)), shard.total) if shard else None
    cells, guard = [], Guard(experiment)
    for setting, its_methods in tables:
        repeats = {planner.repeats(method) for method in its_methods}
        for data in datasets_of(experiment, setting, request, loader, guard, repeats):
            for method in _methods_on(data.name, setting, its_methods, planner):
                cells.append(planner.plan(setting, data, method))
    loader.refuse_unknown_columns()
    guard.refuse_unknown_columns(request.safeguards)
    _check_devices(cells, request)
    for planned in cells if request.executor == "local" else ():
        refuse_what_cannot_fit(planned)

    # Claims and figures name the file's own settings, even where the request runs changed ones.
    manifest = manifest_of(experiment, request, listed, settings, planner.metrics, cells, loader)
    manifest.files = files
    asked = [planner.metrics.by_key[key] for key in planner.metrics.requested]
    for metric in asked:
        tasks = {planned.cell.facts["task"] for planned in cells if planned.splits}
        if tasks and not tasks & set(metric.tasks):
            raise InputError(
                f"The metric {metric.name} is for {' and '.join(metric.tasks)} tasks, "
                "and none of these datasets is one."
            )
    if shard and division:
        log.info("This is shard %d of %d in the division %s.", *shard, division.name)
        cells = division.part(cells, shard.number)
    return Plan(manifest, cells, asked, experiment.profile(request.profile).calibrate)


def _methods_on(
    dataset: str, setting: ResolvedSetting, candidates: list[ResolvedMethod], planner: CellPlanner
) -> Iterator[ResolvedMethod]:
    """Yield the methods that run on a dataset in a setting, each with its counts there."""
    request = planner.request
    profile = planner.experiment.profile(request.profile)
    for method in (method for method in candidates if not method.skips(dataset)):
        address = setting.name, dataset, method.name
        skipped = any(one.skip and one.covers(*address) for one in profile.setting_counts)
        if not skipped or (request.methods and method.asked):
            yield replace(method, counts=profile.counts_in(*address, method.counts))


def _outlines(planner: CellPlanner, tables: refusals.Tables) -> Iterator[Outline]:
    """Outline every cell that the request can have on any machine, with or without stand-ins."""
    experiment, request, outliner = planner.experiment, planner.request, Outliner(planner)
    repeats = experiment.profile(request.profile).dataset_repeats
    for setting, its_methods in tables:
        names = dataset_names(experiment, setting, request)
        names += [experiment.stand_ins[name] for name in names if name in experiment.stand_ins]
        for name in dict.fromkeys(names):
            if name in request.datasets or repeats.get(name, 1):
                for method in _methods_on(name, setting, its_methods, planner):
                    yield outliner.outline(setting, name, method)


def _refuse_datasets_of_other_settings(
    experiment: Experiment, settings: list[ResolvedSetting], request: Request
) -> None:
    running = {name for one in settings for name in dataset_names(experiment, one, request)}
    for name in request.datasets if request.settings else ():
        if name not in running:
            raise InputError(
                f"Only other settings of this experiment list {name}. Leave out --setting, or "
                "name one of them."
            )


def _datasets_described(experiment: Experiment) -> list[str]:
    names = [*experiment.design_datasets, *experiment.stand_ins, *experiment.stand_ins.values()]
    names += [*experiment.recodings, *experiment.named()["datasets"]]
    names += [name for claim in experiment.claims for name in (*claim.datasets, *claim.gains)]
    for part in experiment.published:
        names += [name for row in (part.figures | part.not_run).values() for name in row]
    for profile in experiment.profiles.values():
        skipped = (counts.skip for counts in profile.counts.values() if counts.skip != "all")
        names += [*profile.dataset_repeats, *(name for skip in skipped for name in skip)]
        names += [name for part in profile.setting_counts for name in part.datasets]
    rows = (row for part in experiment.published_data for row in part.figures.values())
    return names + [name for row in rows for name in row]


def _check_devices(cells: list[PlannedCell], request: Request) -> None:
    on_cpu = {c.method.name: c for c in cells if c.cell.recipe and c.recipe.device == "cpu"}
    for name, planned in on_cpu.items():
        if "cpu" not in planned.loaded.code.devices:
            raise InputError(f"{name} runs only on CUDA, and this command uses the CPU.")
    if request.device == "cuda" and on_cpu:
        log.info("These methods have no CUDA path, and run on the CPU: %s.", ", ".join(on_cpu))
