"""Blocks in a terminal."""

from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

import rich.box
import rich.cells
import rich.table
import rich.text
from rich.console import Console

from fewtab.reporting.document import Block, Bullets, Grid, Paragraph, Picture, Text, Title

LONGEST_LINE, LONGEST_NAME, GAP = 100, 32, 3


def show(console: Console, blocks: Iterable[Block], said: Collection[str] = ()) -> None:
    """Print a page without its pictures, and without the warnings that have been `said` already."""
    shown = [block for block in blocks if not isinstance(block, Picture)]
    for block, after in pairwise([*shown, Title("", 1)]):
        lines = []
        match block:
            case Grid():
                console.print(*_tables(block, console.width), sep="")
            case Title(text, level) if not (isinstance(after, Title) and after.level <= level):
                lines = [rich.text.Text(text, "bold underline")]
            case Text() | Paragraph():
                lines = [_styled(block)]
            case Bullets(items):
                lines = [rich.text.Text("- ") + _styled(item) for item in items if item not in said]
        if lines := [line for line in lines if line.plain]:
            width = min(console.width, LONGEST_LINE)
            console.print(rich.text.Text("\n").join(lines), end="\n\n", width=width)


def _styled(item: str | Text | Paragraph) -> rich.text.Text:
    if isinstance(item, Paragraph):
        return rich.text.Text(" ").join(_styled(part) for part in item.parts if part.text)
    text = Text(item) if isinstance(item, str) else item
    return rich.text.Text(
        text.text.strip(), "bold" if text.bold else "italic" if text.italic else ""
    )


def _tables(grid: Grid, width: int) -> Iterator[rich.table.Table]:
    """Divide a wide grid into tables that fit, each of which repeats the rows' names."""
    widths = [
        GAP
        + max(map(rich.cells.cell_len, [*name.split(), *(row[i].text for row in grid.rows), ""]))
        for i, name in enumerate(grid.header)
    ]
    names = [*range(grid.words)]
    parts, room = [names.copy()], width - sum(min(widths[i], LONGEST_NAME) for i in names)
    for column in range(grid.words, len(widths)):
        if (taken := parts[-1][grid.words :]) and sum(widths[i] for i in (*taken, column)) > room:
            parts.append(names.copy())
        parts[-1].append(column)
    for part in parts:
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False)
        # Only the names give way where the terminal is too narrow.
        spare = max(width - sum(widths[i] for i in part[1:]) - GAP, 1) if names == [0] else None
        for i in part:
            side: rich.console.JustifyMethod = "left" if i < grid.words else "right"
            least, most = (None, spare) if i < grid.words else (widths[i] - GAP, None)
            table.add_column(
                _styled(grid.header[i]),
                justify=side,
                overflow="fold",
                min_width=least,
                max_width=most,
            )
        for row in grid.rows:
            table.add_row(*(_styled(row[i]) for i in part))
        yield table
