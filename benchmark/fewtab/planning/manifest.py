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
from fewtab.planning.settings import ResolvedSetting
from fewtab.plugins import specs
from fewtab.results import locating
from fewtab.results.rescoring import stored_metrics
from fewtab.results.schema import Heading, Manifest

log = logging.getLogger(__name__)


def manifest_of(
    experiment: Experiment,
    request: Request,
    settings: list[ResolvedSetting],
    metrics: PlannedMetrics,
    cells: list[PlannedCell],
    loader: Loader,
) -> Manifest:
    headings = {setting.name: _heading(experiment, setting, metrics) for setting in settings}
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
    manifest.experiment = locating.name_for(manifest, request.experiment, request.results)
    if manifest.experiment != name:
        log.info("Another experiment is named %s. This one is %s.", name, manifest.experiment)
    return manifest


def _heading(experiment: Experiment, setting: ResolvedSetting, metrics: PlannedMetrics) -> Heading:
    listed = setting.listed
    with_samples = [(name, experiment.stand_ins.get(name)) for name in listed.datasets]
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
