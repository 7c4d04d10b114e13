"""Choosing what to show where several cells are stored for one dataset, setting and method."""

from collections import defaultdict

from fewtab.results import history
from fewtab.results.cell import Cell
from fewtab.results.changes import changes
from fewtab.results.editions import earlier_versions
from fewtab.results.merging import same_method
from fewtab.results.schema import Results

NEWER = "newer, fewer runs"


def latest(results: Results) -> Results:
    """Keep only the newest cell at each address, even if it has no scores. The gate uses this."""
    cells = [versions[0] for versions in history.histories(results.cells)]
    return results.model_copy(update={"cells": cells})


def shown(results: Results) -> Results:
    """Return the results that a report shows, with one cell for each address.

    A version that must not be hidden gets a row or a table of its own, under a new name.
    """
    view = results.model_copy(update={"remarks": [], "outdated": set(), "failed_since": set()})
    view.settings = dict(results.settings)
    cells = _separate_base_seeds(view, _rename_namesakes(view, results.cells))
    view.cells, hidden, failures = [], 0, {}
    for versions in history.histories(cells):
        chosen = _choose(view, versions)
        view.cells += chosen
        if _is_failure_of_an_edit(versions[0], chosen[0]):
            failures[id(chosen[0])] = versions[0]
        hidden += sum(bool(cell.scored) for cell in versions) - sum(bool(c.scored) for c in chosen)
    notes, remarks = earlier_versions(view.cells)
    # Earlier scores that move to a row of their own must not take a later failure out of sight.
    if uncovered := [cell for shown_id, cell in failures.items() if shown_id in notes]:
        view.cells += uncovered
        notes, remarks = earlier_versions(view.cells)
    view.cells = [_renamed(c, notes[id(c)]) if id(c) in notes else c for c in view.cells]
    view.remarks += remarks
    if hidden:
        view.remarks.append(
            f"Earlier versions of cells are stored and not shown: {hidden}. "
            "`fewtab export --superseded` prints them."
        )
    return view


def superseded(results: Results) -> Results:
    """Return the scored cells that `shown` leaves out, with a version number after each name."""
    visible = {id(cell.runs) for cell in shown(results).cells}  # renaming keeps the list of runs
    hidden = [cell for cell in results.cells if cell.scored and id(cell.runs) not in visible]
    cells = [_renamed(cell, f"version {cell.created}") for cell in hidden]
    return results.model_copy(update={"cells": cells})


def _is_failure_of_an_edit(newest: Cell, chosen: Cell) -> bool:
    if newest is chosen or newest.scored or not (chosen.recipe and history.was_tried(newest)):
        return False
    return not history.same_method_version(newest, chosen)


def _renamed(cell: Cell, note: str) -> Cell:
    return cell.model_copy(update={"method": f"{cell.method} ({note})"})


def _rename_namesakes(view: Results, cells: list[Cell]) -> list[Cell]:
    """Rename methods that share a name. The first keeps it, and the others add their source."""
    by_name: defaultdict[str, list[Cell]] = defaultdict(list)
    for cell in sorted((cell for cell in cells if cell.recipe), key=lambda cell: cell.created):
        by_name[cell.method].append(cell)
    notes: dict[int, str] = {}
    for name, named in by_name.items():
        first, *others = history.grouped(
            named, lambda cell, group: any(same_method(cell, other) for other in group)
        )
        for group in others:
            source = _source(group)
            notes |= dict.fromkeys(map(id, group), source.rpartition(":")[0] or source)
        if others:
            view.remarks.append(
                f"Several methods are named {name}. The row of that name is {_source(first)}."
            )
    return [_renamed(cell, notes[id(cell)]) if id(cell) in notes else cell for cell in cells]


def _source(group: list[Cell]) -> str:
    sources = (source for cell in group for source in cell.provenance.sources)
    return next(sources, "the one stored first")


def _separate_base_seeds(view: Results, cells: list[Cell]) -> list[Cell]:
    """Give each extra base seed its own table, where a cell is stored under several base seeds."""
    usual: dict[str, int] = {}
    for versions in history.histories(cell for cell in cells if cell.recipe):
        if len(seeds := {cell.base_seed for cell in versions}) > 1:
            setting = versions[0].setting
            usual[setting] = min(seeds | {usual.get(setting, min(seeds))}, key=abs)
    moved = []
    for cell in cells:
        if cell.recipe and cell.base_seed != usual.get(cell.setting, cell.base_seed):
            name = f"{cell.setting}, base seed {cell.base_seed}"
            view.settings[name] = view.settings[cell.setting]
            cell = cell.model_copy(update={"setting": name})
        moved.append(cell)
    return moved


def _choose(view: Results, versions: list[Cell]) -> list[Cell]:
    """Return the versions to show at one address.

    That is the newest, unless it has no scores or an earlier one has more on the same split. A
    newest version with fewer scores is then shown too, in a row of its own.
    """
    newest, scored = versions[0], [cell for cell in versions if cell.scored]
    if len(versions) == 1 or not scored:
        return [newest]
    best = scored[0]
    for cell in scored[1:]:
        if history.outnumbers(cell, best):
            best = cell
    if best is newest:
        return [newest]

    view.outdated.add(best.address)
    view.failed_since |= {(best.address, run.repeat) for run in newest.runs if run.is_failure}
    why = "; ".join(changes(best, newest)) or "it was run again, with other results"
    remark = (
        f"{best.method} on {best.dataset} ({best.setting}) shows earlier runs. Since then, {why}."
    )
    if newest.scored:
        view.remarks.append(f"{remark} The newer runs are fewer, and have a row of their own.")
        return [best, _renamed(newest, NEWER)]
    reason = (newest.runs[0].message.strip().splitlines() or [newest.runs[0].status])[-1]
    view.remarks.append(f"{remark} The latest attempt has no score: {reason}")
    return [best]
