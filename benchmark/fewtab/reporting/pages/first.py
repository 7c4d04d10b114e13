"""An experiment's first page, with its answers and its table, and the pages that it links to."""

import shlex
from collections.abc import Iterable, Iterator

from fewtab.analysis import coverage, paper_tables
from fewtab.analysis.answers import answers as answers_of
from fewtab.analysis.entries import Flag
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table
from fewtab.config.experiment import built_in
from fewtab.reporting.document import (
    Block,
    Bullets,
    Grid,
    Paragraph,
    Text,
    Title,
    plain_row,
    section,
)
from fewtab.reporting.pages import answers, figures, paper, scores, setup, tests
from fewtab.reporting.render.markdown import markdown
from fewtab.utils.words import capitalised, counted

#: By the name of its file, each linked page has a title and its blocks.
Details = dict[str, tuple[str, Iterable[Block]]]
#: Cautions beyond this many words, or beyond the page's, are only on the page of the set-up.
MOST_WORDS_OF_CAUTION, MOST_WORDS_BEFORE_THE_LINKS = 150, 520
#: With more settings than this, the sentences that sum them up are gathered in a table.
MOST_LEADS = 3
VIEW = (
    "This is a view of the stored results. Its tests and ranks cover only what it shows, and so "
    "can differ from those of the full report."
)


def pages(analysis: Analysis) -> tuple[list[Block], Details]:
    declared, found = paper_tables.declared(analysis), answers_of(analysis)
    leading = [one for one in declared if not one.layout.own_page]
    shown = analysis.tables
    if any(one.ours for one in leading) and not analysis.asked:
        shown = [table for table in shown if _has_additions(table)]
    blocks: list[Block] = [
        *answers.opening(found),
        Text(" ".join(_status(analysis, bool(leading)))),
    ]
    blocks += paper.tables(analysis, leading)
    if leading and not shown and not analysis.description.only_data:
        main = analysis.stated(leading[0].layout.setting)
        blocks.append(Text(" ".join([*scores.references_ahead(main), *scores.conditions(main)])))
    blocks += section("The gains", answers.picture(found), 2)
    blocks += figures.figures(analysis)
    details: Details = {}
    if analysis.description.only_data:
        for table in shown:
            blocks += section(capitalised(table.setting), setup.data(table), 2)
    else:
        if gathered := len(shown) > MOST_LEADS:
            rows = [plain_row(table.setting, scores.lead(table)) for table in shown]
            blocks += section("The settings", [Grid(["Setting", "Result"], rows, words=2)], 2)
        blocks += scores.settings(analysis, shown, not gathered)
        blocks.append(cautions(analysis, shown, blocks))
        if shown != analysis.tables:
            details["scores"] = "All scores", scores.settings(analysis, analysis.tables)
        full = [*section("Answers", answers.in_full(found), 2), *tests.page(analysis)]
        details["tests"] = "All tests", full
        others = [
            *(one for one in declared if one.layout.own_page),
            *paper_tables.of_sources(analysis),
        ]
        details["published"] = "More published figures", paper.tables(analysis, others)
        details["readings"] = "Other readings of the paper", paper.readings(analysis)
        details["metrics"] = "Other metrics", scores.other_metrics(analysis)
    return blocks, details | {"setup": ("The set-up", setup.page(analysis))}


def assembled(
    analysis: Analysis, blocks: list[Block], details: Details
) -> tuple[list[Block], list[Block], dict[str, list[Block]]]:
    """Return the first page's body, its closing links, and the pages that they lead to."""
    description, profile = analysis.description, analysis.profile
    opening = Text(VIEW if analysis.choice else description.introduction)
    if analysis.choice and description.rated_against:  # It says what "held-out" is worth.
        opening = Text(f"{description.introduction} {VIEW}".strip())
    back = Text(description.title, link=f"../{profile}.md")
    linked = {
        name: [Title(title, 1), back, *content, _command(analysis)]
        for name, (title, page) in details.items()
        if (content := list(page))
    }
    links = {name: Text(details[name][0], link=f"{profile}-details/{name}.md") for name in linked}
    present = {t.link for block in blocks if isinstance(block, Grid) for r in block.rows for t in r}
    present |= {block.link for block in blocks if isinstance(block, Text)}
    more = Bullets([Paragraph([link]) for link in links.values() if link.link not in present])
    closing = section("More", [_command(analysis), more], 2)
    return [Title(description.title, 1), opening, *blocks], closing, linked


def cautions(analysis: Analysis, tables: Iterable[Table], above: Iterable[Block] = ()) -> Bullets:
    prose = markdown(block for block in above if not isinstance(block, Grid))
    used = len(f"{analysis.description.introduction} {prose}".split())
    room = min(MOST_WORDS_OF_CAUTION, MOST_WORDS_BEFORE_THE_LINKS - used)
    found, words = scores.cautions(analysis, tables), 0
    kept = [text for text in found if (words := words + len(text.split())) <= room]
    if rest := len(found) - len(kept):
        kept.append(f"The page on the set-up has {counted(rest, 'more caution')} on these scores.")
    return Bullets(kept)


def incomplete(analysis: Analysis) -> Iterator[str]:
    if count := len(coverage.due(analysis)):
        yield f"The study is incomplete, as runs are still due in {counted(count, 'cell')}."


def _has_additions(table: Table) -> bool:
    """Say whether a user added a method, a dataset or the whole setting to a paper's experiment."""
    about, planned = table.description, {*table.heading.datasets}
    known = [*about.named()["settings"], *(claim.setting for claim in about.claims)]
    known += [source.setting for source in about.published]
    return bool(coverage.guests(table) or {*table.datasets} - planned or table.setting not in known)


def _status(analysis: Analysis, has_paper_table: bool) -> Iterator[str]:
    """Say what the figures rest on."""
    entries = [entry for table in analysis.tables for entry in table.scored.values()]
    if not entries:
        yield "No run has a score yet."
    if not entries or analysis.description.only_data:
        return
    full = [entry for entry in entries if not entry.flags & (Flag.REDUCED | Flag.SAMPLE)] or entries
    if single := sum(entry.repeats == 1 for entry in full):
        which = "These" if single == len(full) else "Some"
        yield f"{which} scores rest on one split, and another split could change them."
    is_cut = analysis.profile == "laptop" and any(entry.runs.departures for entry in entries)
    if is_cut and setup.has_paper(analysis):
        yield "This is the quick laptop profile, whose training is shorter than the paper's."
    yield from incomplete(analysis)
    primary = [one for one in analysis.description.readings if one.primary_because]
    chosen = analysis.profile in analysis.description.found_by_comparison
    if has_paper_table and (chosen or any(one.found_by_comparison for one in primary)):
        yield "Where the paper is unclear, we made some choices after seeing its figures."


def _command(analysis: Analysis) -> Paragraph:
    choice, description = analysis.choice, analysis.description
    words = [analysis.experiment, "--profile", analysis.profile]
    options = {"-m": choice.methods, "-d": choice.datasets}
    options["--against"] = [] if choice.against is None else [choice.against]
    options["--label"] = [f"{method}={label}" for method, label in choice.labels]
    options["--metric"] = [metric.name for metric in analysis.asked]
    words += [
        word for flag, values in options.items() for value in values for word in (flag, value)
    ]
    report = Text(shlex.join(["fewtab", "report", *words]), code=True)
    parts = [report, Text("writes this page again, with LaTeX and CSV tables.")]
    if description.part_of and not choice and analysis.experiment in built_in():
        run = Text(shlex.join(["fewtab", "run", *words]), code=True)
        parts += [run, Text("first makes any missing runs.")]
    # A page names no folder, so that the same results give the same bytes wherever they lie.
    return Paragraph([*parts, Text("Add any --results and --reports that you used.")])
