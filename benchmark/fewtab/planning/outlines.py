"""What a cell may share with others and what it costs, judged without its data or this machine."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from fewtab.core.method import pretrains
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.planning import freshness, timings, workloads
from fewtab.planning.cells import CellPlanner
from fewtab.planning.methods import ResolvedMethod
from fewtab.planning.settings import ResolvedSetting
from fewtab.planning.workloads import Kind, Shape, Stage, Workload
from fewtab.plugins import registry
from fewtab.plugins.registry import Loaded
from fewtab.plugins.specs import Spec
from fewtab.protocols.fewshot import FewShot
from fewtab.results.cell import Address, Recipe, Tuning
from fewtab.utils.errors import InputError, Unavailable
from fewtab.utils.hashing import digest

#: These are guessed for a dataset or a method that has no shipped timing.
USUAL_SHAPE = Shape(rows=5000, test_rows=2000, columns=15, upstream_rows=5000, upstream_columns=15)
USUAL_SECONDS: dict[Stage, float] = {"pretrain": 10, "run": 0.1}


class Outline(NamedTuple):
    address: Address
    #: Cells that may share a pre-training have the same group. Any other cell has its own.
    group: Hashable
    counts: tuple[int, int, int]  # repeats, seeds and support sets
    pretrains: bool
    #: Whether a repeat's seeds share one pre-training.
    shares: bool
    slow: bool
    #: These are in microseconds. The search's cost is that of one repeat, and 0 without a search.
    run_cost: int
    pretraining_cost: int
    search_cost: int
    #: Whether the costs are a guess, or the cell runs only on some machines.
    doubtful: bool

    @property
    def joins_seeds(self) -> bool:
        return self.shares or bool(self.search_cost)


class Outliner:
    def __init__(self, planner: CellPlanner) -> None:
        self.planner, table = planner, timings.shipped()
        self.profile = planner.experiment.profile(planner.request.profile)
        self.predict = timings.Predictor(timings.scaled(t, table.slowness) for t in table.timings)
        self.shapes = {(dataset, few_shot): shape for dataset, few_shot, shape in table.shapes}
        self._methods: dict[tuple[str, str], tuple[Loaded, str]] = {}

    def outline(self, setting: ResolvedSetting, dataset: str, method: ResolvedMethod) -> Outline:
        if (place := (setting.name, method.name)) not in self._methods:
            loaded = method.loaded or _loaded(method.spec)
            self._methods[place] = loaded, _pretraining(loaded)
        loaded, pretraining = self._methods[place]
        method, protocol, experiment = (
            replace(method, loaded=loaded),
            setting.protocol,
            self.planner.experiment,
        )
        few_shot, address = protocol.support_sets, (dataset, setting.name, method.name)

        # A plugin's protocol may have an upstream table too.
        transfers = bool(pretraining and (isinstance(protocol, FewShot) or setting.resolved.code))
        # All of a user's tables have the same seeds, so two with one upstream table share its work.
        own = dataset not in catalogue() and (
            protocol.upstream_dataset or dataset in experiment.pairs
        )
        group = ("" if own else dataset, pretraining) if transfers else address

        request, tuning = self.planner.request, None
        if method.space and setting.tunes and not method.is_reference:
            trials = request.trials or self.profile.trials
            tuning = Tuning(space=method.space, trials=trials, metric="", on=setting.tunes_on)
        run, doubtful = self._cost("run", setting, dataset, loaded, tuning, transfers)
        searches = tuning is not None and tuning.on == "validation"

        repeats = self.planner.repeats(method) or 1
        repeats = min(
            repeats, request.repeats or self.profile.dataset_repeats.get(dataset) or repeats
        )
        seedless = few_shot and loaded.method.deterministic
        with_sample = dataset in (*experiment.stand_ins, *experiment.stand_ins.values())
        by_list = bool(request.group_members) or not request.datasets
        return Outline(
            address,
            group,
            (repeats, *self.planner.seeds_and_subsets(setting, method, seedless)),
            transfers,
            transfers and self.profile.shared_pretraining and not request.own_pretraining,
            loaded.method.slow,
            run,
            self._cost("pretrain", setting, dataset, loaded, None, True)[0] if transfers else 0,
            run * workloads.candidates(tuning) if tuning and searches else 0,
            doubtful or bool(loaded.method.weights) or (with_sample and by_list),
        )

    def _cost(
        self,
        stage: Stage,
        setting: ResolvedSetting,
        dataset: str,
        loaded: Loaded,
        tuning: Tuning | None,
        pretrained: bool,
    ) -> tuple[int, bool]:
        """Return a stage's microseconds on a CPU, and whether they are a guess.

        They have two digits, so that no processor's rounding can change the division.
        """
        few_shot = setting.protocol.support_sets
        known = self.shapes.get((dataset, few_shot))
        shape = known or USUAL_SHAPE
        if few_shot and loaded.method.trains_on == "train":
            shape = shape._replace(rows=workloads.support_rows(setting.resolved.parameters))
        shape = shape._replace(
            test_rows=min(shape.test_rows, self.profile.test_rows or shape.test_rows),
            upstream_rows=min(
                shape.upstream_rows, self.profile.upstream_rows or shape.upstream_rows
            ),
        )
        name = workloads.method_name(loaded.code.identity, loaded.code.watched)
        kind = Kind(name, stage, few_shot, "cpu")
        factors = workloads.factors(kind, shape, dict(loaded.method), tuning, pretrained)
        prediction = self.predict(Workload(kind, dataset, "", factors))
        seconds = prediction.seconds if prediction else USUAL_SECONDS[stage]
        return max(round(float(f"{seconds:.1e}") * 1e6), 1), not (known and prediction)


def _loaded(spec: Spec) -> Loaded:
    """Load a method that cannot run here, since another shard may be able to run it."""
    try:
        return registry.load(spec)
    except Unavailable as error:
        raise InputError(f"Each shard must be able to import every method. {error}") from error


def _pretraining(loaded: Loaded) -> str:
    """Return a digest that is equal for methods that can share a checkpoint, or "" for none."""
    if not pretrains(loaded.method):
        return ""
    code = loaded.code
    recipe = Recipe(class_name=code.identity, code=code.digest, parameters="", watched=code.watched)
    return digest(freshness.pretraining_recipe(loaded.method, recipe))
