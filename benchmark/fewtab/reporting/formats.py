"""Writing a report's parts as Markdown, for a terminal, or as CSV. Users' text stays text."""

import re
from collections.abc import Iterable

import pandas as pd
import rich.box
import rich.table
import rich.text

from fewtab.reporting.document import Block, Bullets, Grid, Picture, Text, Title

# An underscore between letters or digits is never markup, nor is a < before a space.
MARKUP = re.compile(r"[\\`*\[\]|&~$#!>]|<(?! )|(?<![^\W_])_|_(?![^\W_])|^[-+](?![\d.])")
NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")


def escape(text: str) -> str:
    return NUMBERED.sub(r"\1\\\2", MARKUP.sub(r"\\\g<0>", " ".join(text.split())))


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_markdown, blocks)) + "\n"


def _markdown(block: Block) -> str:
    match block:
        case Title(text, level):
            return f"{'#' * level} {escape(text)}"
        case Text(text, bold, italic):
            stars = "*" * (2 * bold + italic) if text else ""
            return f"{stars}{escape(text)}{stars}"
        case Bullets(items):
            return "\n".join(f"- {escape(item)}" for item in items)
        case Picture(file, caption):
            return f"![{escape(caption)}]({file})"
        case Grid(header, rows):
            lines = [list(map(escape, header)), [":--", *["--:"] * (len(header) - 1)]]
            lines += [list(map(_markdown, row)) for row in rows]
            return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def terminal(grid: Grid, title: str) -> rich.table.Table:
    table = rich.table.Table(title=rich.text.Text(title), box=rich.box.SIMPLE_HEAD, pad_edge=False)
    for position, name in enumerate(grid.header):
        table.add_column(
            rich.text.Text(name), justify="right" if position else "left", overflow="fold"
        )
    for row in grid.rows:
        styles = ("bold" if cell.bold else "italic" if cell.italic else "" for cell in row)
        table.add_row(*(rich.text.Text(cell.text, s) for cell, s in zip(row, styles, strict=True)))
    return table


def csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    inert = frame.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return inert.to_csv(index=False, lineterminator="\n")
