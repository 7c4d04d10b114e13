"""Giving each version of a method a row of its own, where they were run on different datasets."""

from collections import defaultdict

from fewtab.results import history
from fewtab.results.cell import Cell
from fewtab.results.changes import changes


def earlier_versions(cells: list[Cell]) -> tuple[dict[int, str], list[str]]:
    """Find the scored cells that come from an earlier version of their row's method.

    `cells` must have one cell for each address. Returns the note to add to each such cell's method
    name, by the cell's `id`, and a sentence that explains each new row.
    """
    rows: defaultdict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in history.newest_first(cell for cell in cells if cell.recipe and cell.scored):
        rows[cell.setting, cell.method].append(cell)
    notes, remarks = dict[int, str](), []
    for (setting, method), row in rows.items():
        latest, *earlier = history.grouped(
            row, lambda cell, group: all(history.same_method_version(cell, c) for c in group)
        )
        for number, version in enumerate(earlier, 1):
            note = "earlier version" if len(earlier) == 1 else f"earlier version {number}"
            notes |= dict.fromkeys(map(id, version), note)
            datasets = ", ".join(sorted(cell.dataset for cell in version))
            remarks.append(
                f"The row {method} ({note}) holds its runs on {datasets} ({setting}). "
                f"Since then, {_reason(version, latest)}."
            )
    return notes, remarks


def _reason(version: list[Cell], latest: list[Cell]) -> str:
    """Say what changed in the method, leaving out differences between the two datasets."""
    old, new = next(
        (a, b) for a in version for b in latest if not history.same_method_version(a, b)
    )
    assert old.recipe and new.recipe
    data = old.recipe.model_dump(include={"folds", "seed_name", "shared_pretraining"})
    there = {"repeats": old.repeats, "recipe": new.recipe.model_copy(update=data)}
    return "; ".join(changes(old, new.model_copy(update=there)))
