"""The regression gate: one set of results against a baseline."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from statistics import median
from typing import Literal, NamedTuple

from fewtab.analysis.runs import RunTable
from fewtab.evaluation.metrics import BUILT_IN, Metric
from fewtab.results.cell import Address, Cell
from fewtab.results.schema import Results
from fewtab.statistics import Comparison, Scores, compare, holm
from fewtab.statistics.comparability import paired_means, splits_agree
from fewtab.tracking.renaming import aligned
from fewtab.utils.words import counted

LEVEL = 0.01
#: Time has regressed when it is this many times the baseline's, each as a ratio within its own run.
SLOWDOWN = 1.5
FEWEST_TIMINGS = 3
#: With fewer repeats, or in one repeat fewer seeds or support sets, the test can miss a fall to
#: random guessing. More repeats are needed because they share rows.
FEWEST_REPEATS, FEWEST_DRAWS = 10, 5
#: Where runs are that few, a drop of this many default tolerances fails without the test.
LARGE = 10
#: These metrics swing further by luck, and so need a larger drop, unless they lead a setting.
NOISY, LARGE_IF_NOISY = {"f1", "auprc", "log_loss", "brier", "ece", "mae", "r2"}, 40

Verdict = Literal[
    "regressed", "missing", "failed", "incomparable", "slower",
    "improved", "unchanged", "doubtful", "untested", "new", "skipped",
]  # fmt: skip
FAILING = ("regressed", "missing", "failed", "incomparable", "slower")


class Tolerance(NamedTuple):
    """The drops that pass, for metrics with no `tolerance` of their own."""

    points: float = 0.005  # as a difference
    share: float = 0.01  # of the baseline's score, for a `relative` metric such as RMSE

    def of(self, metric: Metric, baseline: float) -> float:
        allowed = metric.tolerance
        if allowed is None:
            allowed = self.share if metric.relative else self.points
        return allowed * abs(baseline) if metric.relative else allowed


class Finding(NamedTuple):
    address: Address
    measure: str
    verdict: Verdict
    before: float | None = None
    after: float | None = None
    #: One-sided, in the direction of the change, after Holm's correction.
    p: float | None = None
    detail: str = ""


class Pair(NamedTuple):
    """The baseline's cell and the new one, on the same splits."""

    old: Cell
    new: Cell


class Change(NamedTuple):
    """One cell's means in one metric, over the runs that both sides scored."""

    address: Address
    metric: Metric
    before: float
    after: float
    #: One-sided and uncorrected. NaN where there is no test.
    p_of_drop: float
    enough_runs: bool


def gate(baseline: Results, results: Results, tolerance: Tolerance) -> list[Finding]:
    """Compare the cells last asked for on each side, so that no earlier score hides a failure."""
    baseline, results = aligned(baseline, results)
    old, new = ({cell.address: cell for cell in side.cells} for side in (baseline, results))
    findings = [
        finding
        for address in old | new
        if (finding := _runs(old.get(address), new.get(address), address))
    ]
    pairs = {
        address: Pair(cell, new[address])
        for address, cell in old.items()
        if address in new and splits_agree(cell, new[address])
    }
    return [*findings, *_scores(baseline, results, pairs, tolerance), *_times(pairs)]


def failures(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings that fail the gate."""
    return [finding for finding in findings if finding.verdict in FAILING]


def ratios(baseline: Mapping[str, float], now: Mapping[str, float], gated: bool) -> list[Finding]:
    """Compare the benchmarks' speeds, each of which is a ratio to its own yardstick."""
    findings = []
    for name in {**baseline, **now}:
        before, after = baseline.get(name), now.get(name)
        verdict: Verdict = "new" if before is None else "missing" if now else "skipped"
        if before and after:
            slower = after < before / SLOWDOWN
            verdict = "untested" if not gated else "slower" if slower else "unchanged"
        detail = "other hardware" if verdict == "untested" else ""
        findings.append(
            Finding(("", "", name), "speed ratio", verdict, before, after, None, detail)
        )
    return findings


def _runs(old: Cell | None, new: Cell | None, address: Address) -> Finding | None:
    wanted = old.scored if old else set()
    scored = new.scored if new else set()
    runs = {run.id: run for run in new.runs} if new else {}
    verdict: Verdict
    if wanted and scored and old and new and not splits_agree(old, new):
        what = "protocol" if old.protocol != new.protocol else "data, split or test rows"
        return Finding(address, "runs", "incomparable", detail=f"the {what} changed")
    if lacking := wanted - scored:
        verdict = "missing"
    elif lacking := {run.id for run in runs.values() if run.public_status == "failed"}:
        verdict = "failed"
    elif lacking := runs.keys() - scored:
        verdict = "skipped"
    else:
        return Finding(address, "runs", "new") if scored and not wanted else None
    reason = "not run"
    if run := runs.get(min(lacking)):
        reason = f"{run.public_status}: {(run.message.strip().splitlines() or [''])[-1]}"
    detail = f"{len(lacking)} of {len(wanted | runs.keys())} runs; {reason}"
    return Finding(address, "runs", verdict, detail=detail)


def _scores(
    baseline: Results, results: Results, pairs: Mapping[Address, Pair], tolerance: Tolerance
) -> list[Finding]:
    found = list(_changes(baseline, results, pairs))
    tested = {
        position: change.p_of_drop
        for position, change in enumerate(found)
        if isinstance(change, Change) and not math.isnan(change.p_of_drop)
    }
    worse, better = holm(tested), holm({position: 1 - p for position, p in tested.items()})
    leading = {heading.metric for heading in baseline.settings.values()}
    return [
        _judged(entry, worse.get(i), better.get(i), tolerance, entry.metric.name in leading)
        if isinstance(entry, Change)
        else entry
        for i, entry in enumerate(found)
    ]


def _changes(
    baseline: Results, results: Results, pairs: Mapping[Address, Pair]
) -> Iterator[Change | Finding]:
    """Compare every metric that the baseline has. A finding stands for what cannot be compared.

    A metric is required if every run stores it or if it leads a setting. Any other is gated only
    where the new runs were asked for it too.
    """
    required = {*BUILT_IN, *(heading.metric for heading in baseline.settings.values())}
    tables = RunTable(baseline), RunTable(results)
    for name, metric in baseline.known_metrics.items():
        key = baseline.key_of(name)
        old, new = (table.scores(metric) for table in tables)
        for address, pair in pairs.items():
            if address not in old:
                continue
            if address in new and key != results.key_of(name):
                if name in required:
                    yield Finding(address, name, "incomparable", detail="the metric's code changed")
                continue
            if address in new:
                yield from _change(metric, old[address], new[address], pair)
            was_asked = name in required or any(run.was_scored_in(key) for run in pair.new.runs)
            if was_asked and (count := _values_lost(pair, key)):
                detail = f"it has no value in {counted(count, 'run')} that had one"
                yield Finding(address, name, "missing", detail=detail)


def _values_lost(pair: Pair, key: str) -> int:
    """Count the runs that finished on both sides, and have the metric only in the baseline."""
    had = {run.id for run in pair.old.runs if run.value(key) is not None}
    finished = (run for run in pair.new.runs if run.status == "ok")
    return sum(run.id in had and run.value(key) is None for run in finished)


def _change(metric: Metric, before: Scores, after: Scores, pair: Pair) -> Iterator[Change]:
    """Compare one cell's old and new scores. Yield nothing if no run is scored on both sides."""
    if not (means := paired_means(before, after)):
        return
    was, now = means
    p, enough_runs = math.nan, False
    if comparison := compare(after, before):
        estimate, enough_runs = comparison.difference, _has_enough_runs(comparison)
        p = _p_of_drop(estimate.p() / 2 if estimate.error else 0.0, metric.sign * estimate.mean)
    elif before.seedless and after.seedless and pair.old.base_seed == pair.new.base_seed:
        p = _p_of_drop(0.0, metric.sign * (now - was))  # no luck can move such a lone run
    yield Change(pair.new.address, metric, was, now, p, enough_runs)


def _p_of_drop(tail: float, gain: float) -> float:
    """Turn the one-sided p-value in the direction of the change into that of a drop."""
    return tail if gain < 0 else 1 - tail if gain > 0 else 0.5


def _has_enough_runs(comparison: Comparison) -> bool:
    """In one repeat, the fewer of the seeds and support sets that vary limits the test."""
    if comparison.repeats > 1:
        return comparison.repeats >= FEWEST_REPEATS
    return min(n for n in (comparison.subsets, comparison.seeds) if n > 1) >= FEWEST_DRAWS


def _judged(
    change: Change, worse: float | None, better: float | None, tolerance: Tolerance, leads: bool
) -> Finding:
    """`worse` and `better` are the corrected p-values of a drop and of a gain."""
    metric = change.metric
    gain = metric.sign * (change.after - change.before)
    p, detail = better if gain > 0 else worse, ""
    large = LARGE_IF_NOISY if metric.name in NOISY and not leads else LARGE
    large_drop = large * Tolerance().of(metric, change.before)
    verdict: Verdict
    if abs(gain) <= tolerance.of(metric, change.before):
        verdict = "unchanged"
    elif p is not None and p < LEVEL:
        verdict = "improved" if gain > 0 else "regressed"
    elif not change.enough_runs and -gain > large_drop:
        verdict, detail = "regressed", "too large to pass"
    elif p is None:
        verdict, detail = "untested", "one run"
    else:
        verdict = "unchanged" if gain > 0 else "doubtful"
    return Finding(change.address, metric.name, verdict, change.before, change.after, p, detail)


def _times(pairs: Mapping[Address, Pair]) -> Iterator[Finding]:
    """Judge each method by its median change over jobs, which a brief load cannot move."""
    factors: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    elsewhere = set()
    for old, new in pairs.values():
        for repeat in old.repeats.keys() & new.repeats.keys():
            before, now = old.repeats[repeat].costs, new.repeats[repeat].costs
            for job in before.keys() & now.keys():
                if before[job] > 0:
                    factors[new.method, job.partition(" ")[0]].append(now[job] / before[job])
        if _hardware(old) != _hardware(new):
            elsewhere.add(new.method)
    for (method, stage), jobs in sorted(factors.items()):
        verdict: Verdict = "slower" if median(jobs) > SLOWDOWN else "unchanged"
        reason = ""
        if method in elsewhere:
            verdict, reason = "untested", "other hardware"
        elif len(jobs) < FEWEST_TIMINGS:
            verdict, reason = "untested", "few jobs"
        yield Finding(
            ("", "", method), f"time to {stage}", verdict, 1.0, median(jobs), None, reason
        )


def _hardware(cell: Cell) -> set[str]:
    return {origin.hardware for origin in cell.provenance.origins}
