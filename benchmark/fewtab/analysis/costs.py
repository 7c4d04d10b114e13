"""The time that stored runs took."""

from collections.abc import Sequence
from datetime import timedelta
from statistics import fmean, median

from fewtab.results.cell import Cell, Pretraining

#: No cost is below this many seconds, so that every cost has a logarithm.
LEAST_COST = 1e-5


def pretrainings(cell: Cell) -> list[Pretraining]:
    return [one for repeat in cell.repeats.values() for one in repeat.pretrainings.values()]


def cost(cell: Cell) -> float:
    """Return the seconds that one worker takes to tune, pre-train, fit and score once."""
    tuning = fmean([sum(t.seconds for t in one.trials) for one in cell.repeats.values()] or [0])
    pretraining = fmean([checkpoint.seconds for checkpoint in pretrainings(cell)] or [0])
    fitting = median(run.seconds for run in cell.runs if run.status == "ok")
    return max(tuning + pretraining + fitting, LEAST_COST)


def time_taken(cells: Sequence[Cell]) -> timedelta:
    """Sum the time of all workers. A checkpoint that several cells use counts once."""
    repeats = [repeat for cell in cells for repeat in cell.repeats.values()]
    checkpoints = {one.digest: one.seconds for cell in cells for one in pretrainings(cell)}
    seconds = (
        sum(run.seconds for cell in cells for run in cell.runs)
        + sum(checkpoints.values())
        + sum(trial.seconds for repeat in repeats for trial in repeat.trials)
    )
    return timedelta(seconds=round(seconds))
