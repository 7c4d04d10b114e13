"""Writing a report's parts as Markdown, LaTeX or CSV, or for a terminal. Users' text stays text."""

import re
from collections.abc import Iterable
from string import Template
from urllib.parse import quote

import pandas as pd
import rich.box
import rich.table
import rich.text

from fewtab.reporting.document import Block, Bullets, Grid, Picture, Text, Title
from fewtab.reporting.latex import text as latex_text

# An underscore between letters or digits is never markup, nor is a < before a space.
MARKUP = re.compile(r"[\\`*\[\]|&~$#!>]|<(?! )|(?<![^\W_])_|_(?![^\W_])|^[-+](?![\d.])")
NUMBERED = re.compile(r"^(\d+)([.)])(?= |$)")
EMPHASIS = {(False, False): "", (False, True): "*", (True, False): "**", (True, True): "***"}

LATEX = Template(r"""\documentclass{article}
\usepackage{amssymb,booktabs,graphicx}
\begin{document}
\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{$columns}
\toprule
$header
\midrule
$rows
\bottomrule
\end{tabular}}
\end{document}
""")


def escape(text: str) -> str:
    return NUMBERED.sub(r"\1\\\2", MARKUP.sub(r"\\\g<0>", " ".join(text.split())))


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_markdown, blocks)) + "\n"


def _markdown(block: Block) -> str:
    match block:
        case Title(text, level):
            return f"{'#' * level} {escape(text)}"
        case Text(text, bold, italic, link):
            stars = EMPHASIS[bold, italic] if text else ""
            marked = f"{stars}{escape(text)}{stars}"
            return f"[{marked}]({quote(link)})" if link else marked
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


def csv(frame: pd.DataFrame, header: bool = True) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    inert = frame.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    return inert.to_csv(index=False, header=header, lineterminator="\n")


def grid_csv(grid: Grid) -> str:
    return csv(
        pd.DataFrame([grid.header, *([cell.text for cell in row] for row in grid.rows)]), False
    )


def latex(grid: Grid) -> str:
    """A document that compiles as it is. The package `latex` writes fragments for a paper."""

    def cell(entry: Text) -> str:
        text = latex_text.escape(entry.text)
        if entry.bold:
            return rf"\textbf{{{text}}}"
        return rf"\textit{{{text}}}" if entry.italic else text

    header, *rows = (
        " & ".join(map(cell, row)) + r" \\" for row in ([*map(Text, grid.header)], *grid.rows)
    )
    columns = "l" + "r" * (len(grid.header) - 1)
    return LATEX.substitute(columns=columns, header=header, rows="\n".join(rows))
