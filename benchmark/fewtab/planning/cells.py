"""Planning one cell: its runs, their seeds, and everything that decides their scores."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from fewtab.config.experiment import Experiment
from fewtab.config.figures import Diagnostic
from fewtab.config.options import Request
from fewtab.core.method import Device, Method, pretrains
from fewtab.evaluation.metrics import BUILT_IN, Metric
from fewtab.planning import freshness, seeding
from fewtab.planning.methods import ResolvedMethod
from fewtab.planning.metrics import PlannedMetrics
from fewtab.planning.seeding import PlannedRun
from fewtab.planning.settings import ResolvedSetting
from fewtab.planning.splits import PlannedDataset
from fewtab.plugins import inputs, loading, sources
from fewtab.plugins.inputs import Inputs
from fewtab.plugins.registry import Loaded
from fewtab.protocols.base import Split
from fewtab.results import provenance
from fewtab.results.cell import Cell, Origin, Recipe, Repeat, RunOrigin, Tuning
from fewtab.results.rescoring import for_task
from fewtab.results.runs import PENDING_MESSAGE, Run, RunId, unscored
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

log = logging.getLogger(__name__)


class PlannedPretraining(NamedTuple):
    repeat: int
    seed: int  # the seed under which results store it
    context_seed: int


@dataclass(eq=False)
class PlannedCell:
    """A cell and the runs that are asked of it."""

    cell: Cell  # without its runs
    method: ResolvedMethod
    runs: list[PlannedRun]
    finished: dict[RunId, Run] = field(default_factory=dict)
    splits: list[Split] = field(default_factory=list)  # by repeat
    #: The pre-trainings that the runs need, by checkpoint key.
    pretrainings: dict[str, PlannedPretraining] = field(default_factory=dict)
    #: The figure arrays and the metrics that each run must store, by key.
    diagnostics: dict[str, dict[str, Any]] = field(default_factory=dict)
    metrics: dict[str, Metric] = field(default_factory=dict)
    #: The current state of each input that has changed since runs of this key were stored. It keeps
    #: this cell apart from those runs, even if this cell never gets a score.
    changed: Inputs = field(default_factory=dict)

    @property
    def on_gpu(self) -> bool:
        return self.recipe.device == "cuda"

    @property
    def todo(self) -> list[PlannedRun]:
        return [run for run in self.runs if run.id not in self.finished]

    @property
    def loaded(self) -> Loaded:
        """The loaded method. Like `recipe`, it exists only for a cell that can run here."""
        assert self.method.loaded
        return self.method.loaded

    @property
    def recipe(self) -> Recipe:
        assert self.cell.recipe
        return self.cell.recipe

    @property
    def untuned_repeats(self) -> list[int]:
        """The repeats that have runs left, and whose tuning search has not finished."""
        repeats = sorted({run.id.repeat for run in self.todo})
        return [r for r in repeats if self.searches and not self.cell.repeats[r].chosen]

    @property
    def searches(self) -> bool:
        """Whether each repeat has a search on validation rows."""
        return self.recipe.tuning is not None and self.recipe.tuning.on == "validation"

    def first_checkpoint(self, repeat: int) -> str | None:
        """Return the key of the checkpoint that a repeat's tuning trials start from."""
        return next(run.checkpoint for run in self.runs if run.id.repeat == repeat)

    def finish(self, runs: Iterable[Run]) -> None:
        self.finished |= {run.id: run for run in runs}

    def depend_on(self, record: Inputs) -> None:
        """Add these inputs to the record of what the cell's runs have read."""
        if record:
            self.cell.inputs = inputs.combined(self.cell.inputs, record)

    def so_far(self) -> Cell:
        """Return a copy to store, in which each unfinished run is `pending`."""
        runs = [
            self.finished.get(run.id) or unscored(run.id, "pending", PENDING_MESSAGE)
            for run in self.runs
        ]
        read = self.changed | self.cell.inputs
        return self.cell.model_copy(deep=True).model_copy(update={"runs": runs, "inputs": read})

    def with_origin(self, place: Origin) -> Cell:
        """Return the cell as if it had been run at `place`, to compare it with stored cells."""
        cell = self.cell.model_copy(deep=True)
        cell.provenance.origins.append(self.origin(place))
        cell.inputs = self.changed | cell.inputs
        return cell

    def origin(self, place: Origin) -> RunOrigin:
        libraries = dict(self.loaded.code.libraries)
        if self.searches:
            libraries["optuna"] = sources.version("optuna")
        modules = provenance.harness_digests() | self.loaded.dependencies.byte_digests
        place = provenance.of_code(place, self.loaded.dependencies)
        return RunOrigin(**dict(place), libraries=libraries, modules=modules)


@dataclass(frozen=True)
class CellPlanner:
    """Plans cells from the experiment, request, metrics and device that they all share."""

    experiment: Experiment
    request: Request
    metrics: PlannedMetrics
    device: Device
    #: The digest of the protocol's code, by the setting's name and the split's key.
    _protocol_codes: dict[tuple[str, str], str] = field(default_factory=dict)

    def repeats(self, method: ResolvedMethod) -> int | None:
        """Return the number of repeats, or None to let the protocol decide."""
        profile = self.experiment.profile(self.request.profile)
        return self.request.repeats or method.counts.repeats or profile.repeats

    def seeds_and_subsets(
        self, setting: ResolvedSetting, method: ResolvedMethod, seedless: bool
    ) -> tuple[int, int]:
        if method.is_reference:
            return 1, 1
        request, profile = self.request, self.experiment.profile(self.request.profile)
        seeds = request.seeds or method.counts.seeds or profile.seeds
        subsets = request.subsets or method.counts.subsets or profile.subsets
        return 1 if seedless else seeds, subsets if setting.protocol.support_sets else 1

    def plan(
        self, setting: ResolvedSetting, data: PlannedDataset, method: ResolvedMethod
    ) -> PlannedCell:
        protocol, loaded = setting.resolved.parameters, method.loaded
        cell = Cell(dataset=data.name, setting=setting.name, method=method.name, protocol=protocol)
        if loaded:
            seeds_draw_rows = any(split.seeds_draw_rows for split in data.splits)
            cell.reference = method.is_reference
            cell.seedless = cell.reference or (loaded.method.deterministic and not seeds_draw_rows)
        ids = self._run_ids(cell, setting, data, method)
        if not (loaded and data.splits):
            reason = data.missing or method.unavailable
            finished = {run: unscored(run, data.status, reason) for run in ids}
            return PlannedCell(cell, method, [PlannedRun(run, None) for run in ids], finished)

        splits = data.splits[: ids[-1].repeat + 1]
        if "frame" in loaded.method.reads:
            splits = [split.with_frames() for split in splits]
        dataset = splits[0].dataset
        cell.repeats = {
            repeat: Repeat(split=split.key, test_fraction=split.test_fraction)
            for repeat, split in enumerate(splits)
        }
        cell.sizes, cell.facts = splits[0].sizes, dataset.facts
        cell.reads = tuple(loaded.method.reads)
        cell.sample, cell.warnings, cell.table = data.sample, data.warnings, data.table
        cell.family = "" if dataset.family == data.name else dataset.family or ""
        cell.upstream = splits[0].upstream_name
        cell.departures = list(method.departures)
        if setting.extra_shots and not cell.reference:
            cell.departures.append(f"also with {setting.extra_shots} shots")

        planned = PlannedCell(cell, method, [], splits=splits)
        planned.metrics = for_task(self.metrics.required(setting), cell)
        for figure in self.experiment.figures:
            if isinstance(figure, Diagnostic) and figure.setting == setting.name:
                planned.diagnostics[figure.key] = figure.arguments
        cell.recipe = self._recipe(planned, setting)
        source = loading.described(method.spec.target, self.request.results.resolve().parent)
        cell.provenance = freshness.provenance_of(loaded.method, source, cell.recipe)
        checkpoints = _checkpoints(planned, ids)
        planned.runs = [PlannedRun(run, checkpoints.get((run.repeat, run.seed))) for run in ids]
        return planned

    def _run_ids(
        self, cell: Cell, setting: ResolvedSetting, data: PlannedDataset, method: ResolvedMethod
    ) -> tuple[RunId, ...]:
        repeats = self.repeats(method) or data.default_repeats
        repeats = min(repeats, len(data.splits) or repeats)
        seeds, subsets = self.seeds_and_subsets(setting, method, cell.seedless)
        return _all_runs(repeats, seeds, subsets)

    def _recipe(self, planned: PlannedCell, setting: ResolvedSetting) -> Recipe:
        loaded, split = planned.loaded, planned.splits[0]
        dataset, profile = split.dataset, self.experiment.profile(self.request.profile)
        shared = profile.shared_pretraining and not self.request.own_pretraining
        return freshness.recipe_of(
            loaded,
            self._tuning(planned, setting),
            protocol_code=self._protocol_code(setting, split),
            folds=digest(dataset.folds) if dataset.folds else "",
            # A file's name is no part of its seeds, so that a copy of it gets the same scores.
            seed_name="own" if dataset.own else planned.cell.dataset,
            base_seed=self.request.base_seed,
            device=self.device if self.device in loaded.code.devices else "cpu",
            shared_pretraining=shared and _transfers(loaded.method, split),
        )

    def _protocol_code(self, setting: ResolvedSetting, split: Split) -> str:
        if (place := (setting.name, split.key)) not in self._protocol_codes:
            self._protocol_codes[place] = freshness.protocol_code(setting.resolved, split)
        return self._protocol_codes[place]

    def _tuning(self, planned: PlannedCell, setting: ResolvedSetting) -> Tuning | None:
        if not (planned.method.space and setting.tunes):
            return None
        split, cell, support_sets = planned.splits[0], planned.cell, setting.protocol.support_sets
        on = setting.tunes_on
        if support_sets and (cell.reference or (on == "support" and not _has_folds(split))):
            reason = "it is a reference" if cell.reference else "one shot leaves none to hold out"
            cell.warnings = [
                *cell.warnings,
                f"{cell.method} is not tuned in {cell.setting}: {reason}.",
            ]
            log.warning("%s: %s", cell.dataset, cell.warnings[-1])
            return None
        if support_sets and on == "validation" and not split.tuning_rows:
            raise InputError(
                f'{cell.dataset} has no validation rows in {setting.name}. Use tune_on = "support".'
            )
        trials = self.request.trials or self.experiment.profile(self.request.profile).trials
        if trials != (published := self.experiment.profile("paper").trials):
            planned.cell.departures.append(f"{trials} trials, not {published}")
        key, metric = self.metrics.to_tune_on(setting, planned.splits[0].dataset.target.task)
        if metric.needs == "probabilities" and planned.loaded.method.only_ranks:
            raise InputError(
                f"{planned.method.name} gives no probabilities, so it cannot be tuned on "
                f"{metric.name}. Remove its space, or give {setting.name} another metric."
            )
        if on == "support" and key not in BUILT_IN:
            raise InputError(
                f"Cross-validation needs a built-in metric, and {metric.name} is not one. "
                f'Give {setting.name} another metric, or set tune_on = "validation".'
            )
        if support_sets and on == "validation":
            cell.facts = cell.facts | {"tuning rows": f"{split.tuning_rows:,}"}
        planned.metrics[key] = metric
        return Tuning(space=planned.method.space, trials=trials, metric=key, on=on)


@lru_cache(maxsize=8)  # most cells of a plan have the same counts
def _all_runs(repeats: int, seeds: int, subsets: int) -> tuple[RunId, ...]:
    return tuple(map(RunId._make, product(range(repeats), range(seeds), range(subsets))))


def _has_folds(split: Split) -> bool:
    support = split.data("train", 0, [0]).trains[0]
    return len(support) >= 2 * support.target.outputs


def _transfers(method: Method, split: Split) -> bool:
    return pretrains(method) and split.upstream_key is not None


def _checkpoints(planned: PlannedCell, runs: Iterable[RunId]) -> dict[tuple[int, int], str]:
    """Plan the pre-trainings, and return the checkpoint key for each repeat and seed."""
    method, recipe, keys = planned.loaded.method, planned.recipe, {}
    places = sorted({(run.repeat, run.seed) for run in runs})
    places = [place for place in places if _transfers(method, planned.splits[place[0]])]
    common = freshness.pretraining_recipe(method, recipe) if places else ()
    for repeat, run_seed in places:
        split, seed = planned.splits[repeat], 0 if recipe.shared_pretraining else run_seed
        context_seed = seeding.for_pretraining(recipe, repeat, seed)
        shared = split.shared if method.knows_shared else ()
        key = keys[repeat, run_seed] = digest(*common, (split.upstream_key, shared, context_seed))
        planned.pretrainings[key] = PlannedPretraining(repeat, seed, context_seed)
    return keys
