"""How the catalogue and experiment files recode a table, and pair it with another."""

from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import StrictFloat, StrictStr, model_validator

from fewtab.config.counts import RowCount
from fewtab.config.description import Section

#: A recoded value. Numbers give a numeric column, and text gives a categorical one.
Value = StrictFloat | StrictStr


class Bounds(Section):
    """A range of numbers that includes both ends."""

    low: float | None = None
    high: float | None = None


class ColumnRule(Section):
    """A rule that makes one column from another.

    Its steps are applied in the order of the fields.
    """

    #: The source column, which the new one replaces. By default it has the new column's name.
    column: str | None = None
    #: Whether to keep the source column too.
    keep: bool = False
    #: Values that stand for a missing one. A number outside `valid` is missing too.
    missing: tuple[Value, ...] = ()
    valid: Bounds | None = None
    #: The result is `scale * value + offset`.
    scale: float = 1.0
    offset: float = 0.0
    #: `bins` says where each bin after the first begins. `labels` gives each bin's value, by
    #: default 1, 2, 3 and so on.
    bins: tuple[float, ...] = ()
    labels: tuple[Value, ...] = ()
    #: `values` gives each level's new value. `other` is the value of any level that is not listed.
    values: dict[str, Value] = {}
    other: Value | None = None
    #: The type to convert the result to.
    type: Literal["numeric", "categorical"] | None = None

    @model_validator(mode="after")
    def _steps_agree(self) -> Self:
        if any(low >= high for low, high in pairwise(self.bins)):
            raise ValueError("`bins` must be in increasing order")
        if self.labels and (not self.bins or len(self.labels) != len(self.bins) + 1):
            raise ValueError("`labels` needs `bins`, and must have one more entry than `bins`")
        if self.other is not None and not self.values:
            raise ValueError("`other` can only be used with `values`")
        if self.values and (self.bins or self.is_scaled):
            raise ValueError("`values` cannot be combined with `bins`, `scale` or `offset`")
        if self.keep and self.column is None:
            raise ValueError("`keep` needs `column` to name the source column")
        results = [*self.labels, *self.values.values(), self.other]
        if len({isinstance(value, str) for value in results if value is not None}) > 1:
            raise ValueError("the new values must be all numbers or all text")
        return self

    @property
    def is_scaled(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    @property
    def steps(self) -> dict[str, Any]:
        """The fields that change the values, where they are not at their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"column", "keep"})

    @property
    def only_renames(self) -> bool:
        return not self.steps


class Recoding(Section):
    """Changes to a table's rows and columns, including the target.

    Every field refers to source columns by their original names.
    """

    #: Keep the rows that have one of these values, or a number within these bounds.
    rows: dict[str, tuple[Value, ...] | Bounds] = {}
    #: The rule for each new column, by its name.
    columns: dict[str, ColumnRule] = {}
    drop: tuple[str, ...] = ()
    #: This many rows at the end are the test set of every repeat.
    test_rows: RowCount | None = None


class RecodedTable(Recoding):
    table: str


class Pair(Section):
    """Two tables that were collected separately.

    They share the columns that have the same name after recoding.
    """

    upstream: RecodedTable
    downstream: RecodedTable
    title: str | None = None
