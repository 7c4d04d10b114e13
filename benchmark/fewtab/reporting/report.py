"""Writing an experiment's report."""

import logging
from pathlib import Path
from typing import NamedTuple

from fewtab.analysis.selection import Analysis
from fewtab.reporting import writer
from fewtab.reporting.document import Block
from fewtab.reporting.pages import first
from fewtab.reporting.pages.rated import overview
from fewtab.reporting.places import inside
from fewtab.reporting.render.html import page as html_page
from fewtab.reporting.render.latex import files

log = logging.getLogger(__name__)

#: This is the folder of an experiment's view.
VIEW = "view"


class Written(NamedTuple):
    path: Path
    #: This is the first page without its links, for a terminal.
    blocks: list[Block]
    #: This is the folder of fragments for a paper, if there are any.
    latex: Path | None
    html: Path | None


def write(analysis: Analysis, folder: Path, html: bool = False) -> Written:
    """Write a report with its pictures, its tables as files, and LaTeX. Nothing is fitted.

    Args:
        analysis: What to show. A view has a folder of its own, and leaves the full report alone.
        folder: The reports folder. Nothing outside it is written or deleted.
        html: Write a page for a browser too. One that is already there is always rewritten.
    """
    place = (analysis.experiment, VIEW) if analysis.choice else (analysis.experiment,)
    path = inside(folder, *place, f"{analysis.profile}.md")
    has_scores = bool(analysis.tables) and not analysis.description.only_data
    is_rated = has_scores and analysis.description.rated_against
    body, closing, details = first.assembled(
        analysis, *(overview if is_rated else first).pages(analysis)
    )
    # No paper has room for a column for each dataset of a rated experiment.
    for_papers = has_scores and (analysis.choice or not is_rated)
    latex = files.fragments(analysis, with_diagrams=not is_rated) if for_papers else {}
    writer.write(path, body + closing, details, latex)
    page = path.with_suffix(".html")
    if with_page := has_scores and (html or writer.is_ours(page)):
        html_page.write(analysis, page)
    elif writer.is_ours(page):
        page.unlink()
    if html and not has_scores:
        log.warning("%s has no scores to show, and so no HTML page.", analysis.experiment)
    fragments = path.with_name(f"{path.stem}-latex") if latex else None
    return Written(path, body, fragments, page if with_page else None)
