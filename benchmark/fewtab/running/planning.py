"""From a request to the list of cells and their runs. All bad input is refused here."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from fewtab import experiment as experiments
from fewtab import specs
from fewtab.datasets.catalogue import lookup
from fewtab.datasets.dataset import Dataset
from fewtab.datasets.loading import Loader
from fewtab.errors import Unavailable
from fewtab.experiment import Description, Experiment, Profile, Setting
from fewtab.hashing import digest, stream
from fewtab.method import pretrains
from fewtab.protocols.fewshot import FewShotSplit
from fewtab.protocols.settings import FewShot
from fewtab.protocols.split import Split
from fewtab.protocols.supervised import SupervisedSplit
from fewtab.results import Cell, Heading, Results, Run
from fewtab.running import entrants, keys, machine
from fewtab.running.entrants import Entrant
from fewtab.running.jobs import Ticket
from fewtab.running.privacy import without_paths
from fewtab.running.request import Request, profile_named, settings_for

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Work:
    """A cell and the runs that are asked of it. Those that are settled gather in `runs`."""

    cell: Cell
    entrant: Entrant
    tickets: list[Ticket]
    split: Split | None = None
    #: For each checkpoint's key, the seed that it stands under and its random stream.
    pretrainings: dict[str, tuple[int, int]] = field(default_factory=dict)
    runs: dict[tuple[int, int], Run] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return digest(self.cell.dataset, self.cell.split, self.cell.made_by)

    @property
    def todo(self) -> list[Ticket]:
        return [ticket for ticket in self.tickets if ticket[:2] not in self.runs]

    def settle(self, runs: list[Run]) -> None:
        self.runs |= {run[:2]: run for run in runs}


@dataclass(frozen=True)
class Plan:
    frame: Results  # with no cells
    work: list[Work]
    devices: list[str]


@dataclass(frozen=True)
class Slot:
    """A dataset under a setting: its split, or the reason why it cannot be had."""

    name: str
    dataset: Dataset | None = None
    split: Split | None = None
    missing: str | None = None


def plan(request: Request, offline: bool = False) -> Plan:
    path = experiments.locate(request.experiment)
    experiment = experiments.read(path)
    profile = profile_named(experiment, request.profile)
    settings = settings_for(experiment, request)
    devices = machine.devices(request.device)

    entrants.refuse_unknown_names(experiment)
    lineups = [_lineup(experiment, setting, request, path.parent) for setting in settings]
    for setting in settings:
        for name in (*setting.datasets, *request.datasets):
            lookup(name)

    loader = Loader(offline)
    work = [
        _work(setting, slot, entrant, profile, request, devices[0].partition(":")[0])
        for setting, lineup in zip(settings, lineups, strict=True)
        for slot in _slots(experiment, setting, profile, request, loader)
        for entrant in lineup
    ]
    missing = [item.runs[0, 0].message for item in work if item.runs]
    for reason in dict.fromkeys(missing):
        log.warning("%s", reason)
    return Plan(_frame(experiment, settings, request, work), work, devices)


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


def _slots(
    experiment: Experiment, setting: Setting, profile: Profile, request: Request, loader: Loader
) -> Iterator[Slot]:
    for name in dict.fromkeys(request.datasets or setting.datasets):
        try:
            yield _slot(name, setting, profile, loader)
        except Unavailable as error:
            if request.datasets:
                raise
            yield Slot(name, missing=without_paths(str(error)))
            if name in experiment.stand_ins:
                try:
                    yield _slot(experiment.stand_ins[name], setting, profile, loader)
                except Unavailable:
                    continue


def _slot(name: str, setting: Setting, profile: Profile, loader: Loader) -> Slot:
    dataset, protocol = loader.load(name), setting.protocol
    if isinstance(protocol, FewShot):
        other = loader.load(protocol.upstream) if protocol.upstream else None
        return Slot(name, dataset, FewShotSplit(dataset, protocol, profile.test_rows, other))
    return Slot(name, dataset, SupervisedSplit(dataset, protocol, profile.test_rows))


def _work(
    setting: Setting, slot: Slot, entrant: Entrant, profile: Profile, request: Request, device: str
) -> Work:
    method, split = entrant.method, slot.split
    cell = Cell(dataset=slot.name, setting=setting.label, method=entrant.name)
    cell.reference = bool(method and method.trains_on != "train")
    cell.seedless = cell.reference or bool(
        method and method.deterministic and not (split and split.seeds_draw_rows)
    )
    seeds = 1 if cell.seedless else request.seeds or profile.seeds
    few = isinstance(setting.protocol, FewShot) and not cell.reference
    places = list(product(range(seeds), range((request.subsets or profile.subsets) if few else 1)))

    if not (method and split and slot.dataset):
        work = Work(cell, entrant, [Ticket(*place, 0, None) for place in places])
        reason = slot.missing or entrant.unavailable or ""
        work.settle([Run(*place, "unavailable", {}, 0.0, reason) for place in places])
        return work

    transfers = pretrains(method) and split.upstream_key is not None
    cell.made_by = keys.made_by(
        method,
        entrant.dependencies,
        base_seed=request.base_seed,
        device=device if "torch" in entrant.dependencies.libraries else "cpu",
        shared_pretraining=transfers and profile.shared_pretraining,
    )
    cell.split, cell.sizes, cell.task = split.key, split.sizes, slot.dataset.target.task
    cell.sample, cell.warnings = slot.dataset.sample, list(slot.dataset.warnings)
    cell.departures = list(entrant.departures)

    work = Work(cell, entrant, [], split)
    where = {"base": request.base_seed, "dataset": slot.name}
    checkpoints: dict[int, str] = {}
    for seed in range(seeds if transfers else 0):
        own = 0 if profile.shared_pretraining else seed
        draws = stream(**where, stage="pretrain", seed=own)
        shared = split.shared if method.knows_shared else ()
        checkpoints[seed] = keys.checkpoint_key(
            method, cell.made_by, split.upstream_key, shared, draws
        )
        work.pretrainings[checkpoints[seed]] = own, draws
    work.tickets = [
        Ticket(seed, subset, stream(**where, seed=seed, subset=subset), checkpoints.get(seed))
        for seed, subset in places
    ]
    return work


def _frame(
    experiment: Experiment, settings: list[Setting], request: Request, work: list[Work]
) -> Results:
    headings = {}
    for setting in settings:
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
    paper = profile_named(experiment, "paper")
    return Results(
        experiment=experiments.name_of(request.experiment),
        profile=request.profile,
        description=Description(**experiment.model_dump(include=set(Description.model_fields))),
        paper_counts=(paper.seeds, paper.subsets),
        settings=headings,
        datasets={name: (lookup(name).title, lookup(name).credit) for name in names},
    )
