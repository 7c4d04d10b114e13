"""The time that stored cells took."""

from collections.abc import Sequence
from datetime import timedelta

from fewtab.results.cell import Cell, Pretraining


def pretrainings(cell: Cell) -> list[Pretraining]:
    return [one for repeat in cell.repeats.values() for one in repeat.pretrainings.values()]


def time_taken(cells: Sequence[Cell]) -> timedelta:
    """Summed over workers. A checkpoint that several cells use counts once."""
    repeats = [repeat for cell in cells for repeat in cell.repeats.values()]
    checkpoints = {one.digest: one.seconds for cell in cells for one in pretrainings(cell)}
    seconds = (
        sum(run.seconds for cell in cells for run in cell.runs)
        + sum(checkpoints.values())
        + sum(trial.seconds for repeat in repeats for trial in repeat.trials)
    )
    return timedelta(seconds=round(seconds))
