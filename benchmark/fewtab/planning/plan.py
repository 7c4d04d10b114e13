"""From a request to the list of cells and their runs. All bad input is refused here."""

from dataclasses import dataclass
from pathlib import Path

from fewtab.config import experiment as experiments
from fewtab.config.experiment import Description, Experiment, Setting
from fewtab.config.options import Request, filled, profile_named, settings_for
from fewtab.datasets.loading import Loader
from fewtab.execution.executors import ray as cluster
from fewtab.planning import methods as entrants
from fewtab.planning.cells import Work, work_for
from fewtab.planning.methods import Entrant
from fewtab.planning.splits import slots
from fewtab.planning.user_tables import own_tables
from fewtab.plugins import specs
from fewtab.protocols.settings import FewShot
from fewtab.results import provenance
from fewtab.results.schema import Heading, Results


@dataclass(frozen=True)
class Plan:
    frame: Results  # with no cells
    work: list[Work]
    devices: list[str]
    calibrate: bool

    @property
    def missing(self) -> list[str]:
        """What this machine lacks, with each mend."""
        runs = (run for item in self.work for run in item.runs.values())
        return list(dict.fromkeys(run.message for run in runs if run.status == "unavailable"))


def plan(request: Request, offline: bool = False) -> Plan:
    path = experiments.locate(request.experiment)
    experiment = experiments.read(path)
    request, own = own_tables(experiment, request, path.parent)
    settings = settings_for(experiment, request)
    devices = (cluster if request.executor == "ray" else provenance).devices(request.device)

    entrants.refuse_unknown_names(experiment, request.methods)
    lineups = [_lineup(experiment, setting, request, path.parent) for setting in settings]
    names = [*request.datasets, *(name for setting in settings for name in setting.datasets)]
    names += experiment.design_datasets
    names += [name for claim in experiment.claims for name in (*claim.datasets, *claim.gains)]
    names += [name for one in experiment.published for row in one.figures.values() for name in row]
    loader = Loader(offline, own)
    for name in names:
        loader.caption(name)

    work = [
        work_for(experiment, setting, slot, entrant, request, devices[0].partition(":")[0])
        for setting, lineup in zip(settings, lineups, strict=True)
        for slot in slots(experiment, setting, request, loader)
        for entrant in lineup
    ]
    loader.refuse_unknown_columns()
    frame = _frame(experiment, settings, request, work, loader)
    return Plan(frame, work, devices, profile_named(experiment, request.profile).calibrate)


def _lineup(
    experiment: Experiment, setting: Setting, request: Request, home: Path
) -> list[Entrant]:
    listed = () if request.methods else setting.methods
    listed += experiment.references if isinstance(setting.protocol, FewShot) else ()
    lineup = [
        entrants.enter(text, experiment, request.profile, folder, named)
        for texts, folder, named in [(request.methods, Path(), True), (listed, home, False)]
        for text in texts
    ]
    entrants.refuse_ambiguous_names(lineup)
    return list({entrant.name: entrant for entrant in lineup}.values())


def _frame(
    experiment: Experiment,
    settings: list[Setting],
    request: Request,
    work: list[Work],
    loader: Loader,
) -> Results:
    headings = {}
    # Claims and figures name the file's own settings, even where the request runs changed ones.
    for setting in (*(filled(experiment, own) for own in experiment.settings), *settings):
        methods = [specs.parse(text).name for text in (*setting.methods, *experiment.references)]
        datasets = [
            n for name in setting.datasets for n in (name, experiment.stand_ins.get(name)) if n
        ]
        headings[setting.label] = Heading(
            protocol=setting.protocol.model_dump(mode="json"),
            metric=setting.metric,
            compare_to=setting.compare_to,
            methods=methods,
            datasets=datasets,
        )
    names = [name for heading in headings.values() for name in heading.datasets]
    names += [item.cell.dataset for item in work]
    latest: dict[str, dict[str, str]] = {}
    for cell in (item.cell for item in work if item.cell.split):
        if loader.load(cell.dataset).own:
            latest.setdefault(cell.setting, {})[cell.dataset] = cell.split
    paper = profile_named(experiment, "paper")
    return Results(
        experiment=experiments.name_of(request.experiment),
        profile=request.profile,
        description=Description(**experiment.model_dump(include=set(Description.model_fields))),
        paper_counts=(paper.seeds, paper.subsets),
        settings=headings,
        latest_splits=latest,
        datasets={name: loader.caption(name) for name in names},
    )
