"""The committed results open, and the committed reports are what they give."""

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
    assert [own for own in committed if own.read_bytes() != (ROOT / own).read_bytes()] == []
