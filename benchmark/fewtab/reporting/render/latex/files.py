"""A report's LaTeX fragments as files, with a two-column document that inputs them all."""

from collections.abc import Sequence
from string import Template

from fewtab.analysis.leaderboard import Part
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table
from fewtab.reporting.formatting import metric_names
from fewtab.reporting.pages import tests
from fewtab.reporting.places import file_name, plain
from fewtab.reporting.plots import ranks
from fewtab.reporting.render.latex import citations, layout, ratings
from fewtab.reporting.render.latex.paragraph import paragraph
from fewtab.reporting.render.latex.table import fragment
from fewtab.reporting.render.latex.text import escape
from fewtab.utils.words import capitalised

DOCUMENT = Template(r"""% To compile: pdflatex main; bibtex main; pdflatex main; pdflatex main
\documentclass[twocolumn]{article}
\usepackage{amssymb,booktabs,graphicx}
\graphicspath{{../}}
\emergencystretch=5em
\begin{document}
$sections
\bibliographystyle{plain}
{\raggedright\bibliography{references}}
\end{document}
""")
FIGURE = Template(r"""\begin{$environment}[tp]
% The picture is in the folder above this file's: name that folder in \graphicspath.
\centering
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\includegraphics{$file}}
\caption[Mean ranks]{$caption}
\label{$label}
\end{$environment}
""")
#: A diagram is scaled down this far to fit one column, and else spans both.
SMALLEST_SCALE = 0.75


def fragments(analysis: Analysis, rated: Sequence[Part]) -> dict[str, str]:
    """Return the text of each file, by its name. `rated` is empty without `rated_against`."""
    bibliography, experiment = citations.load(), file_name(analysis.experiment)
    files, sections = dict[str, str](), [r"\section{Ratings}"] * bool(rated)
    for one_part in rated:
        name = f"ratings-{plain(one_part.title)}"
        name = f"ratings-{file_name(one_part.title)}" if f"{name}.tex" in files else name
        files[f"{name}.tex"] = ratings.fragment(one_part, f"tab:{experiment}:{name}")
        sections.append(rf"\input{{{name}}}")
    # No paper has room for a column for each dataset of a rated experiment.
    with_scores = bool(analysis.choice or not rated)
    for table in analysis.tables:
        name = file_name(table.setting)
        diagrams = {} if rated else _diagrams(table, experiment, analysis.profile)
        text = paragraph(analysis, table, bibliography, bool(diagrams), with_scores)
        parts, shown = {f"setup-{name}": text}, {name: table} if with_scores else {}
        for other in analysis.further(table) if with_scores else ():
            shown[f"{name}-{file_name(other.shown_metrics[0].name.replace('_', '-'))}"] = other
        for which, one in shown.items():
            parts[f"table-{which}"] = fragment(one, f"tab:{experiment}:{which}")
        parts |= diagrams
        files |= {f"{part}.tex": text for part, text in parts.items()}
        sections += [*[r"\clearpage"] * bool(sections), rf"\section{{{escape(table.setting)}}}"]
        sections += [rf"\input{{{part}}}" for part in parts]
    main = DOCUMENT.substitute(sections="\n".join(sections))
    return files | {"main.tex": main, "references.bib": bibliography.bibtex()}


def _diagrams(table: Table, experiment: str, profile: str) -> dict[str, str]:
    found = {}
    for name, standing, scope in tests.rankings(table):
        if ranks.plot(table.label, standing):
            title = (
                f"{capitalised(table.setting)}: mean ranks in {metric_names(table.shown_metrics)}."
            )
            fits = 72 * ranks.width(table.label, standing) * SMALLEST_SCALE <= layout.COLUMN
            found[name] = FIGURE.substitute(
                environment="figure" if fits else "figure*",
                file=f"{profile}-{name}.pdf",
                caption=escape(f"{title} {scope} {ranks.caption(standing)}"),
                label=f"fig:{experiment}:{name}",
            )
    return found
