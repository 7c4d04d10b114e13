"""A table of scores as a booktabs fragment, with its legend."""

import math
from itertools import pairwise
from statistics import median
from string import Template
from typing import NamedTuple

from fewtab.analysis.table import NEVER_BEST, Table
from fewtab.reporting import formatting
from fewtab.reporting.formatting import number
from fewtab.reporting.pages import scores
from fewtab.reporting.render.latex import layout
from fewtab.reporting.render.latex.text import escape
from fewtab.utils.words import capitalised, span

FLOAT = Template(r"""\begin{$environment}[tp]
% These three stand in where amssymb or graphicx is not loaded.
\providecommand{\blacktriangle}{\bigtriangleup}
\providecommand{\blacktriangledown}{\bigtriangledown}
\providecommand{\resizebox}[3]{#3}
\centering
\caption[{$title}]{$caption}
\label{$label}
\footnotesize
\setlength{\tabcolsep}{3pt}
$blocks
\end{$environment}
""")
BLOCK = Template(r"""\medskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{@{}l*{$columns}{r@{}l}@{}}
\toprule
$header
\midrule
$rows
\bottomrule
\end{tabular}}\par""")
#: The places of the built-in metrics, and four significant digits. Others are a user's choice.
USUAL_DECIMALS = (4, None)
SMALL_CHARACTER, MARK = 3.9, 5.5  # points


class Typeset(NamedTuple):
    """An entry in LaTeX. It takes two columns, so that the means line up whatever follows them."""

    latex: str
    mean_width: float
    rest_width: float = 0


def fragment(table: Table, label: str) -> str:
    """Write one float, or several where a page cannot hold the table."""
    columns = [_column(table, dataset) for dataset in table.datasets]
    entries = [list(row) for row in zip(*columns, strict=True)]
    methods, datasets = [scores.row_label(table, m) for m in table.methods], scores.header(table)
    widths = [max(e.mean_width for e in c) + max(e.rest_width for e in c) for c in columns]
    runs = span(e.runs.planned for (_, m), e in table.scored.items() if m in table.compared)
    title, corner = capitalised(table.setting), "Method"
    caption = (
        f"{title}{f', with {runs} runs in a cell' * bool(runs)}. {formatting.legend([table]).text}"
    )
    transposed, wide, floats = layout.arrange(methods, datasets, [widths] * len(methods), caption)

    references = [method in table.references for method in table.methods]
    rows, headers = [*zip(methods, references, strict=True)], [(name, False) for name in datasets]
    if transposed:
        corner, rows, headers, entries = "Dataset", headers, rows, columns
        caption = caption.replace("reference rows", "references")
    parts = []
    for position, blocks in enumerate(floats):
        continued = rf"Table~\ref{{{label}}}, continued."
        text = FLOAT.substitute(
            environment="table*" if wide else "table",
            title=escape(title),
            caption=continued if position else escape(caption),
            label=f"{label}:{position + 1}" if position else label,
            blocks="\n".join(tabular(block, corner, rows, headers, entries) for block in blocks),
        )
        parts.append(text)
    return "".join(parts)


def places(table: Table, dataset: str) -> int:
    """Use one decimal fewer than the page, unless it shows the spread, the best or a difference."""
    most = table.columns[dataset].places
    if not most or table.metrics[dataset].decimals not in USUAL_DECIMALS:
        return most
    entries = {method: entry for (name, method), entry in table.scored.items() if name == dataset}
    spreads = [spread for entry in entries.values() if (spread := entry.summary.deviation) > 0]
    vanishes = any(round(spread, most) and not round(spread, most - 1) for spread in spreads)
    if vanishes or (spreads and median(spreads) < 3 * 10 ** (1 - most)):
        return most
    shown = {method: round(entry.summary.mean, most - 1) for method, entry in entries.items()}
    best = table.best(dataset)
    rivals = [m for m in table.compared if m in entries and not entries[m].flags & NEVER_BEST]
    must_differ = [(one, other) for one in best for other in rivals if other not in best]
    must_differ += [(m, table.against or m) for m in entries if table.winner((dataset, m))]
    return most if any(shown[one] == shown[other] for one, other in must_differ) else most - 1


def _column(table: Table, dataset: str) -> list[Typeset]:
    digits, best, column = places(table, dataset), table.best(dataset), []
    for method in table.methods:
        if (entry := table.entry(dataset, method)).gap:
            text = formatting.marked(entry, "").text
            latex = rf"\multicolumn{{2}}{{c}}{{{escape(text)}}}"
            column.append(Typeset(latex, *[layout.CHARACTER * len(text) / 2] * 2))
            continue
        mean, deviation = number(entry.summary.mean, digits), entry.summary.deviation
        spread = "" if math.isnan(deviation) else f"±{number(deviation, digits)}"
        marks = formatting.WINNERS[table.winner((dataset, method))] + formatting.symbols(
            entry.flags
        )
        marks, gaps = marks.replace(" ", ""), formatting.remarks(entry).strip()
        style = "textbf" if method in best else "textit" if method in table.references else ""
        rest = _command("scriptsize", escape(spread), declaration=True)
        rest += _command("textsuperscript", escape(marks))
        rest += _command("scriptsize", gaps and f"~{escape(gaps)}", declaration=True)
        rest_width = SMALL_CHARACTER * len(spread + gaps) + MARK * len(marks)
        latex = f"{_command(style, escape(mean))} & {rest}"
        column.append(Typeset(latex, layout.CHARACTER * len(mean), rest_width))
    return column


def tabular(
    block: layout.Block,
    corner: str,
    rows: list[tuple[str, bool]],
    headers: list[tuple[str, bool]],
    entries: list[list[Typeset]],
) -> str:
    """`rows` and `headers` have each name, and whether it is a reference's."""
    names = (_name(*headers[i], layout.HEADER_LENGTH, "b", "c") for i in block.columns)
    header = [corner, *(rf"\multicolumn{{2}}{{c}}{{{name}}}" for name in names)]
    lines = []
    for above, row in pairwise([block.rows[0], *block.rows]):
        if rows[above][1] != rows[row][1]:
            lines.append(r"\midrule")
        stub = _name(*rows[row], layout.STUB_LENGTH, "t", "l")
        lines.append(_row([stub, *(entries[row][i].latex for i in block.columns)]))
    return BLOCK.substitute(columns=len(block.columns), header=_row(header), rows="\n".join(lines))


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _name(name: str, italic: bool, length: int, baseline: str, align: str) -> str:
    style = "textit" if italic else ""
    lines = [_command(style, escape(line)) for line in layout.lines(name, length)]
    if len(lines) == 1:
        return lines[0]
    stacked = r"\\".join(lines)
    return rf"\begin{{tabular}}[{baseline}]{{@{{}}{align}@{{}}}}{stacked}\end{{tabular}}"


def _command(name: str, latex: str, declaration: bool = False) -> str:
    if not (name and latex):
        return latex
    return rf"{{\{name} {latex}}}" if declaration else rf"\{name}{{{latex}}}"
