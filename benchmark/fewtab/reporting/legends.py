"""The text under a table of scores: what its numbers and marks mean, and what it lacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from fewtab.evaluation.metrics import METRICS, OF_TOKENS, Metric
from fewtab.reporting import information
from fewtab.reporting.document import Text, arrow
from fewtab.reporting.view import Key, View
from fewtab.reporting.views import Views
from fewtab.utils.words import listed

REPEATED_TEST = "t-test over repeats, with its variance corrected for the rows that repeats share"
AS_CLAIMS = (
    "A comparison that is a claim is corrected over its family of claims instead, and has no mark "
    "where the claim is not tested."
)
FAILED = "failed"
ON_FAILURES = (
    f"A cell marked {FAILED} has a run that raised an error, was declined, ran out of time or left "
    "the metric undefined. It ranks last, and is never bold or significantly better."
)
READS = {
    "upstream": "the upstream rows",
    "unlabelled": "unlabelled downstream rows",
    "frame": "the raw columns with their names",
}


def metric_names(view: View) -> str:
    return listed([f"{metric.title} ({arrow(metric)})" for metric in view.shown_metrics])


def legend(view: View) -> Text:
    parts = _spread, _marks, further_reading, information.sentences
    return Text(" ".join(sentence for part in parts for sentence in part(view)))


def cautions(views: Views, setting: str) -> list[str]:
    """What a reader must know beside a setting's scores."""
    view = views.leading(setting)
    return [*_missing_scores(views, setting), *_copies(view), *warnings_beside(view)]


def warnings_beside(view: View) -> list[str]:
    """Those on users' own tables. The catalogue's are known, and are in the notes."""
    cells = (cell for dataset, cell in view.anchors.items() if view.is_own(dataset))
    return list(dict.fromkeys(warning for cell in cells for warning in cell.warnings))


def _copies(view: View) -> Iterator[str]:
    for first in dict.fromkeys(view.copies.values()):
        names = [first, *(copy for copy, other in view.copies.items() if other == first)]
        yield (
            f"{listed([*map(view.title, names)])} are the same table, which counts once in ranks "
            "and in tests across datasets."
        )


def _missing_scores(views: Views, setting: str) -> list[str]:
    """Sentences on finished runs with no score in a metric that was asked for, or should lead."""
    leading = views.leading(setting)
    wanted: defaultdict[str, set[str]] = defaultdict(set)  # for each metric, its datasets
    replaced: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for dataset, shown in leading.metrics.items():
        candidates = views.candidates(setting, dataset)
        for metric in [*candidates[: candidates.index(shown) + 1], *views.asked]:
            wanted[metric.name].add(dataset)
        if candidates[0] != shown:
            replaced[shown.title, candidates[0].title].append(leading.title(dataset))
    sentences = []
    for name, datasets in wanted.items():
        view = views.of(setting, metric := views.metric(name))
        if not view.metrics:
            sentences.append(f"{metric.title} suits the task of no dataset here.")
        elif name not in OF_TOKENS:  # most methods have no tokens
            sentences += _unscored(view, metric, datasets & view.metrics.keys())
    for (title, lacking), titles in replaced.items():
        sentences.append(f"{title} is shown in the place of {lacking} on {listed(titles)}.")
    return sentences


def _spread(view: View) -> Iterator[str]:
    runs = "support sets and seeds" if view.heading.support_sets else "seeds"
    over = "repeats" if view.repeated else runs
    yield f"{metric_names(view)}: mean ± standard deviation over {over}."
    if view.repeated and 1 in view.repeats.values():
        yield f"A cell with one repeat has it over {runs}."
    yield "The best mean is in bold."


def _marks(view: View) -> Iterator[str]:
    if view.comparisons:
        yield (
            f"▲ and ▼ mark a method that is better or worse than {view.label(view.against)}"
            " at the 5% level, after Holm's correction over this table."
        )
        if view.claimed.keys() & view.comparisons.keys():
            yield AS_CLAIMS
        counts = {comparison.repeats for comparison, _ in view.comparisons.values()}
        if max(counts) > 1:
            yield f"The test is the paired {REPEATED_TEST}."
        if view.repeated and 1 in counts:
            yield "Where two methods share one repeat, their test is conditional on its split."
        if lacking := [d for d in view.datasets if (d, view.against) not in view.comparable]:
            titles, against = listed([*map(view.title, lacking)]), view.label(view.against)
            yield f"Nothing is tested on {titles}, where {against} has no scores to pair."
    if view.references:
        yield "Rows in italics are references, which use no support set and are not ranked."
    if view.scores.keys() - view.comparable.keys():
        yield "† marks scores from other data, splits or protocols, which are not compared."
    if view.comparable.keys() - view.ranked.keys():
        draws = "support sets" if view.heading.support_sets else "seeds"
        if view.repeated:
            draws = f"repeats or {draws}"
        yield f"‡ marks a mean over other {draws}: it is not ranked, and tests use those in common."
    if any(map(view.is_outdated, view.scores)):
        yield "§ marks outdated scores, shown because a later attempt has fewer or none."
    if view.failed:
        yield ON_FAILURES
    if any(len(cell.values) < cell.planned for cell in view.scores.values()):
        yield "A fraction gives the runs that have a score, out of those planned."
    if any(map(view.constant_runs, view.scores)):
        yield "A constant run made the same prediction for every test row, and so used no feature."


def further_reading(view: View) -> Iterator[str]:
    readers: defaultdict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
    for key in view.scores:
        cell = view.cells[key]
        if cell.reads and not cell.reference:
            readers[cell.reads][view.label(cell.method)] = None
    for reads, labels in readers.items():
        verb = "reads" if len(labels) == 1 else "read"
        rows = listed([READS.get(name, name) for name in reads])
        yield f"When fitting, {listed([*labels])} also {verb} {rows}."


def _unscored(view: View, metric: Metric, datasets: set[str]) -> Iterator[str]:
    stored_as = view.results.key_of(metric.name)
    absent, undefined = [], []
    for key, cell in view.cells.items():
        complete = key in view.scores and len(view.scores[key].values) == len(cell.runs)
        if complete or cell.dataset not in datasets:
            continue
        finished = [run.scores for run in cell.runs if run.status == "ok"]
        if any(stored_as not in scores for scores in finished):
            absent.append(key)
        if any(scores.get(stored_as, 0) is None for scores in finished):
            undefined.append(key)
    if undefined:
        yield f"{metric.title} is undefined in runs of {_places(view, undefined)}."
    if absent:
        option = metric.name if metric.name in METRICS else "FILE.py:NAME"
        yield (
            f"{metric.title} is not stored for runs of {_places(view, absent)}. A report never "
            f"refits: fewtab run with --metric {option} scores them, and refits those whose "
            "predictions are not kept."
        )


def _places(view: View, keys: Iterable[Key]) -> str:
    """As `a and b on d; c on d and e`."""
    datasets: defaultdict[str, list[str]] = defaultdict(list)
    for dataset, method in keys:
        datasets[view.label(method)].append(view.title(dataset))
    methods: defaultdict[str, list[str]] = defaultdict(list)
    for label, titles in datasets.items():
        methods[listed(titles)].append(label)
    return "; ".join(f"{listed(labels)} on {titles}" for titles, labels in methods.items())
