"""A report's LaTeX fragments as files, with a two-column document that inputs them all."""

from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import NamedTuple

from fewtab.reporting.latex import citations, layout, table
from fewtab.reporting.latex.paragraph import paragraph
from fewtab.reporting.latex.text import escape
from fewtab.reporting.table_files import file_name
from fewtab.reporting.view import View
from fewtab.utils.disk import write_atomically

MARK = "% Written by `fewtab report`. Edits are lost.\n"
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


class Diagram(NamedTuple):
    picture: str  # its file
    caption: str
    inches: float


class Setting(NamedTuple):
    leading: View
    #: In the further metrics that were asked for.
    others: list[View]
    #: By the names of their files.
    diagrams: dict[str, Diagram]


def write(settings: Sequence[Setting], folder: Path) -> None:
    """Fragments of an earlier report go, so that a paper cannot input outdated numbers."""
    bibliography = citations.load()
    files: dict[str, str] = {}
    sections: list[str] = []
    for setting in settings:
        fragments = _fragments(setting, bibliography)
        files |= {f"{name}.tex": text for name, text in fragments.items()}
        if sections:
            sections.append(r"\clearpage")
        sections.append(rf"\section{{{escape(setting.leading.setting)}}}")
        sections += [rf"\input{{{name}}}" for name in fragments]
    if files:
        files["main.tex"] = DOCUMENT.substitute(sections="\n".join(sections))
        files["references.bib"] = bibliography.bibtex()
    for name, text in files.items():
        write_atomically(folder / name, (MARK + text).encode(), durable=False)
    for old in (*folder.glob("*.tex"), *folder.glob("*.bib")):
        if old.name not in files and old.read_bytes().startswith(MARK.encode()):
            old.unlink(missing_ok=True)


def _fragments(setting: Setting, bibliography: citations.Bibliography) -> dict[str, str]:
    view = setting.leading
    name, experiment = file_name(view.setting), file_name(view.results.experiment)
    fragments = {f"setup-{name}": paragraph(view, bibliography, bool(setting.diagrams))}
    tables = {name: view}
    for other in setting.others:
        tables[f"{name}-{file_name(other.shown_metrics[0].name.replace('_', '-'))}"] = other
    for which, shown in tables.items():
        fragments[f"table-{which}"] = table.fragment(shown, f"tab:{experiment}:{which}")
    for which, (picture, caption, inches) in setting.diagrams.items():
        fits = 72 * inches * SMALLEST_SCALE <= layout.COLUMN
        fragments[which] = FIGURE.substitute(
            environment="figure" if fits else "figure*",
            file=Path(picture).with_suffix(".pdf"),
            caption=escape(caption),
            label=f"fig:{experiment}:{which}",
        )
    return fragments
