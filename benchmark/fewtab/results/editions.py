"""Giving each version of a method a row of its own, where they were run on different datasets."""

from collections import defaultdict

from fewtab.plugins import inputs
from fewtab.results.cell import Cell, Tuning
from fewtab.results.changes import changes


def earlier_versions(cells: list[Cell]) -> tuple[dict[int, str], list[str]]:
    """Find the scored cells that an earlier version made than the latest one in their row.

    `cells` has one cell for each address. The result is the note for each such cell's row, by the
    cell's `id`, and a sentence on each of those rows.
    """
    rows: defaultdict[tuple[str, str], list[list[Cell]]] = defaultdict(list)
    for cell in sorted((c for c in cells if c.recipe and c.scored), key=lambda c: -c.requested):
        versions = rows[cell.setting, cell.method]
        same = next((v for v in versions if all(_is_one_version(cell, c) for c in v)), None)
        if same is None:
            versions.append([cell])
        else:
            same.append(cell)
    notes, remarks = dict[int, str](), []
    for (setting, method), (latest, *earlier) in rows.items():
        for number, version in enumerate(earlier, 1):
            note = "earlier version" if len(earlier) == 1 else f"earlier version {number}"
            notes |= dict.fromkeys(map(id, version), note)
            datasets = ", ".join(sorted(cell.dataset for cell in version))
            remarks.append(
                f"The row {method} ({note}) holds its runs on {datasets} ({setting}), "
                f"since when {_reason(version, latest)}."
            )
    return notes, remarks


def _is_one_version(one: Cell, other: Cell) -> bool:
    """The task decides the tuning metric, and a support set may be too small to tune on at all."""
    assert one.recipe and other.recipe
    fields = {"class_name", "code", "parameters", "files", "watched"}
    if one.recipe.model_dump(include=fields) != other.recipe.model_dump(include=fields):
        return False
    tunings = [t.model_dump(exclude={"metric"}) for c in (one, other) if (t := _tuning(c))]
    return tunings[:1] == tunings[-1:] and not inputs.differing(one.inputs, other.inputs)


def _tuning(cell: Cell) -> Tuning | None:
    return cell.recipe.tuning if cell.recipe else None


def _reason(version: list[Cell], latest: list[Cell]) -> str:
    """Name what differs in the method, and leave out what differs between the two datasets."""
    old, new = next((a, b) for a in version for b in latest if not _is_one_version(a, b))
    assert old.recipe and new.recipe
    data = old.recipe.model_dump(include={"folds", "seed_name", "shared_pretraining"})
    there = {"repeats": old.repeats, "recipe": new.recipe.model_copy(update=data)}
    return "; ".join(changes(old, new.model_copy(update=there)))
