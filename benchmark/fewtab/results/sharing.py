"""Finding the runs that two sets of results share, because one reused or copied the other's."""

from fewtab.results.cell import Cell, run_name
from fewtab.results.runs import Run
from fewtab.results.schema import Results

#: Runs count as copies once this many distinct run times match exactly, which chance cannot do.
MIN_MATCHING_TIMES = 3


def cells_with_shared_runs(one: Results, other: Results) -> list[Cell]:
    """Return the cells of `other` that share a run with `one`.

    Both must have one cell for each address.
    """
    ours = {cell.address: cell for cell in one.cells}
    return [c for c in other.cells if c.address in ours and _share_runs(ours[c.address], c)]


def _share_runs(one: Cell, other: Cell) -> bool:
    """Return whether two cells hold a run that one and the same command made.

    Formats 1 and 2 do not record the command, so their runs are compared by scores and time.
    """
    ours = {run.id: run for run in one.runs if run.status == "ok"}
    unnamed: list[tuple[Run, Run]] = []
    for run in (run for run in other.runs if run.status == "ok" and run.id in ours):
        commands = {_command(one, run), _command(other, run)}
        if commands == {None}:
            unnamed.append((ours[run.id], run))
        elif len(commands) == 1:
            return True
    times = {run.seconds for run, _ in unnamed}
    alike = all((a.seconds, a.scores) == (b.seconds, b.scores) for a, b in unnamed)
    return alike and len(times) >= MIN_MATCHING_TIMES


def _command(cell: Cell, run: Run) -> str | None:
    repeat = cell.repeats.get(run.repeat)
    return repeat.made_by.get(run_name(run)) if repeat else None
