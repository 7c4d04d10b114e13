"""Says before a command starts where its runs will not pair with the stored ones."""

import logging
from collections import defaultdict
from collections.abc import Iterator

from fewtab.datasets.catalogue.entries import catalogue
from fewtab.planning.cells import PlannedCell
from fewtab.results.cell import Cell

log = logging.getLogger(__name__)

MOST_NAMED = 8
OTHER_ROWS = "those used other data or another split"
OTHER_SIZE = "the stored runs are on {}"
NONE_STORED = "no other method has stored runs there"


def warn_of_unpaired(cells: list[PlannedCell], stored: list[Cell]) -> None:
    places: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for dataset, setting, reason in unpaired(cells, stored):
        places[reason][setting].append(dataset)
    for reason, settings in places.items():
        together = defaultdict(list)
        for setting, datasets in settings.items():
            together[_listed(datasets)].append(setting)
        for names, alike in together.items():
            log.warning(
                "The runs on %s (%s) will not pair with stored results: %s.",
                *(names, "; ".join(alike), reason),
            )


def unpaired(cells: list[PlannedCell], stored: list[Cell]) -> Iterator[tuple[str, str, str]]:
    """Yield each dataset and setting whose new runs have no stored partner, with the reason.

    Where the command itself runs every stored method, its runs pair with each other, and only a
    change between a sample and its whole table is worth saying.
    """
    planned, scored = defaultdict(list), defaultdict(list)
    for cell in (one for one in cells if one.splits and not one.cell.reference):
        planned[cell.cell.dataset, cell.cell.setting].append(cell)
    for old in (old for old in stored if old.scored and not old.reference):
        scored[old.dataset, old.setting].append(old)
    left_out = {old.method for olds in scored.values() for old in olds}
    left_out -= {cell.cell.method for cell in cells}
    for (dataset, setting), here in planned.items():
        if not any(cell.todo for cell in here):
            continue
        if olds := scored.get((dataset, setting)):
            names = {cell.cell.method for cell in here}
            splits = {old.split for old in olds if old.method not in names}
            if splits and here[0].cell.split not in splits:
                yield dataset, setting, OTHER_ROWS
        elif twin := next((t for t in _other_sizes(dataset) if (t, setting) in scored), None):
            yield dataset, setting, OTHER_SIZE.format(twin)
        elif left_out and dataset in catalogue():
            yield dataset, setting, NONE_STORED


def _other_sizes(dataset: str) -> Iterator[str]:
    """Yield a table's samples, or the whole table of a sample."""
    for entry in catalogue().values():
        if entry.sample_of and dataset in (entry.name, entry.sample_of):
            yield entry.sample_of if dataset == entry.name else entry.name


def _listed(names: list[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
