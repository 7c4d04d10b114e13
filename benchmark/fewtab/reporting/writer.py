"""Writing a report's files, and removing those that only an earlier report had."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from fewtab.reporting.document import Block, Grid, Picture, Title
from fewtab.reporting.places import plain
from fewtab.reporting.plots import canvas
from fewtab.reporting.render.csv import grid_csv
from fewtab.reporting.render.latex.document import document
from fewtab.reporting.render.markdown import markdown
from fewtab.utils.disk import write_atomically

#: A file whose first lines say this is ours to replace or delete.
NOTICE = "Written by `fewtab report`. Edits are lost."
MARK = f"<!-- {NOTICE} -->"


def is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return NOTICE.encode() in file.read(2 * len(MARK))


def write(
    path: Path, first: list[Block], details: Mapping[str, list[Block]], latex: Mapping[str, str]
) -> None:
    """Write a first page at `path`, with its linked pages, pictures, tables and LaTeX fragments.

    The files of an earlier report go, so that a paper cannot include outdated numbers.
    """
    beside = {
        kind: path.with_name(f"{path.stem}-{kind}") for kind in ("details", "tables", "latex")
    }
    pages = {beside["details"] / f"{name}.md": blocks for name, blocks in details.items()}
    files = {beside["latex"] / name: f"% {NOTICE}\n{text}" for name, text in latex.items()}
    for name, grid in _named_grids([first, *pages.values()]):
        files[beside["tables"] / f"{name}.tex"] = document(grid)
        files[beside["tables"] / f"{name}.csv"] = grid_csv(grid)
    for file, text in files.items():
        write_atomically(file, text.encode(), durable=False)
    kept = {*files, *pages}
    for page, blocks in (pages | {path: first}).items():
        kept |= write_page(page, blocks, path.parent, f"{path.stem}-")
    found = {file for folder in beside.values() for file in folder.glob("*")}
    for old in found - kept:
        pair = {beside["tables"] / f"{old.stem}{suffix}" for suffix in (".tex", ".csv")}
        if (old in pair and pair <= found) or is_ours(old):  # A table of ours has both files.
            old.unlink(missing_ok=True)
    remove_pictures(
        [*path.parent.glob(f"{path.stem}-*.png"), *beside["details"].glob("*.png")], kept
    )


def write_page(path: Path, blocks: list[Block], folder: Path, prefix: str = "") -> set[Path]:
    """Write one page, draw its pictures into `folder`, and return their files."""
    pictures, placed = set(), []
    for block in blocks:
        if isinstance(block, Picture) and block.plot:
            pictures.add(file := folder / f"{prefix}{block.file}.png")
            block.plot.save(file)
            block = block._replace(file=file.name if path.parent == folder else f"../{file.name}")
        placed.append(block)
    write_atomically(path, f"{MARK}\n\n{markdown(placed)}".encode())
    return pictures


def remove_pictures(found: Iterable[Path], kept: set[Path]) -> None:
    for old in {*found} - kept:
        canvas.remove(old)


def _named_grids(pages: Iterable[list[Block]]) -> Iterator[tuple[str, Grid]]:
    seen = Counter[str]()
    for blocks in pages:
        title, headings = "", list[str]()
        for block in blocks:
            if isinstance(block, Title) and block.level == 1:
                title = block.text
            elif isinstance(block, Title):
                headings[block.level - 2 :] = [block.text]
            elif isinstance(block, Grid):
                name = plain(block.name or " ".join(headings) or title)
                seen[name] += 1
                yield name if seen[name] == 1 else f"{name}_{seen[name]}", block
