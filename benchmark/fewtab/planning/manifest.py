"""What a plan stores about its experiment, so that a report needs nothing else."""

import logging

from fewtab.config import experiment as experiments
from fewtab.config.description import Description
from fewtab.config.experiment import Experiment
from fewtab.config.options import Request
from fewtab.config.scope import Scope
from fewtab.datasets.loading import Loader
from fewtab.planning.cells import PlannedCell
from fewtab.planning.metrics import PlannedMetrics
from fewtab.planning.settings import ON_VALIDATION, ResolvedSetting
from fewtab.plugins import specs
from fewtab.results import local, locating
from fewtab.results.rescoring import stored_metrics
from fewtab.results.schema import Heading, Manifest

log = logging.getLogger(__name__)


def manifest_of(
    experiment: Experiment,
    request: Request,
    listed: list[ResolvedSetting],
    requested: list[ResolvedSetting],
    metrics: PlannedMetrics,
    cells: list[PlannedCell],
    loader: Loader,
) -> Manifest:
    headings = {one.name: _heading(experiment, one, metrics) for one in (*listed, *requested)}
    names = [name for heading in headings.values() for name in heading.datasets]
    names += [planned.cell.dataset for planned in cells]
    latest_splits: dict[str, dict[str, str]] = {}
    for planned in cells:
        if planned.splits and planned.splits[0].dataset.own:
            cell = planned.cell
            latest_splits.setdefault(cell.setting, {})[cell.dataset] = cell.split
    paper, name = experiment.profile("paper"), experiments.name_of(request.experiment)
    manifest = Manifest(
        experiment=name,
        profile=request.profile,
        source=locating.source_of(request.experiment, request.results),
        description=_description(experiment, metrics),
        paper_counts=(paper.seeds, paper.subsets),
        paper_repeats=paper.repeats or 1,
        scope=Scope.of(experiment.profile(request.profile)),
        settings=headings,
        datasets={name: loader.caption(name) for name in names},
        latest_splits=latest_splits,
        metrics=stored_metrics(metrics.by_key),
    )
    reference, as_listed = request.experiment, _is_as_listed(experiment, request, listed, requested)
    if not request.searching and local.belongs_apart(manifest, request.results, as_listed):
        reference = name = local.LOCAL
        log.info("These runs are stored apart from fewtab's own, in %s.", request.results / name)
    manifest.experiment = locating.name_for(manifest, reference, request.results)
    if manifest.experiment != name:
        log.info("Another experiment is named %s. This one is %s.", name, manifest.experiment)
    return manifest


def _is_as_listed(
    experiment: Experiment,
    request: Request,
    listed: list[ResolvedSetting],
    requested: list[ResolvedSetting],
) -> bool:
    """Say whether a request has only methods, datasets and settings that the experiment lists."""
    texts = {text for one in listed for text in (*one.listed.methods, *experiment.references)}
    methods = [*map(specs.parse, texts)]
    return (
        all(specs.parse(text) in methods for text in request.methods)
        and {*request.datasets} <= {name for one in listed for name in one.listed.datasets}
        and {one.name.removesuffix(ON_VALIDATION) for one in requested} <= {o.name for o in listed}
        and not (request.metrics or request.base_seed or request.match)
    )


def _heading(experiment: Experiment, setting: ResolvedSetting, metrics: PlannedMetrics) -> Heading:
    listed, names = setting.listed, setting.listed.datasets
    if setting.resolved.on_validation and experiment.design_datasets:  # no held-out task is due
        names = tuple(name for name in names if name in experiment.design_datasets)
    with_samples = [(name, experiment.stand_ins.get(name)) for name in names]
    return Heading(
        protocol=setting.resolved.parameters,
        support_sets=setting.protocol.support_sets,
        metric=metrics.name_of(listed.metric),
        compare_to=listed.compare_to,
        methods=[specs.parse(text).name for text in (*listed.methods, *experiment.references)],
        datasets=[name for pair in with_samples for name in pair if name],
    )


def _description(experiment: Experiment, metrics: PlannedMetrics) -> Description:
    """Copy the description, with a metric's name wherever the file has `file.py:Name`."""
    fields = experiment.model_dump(include=set(Description.model_fields))
    for part in (*fields["claims"], *fields["questions"], *fields["figures"]):
        if part.get("metric"):
            part["metric"] = metrics.name_of(part["metric"])
    return Description(**fields)
