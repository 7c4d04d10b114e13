"""Writing a report, and reading its Markdown back."""

import re
from pathlib import Path

from fewtab.analysis.selection import select
from fewtab.reporting import report
from fewtab.results.narrowing import Choice


def write_report(stored, *metrics, folder="reports", html=False, **choice):
    return report.write(select(stored, Choice(**choice), metrics), Path(folder), html)


def text_of(stored, *metrics, **choice):
    """The first page."""
    return write_report(stored, *metrics, **choice).path.read_text("utf-8")


def linked(name, first="reports/e/laptop.md"):
    """One of the pages that a written report's first page links to."""
    first = Path(first)
    link = f"{first.stem}-details/{name}.md"
    assert f"]({link})" in first.read_text("utf-8")
    return (first.parent / link).read_text("utf-8")


def page_of(stored, name, *metrics):
    return linked(name, write_report(stored, *metrics).path)


def every_page(first="reports/e/laptop.md"):
    """A written report's first page, followed by all that it links to."""
    text = Path(first).read_text("utf-8")
    names = dict.fromkeys(re.findall(r"-details/([^/)]+)\.md\)", text))
    return "\n".join([text, *(linked(name, first) for name in names)])


def all_of(stored, *metrics):
    return every_page(write_report(stored, *metrics).path)


def row(text, name):
    """The entries of the first row of this name."""
    line = next(line for line in text.splitlines() if line.startswith(f"| {name} |"))
    return line.strip("| ").split(" | ")[1:]


def entries(text, name, corner="Method"):
    """A row's entries by the titles of their columns."""
    return dict(zip(row(text, corner), row(text, name), strict=True))


def section(text, title):
    """From this heading on."""
    return text[text.index(f"# {title}\n") :]


def prose(text):
    """What a reader sees outside the tables."""
    lines = (line for line in text.splitlines() if not line.startswith(("|", "<!--", "![")))
    return "\n".join(re.sub(r"^(#+|-) |\]\([^)]*\)", "", line) for line in lines)
