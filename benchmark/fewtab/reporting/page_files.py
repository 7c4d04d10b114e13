"""Writing a report's pages, and removing what only an earlier report had."""

import re
from pathlib import Path

from fewtab.reporting import formats
from fewtab.reporting.document import Block
from fewtab.reporting.plots import canvas
from fewtab.utils.disk import write_atomically

MARK = "<!-- Written by `fewtab report`. Edits are lost. -->"
PICTURE = re.compile(r"^!\[.*\]\(([\w-]+\.png)\)$", re.MULTILINE)


def details_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}-details")


def is_ours(path: Path) -> bool:
    """Whether it is a file that has `MARK` in its first lines."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return MARK.encode() in file.read(2 * len(MARK))


def replace_page(path: Path, text: str) -> None:
    """Pictures that only the old page had go, so that a paper cannot include an outdated one."""
    old = path.read_text("utf-8", "replace") if path.is_file() else ""
    write_atomically(path, text.encode())
    for name in {*PICTURE.findall(old)} - {*PICTURE.findall(text)}:
        canvas.remove(path.with_name(name))


def replace_details(page: Path, details: dict[str, list[Block]]) -> None:
    """Write the pages that `page` links to, by their files' names. Earlier ones go."""
    folder = details_folder(page)
    for old in sorted(folder.glob("*.md")):
        if old.name not in details and is_ours(old):
            replace_page(old, "")
            old.unlink()
    for name, blocks in details.items():
        replace_page(folder / name, f"{MARK}\n\n{formats.markdown(blocks)}")
