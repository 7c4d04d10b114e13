"""Giving each version of a method a row of its own, where they were run on different tasks."""

from collections import defaultdict

from fewtab.results import history
from fewtab.results.cell import Cell
from fewtab.results.changes import changes


def earlier_versions(cells: list[Cell]) -> tuple[dict[int, str], list[str]]:
    """Find the cells whose scores or failures come from an earlier version of their method.

    A method has one latest version over all settings, because ratings and figures combine them.
    Returns the note to add to each such cell's method name, by the cell's `id`, and a sentence that
    explains each new row.
    """
    methods: defaultdict[str, list[Cell]] = defaultdict(list)
    for cell in history.newest_first(filter(history.was_tried, cells)):
        methods[cell.method].append(cell)
    notes, remarks = dict[int, str](), []
    for method, tried in methods.items():
        latest, *earlier = _versions(tried)
        for number, version in enumerate(earlier, 1):
            note = "earlier version" if len(earlier) == 1 else f"earlier version {number}"
            notes |= dict.fromkeys(map(id, version), note)
            places = (
                f"{', '.join(sorted(c.dataset for c in version if c.setting == name))} ({name})"
                for name in sorted({cell.setting for cell in version})
            )
            remarks.append(
                f"The row {method} ({note}) holds its runs on {'; '.join(places)}. "
                f"Since then, {_reason(version, latest)}."
            )
    return notes, remarks


def _versions(cells: list[Cell]) -> list[list[Cell]]:
    """Group one method's cells by version, in the order given."""
    alike: defaultdict[tuple[object, ...], list[Cell]] = defaultdict(list)
    for cell in cells:  # The arena has too many cells to compare every pair.
        recipe = cell.recipe and cell.recipe.model_dump_json(include={*history.VERSION, "tuning"})
        alike[cell.setting, recipe, frozenset(cell.inputs.items())].append(cell)
    firsts = {id(part[0]): part for part in alike.values()}
    groups = history.grouped(
        (part[0] for part in alike.values()),
        lambda cell, group: all(history.same_method_version(cell, other) for other in group),
    )
    return [[cell for first in group for cell in firsts[id(first)]] for group in groups]


def _reason(version: list[Cell], latest: list[Cell]) -> str:
    """Say what changed in the method, leaving out differences between the two tasks."""
    old, new = next(
        (a, b) for a in version for b in latest if not history.same_method_version(a, b)
    )
    assert old.recipe and new.recipe
    task = {"folds", "seed_name", "shared_pretraining", "protocol_code"}
    recipe = new.recipe.model_copy(update=old.recipe.model_dump(include=task))
    there = {"repeats": old.repeats, "protocol": old.protocol, "recipe": recipe}
    return "; ".join(changes(old, new.model_copy(update=there)))
