"""A setting's table of scores, with the sentences that sum it up."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from fewtab.analysis import coverage
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table
from fewtab.reporting import formatting
from fewtab.reporting.document import Block, Grid, Picture, Text, Title, section
from fewtab.reporting.places import file_name
from fewtab.reporting.plots import canvas, forest
from fewtab.utils.words import capitalised, counted, listed, span

HOW_TUNED = {
    "support": "by cross-validation within each support set",
    "validation": "on labelled validation rows, and so with more labels than the shots",
}
STYLES = {
    "mean, with its 95% interval": forest.BLUE,
    "reference": forest.DARK,
    "published": forest.HOLLOW,
    "mean of the runs that did not fail": forest.GREY,
}
OURS, REFERENCE, PUBLISHED, FAILED = STYLES
#: A picture with more datasets than this would be slow to draw, and too large to read.
MOST_PANELS = 24
#: These metrics come first among the others. Two in one group are for different tasks.
FIRST_METRICS = [
    *[("noise_spread",), ("pair_cosine",), ("accuracy",), ("balanced_accuracy",)],
    *[("auroc", "r2"), ("log_loss",)],
]


def header(table: Table) -> list[str]:
    """Title the columns. They name their metrics where the task alone does not tell which."""
    tasks = [task for metric in table.shown_metrics for task in metric.tasks]
    unclear = len(tasks) > len(set(tasks))
    return [
        f"{one.title}{f', {one.metric.title}' * unclear} {formatting.arrow(one.metric)}"
        for one in table.columns.values()
    ]


def row_label(table: Table, method: str) -> str:
    return formatting.row_label(table.label(method), table.reads(method), method in table.mixed)


def grid(table: Table, entry: Callable[[str, str], Text], methods: Iterable[str]) -> Grid:
    """Make a row for each method, from a function of the dataset and the method."""
    rows = [
        [
            Text(row_label(table, method), italic=method in table.references),
            *(entry(dataset, method) for dataset in table.datasets),
        ]
        for method in methods
    ]
    return Grid(["Method", *header(table)], rows)


def scores(table: Table, tested: bool = True) -> Grid:
    best = {dataset: table.best(dataset) for dataset in table.datasets}

    def entry(dataset: str, method: str) -> Text:
        found = table.entry(dataset, method)
        figure = formatting.spread(found, table.columns[dataset].places)
        figure += formatting.WINNERS[table.winner((dataset, method)) if tested else 0]
        return formatting.marked(found, figure, method in best[dataset])

    return grid(table, entry, table.methods)


def with_counts(table: Table) -> Grid:
    """Add each method's number of runs in a cell, and of repeats if there are several."""
    made = scores(table)
    for method, row in zip(table.methods, made.rows, strict=True):
        entries = [entry for (_, name), entry in table.scored.items() if name == method]
        row.append(Text(span(entry.runs.planned for entry in entries)))
        row += [Text(span(entry.repeats for entry in entries))] * table.repeated
    return made._replace(header=[*made.header, "Runs", *["Repeats"] * table.repeated])


def upright(table: Table, made: Grid) -> Grid:
    """Give each dataset a row instead of a column, if there are too many to read across."""
    if len(table.datasets) <= max(MOST_PANELS, len(table.methods)):
        return made
    methods, *columns = zip(*made.rows, strict=True)
    rows = [[Text(title), *cells] for title, cells in zip(made.header[1:], columns, strict=True)]
    return made._replace(header=["Dataset", *(method.text for method in methods)], rows=rows)


def settings(analysis: Analysis, tables: list[Table], leads: bool = True) -> Iterator[Block]:
    """Show each setting's table and picture. One legend, under the first table, serves them all."""
    further = {table: [*analysis.further(table)] for table in tables}
    for table, others in further.items():
        yield from (Title(capitalised(table.setting), 2), Text(lead(table) if leads else ""))
        yield upright(table, with_counts(table))
        if table is tables[0]:
            yield formatting.legend([*tables, *(one for more in further.values() for one in more)])
        stated = None if analysis.choice else analysis.stated(table.setting)
        note = f"The picture shows the first {MOST_PANELS} datasets." * bool(
            table.datasets[MOST_PANELS:]
        )
        yield Picture(file_name(table.setting), "Means", plot(table, stated), note)
        for other in others:
            yield from section(metric_title(other), [upright(other, with_counts(other))])


def plot(table: Table, stated: Table | None = None) -> canvas.Plot:
    """`stated` is the table in the setting's own metric, which the published figures are in."""
    panels = []
    for dataset, column in [*table.columns.items()][:MOST_PANELS]:
        same = stated and stated.metrics.get(dataset) == column.metric and not column.sample
        points = []
        for row, method in enumerate(table.methods):
            if entry := table.comparable.get(key := (dataset, method)):
                kind = REFERENCE if method in table.references else OURS
                kind = FAILED if key in table.failed else kind
                points.append(forest.Point(kind, row, entry.summary.mean, *entry.summary.reach))
                points += [
                    forest.Point(PUBLISHED, row, x) for x in table.published(*key)[:1] if same
                ]
        panels.append(forest.Panel(column.title, points, column.metric.axis))
    return forest.plot(panels, [*map(table.label, table.methods)], STYLES)


def other_metrics(analysis: Analysis) -> Iterator[Block]:
    asked = {metric.name for metric in analysis.asked}
    first = {name for names in FIRST_METRICS for name in names}
    groups = [*FIRST_METRICS, *((name,) for name in analysis.known if name not in first)]
    metrics = [[analysis.metric(name) for name in names if name not in asked] for names in groups]
    shown = []
    for leading in analysis.tables:
        blocks = []
        for table in analysis.further(leading, metrics):
            made, title = upright(table, scores(table, tested=False)), metric_title(table)
            blocks += section(title, [made._replace(header=[title, *made.header[1:]])])
            shown.append(table)
        yield from section(capitalised(leading.setting), blocks, 2)
    if shown:
        yield formatting.legend(shown, tested=False)


def metric_title(table: Table) -> str:
    return listed(f"{one.title} ({formatting.arrow(one)})" for one in table.shown_metrics)


def cautions(analysis: Analysis, tables: Iterable[Table]) -> list[str]:
    """List what a reader must know beside these tables."""
    found: list[str] = []
    for table in tables:
        found += [*coverage.cautions(analysis, table), *conditions(table)]
        lacking = [d for d in table.datasets if (d, table.against) not in table.comparable]
        if lacking and table.tests:
            titles, against = listed(map(table.title, lacking)), table.label(table.against)
            found.append(f"Nothing is tested on {titles}, where {against} has no scores to pair.")
    return [*dict.fromkeys(found)]


def conditions(table: Table) -> Iterator[str]:
    """Say what went into the scores besides the training rows."""
    if table.on_validation_rows:
        yield (
            "These scores are on validation rows, for development. A repeat does not use its own "
            "test rows, but other repeats may validate on them."
        )
    yield from coverage.mixed_versions(table)
    for kind, how in HOW_TUNED.items() if table.heading.support_sets else ():
        tuned = {key[1]: None for key, entry in table.scored.items() if entry.runs.tuned_on == kind}
        if tuned:
            verb = "is" if len(tuned) == 1 else "are"
            yield f"{listed(map(table.label, tuned))} {verb} tuned {how}."


def lead(table: Table) -> str:
    """Say which method is best, and how the baseline and the reference rows fare."""
    sentences, standing = [], table.standing
    if standing and len(standing.datasets) > 1:
        first = [m for m, rank in standing.ranks.items() if rank == min(standing.ranks.values())]
        sentences.append(
            f"{_have(table, first)} the best mean rank of {len(standing.ranks)} methods over "
            f"{len(standing.datasets)} datasets."
        )
    elif len(table.compared) > 1:
        leaders: dict[tuple[str, ...], list[str]] = {}
        for dataset in table.distinct_datasets:
            ahead = table.ahead(dataset, table.compared)
            leaders.setdefault(tuple(ahead), []).append(table.title(dataset))
        found = ((_have(table, [*best]), listed(names)) for best, names in leaders.items() if best)
        sentences += [f"{subject} the best mean on {names}." for subject, names in found]
    tests = (one for key, one in table.tests.items() if key[0] not in table.copies)
    if winners := Counter(test.winner for test in tests if not math.isnan(test.p)):
        sentences.append(
            f"Of {counted(winners.total(), 'comparison')}, {table.label(table.against)} wins "
            f"{winners[-1]} and loses {winners[1]} significantly."
        )
    return " ".join([*sentences, *references_ahead(table)])


def references_ahead(table: Table) -> Iterator[str]:
    """Say where a row that uses no support set beats every method, or else beats the baseline."""
    total = len(table.distinct_datasets)

    def count(reference: str, methods: list[str]) -> int:
        return sum(
            any((name, method) in table.contenders for method in methods)
            and table.ahead(name, [reference, *methods]) == [reference]
            for name in table.distinct_datasets
        )

    baseline, found = table.against or "", dict[str, list[str]]()
    for reference in (name for name in table.methods if name in table.references):
        rivals, wins = "every method", count(reference, table.compared)
        if (more := count(reference, [baseline])) > wins:
            rivals, wins = table.label(baseline), more
        where = f"{wins} of the {total} datasets" if wins < total else "every dataset"
        where = where if total != 1 else table.title(table.distinct_datasets[0])
        if wins:
            found.setdefault(f"{rivals} on {where}", []).append(reference)
    for text, names in found.items():
        subject = f"The reference row{'s' * (len(names) > 1)} {_have(table, names)}"
        yield f"{subject} a better mean than {text}."


def _have(table: Table, methods: list[str]) -> str:
    return f"{listed(map(table.label, methods))} {'has' if len(methods) == 1 else 'have'}"
