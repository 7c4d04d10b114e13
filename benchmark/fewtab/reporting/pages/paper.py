"""A paper's table as the paper prints it, with our figure beside each published one."""

from collections.abc import Iterator

from fewtab.analysis import paper_tables
from fewtab.analysis.entries import Flag
from fewtab.analysis.paper_tables import Filled, PaperCell
from fewtab.analysis.selection import Analysis
from fewtab.reporting import formatting
from fewtab.reporting.document import Block, Bullets, Grid, Text, Title, flags_in
from fewtab.utils.words import capitalised

FOUND = (
    "was first tried after we had compared our scores with the published ones. A match with them "
    "therefore shows what matters, and not what the authors did."
)
UNKNOWN = "?"


def grid(filled: Filled) -> Grid:
    layout, header = filled.layout, filled.header.copy()
    published = any(cell.published for cell in filled.cells)
    for i, line in enumerate(layout.columns):
        metrics = (cell.metric for _, row in filled.rows if (cell := row[i]) and cell.metric)
        if line.dataset and (metric := next(metrics, None)):
            header[i] += f" {formatting.arrow(metric)}"
    rows = []
    for label, cells in filled.rows:
        italic = any(cell and Flag.REFERENCE in cell.ours.flags for cell in cells)
        rows.append([Text(label, italic=italic), *(_text(filled, one, published) for one in cells)])
    return Grid([layout.corner, *header], rows)


def tables(analysis: Analysis, several: list[Filled]) -> Iterator[Block]:
    """Show some tables, each with the count of its filled cells, with one legend for all."""
    grids = [*map(grid, several)]
    for filled, made in zip(several, grids, strict=True):
        note = filled.layout.note
        if filled.layout in analysis.description.paper_tables and _has_published(filled):
            note = f"We fill {filled.ours} of the paper's {len(filled.cells)} cells. {note}"
        yield from (Title(capitalised(filled.layout.title), 2), Text(note), made)
        if filled is several[0]:
            yield _legend(analysis, several, flags_in(*grids))


def readings(analysis: Analysis) -> Iterator[Block]:
    if not (filled := paper_tables.of_readings(analysis)):
        return
    yield Text("The paper leaves some choices open. Each row shows its method under one of them.")
    yield from tables(analysis, [filled])
    notes = []
    for one in analysis.description.readings:
        if one.primary_because:
            notes.append(f'The primary reading is "{one.name}". {one.primary_because}')
        if one.found_by_comparison:
            notes.append(f'The reading "{one.name}" {FOUND}')
    yield Bullets(notes)


def _has_published(filled: Filled) -> bool:
    return any(cell.published for cell in filled.cells)


def _text(filled: Filled, cell: PaperCell | None, with_published: bool) -> Text:
    if cell is None:
        return Text(formatting.NOTHING)
    scale, entry = 100 if filled.layout.percent else 1, cell.ours
    # The page of all scores counts constant runs. A cut-down run needs no second mark.
    hidden = Flag.CONSTANT | (Flag.OTHER_RUNS if Flag.REDUCED in entry.flags else Flag.NONE)
    entry = entry._replace(flags=entry.flags & ~hidden)
    ours = formatting.marked(
        entry, cell.fact or formatting.spread(entry, cell.places, scale), cell.best
    )
    if not with_published:
        return ours
    theirs = cell.published or UNKNOWN
    if isinstance(theirs, tuple):
        values = [scale * value for value in theirs[: 2 if filled.layout.spread else 1]]
        as_given = filled.layout.places is None
        theirs = " ± ".join(
            f"{value:.10g}" if as_given else formatting.number(value, cell.places)
            for value in values
        )
    return ours._replace(text=f"{ours.text} ({theirs})")


def _legend(analysis: Analysis, several: list[Filled], flags: Flag) -> Text:
    cells = [cell for filled in several for cell in filled.cells]
    published = [cell for filled in filter(_has_published, several) for cell in filled.cells]
    first = "Each cell gives our figure"
    if metrics := formatting.metric_names(cell.metric for cell in cells if cell.metric):
        support_sets = analysis.stated(several[0].layout.setting).heading.support_sets
        over = formatting.spread_is_over((cell.ours for cell in cells), support_sets)
        layout, first = several[0].layout, f"Each cell gives our mean {metrics}"
        if any(line.over for line in layout.columns):
            first = f"Each cell gives our mean gain in {'points of ' * layout.percent}{metrics}"
        elif layout.percent:
            first += " in percent"
        first += f" ± its standard deviation over {over}"
    bold = f", and our best {formatting.in_bold(flags)}" * any(cell.best for cell in cells)
    sentences = [f"{first}{bold}."]
    if published:
        unknown = f", and {UNKNOWN} stands where we have none" * any(
            not c.published for c in published
        )
        sentences.append(f"The published figure follows in brackets{unknown}.")
    return Text(" ".join([*sentences, formatting.marks_sentence(flags)]))
