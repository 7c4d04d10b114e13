"""The reports' front page, which has each paper's main questions with their answers."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from fewtab.analysis import coverage, leaderboard, paper_tables, validation
from fewtab.analysis.answers import Answer
from fewtab.analysis.answers import answers as answers_of
from fewtab.analysis.selection import Analysis
from fewtab.config import experiment
from fewtab.reporting import writer
from fewtab.reporting.document import Block, Grid, Paragraph, Text, Title, plain_row, section
from fewtab.reporting.formatting import NOTHING
from fewtab.reporting.pages import answers
from fewtab.reporting.pages.rated import sentences
from fewtab.statistics.pooled import Outcome
from fewtab.utils.words import capitalised, listed

log = logging.getLogger(__name__)

#: An experiment is shown under the first of these profiles that has a score.
PROFILES = ("study", "paper", "laptop")
PREFACE = (
    "These are the papers' main claims, tested with our own implementations. A gain is a mean over "
    "classification datasets, and a point is 0.01. The brackets hold its 95% interval, which is "
    "widened to allow for the other questions in the same report. The answer is no only if the "
    "whole interval lies below both 1 point and the published gain."
)
LEGEND = (
    "The last four columns count the answers in each report. The study profile repeats its runs "
    "over several splits. The laptop profile has one split and shorter training, so its answers "
    "are weaker."
)


def write(stored: list[Analysis], folder: Path) -> Path | None:
    """Write the page, unless no experiment belongs on it or a user's own file is in its place."""
    path = folder / "README.md"
    parts: defaultdict[str, dict[Analysis, list[Answer]]] = defaultdict(dict)
    for analysis in _preferred([*map(validation.on_test_rows, stored)]):
        if analysis.description.part_of:
            parts[analysis.description.part_of][analysis] = answers_of(analysis)
    if not parts:
        return None
    if path.is_file() and not writer.is_ours(path):
        log.warning("%s is not fewtab's, and is left as it is. Move it to get a front page.", path)
        return None
    blocks: list[Block] = [Title("Results", 1), Text(PREFACE)]
    rows = []
    for name in sorted(parts, key=lambda name: (-len(_main(*parts[name].values())), name)):
        content = [block for one in parts[name].items() for block in _experiment(name, *one)]
        blocks += section(name, content, 2)
        rows += [_row(*one) for one in parts[name].items()]
    header = ["Report", "Profile", "Cells filled", *(capitalised(one.value) for one in Outcome)]
    blocks += [Title("All reports", 2), Grid([*header, "Not tested"], rows, words=2), Text(LEGEND)]
    waiting = sorted(
        experiment.built_in().keys() - {one.experiment for one in stored}, key=_natural
    )
    if waiting := [name for name in waiting if experiment.read(experiment.locate(name)).part_of]:
        blocks.append(Text(f"These experiments have not been run: {listed(waiting)}."))
    blocks.append(Paragraph([Text("fewtab report", code=True), Text("writes this page again.")]))
    writer.remove_pictures(folder.glob("gains-*.png"), writer.write_page(path, blocks, folder))
    return path


def _preferred(stored: list[Analysis]) -> list[Analysis]:
    """Choose one profile of each experiment, and put the experiments in the papers' order."""
    best: dict[str, Analysis] = {}
    for one in sorted(stored, key=lambda one: (not one.tables, PROFILES.index(one.profile))):
        best.setdefault(one.experiment, one)
    return [best[name] for name in sorted(best, key=_natural)]


def _natural(name: str) -> tuple[bool, str, int, str]:
    """Sort tables first, and Table 2 before Table 10."""
    return "table" not in name, name.rstrip("0123456789"), len(name), name


def _main(*several: list[Answer]) -> list[Answer]:
    return [answer for found in several for answer in found if answer.question.plot]


def _experiment(paper: str, analysis: Analysis, found: list[Answer]) -> Iterator[Block]:
    description, content = analysis.description, list[Block]()
    if main := _main(found):
        order = [*Outcome, None]
        main.sort(key=lambda one: order.index(_outcome(one)))
        content = [answers.grid(main), Text(answers.caveats(main))]
    elif description.rated_against and analysis.tables:
        for part in leaderboard.parts(analysis):
            found_here = part.board, part.shown
            said = [sentences.headline(*found_here), *sentences.next_one(*found_here)]
            said = [sentences.lead(*found_here)] if content else said  # figures only for the first
            content.append(Text(f"{part.title}: {' '.join(said)}"))
    if content:
        link = Text("See the report.", link=_report(analysis))
        yield Title(capitalised(description.title.removeprefix(f"{paper}, ")), 3)
        yield from (Paragraph([Text(description.introduction), link]), *content)


def _row(analysis: Analysis, found: list[Answer]) -> list[Text]:
    tables = [one for one in paper_tables.declared(analysis) if not one.layout.own_page]
    tables = [one for one in tables if any(cell.published for cell in one.cells)]
    filled = f"{sum(one.ours for one in tables)} of {sum(len(one.cells) for one in tables)}"
    counts = Counter(map(_outcome, found))
    return [
        Text(analysis.description.title, link=_report(analysis)),
        Text(analysis.profile + ", incomplete" * bool(coverage.due(analysis))),
        Text(filled if tables else NOTHING),
        *plain_row(*(str(counts[one] or NOTHING) for one in (*Outcome, None))),
    ]


def _outcome(answer: Answer) -> Outcome | None:
    return answer.findings[0].decision.outcome if answer.findings else None


def _report(analysis: Analysis) -> str:
    return f"{analysis.experiment}/{analysis.profile}.md"
