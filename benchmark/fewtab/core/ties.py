"""The groups and times that link a table's rows, and so limit how it may be split."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewtab.core.table import Index


@dataclass(frozen=True, eq=False)
class Ties:
    #: Rows with equal values are copies or of one group, and stay on one side of every division.
    #: In a whole table the value is the position of the first such row, (rows,).
    groups: Index | None = None
    #: Each row's time, (rows,). A method is scored only on rows later than those it learnt from.
    times: NDArray[np.float64] | None = None
    #: For an upstream table: pairs of codes, for its rows and for the downstream table's rows.
    #: Rows of the two tables with equal codes are copies or of one group.
    downstream: tuple[tuple[Index, Index], ...] = ()
    #: For an upstream table: its rows' values in the column that orders the downstream table.
    downstream_times: NDArray[np.float64] | None = None
    #: Whether the table is so small that only its test rows can be kept apart.
    only_for_test: bool = False
    #: Changing this number redraws the groups, for when a draw leaves a part without a class.
    draw: int = 0

    def __bool__(self) -> bool:
        return self.groups is not None or self.times is not None

    def among(self, rows: Index) -> "Ties":
        """Keep the groups and times of these rows, in their order."""
        return Ties(
            None if self.groups is None else self.groups[rows],
            None if self.times is None else self.times[rows],
        )

    def apart_from(self, rows: Index, others: Index) -> Index:
        """Keep the rows that share no group with any of the others."""
        if self.groups is None:
            return rows
        return rows[~np.isin(self.groups[rows], self.groups[others])]
