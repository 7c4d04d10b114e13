"""The versions of a cell: all cells that are stored for one dataset, setting and method.

A version is newer if a command asked for it later, which `Cell.requested` records. Versions with
equal counters keep the order in which they are given.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

from fewtab.plugins import inputs
from fewtab.results.cell import Address, Cell

#: The fields of a `Recipe` in which the cells of one version of a method agree exactly.
VERSION = {"class_name", "code", "parameters", "files", "watched"}


def by_address(cells: Iterable[Cell]) -> defaultdict[Address, list[Cell]]:
    """Group cells by address, in the order given. An address with no cell gives an empty list."""
    versions = defaultdict(list)
    for cell in cells:
        versions[cell.address].append(cell)
    return versions


def histories(cells: Iterable[Cell]) -> list[list[Cell]]:
    """Return the versions of each address, newest first."""
    return [newest_first(versions) for versions in by_address(cells).values()]


def newest_first(cells: Iterable[Cell]) -> list[Cell]:
    return sorted(cells, key=lambda cell: -cell.requested)


def oldest_first(cells: Iterable[Cell]) -> list[Cell]:
    return sorted(cells, key=lambda cell: cell.requested)


def grouped(cells: Iterable[Cell], belongs: Callable[[Cell, list[Cell]], bool]) -> list[list[Cell]]:
    """Put each cell in the first group that it `belongs` to, or else in a new group."""
    groups: list[list[Cell]] = []
    for cell in cells:
        if group := next((group for group in groups if belongs(cell, group)), None):
            group.append(cell)
        else:
            groups.append([cell])
    return groups


def outnumbers(one: Cell, other: Cell) -> bool:
    """Return whether `one` has more scored runs than `other`, on the same split and protocol."""
    same_question = (one.split, one.protocol) == (other.split, other.protocol)
    return same_question and len(one.scored) > len(other.scored)


def was_tried(cell: Cell) -> bool:
    """Return whether a cell says anything about its method, through a score or a failure."""
    return bool(cell.recipe) and any(run.status == "ok" or run.is_failure for run in cell.runs)


def same_method_version(one: Cell, other: Cell) -> bool:
    """Return whether two cells were made by the same code, parameters, inputs and tuning.

    The tuning metric is ignored, because the task decides it. A cell with no tuning matches any
    tuning, because a support set may be too small to tune on. Two settings may tune on
    different rows.
    """
    assert one.recipe and other.recipe
    if one.recipe.model_dump(include=VERSION) != other.recipe.model_dump(include=VERSION):
        return False
    ignored = {"metric"} if one.setting == other.setting else {"metric", "on"}
    tuned = filter(None, (one.recipe.tuning, other.recipe.tuning))
    tunings = [tuning.model_dump(exclude=ignored) for tuning in tuned]
    return tunings[:1] == tunings[-1:] and not inputs.differing(one.inputs, other.inputs)
