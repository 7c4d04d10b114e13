"""What is known about each named dataset before it is loaded."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from fewtab.config.recodings import Pair, RecodedTable
from fewtab.datasets.catalogue.harmonised import RECIPES
from fewtab.utils.errors import unknown

RDATASETS = (
    "https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/"
    "1dcc2bf5f955cc1224a3e1307256e1fe86b68dae/csv"
)


class Rebuilt(BaseModel):
    """A copy of a dataset that has every row, but some recomputed columns.

    It counts as complete.
    """

    parts: dict[str, bool]  # its files in order, and whether each has a header
    note: str


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    title: str
    credit: str
    sample_of: str | None = None
    family: str | None = None  # another table with which it shares rows

    # These fields say where the table comes from. FEWTAB_DATA is searched first, for any one of
    # `files` or for all of `parts`, which are then concatenated.
    files: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    rebuilt: Rebuilt | None = None  # used if FEWTAB_DATA has neither `files` nor `parts`
    openml: int | None = None
    uci: str | None = None  # the UCI archive that holds the parts
    url: str | None = None  # where the first of `files` is downloaded from
    sha256: str | None = None  # the checksum of the file at `url`
    bundled: str | None = None
    recoded: RecodedTable | None = None
    pair: Pair | None = None
    sources: tuple["Entry", ...] = ()  # the two files of a harmonised pair
    obtain: str | None = None  # where users get a file that cannot be downloaded

    format: Literal["csv", "arff", "clave", "rda"] = "csv"
    separator: str = ","
    header: bool = True
    names: tuple[str, ...] = ()  # the features' names, for a file without a header
    missing: tuple[str, ...] = ()  # spellings of a missing value, besides the usual ones
    where: dict[str, str] = {}  # keep only the rows that have these values in these columns
    drop_unlabelled: bool = False

    shape: tuple[int, int] = (0, 0)  # rows and features; 0 where unknown
    target: str | None = None  # by default the last column
    regression: bool = False
    classes: dict[str, int] = {}
    drop: tuple[str, ...] = ()
    time: tuple[str, str] | None = None  # a dropped column that dates the rows, and its format
    categorical: tuple[str, ...] | Literal["all"] = ()
    overlaps: dict[str, tuple[int, int]] = {}
    test_rows: int = 0

    @property
    def is_pair(self) -> bool:
        return bool(self.pair or self.sources)

    @property
    def made_from(self) -> list[str]:
        """The names of the tables that it recodes or pairs."""
        sides = [self.pair.upstream, self.pair.downstream] if self.pair else [self.recoded]
        return [side.table for side in sides if side]


@cache
def catalogue() -> dict[str, Entry]:
    tables = _read("catalogue.toml") | _read("arena.toml")
    entries = {name: Entry(name=name, **table) for name, table in tables.items()}
    for name, table in _read("pairs.toml").items():
        pair = Pair(**table)
        sides = [entries[side.table] for side in (pair.upstream, pair.downstream)]
        title, credit = pair_caption(*((side.title, side.credit) for side in sides))
        entries[name] = Entry(name=name, title=pair.title or title, credit=credit, pair=pair)
    described = _read("harmonised/sources.toml")
    for name, recipe in RECIPES.items():
        sources = tuple(_source(source, **described[source]) for source in recipe.sources)
        title, credit = pair_caption(*((source.title, source.credit) for source in sources))
        entries[name] = Entry(
            name=name, title=title, credit=credit, family=recipe.family, sources=sources
        )
    return entries


def _source(name: str, title: str, credit: str, sha256: str, also: str | None = None) -> Entry:
    package, _, table = name.partition("_")
    return Entry(
        name=name,
        title=title,
        credit=f"{credit}, R package {package}",
        files=(f"{name}.csv", *([also] if also else [])),
        url=f"{RDATASETS}/{package}/{table}.csv",
        sha256=sha256,
        missing=("NA",),  # as in a copy that R wrote
    )


def pair_caption(upstream: tuple[str, str], downstream: tuple[str, str]) -> tuple[str, str]:
    """Return a pair's title and credit, given the title and credit of each of its tables."""
    credits = dict.fromkeys([upstream[1], downstream[1]])
    return f"{upstream[0]} to {downstream[0]}", "; ".join(credits)


def _read(file: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / file).read_text("utf-8"))


def lookup(name: str) -> Entry:
    """Return the entry for a catalogue name or for `openml:ID`."""
    source, _, number = name.partition(":")
    if source == "openml" and number.isdecimal():
        title = f"OpenML {number}"
        return Entry(name=name, title=title, credit=title, openml=int(number))
    if name not in catalogue():
        raise unknown("dataset", name, catalogue())
    return catalogue()[name]
