"""The parts of a page, as plain text that each output format escapes in its own way."""

from collections.abc import Iterable
from typing import NamedTuple

from fewtab.analysis.entries import Flag
from fewtab.reporting.plots.canvas import Plot


class Text(NamedTuple):
    text: str
    bold: bool = False
    italic: bool = False
    link: str = ""  # a path from the page's folder
    code: bool = False
    #: These are the marks that the text has. Legends are derived from them.
    flags: Flag = Flag.NONE


class Paragraph(NamedTuple):
    """Pieces of text in several styles, joined by spaces."""

    parts: list[Text]


class Title(NamedTuple):
    text: str
    level: int


class Bullets(NamedTuple):
    items: list[str] | list[Paragraph]


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[Text]]
    #: This many columns hold words, and are aligned to the left.
    words: int = 1
    #: Its files have this name. By default they are named after the headings above it.
    name: str = ""


class Picture(NamedTuple):
    file: str
    caption: str
    plot: Plot | None = None
    #: This text stands below it.
    note: str = ""


Block = Title | Text | Paragraph | Bullets | Grid | Picture


def section(title: str, blocks: Iterable[Block], level: int = 3) -> list[Block]:
    """Put a title above some blocks, or return nothing if there are none."""
    content = [block for block in blocks if block not in (Text(""), Bullets([]))]
    return [Title(title, level), *content] if content else []


def plain_row(*texts: str) -> list[Text]:
    return [*map(Text, texts)]


def flags_in(*grids: Grid) -> Flag:
    flags = Flag.NONE
    for one in {entry.flags for grid in grids for row in grid.rows for entry in row}:
        flags |= one
    return flags
