"""Tables as CSV."""

import pandas as pd

from fewtab.reporting.document import Grid


def csv(frame: pd.DataFrame, header: bool = True) -> str:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    inert = frame.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return inert.to_csv(index=False, header=header, lineterminator="\n")


def grid_csv(grid: Grid) -> str:
    rows = [grid.header, *([cell.text for cell in row] for row in grid.rows)]
    return csv(pd.DataFrame(rows), header=False)
