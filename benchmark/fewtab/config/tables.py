"""How users describe a table of their own, and how large one may be."""

import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from fewtab.utils.errors import InputError

LIMITS = {
    "bytes": 4 * 10**9,
    "rows": 10**7,
    "columns": 5_000,
    "values": 2 * 10**8,
    "categories": 10_000,
    "classes": 1_000,
}


class OwnTable(BaseModel):
    """A table from outside the catalogue, and how to read it. What is not given is inferred.

    Column names match in any letter case, and with `_` for a space. An exact match comes first.

    Args:
        source: A path, `openml:ID`, `openml:task:ID`, a DataFrame, or a function that returns one.
        target: The column to predict. An OpenML table has a default, and a task has its own.
        task: `classification` or `regression`.
        categorical: Columns to read as categories, even if they hold numbers.
        numeric: Columns to read as numbers, without any unit or currency around them.
        drop: Columns to leave out.
        decimal: The decimal mark of numbers such as 1,234, where the table does not show it.
        sheet: The sheet of a workbook, where several have the target.
        title: The table's name in reports.
        credit: Who made the table, for reports.
        date_order: `dmy`, `mdy` or `ymd`, for dates such as 01/02/2024 that do not show it.
        group: A column, or `none`. Rows with the same value in it stay on one side of every split.
        time: A column that orders the rows, or `none`. Methods are tested on later rows than they
            learn from.
        keep: Columns to use, although they look like identifiers or copies of the target.
        group_duplicates: Whether equal rows stay on one side of every split.

    >>> table = OwnTable(source="customers.csv", target="churned", drop=["id"])
    >>> table.drop, table.task
    (('id',), None)
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    source: Any
    target: str | None = None
    task: Literal["classification", "regression"] | None = None
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    title: str | None = None
    credit: str = "a table from outside the catalogue"
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    group: str | None = None
    time: str | None = None
    keep: tuple[str, ...] = ()
    group_duplicates: bool | None = None


def tidy(name: object) -> str:
    """Return a column's name without stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split())


def folded(name: object) -> str:
    """Return the form in which column names are compared.

    >>> folded(" Blood  Pressure") == folded("blood_pressure")
    True
    """
    return tidy(name).casefold().replace(" ", "_")


def paired_names(ours: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """Map each of our column names to the other table's name for it. Exact matches come first.

    >>> paired_names(["b", "B", "Age"], ["B", "age"])
    {'B': 'B', 'Age': 'age'}
    """
    same = set(ours) & set(theirs)
    left = [[name for name in names if name not in same] for names in (ours, theirs)]
    counts = Counter(map(folded, left[0])), Counter(map(folded, left[1]))
    spelling = {folded(name): name for name in left[1]}
    return {name: name for name in ours if name in same} | {
        name: spelling[folded(name)]
        for name in left[0]
        if counts[0][folded(name)] == counts[1][folded(name)] == 1
    }


def check_limits(subject: str, fix: str = "", **counts: int) -> None:
    for kind, count in counts.items():
        if count > LIMITS[kind]:
            raise InputError(
                f"{subject} has more than {LIMITS[kind]:,} {kind}, the limit. {fix}".strip()
            )
