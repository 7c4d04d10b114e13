"""Our results beside a paper's figures, and the verdicts on its claims."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fewtab.config.experiment import Claim, Published
from fewtab.evaluation.metrics import METRICS
from fewtab.reporting.document import Block, Grid, Text, listed, number
from fewtab.reporting.view import Key, View
from fewtab.statistics import Comparison, holm

VERDICTS = {1: "supported", 0: "inconclusive", -1: "contradicted"}
UNTESTED = "not tested"


class Verdict(NamedTuple):
    claim: Claim
    better: str
    worse: str
    dataset: str
    comparison: Comparison | None
    word: str


def verdicts(claims: tuple[Claim, ...], view_of: Callable[..., View]) -> list[Verdict]:
    """Holm's family is every declared claim, tested or not, so a plugin moves no verdict."""
    declared = [(claim, *triple) for claim in claims for triple in claim.comparisons()]
    tests = [_test(view_of(claim.setting, claim.metric), *triple) for claim, *triple in declared]
    p = holm({i: test.difference.p() if test else 1.0 for i, test in enumerate(tests)})
    return [
        Verdict(*declared[i], test, VERDICTS[test.winner(p[i])] if test else UNTESTED)
        for i, test in enumerate(tests)
    ]


def _test(view: View, better: str, worse: str, dataset: str) -> Comparison | None:
    comparison = view.compare(dataset, better, worse)
    return comparison if comparison and not view.cells[dataset, better].sample else None


def wording(view: View, better: str, worse: str, metric: str | None) -> str:
    lead = f"{METRICS[metric].title}: " if metric else ""
    return f"{lead}{view.label(better)} beats {view.label(worse)}"


def claims(view: View, every: list[Verdict]) -> Iterator[Block]:
    own = {
        (v.dataset, v.better, v.worse, v.claim.metric): v
        for v in every
        if v.claim.setting == view.setting
    }
    tested = [
        name
        for name in view.datasets
        if any(v.comparison for v in own.values() if v.dataset == name)
    ]
    if not tested:
        return

    def entry(verdict: Verdict | None) -> Text:
        if verdict is None or verdict.comparison is None:
            return Text(UNTESTED if verdict else "no claim")
        places, gain = view.places(verdict.dataset), verdict.claim.gains.get(verdict.dataset)
        figures = number(verdict.comparison.difference.mean, places, True)
        figures += "" if gain is None else f"; published {number(gain, places, True)}"
        return Text(f"{verdict.word} ({figures})", bold=verdict.word != VERDICTS[0])

    text = (
        "Each verdict has our paired difference beside it. It is significant at 5% after Holm's "
        f"correction over all {len(every)} of the experiment's claims, or else inconclusive. "
        "The marks ▲ and ▼ are corrected over other comparisons, and so can differ."
    )
    if others := [
        view.title(name) for name in dict.fromkeys(d for d, *_ in own) if name not in tested
    ]:
        text += f" Not tested: {listed(others)}."
    yield Text(text)
    rows = []
    for a, b, metric in dict.fromkeys(key[1:] for key in own):
        claim = wording(view, a, b, metric)
        rows.append([Text(claim), *(entry(own.get((d, a, b, metric))) for d in tested)])
    yield Grid(["Claim", *map(view.title, tested)], rows)


def figures_of(view: View, published: Published) -> dict[Key, tuple[float, ...]]:
    """The published mean, and perhaps its ±, wherever we ran that method on the whole dataset."""
    return {
        (dataset, method): figure if isinstance(figure, tuple) else (figure,)
        for method, row in published.figures.items()
        for dataset, figure in row.items()
        if published.setting == view.setting
        and (dataset, method) in view.comparable
        and not view.cells[dataset, method].sample
    }


def beside(view: View) -> Iterator[Block]:
    for published in view.results.description.published:
        figures = figures_of(view, published)
        datasets = [name for name in view.datasets if any(key[0] == name for key in figures)]
        rows = []
        for method in (name for name in view.methods if any(key[1] == name for key in figures)):
            columns = [_three_lines(view, (name, method), figures) for name in datasets]
            names = f"{view.label(method)}, ours", "published", "difference"
            rows += [[Text(names[0], bold=True), *(Text(column[0]) for column in columns)]]
            rows += [[Text(names[i]), *(Text(column[i]) for column in columns)] for i in (1, 2)]
        if rows:
            yield Text(f"Our mean with its 95% interval, beside {published.source}.")
            yield view.grid(_blank, [], datasets)._replace(rows=rows)


def _three_lines(view: View, key: Key, figures: dict[Key, tuple[float, ...]]) -> list[str]:
    if key not in figures:
        return ["–"] * 3
    summary, places = view.summaries[key], view.places(key[0])
    ours = number(summary.mean, places)
    if not math.isnan(summary.low):
        ours += f" ({number(summary.low, places)}, {number(summary.high, places)})"
    theirs = " ± ".join(f"{value:.10g}" for value in figures[key])
    return [ours, theirs, number(summary.mean - figures[key][0], places, True)]


def _blank(dataset: str, method: str) -> Text:
    return Text("")
