"""Any table as a LaTeX document that compiles as it is."""

from string import Template

from fewtab.reporting.document import Grid, Text, plain_row
from fewtab.reporting.render.latex.text import escape

DOCUMENT = Template(r"""\documentclass{article}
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


def document(grid: Grid) -> str:
    header, *rows = (
        " & ".join(map(cell, r)) + r" \\" for r in (plain_row(*grid.header), *grid.rows)
    )
    columns = "l" * grid.words + "r" * (len(grid.header) - grid.words)
    return DOCUMENT.substitute(columns=columns, header=header, rows="\n".join(rows))


def cell(entry: Text) -> str:
    text = escape(entry.text)
    return rf"\textbf{{{text}}}" if entry.bold else rf"\textit{{{text}}}" if entry.italic else text
