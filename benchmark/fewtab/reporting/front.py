"""The reports' front page: each paper's main claims as questions, with their answers."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from fewtab.config import experiment
from fewtab.config.description import Question
from fewtab.reporting import answers, claims, coverage, formats
from fewtab.reporting.document import Block, Grid, Picture, Text, Title
from fewtab.reporting.plots import canvas, forest
from fewtab.reporting.rated import overview, sentences
from fewtab.reporting.rated.leaderboards import Leaderboards
from fewtab.reporting.report import chosen
from fewtab.reporting.table_files import file_name
from fewtab.reporting.tables import span
from fewtab.reporting.views import Views
from fewtab.results.narrowing import EVERYTHING
from fewtab.results.schema import Results
from fewtab.statistics.verdicts import VERDICTS, Verdict
from fewtab.utils.disk import write_atomically
from fewtab.utils.words import listed

log = logging.getLogger(__name__)

MARK = b"<!-- Written by `fewtab report`. Edits are lost. -->"
#: An experiment is shown under the first of these that has a score.
PROFILES = ("study", "paper", "laptop")
PREFACE = (
    "A claim is that one method beats another on one dataset. It is supported or contradicted "
    "where our paired gain is significant at 5% after Holm's correction, and else inconclusive. "
    "Low power means that the published gain would more often be missed than found. Excluding a "
    "published gain allows for the paper's sampling error. Intervals are 95%, uncorrected, and a "
    "mean holds only for its datasets. Every verdict is about our implementation."
)
FALLBACK = (
    "Where an experiment has no study results, its laptop results are shown, with shorter "
    "training or smaller networks."
)
TALLY = "Supported/inconclusive/contradicted"


def write(stored: list[Results], folder: Path) -> Path | None:
    """None where no experiment belongs on the page, or a user's own file is in its place."""
    path = folder / "README.md"
    parts: defaultdict[str, list[Views]] = defaultdict(list)
    for results in _preferred(stored):
        if results.description.part_of:
            parts[results.description.part_of].append(Views(chosen(results, EVERYTHING)))
    if not parts:
        return None
    if path.is_file() and not path.read_bytes().startswith(MARK):
        log.warning("%s is not fewtab's, and is left as it is. Move it to get a front page.", path)
        return None
    waiting = _not_run({results.experiment for results in stored})
    blocks: list[Block] = [Title("Results", 1), Text(PREFACE)]
    if any(views.results.profile == "laptop" for part in parts.values() for views in part):
        blocks.append(Text(FALLBACK))
    for name in sorted({*parts, *waiting}, key=lambda name: (-len(_questions(parts[name])), name)):
        blocks.append(Title(name, 2))
        blocks += [block for views in parts[name] for block in _ratings(views)]
        blocks += _main_claims(parts[name], folder / f"gains-{file_name(name)}.png")
        blocks += _experiments(name, parts[name], waiting[name])
    write_atomically(path, MARK + b"\n\n" + formats.markdown(blocks).encode())
    return path


def _preferred(stored: list[Results]) -> list[Results]:
    """One profile of each experiment, in the papers' order."""

    def preference(results: Results) -> tuple[bool, int]:
        return not any(cell.scored for cell in results.cells), PROFILES.index(results.profile)

    best: dict[str, Results] = {}
    for results in sorted(stored, key=preference):
        best.setdefault(results.experiment, results)
    return [best[name] for name in sorted(best, key=_natural)]


def _natural(name: str) -> tuple[bool, str, int, str]:
    """Tables come first, and Table 2 before Table 10."""
    return "table" not in name, name.rstrip("0123456789"), len(name), name


def _not_run(done: set[str]) -> defaultdict[str, list[str]]:
    found = defaultdict(list)
    for name in sorted(experiment.built_in().keys() - done, key=_natural):
        if part := experiment.read(experiment.built_in()[name]).part_of:
            found[part].append(name)
    return found


def _questions(part: list[Views]) -> list[tuple[Views, Question]]:
    return [(views, question) for views in part for question in views.results.description.questions]


def _ratings(views: Views) -> Iterator[Block]:
    results = views.results
    if not (
        results.description.rated_against and (boards := Leaderboards(results, views)).has_scores
    ):
        return
    board = boards.leading
    for title, selection in overview.selections(board).items():
        yield Text(f"{title}. {sentences.headline(board, board.preferred(selection))}")
    incomplete = "; incomplete" if _is_incomplete(views) else ""
    text = f"Ratings: {results.experiment}; {results.profile} profile{incomplete}"
    yield Text(text, link=_report(results))


def _main_claims(part: list[Views], picture: Path) -> Iterator[Block]:
    plotted: list[tuple[Views, Verdict]] = []
    for views, question in _questions(part):
        verdicts = answers.verdicts_on(question, views)
        yield from _answered(views, question, verdicts)
        plotted += [(views, verdict) for verdict in verdicts if question.plot]
    if plot := forest.plot(plotted):
        plot.save(picture)
        yield Picture(picture.name, "Our gains with their 95% intervals, and the published gains")
    else:
        canvas.remove(picture)
    for views in part:
        if views.results.description.questions and views.results.description.readings:
            yield from _readings(views)


def _answered(views: Views, question: Question, verdicts: list[Verdict]) -> Iterator[Block]:
    tested = [verdict for verdict in verdicts if verdict.comparison]
    caveats = [question.caveat] if tested and question.caveat else []
    yield Text(question.text, bold=True)
    yield Text(" ".join([answers.answer(verdicts), *answers.effects(views, verdicts), *caveats]))
    facts = [f"{views.results.profile} profile"]
    if repeats := {verdict.comparison.repeats for verdict in tested if verdict.comparison}:
        facts.append("one split" if repeats == {1} else f"{span(repeats)} repeats")
    if _is_incomplete(views):
        facts.append("incomplete")
    readings = dict.fromkeys(verdict.reading for verdict in verdicts)
    facts += [claims.Group(reading, control=False).name for reading in readings if reading]
    if tested and claims.found_by_comparison(views.results, readings):
        facts.append("found by comparing with the published figures")
    yield Text(f"Evidence: {'; '.join(facts)}", link=_report(views.results))


def _readings(views: Views) -> Iterator[Block]:
    rows, marked = [], False
    for group, verdicts in claims.groups(views.verdicts).items():
        if group.reading and not group.control:
            marked |= group.reading.found_by_comparison
            name = f"{group.name} †" if group.reading.found_by_comparison else group.name
            rows.append([Text(name), Text(_tally(verdicts))])
    text = "The paper can be read in several ways, and each has its own verdicts."
    yield Text(f"{text} A reading marked † {claims.FOUND}" if marked else text)
    yield Grid(["Reading", TALLY], rows)


def _experiments(name: str, part: list[Views], waiting: list[str]) -> Iterator[Block]:
    """With several readings, an experiment's tally is that of the first, which is the primary."""
    rows = []
    for views in part:
        results, first = views.results, next(iter(claims.groups(views.verdicts).values()), [])
        title = results.description.title.removeprefix(f"{name}, ")
        profile = f"{results.profile}, incomplete" if _is_incomplete(views) else results.profile
        rows.append([Text(title, link=_report(results)), Text(profile), Text(_tally(first))])
    if rows:
        primary = any(views.results.description.readings for views in part)
        yield Grid(["Report", "Profile", f"{TALLY}, primary reading" if primary else TALLY], rows)
    if waiting:
        yield Text(f"Not run, and so without a verdict: {listed(waiting)}.")


def _is_incomplete(views: Views) -> bool:
    if views.results.profile != "study":
        return False
    return bool(coverage.gaps([views.leading(setting) for setting in views.results.settings]))


def _tally(verdicts: list[Verdict]) -> str:
    counts = Counter(verdict.word for verdict in verdicts if verdict.comparison)
    if not counts:
        return "not tested" if verdicts else "–"
    return "/".join(str(counts[word]) for word in VERDICTS.values())


def _report(results: Results) -> str:
    return f"{results.experiment}/{results.profile}.md"
