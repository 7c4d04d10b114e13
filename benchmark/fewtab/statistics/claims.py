"""Which cells can be compared."""

from collections.abc import Sequence

from fewtab.results.cell import Cell
from fewtab.results.schema import Heading


def anchor(
    cells: Sequence[Cell], heading: Heading, baseline: str | None, latest_split: str | None
) -> Cell:
    """Choose the cell that the others on its dataset must match.

    Args:
        cells: One dataset's cells in one setting, in the table's order.
        heading: The setting.
        baseline: The method that the others are tested against.
        latest_split: For a user's table, which may have been edited, the split last run.

    Returns:
        A cell of the present protocol and data if there is one: the baseline's, or else the first.
    """
    return min(
        cells,
        key=lambda cell: (
            cell.protocol != heading.protocol,
            cell.split != latest_split,
            cell.method != baseline,
        ),
    )


def can_pair(cell: Cell, anchor: Cell, heading: Heading) -> bool:
    """Say whether a cell can enter paired tests, which use the repeats that both cells have.

    Args:
        cell: Any cell on the anchor's dataset.
        anchor: From `anchor`.
        heading: The setting.

    Returns:
        Whether it follows the setting's protocol, and has a repeat on the anchor's split of it.
    """
    return cell.protocol == heading.protocol and bool(_splits(cell) & _splits(anchor))


def can_rank(cell: Cell, anchor: Cell, heading: Heading) -> bool:
    """Say whether a cell's mean can be set beside the anchor's, with no luck of the draw between.

    Args:
        cell: One for which `can_pair` holds.
        anchor: From `anchor`.
        heading: The setting.

    Returns:
        Whether both ran on the same splits and training rows. Subsets draw those rows where
        there are support sets, and seeds do elsewhere.
    """
    repeats = [_repeats_run(side) for side in (cell, anchor)]
    if _splits(cell) != _splits(anchor) or (all(repeats) and repeats[0] != repeats[1]):
        return False
    if cell.reference or (not heading.support_sets and (cell.seedless or anchor.seedless)):
        return True
    return _draws(cell, heading) == _draws(anchor, heading)


def _repeats_run(cell: Cell) -> set[int]:
    return {run.repeat for run in cell.runs if run.status == "ok" or run.is_failure}


def _splits(cell: Cell) -> set[tuple[int, str]]:
    return {(number, repeat.split) for number, repeat in cell.repeats.items()}


def _draws(cell: Cell, heading: Heading) -> set[tuple[int, int]]:
    if heading.support_sets:
        return {(run.repeat, run.subset) for run in cell.runs}
    return {(run.repeat, run.seed) for run in cell.runs}
