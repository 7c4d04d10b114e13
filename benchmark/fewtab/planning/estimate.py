"""The time that a plan's unfinished runs will take on this machine."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

from fewtab.planning import cached, timings, workloads
from fewtab.planning.cells import PlannedCell
from fewtab.planning.timings import Prediction, Predictor, Timing
from fewtab.planning.workloads import Stage, Workload
from fewtab.results import provenance
from fewtab.results.cell import Cell
from fewtab.results.store import Store, stores
from fewtab.utils.errors import InputError, Unsupported


class Estimate(NamedTuple):
    planned: PlannedCell
    #: The seconds of one worker. They are None if some stage of the cell has no timing.
    seconds: float | None
    #: The predictions for one pre-training, trial and run, as far as the cell needs them.
    predictions: list[Prediction]


def estimates(
    cells: list[PlannedCell], store: Store, calibration: float, fresh: bool
) -> list[Estimate]:
    """Estimate each cell that has runs to make. `calibration` is that workload's time here.

    Cells that share a pre-training share its time equally, and a cached one takes none.
    """
    cells = [planned for planned in cells if planned.todo and not _is_unsupported(planned)]
    predict = _predictor(cells, store, calibration)
    needs = [{run.checkpoint for run in planned.todo if run.checkpoint} for planned in cells]
    users = Counter(key for keys in needs for key in keys)
    shares = {key: 1 / count for key, count in users.items() if fresh or not cached.checkpoint(key)}
    found = []
    for planned, keys in zip(cells, needs, strict=True):
        stages = list(_stages(planned, sum(shares.get(key, 0) for key in keys), predict))
        known = [(count, prediction) for count, prediction in stages if prediction]
        seconds = sum(count * prediction.seconds for count, prediction in known)
        predictions = [prediction for _, prediction in known]
        found.append(Estimate(planned, seconds if known == stages else None, predictions))
    return found


def _stages(
    planned: PlannedCell, pretrainings: float, predict: Predictor
) -> Iterator[tuple[float, Prediction | None]]:
    """Yield how often each stage is still to be done, with the prediction for doing it once."""
    run = predict(_workload(planned, "run"))
    yield len(planned.todo), run
    if pretrainings:
        yield pretrainings, predict(_workload(planned, "pretrain"))
    if (tuning := planned.recipe.tuning) and planned.untuned_repeats:
        trials = len(planned.untuned_repeats) * workloads.candidates(tuning)
        if trial := predict(_workload(planned, "trial")):
            yield trials, trial
        else:
            yield trials * len(planned.splits[0].tuning_data().trains), run


def _workload(planned: PlannedCell, stage: Stage) -> Workload:
    return workloads.of_cell(planned.cell, stage, bool(planned.pretrainings))


def _is_unsupported(planned: PlannedCell) -> bool:
    method = planned.loaded.method
    try:
        return bool(method.unsupported(planned.splits[0].data(method.trains_on, 0, [0]).trains[0]))
    except Unsupported:
        return True


def _predictor(cells: list[PlannedCell], store: Store, calibration: float) -> Predictor:
    """Combine the shipped timings with this experiment's own, and scale them to this machine.

    Other experiments take seconds to read, so they are only searched for what still has no timing.
    The user's timing replaces ours of the same workload, unless it is one of our committed results.
    One from this processor, or from a processor that fewtab does not know, is taken as it is.
    """
    table, every = timings.shipped(), stores(store.root)
    here = calibration / table.calibration
    slowness = {name: value / here for name, value in table.slowness.items()}
    found = [timings.scaled(timing, slowness) for timing in table.timings]
    own = list(timings.of_cells(_stored([s for s in every if s.experiment == store.experiment])))
    own += timings.of_cells(planned.so_far() for planned in cells if planned.finished)
    lacking = {_workload(planned, "run").kind for planned in cells}
    if lacking - {timing.workload.kind for timing in (*found, *own)}:
        own += timings.of_cells(_stored([s for s in every if s.experiment != store.experiment]))
    slowness[provenance.hardware("cpu")] = 1
    ours = {(_identity(timing), timing.hardware) for timing in table.timings}
    own = [timings.scaled(t, slowness) for t in own if (_identity(t), t.hardware) not in ours]
    replaced = set(map(_identity, own))
    return Predictor([*(timing for timing in found if _identity(timing) not in replaced), *own])


def _identity(timing: Timing) -> Hashable:
    kind, dataset, variant, factors = timing.workload
    return kind, dataset, variant, frozenset(factors.items())


def _stored(folders: list[Store]) -> Iterator[Cell]:
    for store in folders:
        with suppress(InputError):  # planning has already named a damaged file that matters
            yield from results.cells if (results := store.read()) else ()
