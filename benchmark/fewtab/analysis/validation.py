"""Keeping a rated experiment's scores on validation rows apart from those on test rows."""

from typing import NamedTuple

from fewtab.analysis.selection import Analysis
from fewtab.results.cell import Cell
from fewtab.results.schema import Results


class Development(NamedTuple):
    """The scores on validation rows that may guide the design of a method."""

    analysis: Analysis
    #: The rows of the methods that the command ran.
    own: list[str]
    #: The number of held-out datasets whose scores are left out.
    withheld: int


def settings(results: Results) -> list[str]:
    """List the settings that are reported apart. Only a rated experiment has any."""
    return [
        name
        for name, heading in results.settings.items()
        if results.description.rated_against and heading.protocol.get("score_on") == "validation"
    ]


def is_development_run(asked: Results) -> bool:
    return bool(asked.cells) and {cell.setting for cell in asked.cells} <= {*settings(asked)}


def on_test_rows(analysis: Analysis) -> Analysis:
    if not (apart := settings(analysis.results)):
        return analysis
    kept = [name for name in analysis.settings if name not in apart]
    return analysis.part(kept, analysis.results.cells)


def development(analysis: Analysis, asked: Results | None = None) -> Development:
    """Choose the cells on validation rows, and with `asked` only those on a command's tasks.

    A held-out task is left out unless a view names it. A user's own table is not held out.
    """
    results, apart = analysis.results, settings(analysis.results)
    design = results.description.design_datasets
    cells = [cell for cell in results.cells if cell.setting in apart]
    own = []
    if asked:
        # A cell may be shown with a note after its method's name, or after its setting's.
        ran = {(cell.dataset, cell.key, cell.method) for cell in asked.cells}
        own = [c for c in cells if (c.dataset, c.key, c.method.partition(" (")[0]) in ran]
        tasks = {(cell.dataset, cell.setting) for cell in (*asked.cells, *own)}
        cells = [cell for cell in cells if (cell.dataset, cell.setting) in tasks]

    def is_open(cell: Cell) -> bool:
        is_own = cell.dataset in results.latest_splits.get(cell.setting, {})
        return not design or cell.dataset in design or is_own or bool(analysis.choice.datasets)

    return Development(
        analysis.part(apart, filter(is_open, cells)),
        [*dict.fromkeys(cell.method for cell in own if not cell.reference)],
        len({cell.dataset for cell in cells if cell.scored and not is_open(cell)}),
    )
