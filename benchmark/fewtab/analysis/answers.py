"""The answer to each of an experiment's questions, from one test over its datasets."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from statistics import fmean
from typing import NamedTuple

from fewtab.analysis.evidence import NO_DATA, NOT_RUN, evidence
from fewtab.analysis.selection import Analysis
from fewtab.analysis.table import Table, sample_of
from fewtab.config.description import Claim, Description, Question
from fewtab.evaluation.metrics import Metric
from fewtab.statistics import Estimate, compare, pooled
from fewtab.statistics.comparability import paired_means
from fewtab.statistics.verdicts import (
    FAILED_RUNS,
    FEWEST_UNITS,
    Case,
    Obstacle,
    Verdict,
    compared,
    published_difference,
)


class Gain(NamedTuple):
    """The gain on one dataset. In a `relative` metric it is a share of the rival's score."""

    dataset: str
    ours: Estimate
    published: float | None
    one_split: bool


class Finding(NamedTuple):
    """The gain in one metric, pooled over the datasets that have that metric."""

    metric: Metric
    datasets: list[str]
    gain: float
    published: float | None
    decision: pooled.Decision
    one_split: bool
    #: The number of gains that were averaged. Tables that share rows may count as one.
    units: int


class Answer(NamedTuple):
    question: Question
    table: Table
    better: str
    worse: str
    #: The one on the classification datasets comes first. There is none if it is not tested.
    findings: list[Finding]
    obstacle: Obstacle | None
    #: The number of questions that its intervals are corrected for.
    family: int


def answers(analysis: Analysis) -> list[Answer]:
    """Answer the questions of a full report. A view has none, as it is not the declared family.

    The family is every question that the profile can test, whether or not its runs have been made.
    """
    questions = [] if analysis.choice else _questions(analysis.description)
    found = []
    for question in questions:
        table = analysis.stated(question.setting, question.metric)
        for better, worse in product(question.better, question.worse):
            gains, obstacle = _gains(table, question, better, worse)
            found.append((Answer(question, table, better, worse, [], obstacle, 0), gains))
    family = sum(not (answer.obstacle and answer.obstacle.permanent) for answer, _ in found)
    return [
        answer._replace(findings=[*_findings(answer, gains, family)], family=family)
        for answer, gains in found
    ]


def _questions(description: Description) -> list[Question]:
    """Return the declared questions, or else one for each pair of methods that a claim compares."""
    pairs = {
        (claim.setting, claim.metric, better, worse): None
        for claim in description.claims
        for better, worse in product(claim.better, claim.worse)
        if not (reading := description.reading_of(claim.setting, better)) or reading.primary_because
    }
    return [*description.questions] or [
        Question(setting=setting, metric=metric, better=(better,), worse=(worse,), plot=False)
        for setting, metric, better, worse in pairs
    ]


def _gains(
    table: Table, question: Question, better: str, worse: str
) -> tuple[list[Gain], Obstacle | None]:
    """Use every dataset of the setting, and not only those on which the paper claims a gain."""
    listed = table.heading.datasets or table.datasets
    datasets = [name for name in listed if name not in {*map(sample_of, listed), *table.copies}]
    claim = Claim(setting=table.setting, better=(), worse=(), datasets=(), metric=question.metric)
    gains, obstacles = [], []
    for dataset in datasets:
        case = Case(claim, better, worse, dataset)
        found = evidence(table, case)
        verdict = compared(Verdict(case, None, found.metric), found)
        if verdict.failed:
            return [], Obstacle(FAILED_RUNS, verdict.failed)
        if question.unit == "dataset" and not isinstance(found.scores, Obstacle):
            # One dataset needs no test of its own here, so two repeats are enough.
            verdict = verdict._replace(comparison=compare(*found.scores))
        if verdict.obstacle and not verdict.comparison:
            obstacles.append(verdict.obstacle)
        else:
            gains.append(_gain(table, verdict))
    if question.unit == "dataset" and 0 < len(gains) < FEWEST_UNITS:
        return [], Obstacle(f"Fewer than {FEWEST_UNITS} datasets have the runs")
    if gains:
        return gains, None
    # Name what further runs would remove, or else what holds on the datasets that are at hand.
    passing = [one for one in obstacles if not one.permanent]
    at_hand = [one for one in obstacles if not one.reason.startswith(NO_DATA)]
    return [], Counter(passing or at_hand or obstacles or [Obstacle(NOT_RUN)]).most_common(1)[0][0]


def _gain(table: Table, verdict: Verdict) -> Gain:
    (_, better, worse, dataset), gain, metric = verdict.case, verdict.gain, verdict.metric
    assert metric and verdict.comparison
    difference = published_difference(verdict.case, table.description)
    published = None if difference is None else metric.sign * difference
    if metric.relative:
        means = paired_means(table.scores[dataset, better], table.scores[dataset, worse])
        scale, theirs = abs(means[1] if means else 0) or 1.0, table.published(dataset, worse)
        gain = gain._replace(mean=gain.mean / scale, error=gain.error / scale)
        published = published / theirs[0] if published is not None and any(theirs[:1]) else None
    return Gain(dataset, gain, published, verdict.comparison.repeats == 1)


def _findings(answer: Answer, gains: list[Gain], family: int) -> Iterator[Finding]:
    table, parts = answer.table, defaultdict(list)
    for gain in sorted(gains, key=lambda gain: table.columns[gain.dataset].task == "regression"):
        parts[table.metrics[gain.dataset].name].append(gain)
    for part in parts.values():
        units = len(part)
        if answer.question.unit == "dataset":
            families = defaultdict(list)  # Tables that share rows are one unit.
            for gain in part:
                families[table.columns[gain.dataset].family].append(gain.ours.mean)
            if (units := len(families)) < FEWEST_UNITS:
                continue
            estimate = pooled.over_such_datasets([*map(fmean, families.values())])
        else:
            estimate = pooled.over_these_datasets([gain.ours for gain in part])
        known = [gain.published for gain in part if gain.published is not None]
        published = fmean(known) if len(known) == len(part) else None
        metric = table.metrics[part[0].dataset]
        decision = pooled.decide(estimate, family, published)
        least, most = (-math.inf, 1) if metric.relative else metric.difference_range
        yield Finding(
            metric,
            [gain.dataset for gain in part],
            estimate.mean,
            published,
            decision._replace(low=max(decision.low, least), high=min(decision.high, most)),
            answer.question.unit == "repeat" and any(gain.one_split for gain in part),
            units,
        )
