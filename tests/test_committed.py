"""The committed results open, and the committed reports are what they give."""

import re
from pathlib import Path

from tests.helpers import command

ROOT = Path(__file__).parents[1]


def test_every_committed_report_is_rebuilt_byte_for_byte():
    command("report", "--results", str(ROOT / "results"), check=True)
    # Git ignores the first two folders, and what `fewtab compare` writes.
    committed = [
        path.relative_to(ROOT)
        for path in (ROOT / "reports").rglob("*.md")
        if path.parent.name not in ("demo", "nightly") and not path.stem.endswith("-compare")
    ]
    assert Path("reports/nightly.md") in committed
    assert [path for path in committed if path.read_bytes() != (ROOT / path).read_bytes()] == []


def cells(page):
    """The page's first table, by row and column."""
    table = re.search(r"(^\|.*\n)+", (ROOT / page).read_text("utf-8"), re.MULTILINE)[0]
    header, _, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
    return {(row[0], name): text for row in rows for name, text in zip(header, row, strict=True)}


def test_the_readme_quotes_table_1_as_it_is_reported():
    assert cells("README.md").items() <= cells("reports/tabtoken-table1/laptop.md").items()
