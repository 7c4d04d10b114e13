"""Taking methods out of stored results, for `fewtab remove`."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from fewtab.config.description import Description
from fewtab.plugins import loading, specs
from fewtab.results.cell import Cell
from fewtab.results.schema import Results

#: This folder within the results holds a numbered results folder for each removal.
BACKUPS = "removed"
EVERY_VARIANT = "[*]"


def cells_of(text: str, cells: Sequence[Cell], root: Path) -> list[Cell]:
    """Find a method's cells by its stored name, or by the text that was given to `run -m`.

    Of several methods with one name, the text picks the one from its source.
    """
    if text.endswith(EVERY_VARIANT):
        spec = specs.parse(text.removesuffix(EVERY_VARIANT))
        named = [cell for cell in cells if cell.method.partition("[")[0] == spec.base]
    elif named := [cell for cell in cells if cell.method == text]:
        spec = specs.parse(text.partition("[")[0])  # a stored name's values have lost their quotes
    else:
        spec = specs.parse(text)
        named = [cell for cell in cells if cell.method == spec.name]
    source = loading.described(loading.anchored(spec.target, Path()), root.resolve().parent)
    own = [cell for cell in named if source in cell.provenance.sources]
    if not own:
        return [] if ":" in spec.target else named
    # A cell that could not run names no source, and goes with the last method of its name.
    return named if len(own) == sum(bool(cell.provenance.sources) for cell in named) else own


def divided(stored: Results, cells: Sequence[Cell]) -> tuple[Results, Results]:
    """Return what is kept and what is removed.

    A reference row goes too where no method is left beside it, and so does an empty setting.
    """
    gone = set(map(id, cells))
    others = (cell for cell in stored.cells if id(cell) not in gone and not cell.reference)
    bare = {cell.address[:2] for cell in cells} - {cell.address[:2] for cell in others}
    gone |= {id(cell) for cell in stored.cells if cell.address[:2] in bare}
    kept = [cell for cell in stored.cells if id(cell) not in gone]
    removed = [cell for cell in stored.cells if id(cell) in gone]
    empty = {cell.setting for cell in removed} - {cell.setting for cell in kept}
    empty -= _described_settings(stored.description)
    settings = {name: one for name, one in stored.settings.items() if name not in empty}
    return (
        stored.model_copy(update={"cells": kept, "settings": settings}),
        stored.model_copy(update={"cells": removed}),
    )


def new_backup(root: Path) -> Path:
    folders = (root / BACKUPS / str(number) for number in count(1))
    return next(folder for folder in folders if not folder.exists())


def _described_settings(description: Description) -> set[str]:
    names = {*description.named()["settings"]}
    names |= {one.setting for one in description.claims} | {o.setting for o in description.readings}
    names |= {one.setting for one in description.published}
    names |= {one.setting for one in description.published_data}
    return names | {name for figure in description.figures for name in figure.settings}
