"""What is known about each named dataset before it is loaded."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from fewtab.utils.errors import unknown


class Recode(BaseModel):
    """A numeric column made from another: by a table of levels, or in bands numbered from 1."""

    column: str
    values: dict[str, float] = {}
    bands: tuple[float, ...] = ()  # where each band after the first begins


class Rebuilt(BaseModel):
    """A copy with every row, some of whose columns were computed again. It counts as complete."""

    parts: dict[str, bool]  # its files, end to end, and whether each has a header
    note: str


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    title: str
    credit: str
    sample_of: str | None = None

    # Sources. Any of `files`, or all of `parts` end to end, are looked for in FEWTAB_DATA first.
    files: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    rebuilt: Rebuilt | None = None  # looked for there next
    openml: int | None = None
    uci: str | None = None  # an archive that holds the parts
    bundled: str | None = None
    recoded_from: str | None = None
    recode: dict[str, Recode] = {}
    obtain: str | None = None  # where users get a file that cannot be downloaded

    format: Literal["csv", "arff", "clave"] = "csv"
    separator: str = ","
    header: bool = True

    shape: tuple[int, int] = (0, 0)  # rows and features; 0 where unknown
    target: str | None = None  # by default the last column
    regression: bool = False
    classes: dict[str, int] = {}
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] | Literal["all"] = ()
    overlaps: dict[str, tuple[int, int]] = {}
    test_rows: int = 0


@cache
def catalogue() -> dict[str, Entry]:
    tables = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text("utf-8"))
    return {name: Entry(name=name, **table) for name, table in tables.items()}


def lookup(name: str) -> Entry:
    """The entry for a catalogue name or for `openml:ID`."""
    source, _, number = name.partition(":")
    if source == "openml" and number.isdecimal():
        title = f"OpenML {number}"
        return Entry(name=name, title=title, credit=title, openml=int(number))
    if name not in catalogue():
        raise unknown("dataset", name, catalogue())
    return catalogue()[name]
