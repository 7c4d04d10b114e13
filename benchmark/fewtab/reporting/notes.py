"""What a reader must know to trust a report: its limits, gaps and provenance."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from fewtab.reporting.coverage import shares_a_checkpoint
from fewtab.reporting.document import Block, Bullets, Text, Title
from fewtab.reporting.legends import warnings_beside
from fewtab.reporting.tables import span
from fewtab.reporting.timing import time_taken
from fewtab.reporting.view import View
from fewtab.results.cell import Cell
from fewtab.results.runs import Run
from fewtab.results.schema import Results
from fewtab.utils.words import counted, listed

STATES = {"pending": "unfinished", "ok": "scored with a remark"}


def closing(results: Results, views: list[View]) -> Iterator[Block]:
    scored = [cell for cell in results.cells if any(run.status == "ok" for run in cell.runs)]
    yield Title("Notes", 2)
    limits = [] if results.description.only_data else _conditions(views, scored)
    warnings = dict.fromkeys(warning for cell in scored for warning in cell.warnings)
    for view in () if results.description.only_data else views:
        for shown in warnings_beside(view):
            warnings.pop(shown, None)
    yield Bullets([*results.description.notes, *limits, *warnings])
    if results.remarks:
        yield Title("Cells that are stored more than once", 3)
        yield Bullets(results.remarks)

    yield Title(f"Profile: {results.profile}", 3)
    about = results.description
    published = about.published or about.published_data
    has_paper = published or (about.part_of and not about.rated_against)
    if ways := departures(views):
        standard = "the paper's protocol" if has_paper else "fewtab's defaults for its protocol"
        yield Text(f"It departs from {standard} in these ways:")
        yield Bullets(ways)
    elif has_paper:
        yield Text("It follows the paper's protocol.")
    if gaps := _gaps(views):
        yield Title("Runs without a score, or with a remark", 3)
        yield Bullets(gaps)
    if scored:
        yield Title("Provenance", 3)
        yield Bullets([*_provenance(scored)])


def departures(views: list[View]) -> list[str]:
    """From the paper's protocol: those of methods, and then those of datasets."""
    methods: defaultdict[str, set[str]] = defaultdict(set)
    of_datasets: dict[str, None] = {}
    shown = [(view, view.cells[key]) for view in views for key in view.scores]
    repeats: defaultdict[str, set[int]] = defaultdict(set)
    for _, cell in shown:
        repeats[cell.method].update([len(cell.repeats)] if cell.repeats else [])
    for view, cell in shown:
        for departure in _method_departures(view, cell, repeats[cell.method]):
            methods[departure].add(view.label(cell.method))
        for departure in _data_departures(cell):
            of_datasets[f"{view.title(cell.dataset)}: {departure}."] = None
    by_methods: defaultdict[str, list[str]] = defaultdict(list)
    for departure, labels in methods.items():
        by_methods[listed(sorted(labels))].append(departure)
    return [*(f"{names}: {'; '.join(ways)}." for names, ways in by_methods.items()), *of_datasets]


def _conditions(views: list[View], scored: list[Cell]) -> Iterator[str]:
    """What intervals and tests leave out."""
    counts = {count for view in views for count in view.repeats.values()} or {1}
    if max(counts) > 1:
        yield (
            "Over several repeats, the repeat is the unit of intervals and tests. Each has its own "
            "split, training rows and pre-training. Conclusions are still conditional on the "
            "dataset's rows, and on what the protocol fixes, such as a column partition."
        )
    if 1 in counts:
        text = "With one repeat, intervals and tests are conditional on each dataset's one split"
        if any(map(shares_a_checkpoint, scored)):
            text += ", and on the one checkpoint where seeds share it"
        yield f"{text}. The option --repeats redraws the split and any pre-training."


def _method_departures(view: View, cell: Cell, repeats: set[int]) -> Iterator[str]:
    """`repeats` has the numbers of repeats in all of that method's cells."""
    paper_seeds, paper_subsets = view.results.paper_counts
    seeds, subsets = len({run.seed for run in cell.runs}), len({run.subset for run in cell.runs})
    yield from cell.departures
    if repeats - {paper_repeats := view.results.paper_repeats}:
        published = "one split" if paper_repeats == 1 else paper_repeats
        yield f"{span(repeats)} {'repeat' if repeats == {1} else 'repeats'}, not {published}"
    if seeds != paper_seeds and not cell.seedless:
        yield f"{counted(seeds, 'seed')}, not {paper_seeds}"
    if subsets != paper_subsets and view.heading.support_sets and not cell.reference:
        yield f"{counted(subsets, 'support set')}, not {paper_subsets}"
    if shares_a_checkpoint(cell) and seeds > 1:
        yield "one pre-training for all seeds, not one each"
    if cell.base_seed:
        yield f"base seed {cell.base_seed}"


def _data_departures(cell: Cell) -> Iterator[str]:
    for rows in ("test rows", "upstream rows"):
        if rows in cell.sizes and (unused := cell.sizes.get(f"unused {rows}")):
            yield f"{cell.sizes[rows]:,} of {cell.sizes[rows] + unused:,} {rows}"
    if cell.sample and not cell.warnings:
        yield "only part of the published dataset"


def _gaps(views: list[View]) -> list[str]:
    lines = []
    for view in views:
        for (dataset, method), cell in view.cells.items():
            messages = ((_state(run), run.message.strip()) for run in cell.runs)
            remarks = Counter((status, message) for status, message in messages if message)
            for (status, message), count in remarks.items():
                line = message.splitlines()[-1]
                if cell.split and status != "unavailable":
                    where = f"{view.label(method)} on {view.title(dataset)} ({view.setting})"
                    line = f"{where}, {count} of {counted(len(cell.runs), 'run')} {status}: {line}"
                lines.append(line)
    return list(dict.fromkeys(lines))


def _state(run: Run) -> str:
    return "declined" if run.declined else STATES.get(run.status, run.status)


def _provenance(cells: list[Cell]) -> Iterator[str]:
    methods: defaultdict[str, set[str]] = defaultdict(set)
    libraries: defaultdict[str, set[str]] = defaultdict(set)
    for cell in cells:
        for origin in cell.provenance.origins:
            line = (
                f"fewtab {origin.fewtab} (commit {origin.commit}), {origin.date}, "
                f"on {origin.hardware}, Python {origin.python}"
            )
            methods[line].add(cell.method)
            libraries[line] |= {f"{name} {version}" for name, version in origin.libraries.items()}
    for line, names in sorted(methods.items()):
        yield f"{listed(sorted(names))}: {line}, with {', '.join(sorted(libraries[line]))}."
    on_gpu = {cell.method for cell in cells if cell.recipe and cell.recipe.device != "cpu"}
    if on_gpu and any(cell.recipe and cell.recipe.device == "cpu" for cell in cells):
        yield (
            f"Runs of {listed(sorted(on_gpu))} were made on a GPU, and others on a CPU. The device "
            "changes no split or training rows, so their scores pair. Their times do not compare."
        )
    if carried := sorted({cell.method for cell in cells if _carried_over(cell)}):
        yield (
            f"{listed(carried)}: runs were made before an edit, and carried over after a sample "
            "of them was run again and agreed."
        )
    yield f"Time taken, summed over workers: {time_taken(cells)}."


def _carried_over(cell: Cell) -> bool:
    return any(revalidation.runs for revalidation in cell.provenance.revalidations)
