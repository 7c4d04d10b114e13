"""What the stored records say besides the scores: departures, tuning, curves and provenance."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from fewtab.analysis.costs import pretrainings, time_taken
from fewtab.analysis.entries import Key
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table
from fewtab.utils.words import counted, listed, span

STATES = {"pending": "unfinished", "ok": "scored with a remark"}
#: For each dataset and name of a curve, and each method, it has one list of values a training.
Logged = dict[tuple[str, str], dict[str, list[list[float]]]]


class Search(NamedTuple):
    """One choice of hyperparameters. Under cross-validation it is the one that most runs made."""

    key: Key
    #: It is None under cross-validation, where each run chooses for itself.
    repeat: int | None
    trials: int
    failed: int
    chosen: str


def searches(table: Table) -> Iterator[Search]:
    for key in table.comparable:
        cell = table.cells[key]
        choices = [one for repeat in cell.repeats.values() for one in repeat.choices.values()]
        if choices and cell.recipe and cell.recipe.tuning:
            ((text, count),) = Counter(map(_worded, choices)).most_common(1)
            chosen = f"{text} (in {count} of {counted(len(choices), 'run')})"
            yield Search(key, None, cell.recipe.tuning.trials, 0, chosen)
        for index, repeat in sorted(cell.repeats.items()):
            if trials := repeat.trials:
                failed = sum(trial.score is None for trial in trials)
                yield Search(key, index, len(trials), failed, _worded(repeat.chosen))


def logged(table: Table, stage: str) -> Logged:
    """Collect the curves that methods logged in `training` or in `pretraining`."""
    found: Logged = {}
    for (dataset, method), cell in table.cells.items():
        every = [run.curves for run in cell.runs]
        if stage == "pretraining":
            every = [*{one.digest: one.curves for one in pretrainings(cell)}.values()]
        for curves in filter(None, every) if dataset in table.columns else ():
            for name, values in curves.items():
                if values:
                    found.setdefault((dataset, name), {}).setdefault(method, []).append(values)
    return found


def arrays(table: Table, name: str) -> dict[Key, list[dict[str, list[float]]]]:
    """Collect what each run stored for a diagnostic figure."""
    return {
        key: [run.arrays.get(name, {}) for run in table.cells[key].runs if run.arrays]
        for key in table.comparable
    }


def remarks(analysis: Analysis) -> list[str]:
    """Say which version is shown of each cell that is stored more than once."""
    return analysis.results.remarks


def warnings(analysis: Analysis) -> list[str]:
    cells = (table.cells[key] for table in analysis.tables for key in table.scored)
    return [*dict.fromkeys(warning for cell in cells for warning in cell.warnings)]


def departures(analysis: Analysis) -> list[str]:
    """List how the runs differ from the `paper` profile, first by method and then by dataset."""
    shown = [(table, key) for table in analysis.tables for key in table.scored]
    repeats: defaultdict[str, set[int]] = defaultdict(set)
    for table, key in shown:
        repeats[key[1]].update([count] if (count := len(table.cells[key].repeats)) else [])
    methods: defaultdict[str, set[str]] = defaultdict(set)
    of_datasets: dict[str, None] = {}
    for table, (dataset, method) in shown:
        for departure in _method_departures(table, (dataset, method), repeats[method]):
            methods[departure].add(table.label(method))
        cell = table.cells[dataset, method]
        for rows in ("test rows", "upstream rows"):
            if rows in cell.sizes and (unused := cell.sizes.get(f"unused {rows}")):
                share = f"{cell.sizes[rows]:,} of {cell.sizes[rows] + unused:,} {rows}"
                of_datasets[f"{table.title(dataset)}: {share}."] = None
        if cell.sample and not cell.warnings:
            of_datasets[f"{table.title(dataset)}: only part of the published dataset."] = None
    by_methods: defaultdict[str, list[str]] = defaultdict(list)
    for departure, labels in methods.items():
        by_methods[listed(sorted(labels))].append(departure)
    return [*(f"{names}: {'; '.join(ways)}." for names, ways in by_methods.items()), *of_datasets]


def messages(analysis: Analysis) -> list[str]:
    """Give the last line of each message that a run left, such as the reason that it failed."""
    lines = []
    for table in analysis.every:
        for (dataset, method), cell in table.cells.items():
            found = Counter(
                ("declined" if run.declined else STATES.get(run.status, run.status), message)
                for run in cell.runs
                if (message := run.message.strip())
            )
            for (state, message), count in found.items():
                line = message.splitlines()[-1]
                if cell.split and state != "unavailable":
                    where = f"{table.label(method)} on {table.title(dataset)} ({table.setting})"
                    line = f"{where}, {count} of {counted(len(cell.runs), 'run')} {state}: {line}"
                lines.append(line)
    return list(dict.fromkeys(lines))


def provenance(analysis: Analysis) -> Iterator[str]:
    cells = [cell for cell in analysis.results.cells if cell.scored]
    methods: defaultdict[str, set[str]] = defaultdict(set)
    libraries: defaultdict[str, set[str]] = defaultdict(set)
    for cell in cells:
        for origin in cell.provenance.origins:
            own = f"commit {origin.user_code} of your code, " if origin.user_commit else ""
            line = (
                f"{own}fewtab {origin.release}, {origin.date}, "
                f"on {origin.hardware}, Python {origin.python}"
            )
            methods[line].add(cell.method)
            libraries[line] |= {f"{name} {version}" for name, version in origin.libraries.items()}
    for line, names in sorted(methods.items()):
        yield f"{listed(sorted(names))}: {line}, with {', '.join(sorted(libraries[line]))}."
    on_gpu = {cell.method for cell in cells if cell.recipe and cell.recipe.device != "cpu"}
    if on_gpu and any(cell.recipe and cell.recipe.device == "cpu" for cell in cells):
        yield (
            f"Some runs of {listed(sorted(on_gpu))} were made on a GPU. The device changes no "
            "split or training rows, so their scores can be paired, but their times do not compare."
        )
    if carried := {c.method for c in cells if any(r.runs for r in c.provenance.revalidations)}:
        yield (
            f"The runs of {listed(sorted(carried))} were made before an edit. They were kept after "
            "a sample of them was run again and agreed."
        )
    if cells:
        yield f"Summed over all workers, the runs took {time_taken(cells)}."


def _method_departures(table: Table, key: Key, repeats: set[int]) -> Iterator[str]:
    """`repeats` has the numbers of repeats in all of that method's cells."""
    cell, runs = table.cells[key], table.entries[key].runs
    paper_seeds, paper_subsets = table.results.paper_counts
    yield from runs.departures
    if repeats - {paper_repeats := table.results.paper_repeats}:
        published = "one split" if paper_repeats == 1 else paper_repeats
        yield f"{span(repeats)} {'repeat' if repeats == {1} else 'repeats'}, not {published}"
    if runs.seeds != paper_seeds and not cell.seedless:
        yield f"{counted(runs.seeds, 'seed')}, not {paper_seeds}"
    if runs.subsets != paper_subsets and table.heading.support_sets and not cell.reference:
        yield f"{counted(runs.subsets, 'support set')}, not {paper_subsets}"
    if runs.shares_checkpoint and runs.seeds > 1:
        yield "one pre-training for all seeds, not one each"
    if cell.base_seed:
        yield f"base seed {cell.base_seed}"


def _worded(parameters: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in parameters.items()
    )
