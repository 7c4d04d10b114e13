"""The verdicts on a paper's claims."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from fewtab.config.description import Claim, Description, Reading
from fewtab.evaluation.metrics import Metric
from fewtab.statistics import gains
from fewtab.statistics.cells import Scores, summarise
from fewtab.statistics.crossed import Estimate
from fewtab.statistics.paired import Comparison, compare, differences, holm

VERDICTS = {1: "supported", 0: "inconclusive", -1: "contradicted"}
SUPPORTED, INCONCLUSIVE, CONTRADICTED = VERDICTS.values()
UNTESTED = "not tested"
#: Two repeats or runs leave one degree of freedom, and a gain must then be 13 standard errors.
FEWEST_UNITS = 3
LOW_POWER = 0.5
FAILED_RUNS = "Some runs failed, so the others may flatter the method"


class Case(NamedTuple):
    """One pair of methods of a claim, on one dataset."""

    claim: Claim
    better: str
    worse: str
    dataset: str


class Obstacle(NamedTuple):
    """Why a claim is not tested."""

    reason: str
    #: The methods of which that is true, or none where it is true of the dataset.
    methods: tuple[str, ...] = ()
    #: The profile cannot test the claim however long it runs, so it is not in Holm's family.
    permanent: bool = False


class Evidence(NamedTuple):
    """What the results hold on a case. `metric` is None where its dataset has no runs."""

    metric: Metric | None
    scores: tuple[Scores, Scores] | Obstacle


class Verdict(NamedTuple):
    """The answer to one case. Gains are positive in the claim's favour, in every metric."""

    case: Case
    reading: Reading | None
    metric: Metric | None
    #: One of `VERDICTS`, or `UNTESTED`. Then it has an `obstacle`, and nothing from a test.
    word: str = UNTESTED
    obstacle: Obstacle | None = None
    comparison: Comparison | None = None
    #: After Holm's correction over a `family` of this many comparisons.
    p: float = math.nan
    family: int = 0
    published: float | None = None
    #: -1 where our gain is significantly smaller than the published one, and +1 where larger.
    beside_published: int = 0
    #: To find a gain of the published size.
    power: float = math.nan
    #: Those of its two methods that have a failed run. It is tested only if it goes against them.
    failed: tuple[str, ...] = ()

    @property
    def gain(self) -> Estimate:
        assert self.comparison and self.metric
        difference = self.comparison.difference
        return difference._replace(mean=self.metric.sign * difference.mean)

    @property
    def low_power(self) -> bool:
        """It is inconclusive, and would most likely be so even if the paper is right."""
        return self.word == INCONCLUSIVE and self.power < LOW_POWER


Pairing = tuple[str, str, str | None, frozenset[str]]  # setting, dataset, metric and methods


def judge(description: Description, evidence_on: Callable[[Case], Evidence]) -> list[Verdict]:
    """Test an experiment's claims.

    Holm's family is one reading's comparisons that the profile can test, whether or not they have
    run yet. Claims that belong to no reading are one more family. A comparison that is claimed
    twice, or in both directions, is tested once.

    Args:
        description: It has the claims, the readings and the published figures.
        evidence_on: From a case to the two methods' scores, or to why there is no test.

    Returns:
        A verdict on each case: the primary reading's first, and else in the order declared.

    >>> claim = Claim(setting="5-shot", better=["a"], worse=["b"], datasets=["iris"])
    >>> scores = [
    ...     Scores("accuracy", {(i, 0, 0): value for i, value in enumerate(values)}, 3)
    ...     for values in ([0.9, 0.8, 0.9], [0.5, 0.41, 0.49])
    ... ]
    >>> evidence = Evidence(scores[0].definition, tuple(scores))
    >>> (verdict,) = judge(Description(title="A", claims=[claim]), lambda case: evidence)
    >>> verdict.word, round(verdict.gain.mean, 3)
    ('supported', 0.4)
    """
    found: dict[tuple[Pairing, str], tuple[Verdict, Evidence]] = {}
    for case in _cases(description.claims):
        evidence = evidence_on(case)
        reading = description.reading_of(case.claim.setting, case.better)
        verdict = compared(Verdict(case, reading, evidence.metric), evidence)
        found.setdefault((_pairing(verdict), case.better), (verdict, evidence))
    corrected = _corrected(verdict for verdict, _ in found.values())
    verdicts = []
    for verdict, evidence in found.values():
        if verdict.comparison:
            p, family = corrected[_pairing(verdict)]
            word = VERDICTS[verdict.comparison.winner(p)]
            if verdict.failed and word == INCONCLUSIVE:
                verdict = _spoilt(verdict)
            else:
                verdict = verdict._replace(word=word, p=p, family=family)
                verdict = _with_published(verdict, evidence, description)
        verdicts.append(verdict)
    order = [*sorted(description.readings, key=lambda r: not r.primary_because), None]
    return sorted(verdicts, key=lambda verdict: order.index(verdict.reading))


def p_values(
    verdicts: Iterable[Verdict], setting: str, metrics: Mapping[str, Metric], baseline: str | None
) -> dict[tuple[str, str], float]:
    """The p-values that a table must show, so that its marks agree with the verdicts.

    Args:
        verdicts: All of an experiment's.
        setting: The table's.
        metrics: Each dataset's in the table.
        baseline: The method that the table tests the others against.

    Returns:
        By (dataset, method), for the comparisons that are claims. NaN where one is not tested.
    """
    found = {}
    for verdict in verdicts:
        claim, better, worse, dataset = verdict.case
        same_scores = claim.setting == setting and metrics.get(dataset) == verdict.metric
        if same_scores and baseline in (better, worse):
            found[dataset, worse if baseline == better else better] = verdict.p
    return found


def _cases(claims: Iterable[Claim]) -> Iterator[Case]:
    return (Case(claim, *names) for claim in claims for names in claim.comparisons())


def _pairing(verdict: Verdict) -> Pairing:
    claim, better, worse, dataset = verdict.case
    metric = verdict.metric.name if verdict.metric else claim.metric
    return claim.setting, dataset, metric, frozenset((better, worse))


def compared(verdict: Verdict, evidence: Evidence) -> Verdict:
    """Add the paired comparison to a verdict, or else the reason why there can be none."""
    if isinstance(evidence.scores, Obstacle):
        return verdict._replace(obstacle=evidence.scores)
    test = compare(*evidence.scores)
    sides = zip((verdict.case.better, verdict.case.worse), evidence.scores, strict=True)
    verdict = verdict._replace(failed=tuple(name for name, scores in sides if scores.failed))
    if test and not test.is_void and _units(test) >= FEWEST_UNITS:
        return verdict._replace(comparison=test)
    if verdict.failed:
        return _spoilt(verdict)
    units = "repeats" if test and test.repeats > 1 else "runs"
    reason = f"Fewer than {FEWEST_UNITS} {units} can be paired, which is too few for a test"
    return verdict._replace(obstacle=Obstacle(reason, (verdict.case.worse,)))


def _spoilt(verdict: Verdict) -> Verdict:
    return verdict._replace(comparison=None, obstacle=Obstacle(FAILED_RUNS, verdict.failed))


def _units(test: Comparison) -> int:
    return test.repeats if test.repeats > 1 else max(test.subsets, test.seeds)


def _corrected(verdicts: Iterable[Verdict]) -> dict[Pairing, tuple[float, int]]:
    """Each comparison's p-value and its family's size. One that is not tested yet has p = 1."""
    families: defaultdict[Reading | None, dict[Pairing, float]] = defaultdict(dict)
    for verdict in verdicts:
        pairing, test = _pairing(verdict), verdict.comparison
        testable = not (verdict.obstacle and verdict.obstacle.permanent)
        if testable and not any(pairing in family for family in families.values()):
            families[verdict.reading][pairing] = test.difference.p() if test else 1.0
    return {
        pairing: (p, len(family))
        for family in families.values()
        for pairing, p in holm(family).items()
    }


def _with_published(verdict: Verdict, evidence: Evidence, description: Description) -> Verdict:
    """A paper's figure is from one split, and so is as uncertain as one of our repeats."""
    difference = published_difference(verdict.case, description)
    if difference is None or verdict.failed:
        return verdict
    assert verdict.comparison and verdict.metric and not isinstance(evidence.scores, Obstacle)
    gain, published = verdict.gain, verdict.metric.sign * difference
    repeated = verdict.comparison.repeats > 1
    its_error = summarise(differences(*evidence.scores)).deviation if repeated else gain.error
    return verdict._replace(
        published=published,
        beside_published=gains.beside_published(gain, published, its_error),
        power=gains.power(gain, published, verdict.family) if published > 0 else math.nan,
    )


def published_difference(case: Case, description: Description) -> float | None:
    """Return the difference that a claim states, or else that between two published figures."""
    claim, better, worse, dataset = case
    for other in description.claims:
        same = (other.setting, other.metric) == (claim.setting, claim.metric)
        if same and better in other.better and worse in other.worse and dataset in other.gains:
            return other.gains[dataset]
    if claim.metric:  # Published figures are in the setting's own metric.
        return None
    for source in description.published:
        figures = [source.figures.get(method, {}).get(dataset) for method in (better, worse)]
        means = [f[0] if isinstance(f, tuple) else f for f in figures if f is not None]
        if source.setting == claim.setting and len(means) == len(figures):
            return means[0] - means[1]
    return None
