"""Writing an experiment's report."""

import logging
from pathlib import Path
from typing import NamedTuple

from fewtab.analysis import leaderboard, validation
from fewtab.analysis.selection import Analysis
from fewtab.reporting import writer
from fewtab.reporting.document import Block
from fewtab.reporting.pages import first
from fewtab.reporting.pages.rated import development, overview
from fewtab.reporting.places import inside
from fewtab.reporting.render.html import page as html_page
from fewtab.reporting.render.latex import files

log = logging.getLogger(__name__)

#: This is the folder of an experiment's view.
VIEW = "view"
#: A rated experiment's scores on validation rows have a page of their own, in this folder.
VALIDATION = "validation"


class Written(NamedTuple):
    path: Path
    #: This is the first page without its links, for a terminal.
    blocks: list[Block]
    #: This is the folder of fragments for a paper, if there are any.
    latex: Path | None
    html: Path | None
    #: This is the page on validation rows, where it stands beside a report on test rows.
    validation: Path | None = None


def write(analysis: Analysis, folder: Path, html: bool = False) -> Written:
    """Write a report with its pictures, its tables as files, and LaTeX. Nothing is fitted.

    Args:
        analysis: What to show. A view has a folder of its own, and leaves the full report alone.
        folder: The reports folder. Nothing outside it is written or deleted.
        html: Write a page for a browser too. One that is already there is always rewritten.
    """
    found, on_test_rows = validation.development(analysis), validation.on_test_rows(analysis)
    if not (found.analysis.results.cells or found.withheld):
        if writer.is_ours(old := _path(analysis, folder, VALIDATION)):
            writer.write(old, [], {}, {})  # This removes its tables.
            old.unlink()
        return _write(on_test_rows, folder, html)
    apart = write_validation(found, folder)
    if not on_test_rows.results.cells:
        return apart
    return _write(on_test_rows, folder, html)._replace(validation=apart.path)


def write_validation(found: validation.Development, folder: Path) -> Written:
    """Write only the page on validation rows, which has nothing from test rows."""
    path, blocks = _path(found.analysis, folder, VALIDATION), [*development.page(found)]
    writer.write(path, blocks, {}, {})
    return Written(path, blocks, None, None)


def _path(analysis: Analysis, folder: Path, *below: str) -> Path:
    place = (analysis.experiment, VIEW) if analysis.choice else (analysis.experiment,)
    return inside(folder, *place, *below, f"{analysis.profile}.md")


def _write(analysis: Analysis, folder: Path, html: bool) -> Written:
    path = _path(analysis, folder)
    has_scores = bool(analysis.tables) and not analysis.description.only_data
    is_rated = has_scores and analysis.description.rated_against
    parts = leaderboard.parts(analysis) if is_rated else []
    made = overview.pages(analysis, parts) if is_rated else first.pages(analysis)
    body, closing, details = first.assembled(analysis, *made)
    latex = files.fragments(analysis, parts) if has_scores else {}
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
