"""A table of scores as a booktabs fragment, with its legend."""

import math
from itertools import pairwise
from statistics import median
from string import Template
from typing import NamedTuple

from fewtab.reporting import legends, tables
from fewtab.reporting.document import number
from fewtab.reporting.latex import layout
from fewtab.reporting.latex.text import escape
from fewtab.reporting.view import View
from fewtab.utils.words import listed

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


class Entry(NamedTuple):
    """It takes two columns, so that the means line up whatever follows them."""

    latex: str
    mean_width: float
    rest_width: float = 0


def fragment(view: View, label: str) -> str:
    """One float, or several where a page cannot hold the table."""
    columns = [_column(view, dataset) for dataset in view.datasets]
    entries = [list(row) for row in zip(*columns, strict=True)]
    methods, (corner, *datasets) = [*map(view.row_label, view.methods)], view.header(view.datasets)
    widths = [max(e.mean_width for e in c) + max(e.rest_width for e in c) for c in columns]
    title = f"{view.setting[:1].upper()}{view.setting[1:]}"
    caption = " ".join([f"{title}.", legends.legend(view).text, *_further_legend(view)])
    transposed, wide, floats = layout.arrange(methods, datasets, [widths] * len(methods), caption)

    references = [method in view.references for method in view.methods]
    rows, headers = [*zip(methods, references, strict=True)], [(name, False) for name in datasets]
    if transposed:
        corner, rows, headers, entries = "Dataset", headers, rows, columns
        caption = caption.replace("Rows in italics", "Columns in italics")
    parts = []
    for position, blocks in enumerate(floats):
        continued = rf"Table~\ref{{{label}}}, continued."
        text = FLOAT.substitute(
            environment="table*" if wide else "table",
            title=escape(title),
            caption=continued if position else escape(caption),
            label=f"{label}:{position + 1}" if position else label,
            blocks="\n".join(_block(block, corner, rows, headers, entries) for block in blocks),
        )
        parts.append(text)
    return "".join(parts)


def places(view: View, dataset: str) -> int:
    """One fewer than the report's, unless the last shows the spread, the best or a difference."""
    most = view.places[dataset]
    if not most or view.metrics[dataset].decimals not in USUAL_DECIMALS:
        return most
    keys = [key for method in view.methods if (key := (dataset, method)) in view.scores]
    spreads = [spread for key in keys if (spread := view.deviation(key)) > 0]
    vanishes = any(round(spread, most) and not round(spread, most - 1) for spread in spreads)
    if vanishes or (spreads and median(spreads) < 3 * 10 ** (1 - most)):
        return most
    shown = {key[1]: round(view.summaries[key].mean, most - 1) for key in keys}
    best = view.best(dataset, view.compared)
    others = [m for m in view.compared if view.is_even((dataset, m)) and m not in best]
    must_differ = [(one, other) for one in best for other in others]
    must_differ += [(key[1], view.against) for key in keys if view.against and view.winner(key)]
    return most if any(shown[one] == shown[other] for one, other in must_differ) else most - 1


def _column(view: View, dataset: str) -> list[Entry]:
    digits, best = places(view, dataset), view.best(dataset, view.compared)
    entries = []
    for method in view.methods:
        if (key := (dataset, method)) not in view.scores:
            text = tables.why_empty(view, dataset, method)
            latex = rf"\multicolumn{{2}}{{c}}{{{escape(text)}}}"
            entries.append(Entry(latex, *[layout.CHARACTER * len(text) / 2] * 2))
            continue
        mean, deviation = number(view.summaries[key].mean, digits), view.deviation(key)
        spread = "" if math.isnan(deviation) else f"±{number(deviation, digits)}"
        marks = (tables.MARKS[view.winner(key)] + tables.caveats(view, key)).replace(" ", "")
        gaps = tables.gaps(view, key)
        style = "textbf" if method in best else "textit" if method in view.references else ""
        rest = _command("scriptsize", escape(spread), declaration=True)
        rest += _command("textsuperscript", escape(marks))
        rest += _command("scriptsize", gaps and f"~{escape(gaps)}", declaration=True)
        rest_width = SMALL_CHARACTER * len(spread + gaps) + MARK * len(marks)
        latex = f"{_command(style, escape(mean))} & {rest}"
        entries.append(Entry(latex, layout.CHARACTER * len(mean), rest_width))
    return entries


def _further_legend(view: View) -> list[str]:
    """What the report has in a column of its own, or in its notes."""
    runs = tables.span(scores.planned for scores in view.scores.values() if not scores.reference)
    sentences = [f"Runs in a cell: {runs}."] if runs else []
    if set(view.datasets) & set(view.results.description.design_datasets):
        sentences.append("A design dataset was used to develop a method.")
    if samples := [view.title(name) for name, cell in view.anchors.items() if cell.sample]:
        sentences.append(f"Only part of the published data: {listed(samples)}.")
    return sentences


def _block(
    block: layout.Block,
    corner: str,
    rows: list[tuple[str, bool]],
    headers: list[tuple[str, bool]],
    entries: list[list[Entry]],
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
