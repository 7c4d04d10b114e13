"""The answer to a question about a paper, in words that follow from its claims' verdicts."""

from collections import Counter, defaultdict

from fewtab.config.description import Question
from fewtab.reporting import claims
from fewtab.reporting.document import number
from fewtab.reporting.views import Views
from fewtab.statistics.gains import mean_gain
from fewtab.statistics.verdicts import CONTRADICTED, INCONCLUSIVE, SUPPORTED, Verdict
from fewtab.utils.words import counted, listed


def verdicts_on(question: Question, views: Views) -> list[Verdict]:
    return [
        verdict
        for verdict in views.verdicts
        if question.covers(verdict.case.claim.setting, verdict.case.better, verdict.case.worse)
    ]


def answer(verdicts: list[Verdict]) -> str:
    """One sentence."""
    tested = [verdict for verdict in verdicts if verdict.comparison]
    if not tested:
        return f"Not tested: {_main_obstacle(verdicts)}."
    counts = Counter(verdict.word for verdict in tested)
    parts = [f"{counts[word]} {word}" for word in claims.WORDS if counts[word]]
    if weak := sum(verdict.low_power for verdict in tested):
        parts[bool(counts[SUPPORTED])] += f" ({weak} with low power)"
    spoilt = any(verdict.failed and not verdict.comparison for verdict in verdicts)
    text = f"{'Failed runs leave this open' if spoilt else _in_short(tested)}: {listed(parts)}"
    if untested := len(verdicts) - len(tested):
        text += f", with {untested} not tested"
    if sides := [v.beside_published for v in tested if v.published is not None]:
        excluded = [
            f"{word} in {sides.count(side)}"
            for side, word in ((-1, "too large"), (1, "too small"))
            if side in sides
        ]
        text += (
            f"; we exclude the published gain as {listed(excluded)} of {len(sides)}"
            if excluded
            else "; we exclude no published gain"
        )
    return f"{text}."


def effects(views: Views, verdicts: list[Verdict]) -> list[str]:
    """A sentence for each metric, with the mean gain over the tested claims.

    A metric in the target's units, such as RMSE, has no mean over datasets. It gets a sentence for
    each dataset, and only where there is no other metric. Failed runs leave no fair mean.
    """
    if any(verdict.failed for verdict in verdicts):
        return []
    parts: defaultdict[tuple[str, str | None], list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        if verdict.comparison and verdict.metric:
            has_units = verdict.metric.decimals is None
            parts[verdict.metric.title, verdict.case.dataset if has_units else None].append(verdict)
    means = {key: part for key, part in parts.items() if key[1] is None}
    asked = {verdict.case.worse for verdict in verdicts}
    return [_effect(views, title, part, asked) for (title, _), part in (means or parts).items()]


def _in_short(tested: list[Verdict]) -> str:
    words = {verdict.word for verdict in tested}
    if CONTRADICTED in words:
        return "Mixed" if SUPPORTED in words else "No"
    if SUPPORTED in words:
        return "In part" if INCONCLUSIVE in words else "Yes"
    if all(verdict.beside_published < 0 for verdict in tested):
        return "Not by the published margin"
    return "Not shown on any single dataset"


def _main_obstacle(verdicts: list[Verdict]) -> str:
    """The commonest, of those that further runs would remove if there are any."""
    obstacles = [verdict.obstacle for verdict in verdicts if verdict.obstacle]
    passing = [obstacle for obstacle in obstacles if not obstacle.permanent]
    reasons = Counter(obstacle.reason for obstacle in passing or obstacles)
    reason = max(reasons, key=reasons.__getitem__, default="no dataset is named")
    return reason[:1].lower() + reason[1:] if reason[1:2].islower() else reason


def _effect(views: Views, metric: str, tested: list[Verdict], asked: set[str]) -> str:
    """It names the methods that the gain is over, unless they are all that were `asked` about."""
    by_dataset: defaultdict[str, list[Verdict]] = defaultdict(list)
    for verdict in tested:
        by_dataset[verdict.case.dataset].append(verdict)
    view, dataset = claims.view_of(views, tested[0]), tested[0].case.dataset
    places = view.places[dataset]
    gain = mean_gain([[verdict.gain for verdict in part] for part in by_dataset.values()])
    where = counted(len(by_dataset), "dataset") if len(by_dataset) > 1 else view.title(dataset)
    rivals = dict.fromkeys(verdict.case.worse for verdict in tested)
    over = "" if rivals.keys() == asked else f" over {listed([*map(view.label, rivals)])}"
    text = f"{metric}, {'mean ' if len(tested) > 1 else ''}gain{over} on {where}: "
    text += claims.with_interval(gain, view.metrics[dataset], places)
    if all(verdict.published is not None for verdict in tested):
        means = [sum(v.published or 0 for v in part) / len(part) for part in by_dataset.values()]
        text += f"; published {number(sum(means) / len(means), places, signed=True)}"
    return f"{text}."
