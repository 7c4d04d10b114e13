"""Bringing the reports that exist up to date, after results were removed."""

from collections.abc import Sequence
from pathlib import Path

from fewtab.analysis.selection import select
from fewtab.analysis.validation import development
from fewtab.reporting import report, writer
from fewtab.reporting.pages import front
from fewtab.results import local, locating
from fewtab.results.schema import Results


def rewrite_reports(changed: Sequence[Results], results: Path, reports: Path) -> None:
    places = {(one.experiment, one.profile) for one in changed}
    places |= {(local.LOCAL, profile) for name, profile in places if name == local.SHARED}
    for name, profile in sorted(places):
        page, apart = (reports / name / part / f"{profile}.md" for part in ("", report.VALIDATION))
        if not (pages := [*filter(writer.is_ours, (page, apart))]):
            continue
        found = locating.find(results, name, profile, needed=False, both=True)
        if not (stored := next((one for one in found if one.experiment == name), None)):
            for old in pages:
                _delete(old)
        elif page in pages:
            print(f"Report: {report.write(select(stored), reports).path}")
        else:
            print(f"Report: {report.write_validation(development(select(stored)), reports).path}")
    on_front_page = any(one.description.part_of and not local.is_local(one) for one in changed)
    if on_front_page and writer.is_ours(page := reports / "README.md"):
        found = locating.find(results, None, None, needed=False)
        if write_front_page(found, reports) is None:
            page.unlink()


def write_front_page(found: Sequence[Results], reports: Path) -> Path | None:
    """Write the page that lists every report but that of a user's own runs in the arena."""
    if path := front.write([select(one) for one in found if not local.is_local(one)], reports):
        print(f"Front page: {path}")
    return path


def _delete(page: Path) -> None:
    writer.write(page, [], {}, {})  # which deletes the page's details, tables and pictures
    for file in filter(writer.is_ours, [page, page.with_suffix(".html")]):
        file.unlink()
    print(f"Deleted {page}, as it has no results left.")
