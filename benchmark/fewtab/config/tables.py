"""How users describe a table of their own, and how large one may be."""

import unicodedata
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
    """A table from outside the catalogue. What is not said here is inferred."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    #: A file's path, `openml:ID`, a DataFrame, or a function that returns one.
    source: Any
    target: str | None = None
    task: Literal["classification", "regression"] | None = None
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    #: The decimal mark of numbers such as 1,234, where the table does not show it.
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    title: str | None = None
    credit: str = "a table from outside the catalogue"


def tidy(name: object) -> str:
    """A column's name without stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split())


def folded(name: object) -> str:
    """Columns are matched by this.

    >>> folded(" Blood  Pressure") == folded("blood_pressure")
    True
    """
    return tidy(name).casefold().replace(" ", "_")


def refuse_beyond(subject: str, mend: str = "", **counts: int) -> None:
    for kind, count in counts.items():
        if count > LIMITS[kind]:
            raise InputError(
                f"{subject} has more than {LIMITS[kind]:,} {kind}, the limit. {mend}".strip()
            )
