"""The page of all tests: verdicts on single datasets, intervals, paired differences and ranks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fewtab.analysis.coverage import places
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table
from fewtab.reporting import formatting
from fewtab.reporting.document import (
    Block,
    Bullets,
    Grid,
    Picture,
    Text,
    flags_in,
    plain_row,
    section,
)
from fewtab.reporting.formatting import NOTHING, number, p_value, with_interval
from fewtab.reporting.pages import scores
from fewtab.reporting.places import file_name
from fewtab.reporting.plots import ranks
from fewtab.statistics import Standing
from fewtab.statistics.verdicts import INCONCLUSIVE, UNTESTED, VERDICTS, Verdict
from fewtab.utils.words import capitalised, counted, listed

WORDS = (*VERDICTS.values(), UNTESTED)
BESIDE = {-1: "excluded: ours is smaller", 0: "not excluded", 1: "excluded: ours is larger"}
RULES = (
    "A claim is that one method beats another on one dataset. It is supported or contradicted "
    "where our paired gain is significant at 5% after Holm's correction, and is otherwise "
    "inconclusive. A published gain is excluded where it differs from ours at 5%, allowing for "
    "the sampling error of both."
)
REPEATED_TEST = "t-test over repeats, with its variance corrected for the rows that repeats share"
AS_CLAIMS = "A comparison that is also a claim is corrected over its family of claims instead."


class Ranks(NamedTuple):
    name: str
    standing: Standing
    #: It says which datasets and methods the ranks are over.
    scope: str


def page(analysis: Analysis) -> Iterator[Block]:
    yield from section("Verdicts on single datasets", tally(analysis), 2)
    for table in analysis.tables:
        blocks = section("Claims", claims(analysis, table.setting))
        for one in (table, *analysis.further(table)):
            blocks += section("Intervals", _intervals(one))
        blocks += section("Paired differences", _differences(table))
        blocks += section("Across datasets", _across(table))
        yield from section(capitalised(table.setting), blocks, 2)


def tally(analysis: Analysis) -> Iterator[Block]:
    rows = []
    for name, verdicts in _groups(analysis.verdicts).items():
        counts = Counter(verdict.word for verdict in verdicts)
        rows.append(plain_row(name or "all claims", *(str(counts[word]) for word in WORDS)))
    if rows:
        yield from (Grid(["Claims", *map(str.capitalize, WORDS)], rows), Text(RULES))


def claims(analysis: Analysis, setting: str) -> Iterator[Block]:
    here = [verdict for verdict in analysis.verdicts if verdict.case.claim.setting == setting]
    for name, verdicts in _groups(here).items():
        blocks: list[Block] = []
        if tested := [verdict for verdict in verdicts if verdict.comparison]:
            rows = [_claim(analysis, verdict) for verdict in tested]
            header = [
                "Claim",
                "Dataset",
                "Metric",
                "Verdict",
                "Our gain",
                "p after Holm",
                "Repeats",
            ]
            header += ["Published gain", "Power at it"] * any(len(r) > len(header) for r in rows)
            rows = [row + [Text(NOTHING)] * (len(header) - len(row)) for row in rows]
            family = listed(counted(verdict.family, "comparison") for verdict in tested)
            text = f"The 95% intervals are not corrected. Holm's correction is over {family}."
            blocks += [Grid(header, rows, words=4), Text(text)]
        blocks.append(Bullets([*_obstacles(analysis.stated(setting), verdicts)]))
        yield from section(capitalised(name), blocks, 4) if name else blocks


def rankings(table: Table) -> Iterator[Ranks]:
    """Rank over all datasets, and then over those that were not used to develop a method."""
    datasets, name = table.distinct_datasets, f"ranks-{file_name(table.setting)}"
    others = [one for one in datasets if one not in table.description.design_datasets]
    found = [(name, table.standing, datasets, "dataset")] * (len(datasets) > 1)
    if 1 < len(others) < len(datasets):
        found.append((f"held-out-{name}", table.held_out_standing, others, "held-out dataset"))
    for file, standing, among, noun in found:
        if standing:
            count = counted(len(standing.datasets), noun)
            text = f"The ranks are over {count}, on the runs in common."
            absent = [table.title(one) for one in among if one not in standing.datasets]
            absent += [table.label(one) for one in table.compared if one not in standing.ranks]
            text += f" They leave out {listed(absent)} for lack of such runs." * bool(absent)
            yield Ranks(file, standing, text)


def _groups(verdicts: Iterable[Verdict]) -> dict[str, list[Verdict]]:
    """Group verdicts by their reading, with its controls apart."""
    found: defaultdict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        names = [verdict.reading.name] if verdict.reading else []
        found[": ".join([*names, *["controls"] * verdict.case.claim.control])].append(verdict)
    return found


def _claim(analysis: Analysis, verdict: Verdict) -> list[Text]:
    assert verdict.comparison and verdict.metric
    (claim, better, worse, dataset), gain = verdict.case, verdict.gain
    table = analysis.stated(claim.setting, claim.metric)
    digits, interval = table.columns[dataset].places, gain.interval(verdict.metric.difference_range)
    row = plain_row(
        f"{table.label(better)} beats {table.label(worse)}",
        table.title(dataset),
        verdict.metric.title,
        verdict.word,
        with_interval(gain.mean, *interval, digits, signed=True),
        p_value(verdict.p).removeprefix("= "),
        str(verdict.comparison.repeats),
    )
    row[3] = row[3]._replace(bold=verdict.word != INCONCLUSIVE)
    if verdict.published is not None:
        theirs = f"{number(verdict.published, digits, True)}, {BESIDE[verdict.beside_published]}"
        row += plain_row(theirs, NOTHING if math.isnan(verdict.power) else f"{verdict.power:.0%}")
    return row


def _obstacles(table: Table, verdicts: list[Verdict]) -> Iterator[str]:
    by_reason: defaultdict[str, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)
    for verdict in verdicts:
        if verdict.obstacle:
            by_reason[verdict.obstacle.reason].append(
                (verdict.case.dataset, verdict.obstacle.methods)
            )
    for reason, cases in by_reason.items():
        where = [listed(table.title(dataset) for dataset, methods in cases if not methods)]
        where.append(places(table, [(dataset, m) for dataset, methods in cases for m in methods]))
        count = f"{counted(len(cases), 'claim')} {'is' if len(cases) == 1 else 'are'} not tested"
        yield f"{reason}, so {count}: {'; '.join(filter(None, where))}."


def _intervals(table: Table) -> Iterator[Block]:
    def entry(dataset: str, method: str) -> Text:
        found = table.entry(dataset, method)
        mean, _, low, high, _ = found.summary
        return formatting.marked(
            found, with_interval(mean, low, high, table.columns[dataset].places)
        )

    yield (grid := scores.grid(table, entry, table.methods))
    metrics = formatting.metric_names(table.shown_metrics)
    source = f", from the {REPEATED_TEST}" * table.repeated
    text = f"Each cell gives the mean {metrics} with its 95% interval{source}."
    if any(one.repeats == 1 for one in table.scored.values()):
        text += " An interval from one repeat holds only for that split, and for its checkpoint."
    yield Text(f"{text} {formatting.marks_sentence(flags_in(grid))}")


def _differences(table: Table) -> Iterator[Block]:
    def entry(dataset: str, method: str) -> Text:
        if not (test := table.tests.get((dataset, method))):
            return Text(NOTHING)
        (estimate, subsets, seeds, _, repeats), column = test.comparison, table.columns[dataset]
        used = f"{subsets}×{seeds}" if table.heading.support_sets else counted(seeds, "seed")
        used = f"{counted(repeats, 'repeat')} of {used}" if table.repeated else used
        if estimate.mean == estimate.error == 0:
            return Text(f"no difference, {used}")
        interval = estimate.interval(column.metric.difference_range)
        p = "not tested" if math.isnan(test.p) else f"p {p_value(test.p)}"
        return Text(f"{with_interval(estimate.mean, *interval, column.places, True)}, {p}, {used}")

    if table.tests:
        yield scores.grid(table, entry, [name for name in table.compared if name != table.against])
        runs = "support sets × seeds" if table.heading.support_sets else "seeds"
        yield Text(
            f"Each cell gives the method's mean minus that of {table.label(table.against)}, with "
            "its 95% interval and p after Holm's correction over this table. The last figures "
            f"count the {runs} that both completed. "
            + AS_CLAIMS
            * bool(table.claimed.keys() & table.tests.keys())
        )


def _across(table: Table) -> Iterator[Block]:
    for name, standing, scope in rankings(table):
        rows = []
        for method in sorted(standing.ranks, key=standing.ranks.__getitem__):
            record = test = NOTHING
            if method in standing.records:
                record = " / ".join(map(str, standing.records[method]))
                p = standing.wilcoxon.get(method)
                test = "too few datasets" if p is None else f"p {p_value(p)}"
            rows.append(
                plain_row(table.label(method), f"{standing.ranks[method]:.2f}", record, test)
            )
        against = f"Wins / ties / losses against {table.label(table.against)}"
        yield from (
            Grid(["Method", "Mean rank", against, "Wilcoxon, after Holm"], rows),
            Text(scope),
        )
        if plot := ranks.plot(table.label, standing):
            yield Picture(name, "The critical-difference diagram", plot, ranks.caption(standing))
