"""Describes a pre-training, a run or a tuning trial by the quantities that decide its time."""

import math
from collections.abc import Mapping
from statistics import fmean, geometric_mean
from typing import Any, Literal, NamedTuple

from fewtab.protocols.fewshot import FewShot
from fewtab.results.cell import Cell, Tuning

Stage = Literal["pretrain", "run", "trial"]

#: Parameters that say how often a method repeats its main step.
LENGTHS = ("steps", "iterations", "n_estimators")
#: Parameters that say how large a model is.
SIZES = ("layers", "head_layers", "members", "width", "head_width", "hidden", "depth", "max_depth")
#: A training with early stopping is taken to last for at most this many times its patience.
PATIENCES = 4
#: Training on a row costs about as much as predicting this many.
TRAINING_COST = 3


class Shape(NamedTuple):
    """The size of a cell's tables."""

    rows: int
    test_rows: int
    columns: int
    upstream_rows: int
    upstream_columns: int
    categorical_columns: int = 0
    multiclass: bool = False

    @classmethod
    def of(cls, cell: Cell) -> "Shape":
        def size(*names: str) -> int:
            return max(next((cell.sizes[name] for name in names if name in cell.sizes), 1), 1)

        rows = size("training rows", "train rows")
        if is_few_shot(cell):
            rows = size("pool rows") if cell.reference else support_rows(cell.protocol)
        return cls(
            rows,
            size("test rows", "scored validation rows"),
            size("downstream columns", "columns"),
            size("upstream rows"),
            size("upstream columns"),
            int(cell.facts.get("categorical features", 0)),
            cell.facts.get("task") == "multiclass",
        )


class Kind(NamedTuple):
    """A time is only ever estimated from timings of the same kind."""

    method: str
    stage: Stage
    few_shot: bool
    device: str


class Workload(NamedTuple):
    kind: Kind
    dataset: str
    #: It is equal for workloads whose methods have the same parameters.
    variant: str
    #: Each of these multiplies the time, raised to some power.
    factors: dict[str, float]


def is_few_shot(cell: Cell) -> bool:
    return "pool rows" in cell.sizes


def support_rows(protocol: Mapping[str, Any]) -> int:
    """Return the rough size of a support set. Cells do not count classes, so it assumes two."""
    shots = protocol.get("shots")
    shots = shots if isinstance(shots, int) and shots > 0 else FewShot().shots
    in_all = protocol.get("shots_per") == "table" or protocol.get("draw") == "random"
    return shots if in_all else 2 * shots


def method_name(class_name: str, plugin: bool) -> str:
    """Name a method by its class, which its variants share, and keep plugins apart from ours."""
    return f"plugin {class_name}" if plugin else class_name


def of_cell(cell: Cell, stage: Stage, pretrained: bool) -> Workload:
    """Describe one stage of a stored or planned cell. `pretrained` says whether it pre-trains."""
    recipe = cell.recipe
    assert recipe
    name, parameters = method_name(recipe.class_name, recipe.watched), cell.provenance.parameters
    kind = Kind(name, stage, is_few_shot(cell), recipe.device)
    found = factors(kind, Shape.of(cell), parameters, recipe.tuning, pretrained)
    return Workload(kind, cell.dataset, recipe.parameters[:4], found)


def factors(
    kind: Kind, shape: Shape, parameters: Mapping[str, Any], tuning: Tuning | None, pretrained: bool
) -> dict[str, float]:
    """Return the quantities that multiply a stage's time. Tuned parameters take a middle value."""
    given, pretraining = _numbers(parameters), kind.stage == "pretrain"
    if tuning and not pretraining:
        given |= _numbers({name: _middle(values) for name, values in tuning.space.items()})
    rows = shape.upstream_rows if pretraining else shape.rows
    test_rows = 1 if pretraining else shape.test_rows
    found: dict[str, float] = {"columns": shape.upstream_columns if pretraining else shape.columns}
    found |= {"categories": 1 + shape.categorical_columns, "outputs": 4 if shape.multiclass else 1}

    epochs = given.get("epochs")
    if kind.few_shot and not pretraining and "fit_epochs" in given:
        epochs = given["fit_epochs"]
    elif epochs:
        epochs = min(epochs, PATIENCES * given.get("patience", math.inf))
    if epochs:
        found["row passes"] = TRAINING_COST * epochs * rows + test_rows
    else:
        found |= {"rows": rows, "test rows": test_rows}
    if not pretraining:
        found["upstream rows"] = shape.upstream_rows
    if tuning and tuning.on == "support" and not pretraining:
        found["candidates"] = 1 + candidates(tuning)
    names = SIZES if pretrained and not pretraining else SIZES + LENGTHS
    return found | {name: round(given[name], 1) for name in names if given.get(name, 0) >= 1}


def candidates(tuning: Tuning) -> int:
    """Return the most points that a tuning can try. A small grid has fewer than its budget."""
    counts = [len(one) if isinstance(one, list) else tuning.trials for one in tuning.space.values()]
    return min(math.prod(counts), tuning.trials)


def _numbers(parameters: Mapping[str, Any]) -> dict[str, float]:
    """Return the positive numbers, with those of a scikit-learn estimator, which are nested."""
    found: dict[str, float] = {}
    for name, value in parameters.items():
        if isinstance(value, dict):
            found |= _numbers(value)
        elif isinstance(value, int | float) and 0 < value < math.inf:
            found[name] = value
    return found


def _middle(values: Any) -> float | None:
    if isinstance(values, dict):
        ends = values["low"], values["high"]
        return geometric_mean(ends) if values["log"] else fmean(ends)
    return fmean(values) if all(isinstance(value, int | float) for value in values) else None
