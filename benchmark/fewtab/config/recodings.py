"""How the catalogue and experiment files recode a table, and pair it with another."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import StrictFloat, StrictStr, model_validator

from fewtab.config.counts import RowCount
from fewtab.config.description import Section

#: A number makes a numeric column, and text a categorical one.
Value = StrictFloat | StrictStr


class Bounds(Section):
    """Both ends are included."""

    low: float | None = None
    high: float | None = None


class ColumnRule(Section):
    """One column made from another. The steps are taken in the order of the fields."""

    #: The column that it is made from, and replaces. By default, the one of its own name.
    column: str | None = None
    #: Keep that column too.
    keep: bool = False
    #: Values that stand for a missing one. A number outside `valid` is missing too.
    missing: tuple[Value, ...] = ()
    valid: Bounds | None = None
    #: The result is `scale * value + offset`.
    scale: float = 1.0
    offset: float = 0.0
    #: Where each bin after the first begins, and each bin's value. By default 1, 2, 3 and so on.
    bins: tuple[float, ...] = ()
    labels: tuple[Value, ...] = ()
    #: Each level's new value, and that of any level that is not listed.
    values: dict[str, Value] = {}
    other: Value | None = None
    #: Read the result as this.
    type: Literal["numeric", "categorical"] | None = None

    @model_validator(mode="after")
    def _steps_agree(self) -> Self:
        if any(low >= high for low, high in pairwise(self.bins)):
            raise ValueError("bins must rise")
        if self.labels and (not self.bins or len(self.labels) != len(self.bins) + 1):
            raise ValueError("labels needs bins, and one entry more than bins has")
        if self.other is not None and not self.values:
            raise ValueError("other needs values")
        if self.values and (self.bins or self.is_scaled):
            raise ValueError("values cannot be combined with bins, scale or offset")
        if self.keep and self.column is None:
            raise ValueError("keep needs the name of another column")
        results = [*self.labels, *self.values.values(), self.other]
        if len({isinstance(value, str) for value in results if value is not None}) > 1:
            raise ValueError("the new values must be all numbers or all text")
        return self

    @property
    def is_scaled(self) -> bool:
        return (self.scale, self.offset) != (1, 0)


class Recoding(Section):
    """Every part names the columns as the table had them before. The target is one of them."""

    #: Keep the rows that have one of these values, or a number within these bounds.
    rows: dict[str, tuple[Value, ...] | Bounds] = {}
    #: By the new column's name.
    columns: dict[str, ColumnRule] = {}
    drop: tuple[str, ...] = ()
    #: So many rows at the end are the test set of every repeat.
    test_rows: RowCount | None = None


class RecodedTable(Recoding):
    table: str


class Pair(Section):
    """Two tables that were collected apart. Columns of one name, after recoding, are shared."""

    upstream: RecodedTable
    downstream: RecodedTable
    title: str | None = None
