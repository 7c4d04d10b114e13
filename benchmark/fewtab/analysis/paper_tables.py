"""A paper's table in its own rows and columns, with our figures beside the published ones."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from fewtab.analysis.entries import NO_SUMMARY, Entry, Flag, Gap
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table, sample_of
from fewtab.config.description import Claim
from fewtab.config.paper_tables import Line, PaperTable
from fewtab.evaluation.metrics import Metric
from fewtab.statistics import summarise
from fewtab.statistics.paired import differences
from fewtab.statistics.verdicts import Case, published_difference

#: A gain or a change keeps these flags of the entries that it is computed from.
INHERITED = Flag.REDUCED | Flag.SAMPLE | Flag.FAILED | Flag.OUTDATED | Flag.OTHER_DATA


class PaperCell(NamedTuple):
    ours: Entry
    #: It is the mean and perhaps its ±, or the printed text for a fact about the data.
    published: tuple[float, ...] | str = ()
    #: It is our value where the cell holds a fact about the data.
    fact: str = ""
    metric: Metric | None = None
    places: int = 0
    best: bool = False


class Filled(NamedTuple):
    layout: PaperTable
    header: list[str]
    #: Each row has a label and its cells. A cell is None where the paper leaves it empty.
    rows: list[tuple[str, list[PaperCell | None]]]

    @property
    def cells(self) -> list[PaperCell]:
        return [cell for _, row in self.rows for cell in row if cell]

    @property
    def ours(self) -> int:
        """The number of cells that have our figure."""
        return sum(not cell.ours.gap for cell in self.cells)


def declared(analysis: Analysis) -> list[Filled]:
    """Fill the tables that the experiment file lays out. A view has none."""
    layouts = () if analysis.choice else analysis.description.paper_tables
    return [_filled(analysis, layout) for layout in layouts]


def of_sources(analysis: Analysis) -> Iterator[Filled]:
    """Fill a table for each source of published figures that no declared table shows."""
    shown = {cell.keys.setting for one in analysis.description.paper_tables for cell in one.cells()}
    for source in () if analysis.choice else analysis.description.published:
        rows = source.figures | source.not_run
        datasets = dict.fromkeys(name for row in rows.values() for name in row)
        if datasets and source.setting not in shown:
            layout = PaperTable(
                title=source.setting,
                setting=source.setting,
                note=f"The published figures are from {source.source}.",
                rows=tuple(Line.model_construct(method=name) for name in rows),
                columns=tuple(Line(dataset=name) for name in datasets),
                spread=True,
            )
            yield _filled(analysis, layout)


def of_readings(analysis: Analysis) -> Filled | None:
    """Fill one table with a row for each way to read the paper."""
    if not (readings := analysis.description.readings) or analysis.choice:
        return None
    datasets = [name for one in readings for name in analysis.stated(one.setting).datasets]
    rows = [Line(label=one.name, setting=one.setting, method=one.method) for one in readings]
    columns = [Line(dataset=name) for name in dict.fromkeys(datasets)]
    layout = {"title": "Each reading", "corner": "Reading", "setting": readings[0].setting}
    if not columns:
        return None
    return _filled(analysis, PaperTable.model_validate(layout | {"rows": rows, "columns": columns}))


def _filled(analysis: Analysis, layout: PaperTable) -> Filled:
    places, width = layout.cells(), len(layout.columns)
    first = analysis.stated(layout.setting)

    def label(line: Line) -> str:
        name = first.label(line.method) or first.title(line.dataset or "")
        return line.label or name or line.quantity or ""

    cells = [_cell(analysis, layout, keys, label(row)) for row, _, keys in places]
    settings = {keys.setting for *_, keys in places}
    if any(cell and cell.published for cell in cells):
        for i, ((*_, keys), cell) in enumerate(zip(places, cells, strict=True)):
            if cell and not cell.ours.gap and keys.dataset and not (keys.over or keys.quantity):
                # A best mean is marked only where the whole column is from one setting.
                column = [p.keys for p in places if p.keys.dataset == keys.dataset]
                same = [one for one in column if one.setting == keys.setting]
                across = any(line.setting for line in layout.columns)
                if len(same) > 1 and (len(settings) == 1 or across):
                    table = analysis.stated(keys.setting or "")
                    digits = cell.places + 2 * layout.percent
                    rivals = [one.method for one in same if one.method]
                    best = table.best(_at_hand(table, keys.dataset), rivals, digits)
                    cells[i] = cell._replace(best=keys.method in best)
    rows = [(label(row), cells[i * width : (i + 1) * width]) for i, row in enumerate(layout.rows)]
    return Filled(layout, [*map(label, layout.columns)], rows)


def _at_hand(table: Table, dataset: str) -> str:
    """Return the dataset's name, or its sample's where only that has scores."""
    only_sample = dataset not in table.columns and sample_of(dataset) in table.columns
    return sample_of(dataset) if only_sample else dataset


def _cell(analysis: Analysis, layout: PaperTable, keys: Line, row: str) -> PaperCell | None:
    table, method = analysis.stated(keys.setting or ""), keys.method or ""
    if keys.change_from:
        return _change(table, analysis.stated(keys.change_from), layout, keys, row)
    if (named := keys.dataset or "") in keys.without:
        return None
    dataset = _at_hand(table, named)
    if keys.quantity:
        return _fact(table, dataset, named, keys.quantity)
    entry, published = table.entry(dataset, method), table.published(named, method)
    if entry.gap is Gap.NOT_RUN and (dataset, keys.cut_down) in table.scored:
        entry = table.entry(dataset, keys.cut_down or "")
        entry = entry._replace(flags=entry.flags | Flag.REDUCED | Flag.BESIDE_FULL_SIZE)
    if keys.over:
        claim = Claim(setting=table.setting, better=(), worse=(), datasets=())
        gain = published_difference(Case(claim, method, keys.over, named), table.description)
        entry, published = _gain(table, dataset, method, keys.over), () if gain is None else (gain,)
    column = table.columns.get(dataset)
    places = keys.places if keys.places is not None else column.places if column else 4
    return PaperCell(entry, published, metric=column and column.metric, places=places)


def _gain(table: Table, dataset: str, method: str, rival: str) -> Entry:
    one, other = table.entry(dataset, method), table.entry(dataset, rival)
    if one.gap or other.gap:
        return one if one.gap else other
    gains = differences(table.scores[dataset, method], table.scores[dataset, rival])
    if not gains.values:
        return Entry(gap=Gap.NOT_RUN)
    flags = (one.flags | other.flags) & INHERITED
    return one._replace(summary=summarise(gains), repeats=len(gains.repeats), flags=flags)


def _change(
    after: Table, before: Table, layout: PaperTable, keys: Line, row: str
) -> PaperCell | None:
    if after is before:
        return None
    datasets = [_at_hand(after, one.dataset) for one in layout.columns if one.dataset]
    pairs = [[t.entry(name, keys.method or "") for t in (before, after)] for name in datasets]
    published = (keys.figures[row],) if row in keys.figures else ()
    if lacking := [entry for pair in pairs for entry in pair if entry.gap]:
        return PaperCell(lacking[0], published, places=keys.places or 4)
    mean = fmean(abs(old.summary.mean - new.summary.mean) for old, new in pairs)
    flags = Flag.NONE
    for entry in (entry for pair in pairs for entry in pair):
        flags |= entry.flags & INHERITED
    entry = Entry(NO_SUMMARY._replace(mean=mean), flags=flags)
    return PaperCell(entry, published, places=keys.places or 4)


def _fact(table: Table, dataset: str, named: str, quantity: str) -> PaperCell:
    sources = (one for one in table.description.published_data if one.setting == table.setting)
    printed = next((one.figures.get(quantity, {}).get(named, "") for one in sources), "")
    if not (column := table.columns.get(dataset)):
        return PaperCell(table.entry(dataset, ""), printed)
    facts = {**column.facts, **{kind: f"{count:,}" for kind, count in column.sizes.items()}}
    kinds = {"num": "continuous features", "cat": "categorical features"}
    facts["feature type"] = " and ".join(k for k, name in kinds.items() if facts.get(name) != "0")
    facts["source"] = column.credit
    gap = None if quantity in facts else Gap.UNDEFINED
    entry = Entry(gap=gap, flags=Flag.SAMPLE if column.sample else Flag.NONE)
    return PaperCell(entry, printed, facts.get(quantity, ""))
