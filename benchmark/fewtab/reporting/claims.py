"""The verdicts in an experiment's report: a tally for each reading, and every claim in full."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fewtab.config.description import Reading
from fewtab.evaluation.metrics import Metric
from fewtab.reporting import papers
from fewtab.reporting.document import Block, Bullets, Grid, Text, Title, number, p_value
from fewtab.reporting.view import View
from fewtab.reporting.views import Views
from fewtab.results.schema import Results
from fewtab.statistics import Estimate
from fewtab.statistics.verdicts import INCONCLUSIVE, UNTESTED, VERDICTS, Obstacle, Verdict
from fewtab.utils.words import counted, listed

WORDS = (*VERDICTS.values(), UNTESTED)
BESIDE = {-1: "excluded: ours is smaller", 0: "not excluded", 1: "excluded: ours is larger"}
FOUND = (
    "was first tried after comparing our scores with the published figures, so a match with them "
    "shows what matters, and not what the authors did."
)
RULES = (
    "A claim is that one method beats another on one dataset. It is supported or contradicted "
    "where our paired gain is significant at 5% after Holm's correction, and else inconclusive."
)
ON_PUBLISHED = (
    "A published gain is excluded where it differs from ours at 5%, uncorrected, allowing for the "
    "sampling error of both. An inconclusive claim has low power where a gain of the published "
    "size would more often be missed than found."
)
COLUMNS = "A gain is positive in the claim's favour, and its 95% interval is uncorrected."


class Group(NamedTuple):
    """The claims that are tallied together."""

    reading: Reading | None
    control: bool

    @property
    def name(self) -> str:
        """Empty for the claims of no reading."""
        names = [self.reading.name] if self.reading else []
        if self.control:
            return ": ".join([*names, "controls"])
        if self.reading and self.reading.primary_because:
            return f"{self.reading.name} (primary)"
        return "".join(names)


def groups(verdicts: Iterable[Verdict]) -> dict[Group, list[Verdict]]:
    """In the verdicts' order of readings, each with its controls after it."""
    found: defaultdict[Group, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        found[Group(verdict.reading, verdict.case.claim.control)].append(verdict)
    readings = [group.reading for group in found]
    order = sorted(found, key=lambda group: (readings.index(group.reading), group.control))
    return {group: found[group] for group in order}


def tally(verdicts: Iterable[Verdict]) -> str:
    """As `2 supported and 1 not tested`."""
    counts = Counter(verdict.word for verdict in verdicts)
    return listed([f"{counts[word]} {word}" for word in WORDS if counts[word]])


def found_by_comparison(results: Results, readings: Iterable[Reading | None]) -> list[str]:
    """Sentences on those of the readings, and on a choice of the profile, that were so found."""
    names = [f'The reading "{r.name}"' for r in readings if r and r.found_by_comparison]
    if choice := results.description.found_by_comparison.get(results.profile):
        names.append(f"{choice}, which this profile uses,")
    return [f"{name} {FOUND}" for name in dict.fromkeys(names)]


def with_interval(gain: Estimate, metric: Metric, places: int) -> str:
    values = gain.mean, *gain.interval(metric.difference_range)
    mean, low, high = (number(value, places, signed=True) for value in values)
    return f"{mean} ({low} to {high})"


def summary(views: Views) -> Iterator[Block]:
    if not views.verdicts:
        return
    results, published = views.results, any(v.published is not None for v in views.verdicts)
    yield Text(f"{RULES} {ON_PUBLISHED}" if published else RULES)
    header = ["Reading", *map(str.capitalize, WORDS)]
    rows = []
    for group, verdicts in groups(views.verdicts).items():
        counts = Counter(verdict.word for verdict in verdicts)
        name = group.name or ("other claims" if results.description.readings else "all claims")
        if group.reading and group.reading.found_by_comparison:
            name += " †"
        entries = [name, *(str(counts[word]) for word in WORDS)]
        rows.append([*map(Text, entries + _against_published(verdicts) * published)])
    more = ["Low power", "Published gain excluded: ours smaller / larger"] if published else []
    yield Grid(header + more, rows)
    remarks = [
        f'The primary reading is "{reading.name}". {reading.primary_because}'
        for reading in results.description.readings
        if reading.primary_because
    ]
    if any(reading.found_by_comparison for reading in results.description.readings):
        remarks.append(f"A reading marked † {FOUND}")
    if remarks := remarks + found_by_comparison(results, ()) + _caveats(views):
        yield Bullets(remarks)


def _caveats(views: Views) -> list[str]:
    """Those of the questions that have a tested claim."""
    tested = [verdict.case for verdict in views.verdicts if verdict.comparison]
    return [
        question.caveat
        for question in views.results.description.questions
        if question.caveat
        and any(question.covers(case.claim.setting, case.better, case.worse) for case in tested)
    ]


def in_full(views: Views, setting: str) -> Iterator[Block]:
    here = [verdict for verdict in views.verdicts if verdict.case.claim.setting == setting]
    if any(verdict.comparison for verdict in here):
        yield Text(COLUMNS)
        yield from papers.which_metric(views, setting)
    for group, verdicts in groups(here).items():
        if group.name:
            yield Title(group.name[:1].upper() + group.name[1:], 4)
        if tested := [verdict for verdict in verdicts if verdict.comparison]:
            sizes = listed([*dict.fromkeys(counted(v.family, "comparison") for v in tested)])
            family = f"Holm's family has {sizes}, those that the profile can test."
            yield Text(" ".join([family, *found_by_comparison(views.results, [group.reading])]))
            yield _table(views, tested)
        if obstacles := _obstacles(views, verdicts):
            yield Text("Not tested", bold=True)
            yield Bullets(obstacles)


def view_of(views: Views, verdict: Verdict) -> View:
    return views.stated(verdict.case.claim.setting, verdict.case.claim.metric)


def _against_published(verdicts: list[Verdict]) -> list[str]:
    sides = [verdict.beside_published for verdict in verdicts if verdict.published is not None]
    if not sides:
        return ["–", "–"]
    excluded = f"{sides.count(-1)} / {sides.count(1)} of {len(sides)}"
    return [str(sum(verdict.low_power for verdict in verdicts)), excluded]


def _table(views: Views, tested: list[Verdict]) -> Grid:
    published = any(verdict.published is not None for verdict in tested)
    header = ["Claim", "Dataset", "Verdict", "Our gain", "p after Holm", "Repeats"]
    rows = []
    for verdict in tested:
        assert verdict.comparison
        (claim, better, worse, dataset), view = verdict.case, view_of(views, verdict)
        text, places = f"{view.label(better)} beats {view.label(worse)}", view.places[dataset]
        if claim.metric:
            text = f"{views.metric(claim.metric).title}: {text}"
        row = [
            Text(text),
            Text(view.title(dataset)),
            Text(verdict.word, bold=verdict.word != INCONCLUSIVE),
            Text(with_interval(verdict.gain, view.metrics[dataset], places)),
            Text(p_value(verdict.p).removeprefix("= ")),
            Text(str(verdict.comparison.repeats)),
        ]
        rows.append([*row, *map(Text, _published(verdict, places))] if published else row)
    return Grid([*header, "Published gain", "Power at it"] if published else header, rows)


def _published(verdict: Verdict, places: int) -> list[str]:
    if verdict.published is None:
        return ["–", "–"]
    gain = f"{number(verdict.published, places, signed=True)}, {BESIDE[verdict.beside_published]}"
    return [gain, "–" if math.isnan(verdict.power) else f"{verdict.power:.0%}"]


def _obstacles(views: Views, verdicts: list[Verdict]) -> list[str]:
    """A line for each reason, as `Not run (3 claims): a and b on d; c on d and e.`"""
    by_reason: defaultdict[str, list[tuple[Verdict, Obstacle]]] = defaultdict(list)
    for verdict in verdicts:
        if verdict.obstacle:
            by_reason[verdict.obstacle.reason].append((verdict, verdict.obstacle))
    lines = []
    for reason, cases in by_reason.items():
        datasets: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for verdict, obstacle in cases:
            view = view_of(views, verdict)
            for label in [*map(view.label, obstacle.methods)] or [""]:
                datasets[label][view.title(verdict.case.dataset)] = None
        places = [listed([*datasets.pop("")])] if "" in datasets else []
        methods: defaultdict[str, list[str]] = defaultdict(list)
        for label, titles in datasets.items():
            methods[listed([*titles])].append(label)
        places += [f"{listed(labels)} on {titles}" for titles, labels in methods.items()]
        lines.append(f"{reason} ({counted(len(cases), 'claim')}): {'; '.join(places)}.")
    return lines
