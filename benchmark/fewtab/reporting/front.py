"""The reports' front page: each paper's claims, with their verdicts and a link to the evidence."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from fewtab.config import experiment
from fewtab.reporting import formats, lead, notes, papers
from fewtab.reporting.document import Block, Bullets, Grid, Text, Title, listed
from fewtab.reporting.timing import time_taken
from fewtab.reporting.view import View, unavailable
from fewtab.reporting.views import Views
from fewtab.results import selection
from fewtab.results.cell import Cell
from fewtab.results.schema import Results
from fewtab.statistics.claims import UNTESTED, VERDICTS, Verdict
from fewtab.utils.disk import write_atomically

log = logging.getLogger(__name__)

MARK = b"<!-- Written by `fewtab report`. Edits are lost. -->"
WORDS = (*VERDICTS.values(), UNTESTED)
PREFACE = (
    "A claim is that one method beats another on one dataset. It is supported or contradicted "
    "where our paired difference is significant at 5%, after Holm's correction over its "
    "experiment's claims, and else inconclusive. A verdict is about our implementation, under the "
    "profile named. With one repeat it holds for one split and, where the profile pre-trains once, "
    "for one checkpoint: another could give a different verdict. Times are summed over workers."
)
TERMS = (
    "Three reference rows use no support set. constant predicts the upstream majority class or "
    "mean. upstream-only is boosted trees on the shared columns of the upstream rows. full-data is "
    "the same on the downstream columns of all upstream and pool rows. CTR is TabToken's "
    "contrastive token regularisation."
)


def write(stored: list[Results], folder: Path) -> Path | None:
    """None where no experiment belongs on the page, or a user's own file is in its place."""
    path = folder / "README.md"
    parts: defaultdict[str, list[Results]] = defaultdict(list)
    for results in sorted(stored, key=lambda results: _natural(results.experiment)):
        if results.description.part_of:
            parts[results.description.part_of].append(results)
    if not parts:
        return None
    if path.is_file() and not path.read_bytes().startswith(MARK):
        log.warning("%s is not fewtab's, and is left as it is. Move it to get a front page.", path)
        return None
    waiting = _not_run({results.experiment for results in stored})
    blocks: list[Block] = [Title("Results", 1), Text(PREFACE), Text(TERMS)]
    for name in sorted({*parts, *waiting}):
        blocks += _part(name, parts[name], waiting[name])
    write_atomically(path, MARK + b"\n\n" + formats.markdown(blocks).encode())
    return path


def _natural(name: str) -> tuple[bool, str, int, str]:
    """Tables come first, and Table 2 before Table 10."""
    return "table" not in name, name.rstrip("0123456789"), len(name), name


def _not_run(done: set[str]) -> defaultdict[str, list[str]]:
    found = defaultdict(list)
    for name in sorted(experiment.built_in().keys() - done, key=_natural):
        if part := experiment.read(experiment.built_in()[name]).part_of:
            found[part].append(name)
    return found


def _part(name: str, stored: list[Results], waiting: list[str]) -> Iterator[Block]:
    rows: list[list[Text]] = []
    details: list[Block] = []
    total: Counter[str] = Counter()
    cells: list[Cell] = []
    for results in stored:
        views = Views(selection.shown(results))
        verdicts = views.verdicts()
        counts = Counter(verdict.word for verdict in verdicts)
        total += counts
        cells += views.results.cells
        link = Text(results.description.title, link=_report(results))
        rows.append([link, Text(results.profile), *_tally(counts, views.results.cells)])
        if verdicts:
            details += _claims(views, verdicts)
    # A claim that was run under two profiles would count twice.
    if len(stored) > 1 and len({results.profile for results in stored}) == 1:
        rows.append([Text("All", bold=True), Text(""), *_tally(total, cells)])
    yield Title(name, 2)
    if rows:
        yield Grid(["Experiment", "Profile", *map(str.capitalize, WORDS), "Time"], rows)
    if waiting:
        yield Text(f"Not run, and so without a verdict: {listed(waiting)}.")
    yield from details


def _tally(counts: Counter[str], cells: list[Cell]) -> list[Text]:
    words = [Text(str(counts[word]) if counts else "–") for word in WORDS]
    return [*words, Text(str(time_taken(cells)))]


def _report(results: Results) -> str:
    return f"{results.experiment}/{results.profile}.md"


def _claims(views: Views, verdicts: list[Verdict]) -> Iterator[Block]:
    results = views.results
    claimed = [views.stated(name) for name in dict.fromkeys(v.claim.setting for v in verdicts)]
    claims: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    obstacles: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for verdict in verdicts:
        view = views.stated(verdict.claim.setting, verdict.claim.metric)
        if verdict.comparison:
            claim = papers.wording(views, verdict)
            if len(claimed) > 1:
                claim += f" ({view.setting})"
            claims[claim][verdict.word].append(view.title(verdict.dataset))
        else:
            reason, name = _obstacle(view, verdict)
            obstacles[reason][name] = None

    yield Title(f"{results.description.title} ({results.profile})", 3)
    yield Text("The evidence: scores, paired differences and notes", link=_report(results))
    if claims:
        rows = [
            [Text(claim), *(Text(", ".join(found[word]) or "–") for word in VERDICTS.values())]
            for claim, found in claims.items()
        ]
        yield Grid(["Claim", *map(str.capitalize, VERDICTS.values())], rows)
    yield from _published_gains(verdicts)
    if obstacles:
        yield Text("Not tested", bold=True)
        yield Bullets([f"{why}: {listed([*names])}." for why, names in obstacles.items()])
    lines = [
        f"{view.setting}: {line}" if len(claimed) > 1 else line
        for view in claimed
        if (line := lead.references(view))
    ]
    if lines:
        yield Text("Reference rows", bold=True)
        yield Bullets(lines)
    choices = [*results.description.notes, *notes.departures(claimed)]
    if choices and claims:
        yield Text("Our choices and limits, which could explain a verdict", bold=True)
        yield Bullets(choices)


def _published_gains(verdicts: list[Verdict]) -> Iterator[Block]:
    """An inconclusive claim can still disagree with the size that the paper gives it."""
    beside = [
        (v.claim.gains[v.dataset], *v.comparison.difference.interval())
        for v in verdicts
        if v.comparison and v.dataset in v.claim.gains
    ]
    if beside:
        above = sum(gain > high for gain, _, high in beside)
        below = sum(gain < low for gain, low, _ in beside)
        yield Text(
            "Published differences against the uncorrected 95% intervals of ours: "
            f"{above} above, {len(beside) - above - below} within and {below} below."
        )


def _obstacle(view: View, verdict: Verdict) -> tuple[str, str]:
    """Why a claim was not tested, and the dataset or method of which that is true."""
    dataset, methods = verdict.dataset, (verdict.better, verdict.worse)
    others = [cell for (name, _), cell in view.cells.items() if name == dataset]
    if others and all(cell.sample or unavailable(cell) for cell in others):
        upstream = view.heading.protocol.get("upstream")
        source = f", with {upstream} upstream" if upstream else ""
        return "The complete data was not at hand", view.title(dataset) + source
    if not others:
        return "No runs on", view.title(dataset)
    for method in methods:
        cell = view.cells.get((dataset, method))
        if cell and unavailable(cell):
            return "Its package or weights were not at hand", view.label(method)
        if not any(name == method for _, name in view.cells):
            return "Not run", view.label(method)
        if (dataset, method) not in view.scores:
            return "No score", f"{view.label(method)} on {view.title(dataset)}"
    pair = listed([*map(view.label, methods)])
    return "No runs that can be paired", f"{pair} on {view.title(dataset)}"
