"""What a report lacks: runs of a study, stored metrics, and cells that cannot be compared."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from fewtab.analysis.entries import Flag, Gap, Key, unavailable, unsupported
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table, sample_of
from fewtab.evaluation.metrics import METRICS, OF_TOKENS, Metric
from fewtab.results.few_splits import possible_repeats
from fewtab.utils.words import listed

#: The last release that had no safeguards against leaks.
UNGUARDED_RELEASE = "0.1.0"


def due(analysis: Analysis) -> list[tuple[Table, Key]]:
    """Find the cells of a study that lack planned runs. What cannot be had here is not due."""
    found, never = [], unavailable_methods(analysis)
    studied = analysis.every if analysis.profile == "study" else []
    for table in (one for one in studied if not one.on_validation_rows):
        # A rated experiment is about all its methods. Without support sets, no reference runs.
        all_due = table.description.rated_against and table.heading.support_sets
        asked = table.description.comparisons
        named = {m for one in asked if one.setting == table.setting for m in one.better + one.worse}
        lacking = {key for key, cell in table.cells.items() if unavailable(cell)}
        absent = {dataset for dataset, _ in lacking} - {*table.datasets}
        for dataset in (name for name in _planned_datasets(table) if name not in absent):
            for method in table.heading.methods:
                key = dataset, method
                is_due = key in table.cells or method in named or method in table.methods
                is_due = (is_due or bool(all_due)) and method not in never and key not in lacking
                if is_due and _lacks_runs(table, key):
                    found.append((table, key))
    return found


def outdated_datasets(analysis: Analysis) -> list[str]:
    """Name the datasets whose scores were made before the safeguards against leaks."""
    titles = {
        table.title(dataset): None
        for table in analysis.tables
        for (dataset, _), entry in table.scored.items()
        if dataset in table.description.outdated_datasets
        if UNGUARDED_RELEASE in entry.runs.releases
    }
    return list(titles)


def unavailable_methods(analysis: Analysis) -> set[str]:
    """Find the methods that could run nowhere. A task that one does not support shows nothing."""
    supported = [cell for cell in analysis.results.cells if not unsupported(cell)]
    return {c.method for c in supported} - {c.method for c in supported if not unavailable(c)}


def guests(table: Table) -> list[str]:
    """List the methods that a user added to the setting."""
    planned = table.heading.methods
    return [name for name in table.compared if name.partition(" (")[0] not in planned]


def cautions(analysis: Analysis, table: Table) -> list[str]:
    """Say in sentences what could mislead a reader of a setting's table."""
    found = [*_missing_scores(analysis, table)]
    for first in dict.fromkeys(table.copies.values()):
        names = [first, *(copy for copy, other in table.copies.items() if other == first)]
        found.append(
            f"{listed(map(table.title, names))} are the same table, which counts once in ranks "
            "and in tests across datasets."
        )
    # The warnings on the catalogue's tables are known, and stand with the set-up.
    found += [text for column in table.columns.values() if column.own for text in column.warnings]
    return [*dict.fromkeys(found)]


def mixed_versions(table: Table) -> Iterator[str]:
    for method, versions in table.mixed.items():
        places = ", and another on ".join(listed(map(table.title, part)) for part in versions)
        yield (
            f"The scores of {table.label(method)} mix versions that differ in code, parameters or "
            f"tuning: one ran on {places}."
        )


def not_comparable(analysis: Analysis) -> Iterator[str]:
    """Yield a line for each setting and each way in which cells differ from the others."""
    reasons = {
        Flag.OTHER_DATA: "These ran on other data, splits or protocols, and are not compared",
        Flag.OTHER_RUNS: "These have other runs, and are compared on the runs in common",
    }
    for table in analysis.tables:
        for flag, reason in reasons.items():
            if keys := [key for key, entry in table.scored.items() if flag in entry.flags]:
                yield f"{table.setting}: {reason}: {places(table, keys)}."
        yield from (f"{table.setting}: {sentence}" for sentence in mixed_versions(table))


def places(table: Table, keys: Iterable[Key]) -> str:
    """Name cells briefly, as in `a and b on d; c on d and e`."""
    datasets: defaultdict[str, list[str]] = defaultdict(list)
    for dataset, method in keys:
        datasets[table.label(method)].append(table.title(dataset))
    methods: defaultdict[str, list[str]] = defaultdict(list)
    for label, titles in datasets.items():
        methods[listed(titles)].append(label)
    return "; ".join(f"{listed(labels)} on {titles}" for titles, labels in methods.items())


def _planned_datasets(table: Table) -> list[str]:
    """Leave out the stand-ins that a heading lists, as they run only where they are needed."""
    listed_here = table.heading.datasets
    idle = {*map(sample_of, listed_here)} - {dataset for dataset, _ in table.cells}
    return [name for name in listed_here if name not in idle]


def _lacks_runs(table: Table, key: Key) -> bool:
    scope, entry = table.results.scope, table.entry(*key)
    if entry.gap is Gap.UNSUPPORTED:
        return False
    warnings = table.cells[key].warnings if key in table.cells else ()
    too_few = entry.runs.repeats < possible_repeats(scope.repeats_of(*key, table.setting), warnings)
    subsets = 0 if key[1] in table.references else scope.subsets_of(*key, table.setting)
    return too_few or 0 < entry.runs.subsets < subsets or bool(entry.runs.unfinished)


def _missing_scores(analysis: Analysis, leading: Table) -> Iterator[str]:
    """Name finished runs that have no score in a metric that was asked for, or that should lead."""
    wanted: defaultdict[str, set[str]] = defaultdict(set)  # for each metric, its datasets
    replaced: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for dataset, shown in leading.metrics.items():
        candidates = analysis.candidates(leading.setting, dataset)
        for metric in [*candidates[: candidates.index(shown) + 1], *analysis.asked]:
            wanted[metric.name].add(dataset)
        if candidates[0] != shown:
            replaced[shown.title, candidates[0].title].append(leading.title(dataset))
    for name, datasets in wanted.items():
        table = analysis.of(leading.setting, metric := analysis.metric(name))
        if not table.metrics:
            yield f"{metric.title} suits the task of no dataset here."
        elif name not in OF_TOKENS:  # Most methods have no tokens.
            yield from _unscored(analysis, table, metric, datasets & table.metrics.keys())
    for (title, lacking), titles in replaced.items():
        yield f"{title} is shown in the place of {lacking} on {listed(titles)}."


def _unscored(
    analysis: Analysis, table: Table, metric: Metric, datasets: set[str]
) -> Iterator[str]:
    stored_as = table.results.key_of(metric.name)
    absent, undefined = [], []
    # A rated report says "no probabilities" in the place of such a method's rating.
    is_said = table.description.rated_against and metric.needs == "probabilities"
    for key, cell in table.cells.items():
        if is_said and cell.method in analysis.without_probabilities:
            continue
        if table.entries[key].scored < len(cell.runs) and cell.dataset in datasets:
            finished = [run.scores for run in cell.runs if run.status == "ok"]
            if any(stored_as not in scores for scores in finished):
                absent.append(key)
            if any(scores.get(stored_as, 0) is None for scores in finished):
                undefined.append(key)
    if undefined:
        yield f"{metric.title} is undefined in runs of {places(table, undefined)}."
    if absent:
        option = metric.name if metric.name in METRICS else "FILE.py:NAME"
        yield (
            f"{metric.title} is not stored for runs of {places(table, absent)}. A report never "
            f"refits, so use fewtab run with --metric {option} to score them. It refits only "
            "the runs whose predictions were not kept."
        )
