"""Fitting a table of any size on two-column pages, by estimating the widths of its text."""

import math
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

#: In points, for LaTeX's article class, whose two-column page is smaller than most conferences'.
COLUMN, PAGE, HEIGHT = 229, 469, 540
#: A line of the table and one of its caption, a character of each, and the gap between columns.
LINE, CAPTION_LINE, CHARACTER, CAPTION_CHARACTER, GAP = 9.5, 12, 4.4, 4.7, 6
#: A table may be scaled down this far before it is divided.
SMALLEST_SCALE = 0.9
#: The characters after which a name is broken, above a column and beside a row.
HEADER_LENGTH, STUB_LENGTH = 15, 28


class Block(NamedTuple):
    """One tabular, by the positions of its rows and columns."""

    rows: Sequence[int]
    columns: Sequence[int]


class Layout(NamedTuple):
    transposed: bool
    #: It spans both columns.
    wide: bool
    #: For each float, its blocks from top to bottom.
    floats: list[list[Block]]


def arrange(rows: list[str], columns: list[str], widths: list[list[float]], caption: str) -> Layout:
    """Choose the layout with the fewest floats, then the fewest blocks, then the least width.

    `rows` and `columns` are their names, and `widths` are the entries', (rows, columns).
    """
    across = [list(column) for column in zip(*widths, strict=True)]
    tables = {False: (rows, columns, widths), True: (columns, rows, across)}
    layouts = [
        Layout(transposed, wide, _floats(*table, PAGE if wide else COLUMN, caption))
        for wide in (False, True)
        for transposed, table in tables.items()
    ]
    return min(layouts, key=lambda layout: (len(layout.floats), sum(map(len, layout.floats))))


def lines(name: str, length: int) -> list[str]:
    """Break a name into lines.

    >>> lines("svm[C=2,kernel=linear] (a longer name)", 15)
    ['svm[C=2,', 'kernel=linear]', '(a longer name)']
    """
    # A tab marks where a line may end. An arrow stays with its word.
    marked = (
        " ".join(name.split()).replace(",", ",\t").replace(" ↑", "\xa0↑").replace(" ↓", "\xa0↓")
    )
    broken = textwrap.wrap(marked, length + 1, expand_tabs=False, replace_whitespace=False)
    return [line.replace("\t", "").replace("\xa0", " ") for line in broken] or [""]


def _floats(
    rows: list[str], columns: list[str], widths: list[list[float]], room: float, caption: str
) -> list[list[Block]]:
    stubs = [lines(name, STUB_LENGTH) for name in rows]
    headers = [lines(name, HEADER_LENGTH) for name in columns]
    column_widths = [
        GAP + max(_width(header), *(row[position] for row in widths))
        for position, header in enumerate(headers)
    ]
    beside_stubs = room / SMALLEST_SCALE - max(map(_width, stubs))
    caption_height = CAPTION_LINE * (len(caption) * CAPTION_CHARACTER / room + 3)
    most_lines = max((HEIGHT - caption_height) / LINE, 12)
    header_lines = 3 + max(map(len, headers))  # with the rules
    floats: list[list[Block]] = []
    used = math.inf
    for part in _parts([len(stub) for stub in stubs], most_lines - header_lines):
        height = header_lines + sum(len(stubs[row]) for row in part)
        for some_columns in _parts(column_widths, beside_stubs):
            if used + height > most_lines:
                floats.append([])
                used = 0
            floats[-1].append(Block(part, some_columns))
            used += height
    return floats


def _parts(sizes: Sequence[float], room: float) -> list[range]:
    """Divide the items evenly into the fewest parts that each fit the room or have one item."""
    total = len(sizes)
    for count in range(1, total + 1):
        ends = [math.ceil(total * part / count) for part in range(count + 1)]
        parts = list(map(range, ends, ends[1:]))
        if all(len(part) == 1 or sum(sizes[i] for i in part) <= room for part in parts):
            return parts
    return []


def _width(name: list[str]) -> float:
    return CHARACTER * max(map(len, name))
