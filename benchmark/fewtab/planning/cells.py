"""One cell of a plan: its runs, their random streams, and all that makes them."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

from fewtab.config.experiment import Experiment, Setting
from fewtab.config.figures import Probed
from fewtab.config.options import Request, profile_named
from fewtab.core.method import pretrains
from fewtab.execution.jobs import Ticket
from fewtab.planning import freshness
from fewtab.planning.methods import Entrant
from fewtab.planning.splits import Slot
from fewtab.plugins import sources
from fewtab.protocols.base import Split
from fewtab.protocols.settings import FewShot
from fewtab.results.runs import Run
from fewtab.results.schema import Cell
from fewtab.utils.hashing import digest, stream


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
    tuning_stream: int = 0

    @property
    def tuning(self) -> dict[str, Any]:
        return self.cell.made_by.get("tuning", {})

    @property
    def cuda(self) -> bool:
        return bool(self.cell.made_by["conditions"]["device"] == "cuda")

    @property
    def probes(self) -> tuple[dict[str, Any], ...]:
        return tuple(self.cell.made_by.get("figures", {}).values())

    @property
    def todo(self) -> list[Ticket]:
        return [ticket for ticket in self.tickets if ticket[:2] not in self.runs]

    def settle(self, runs: list[Run]) -> None:
        self.runs |= {run[:2]: run for run in runs}


def work_for(
    experiment: Experiment,
    setting: Setting,
    slot: Slot,
    entrant: Entrant,
    request: Request,
    device: str,
) -> Work:
    profile = profile_named(experiment, request.profile)
    method, split, few_shot = entrant.method, slot.split, isinstance(setting.protocol, FewShot)
    protocol = setting.protocol.model_dump(mode="json")
    cell = Cell(dataset=slot.name, setting=setting.label, method=entrant.name, protocol=protocol)
    cell.reference = bool(method and method.trains_on != "train")
    cell.seedless = cell.reference or bool(
        method and method.deterministic and not (split and split.seeds_draw_rows)
    )
    seeds = 1 if cell.seedless else request.seeds or entrant.counts.seeds or profile.seeds
    subsets = request.subsets or entrant.counts.subsets or profile.subsets
    places = list(product(range(seeds), range(subsets if few_shot and not cell.reference else 1)))

    if not (method and split and slot.dataset):
        work = Work(cell, entrant, [Ticket(*place, 0, None) for place in places])
        reason = slot.missing or entrant.unavailable or ""
        work.settle([Run(*place, slot.status, {}, 0.0, reason) for place in places])
        return work

    transfers = pretrains(method) and split.upstream_key is not None
    one_for_all = profile.shared_pretraining and not request.own_pretraining
    made_by = freshness.made_by(
        method,
        entrant.spec.base,
        entrant.dependencies,
        base_seed=request.base_seed,
        device=device if "torch" in entrant.dependencies.libraries else "cpu",
        shared_pretraining=transfers and one_for_all,
    )
    cell.split, cell.sizes, cell.facts = split.key, split.sizes, slot.dataset.facts
    cell.sample, cell.warnings = slot.sample, slot.warnings
    cell.made_by, cell.departures = dict(made_by), list(entrant.departures)
    listed = cell.setting in (own.label for own in experiment.settings)
    if request.shots and not (listed or cell.reference):
        cell.departures.append(f"also with {request.shots} shots")
    probes = [
        f.probe() for f in experiment.figures if isinstance(f, Probed) and f.setting == cell.setting
    ]
    if probes:
        cell.made_by["figures"] = {
            f"{probe['kind']} {digest(probe)[:6]}": probe for probe in probes
        }
    if entrant.space and not few_shot:
        trials, full = request.trials or profile.trials, profile_named(experiment, "paper").trials
        cell.departures += [f"{trials} trials, not {full}"] * (trials != full)
        cell.made_by["tuning"] = {
            "space": entrant.space,
            "trials": trials,
            "metric": setting.metric if slot.dataset.target.classes else "rmse",
            "optuna": sources.version("optuna"),
        }

    # A file's name is not among the coordinates, so that a copy of it gets the same scores.
    where = {"base": request.base_seed, "dataset": "own" if slot.dataset.own else slot.name}
    work = Work(cell, entrant, [], split, tuning_stream=stream(**where, stage="tune"))
    checkpoints: dict[int, str] = {}
    for seed in range(seeds if transfers else 0):
        own = 0 if one_for_all else seed
        draws = stream(**where, stage="pretrain", seed=own)
        shared = split.shared if method.knows_shared else ()
        checkpoints[seed] = freshness.checkpoint_key(
            method, made_by, split.upstream_key, shared, draws
        )
        work.pretrainings[checkpoints[seed]] = own, draws
    work.tickets = [
        Ticket(seed, subset, stream(**where, seed=seed, subset=subset), checkpoints.get(seed))
        for seed, subset in places
    ]
    return work
