"""A report's tables as files of their own."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from fewtab.reporting import formats
from fewtab.reporting.document import Block, Grid, Title
from fewtab.utils.disk import write_atomically
from fewtab.utils.hashing import digest


def write(blocks: Iterable[Block], folder: Path) -> None:
    """Each table as LaTeX and as CSV, named after the headings above it. Earlier ones go."""
    headings, seen, files = list[str](), Counter[str](), dict[str, str]()
    for block in blocks:
        if isinstance(block, Title) and block.level > 1:
            headings[block.level - 2 :] = [block.text]
        elif isinstance(block, Grid):
            name = plain(" ".join(headings))
            seen[name] += 1
            if seen[name] > 1:
                name += f"_{seen[name]}"
            files |= {f"{name}.tex": formats.latex(block), f"{name}.csv": formats.grid_csv(block)}
    for name, text in files.items():
        write_atomically(folder / name, text.encode(), durable=False)
    for old in (*folder.glob("*.tex"), *folder.glob("*.csv")):
        if old.name not in files:
            old.unlink(missing_ok=True)


def plain(name: str) -> str:
    """Any text as a safe name for a file."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:80] or "table"


def file_name(name: str) -> str:
    """As `plain`, but two names never give the same."""
    return name if plain(name) == name else f"{plain(name)}-{digest(name)[:6]}"
