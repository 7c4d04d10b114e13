"""Checks on stored cells that go beyond their fields' types, and that reports rely on."""

from fewtab.results.cell import Cell

MAX_SECONDS = 1e9
LARGEST_INDEX = 2**31


def sound(cells: list[Cell]) -> list[Cell]:
    """Return the cells unchanged, or raise a `ValueError` that names the first fault."""
    for cell in cells:
        if fault := _fault(cell):
            raise ValueError(f"{cell.method} on {cell.dataset} has {fault}")
    return cells


def _fault(cell: Cell) -> str | None:
    ids, repeats = {run[:3] for run in cell.runs}, cell.repeats.values()
    seconds = [run.seconds for run in cell.runs]
    for repeat in repeats:
        seconds += [one.seconds for one in repeat.trials]
        seconds += [one.seconds for one in repeat.pretrainings.values()]
        seconds += repeat.costs.values()
    if not ids:
        return "no run"
    if len(ids) < len(cell.runs):
        return "a run twice"
    if not all(0 <= index < LARGEST_INDEX for run in ids for index in run):
        return "an impossible repeat, seed or subset"
    if not all(0 <= time < MAX_SECONDS for time in seconds):
        return "an impossible time"
    if not all(0 < repeat.test_fraction < 1 for repeat in repeats):
        return "an impossible share of test rows"
    return None
