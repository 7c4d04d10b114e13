"""Reading a report's Markdown back."""

from pathlib import Path

from fewtab.reporting import report


def text_of(stored, *metrics):
    return report.write(stored, Path("reports"), metrics).path.read_text("utf-8")


def row(text, name):
    """The entries of the first row of this name."""
    line = next(line for line in text.splitlines() if line.startswith(f"| {name} |"))
    return line.strip("| ").split(" | ")[1:]


def section(text, title):
    """From this heading on."""
    return text[text.index(f"# {title}\n") :]
