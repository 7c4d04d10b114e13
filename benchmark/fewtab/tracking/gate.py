"""The regression gate: one set of results against a baseline."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean, median
from typing import Literal, NamedTuple

from fewtab.evaluation.metrics import METRICS
from fewtab.results.schema import Address, Cell, Results
from fewtab.statistics.cells import Scores, cells
from fewtab.statistics.paired import compare, holm

LEVEL = 0.01
#: Time has regressed when it is this many times the baseline's, each as a ratio within its own run.
SLOWDOWN = 1.5
FEWEST_TIMINGS = 3
#: With so few seeds the test can miss a fall to chance, so a drop of GROSS tolerances needs none.
FEW_SEEDS, GROSS = range(2, 5), 10

Verdict = Literal[
    "regressed", "missing", "failed", "incomparable", "slower",
    "improved", "unchanged", "doubtful", "untested", "new", "skipped",
]  # fmt: skip
FAILING = ("regressed", "missing", "failed", "incomparable", "slower")


class Tolerance(NamedTuple):
    points: float = 0.005  # of a metric that is a fraction
    share: float = 0.01  # of the baseline's RMSE or log loss

    def of(self, metric: str, baseline: float) -> float:
        return self.points if METRICS[metric].sign > 0 else self.share * abs(baseline)


class Finding(NamedTuple):
    address: Address
    measure: str
    verdict: Verdict
    before: float | None = None
    after: float | None = None
    #: One-sided, in the direction of the change, after Holm's correction.
    p: float | None = None
    detail: str = ""


def gate(baseline: Results, results: Results, tolerance: Tolerance) -> list[Finding]:
    old, new = ({cell.address: cell for cell in own.cells} for own in (baseline, results))
    findings = [
        own for address in old | new for own in _runs(old.get(address), new.get(address), address)
    ]
    pairs = {a: (old[a], new[a]) for a in old if a in new and old[a].split == new[a].split}
    return [*findings, *_scores(baseline, results, pairs, tolerance), *_times(pairs)]


def ratios(baseline: Mapping[str, float], now: Mapping[str, float], gated: bool) -> list[Finding]:
    """Benchmarks' speeds, each as a ratio to its own yardstick."""
    findings = []
    for name in {**baseline, **now}:
        before, after = baseline.get(name), now.get(name)
        verdict: Verdict = "new" if before is None else "missing" if now else "skipped"
        if before and after:
            slower = after < before / SLOWDOWN
            verdict = "untested" if not gated else "slower" if slower else "unchanged"
        detail = "other hardware" * (verdict == "untested")
        findings.append(
            Finding(("", "", name), "speed ratio", verdict, before, after, None, detail)
        )
    return findings


def _runs(old: Cell | None, new: Cell | None, address: Address) -> Iterator[Finding]:
    wanted = [run[:2] for run in old.runs if run.status == "ok"] if old else []
    runs = {run[:2]: run for run in new.runs} if new else {}
    scored = [place for place, run in runs.items() if run.status == "ok"]
    verdict: Verdict
    if wanted and scored and old and new and old.split != new.split:
        what = "protocol" if old.protocol != new.protocol else "data, split or test rows"
        yield Finding(address, "runs", "incomparable", detail=f"the {what} changed")
        return
    if places := [place for place in wanted if place not in scored]:
        verdict = "missing"
    elif places := [place for place, run in runs.items() if run.status == "failed"]:
        verdict = "failed"
    elif places := [place for place in runs if place not in scored]:
        verdict = "skipped"
    else:
        yield from [Finding(address, "runs", "new")] * (bool(scored) and not wanted)
        return
    run = runs.get(places[0])
    reason = f"{run.status}: {(run.message.strip().splitlines() or [''])[-1]}" if run else "not run"
    detail = f"{len(places)} of {len({*wanted, *runs})} runs; {reason}"
    yield Finding(address, "runs", verdict, detail=detail)


def _scores(
    baseline: Results,
    results: Results,
    pairs: Mapping[Address, tuple[Cell, Cell]],
    tolerance: Tolerance,
) -> list[Finding]:
    leading = [heading.metric for heading in baseline.settings.values()]
    frames, findings, drops = (baseline.frame(), results.frame()), list[Finding](), {}
    for metric in dict.fromkeys(["accuracy", "auroc", "rmse", *leading]):
        old, new = (cells(frame, metric) for frame in frames)
        for address in (address for address in pairs if address in old):
            if common := address in new and old[address].values.keys() & new[address].values.keys():
                was, now = (fmean(own[address].values[at] for at in common) for own in (old, new))
                drops[len(findings)] = _chance_of_drop(old[address], new[address], *pairs[address])
                findings.append(Finding(address, metric, "untested", was, now))
            elif address not in new and any(run.scores for run in pairs[address][1].runs):
                findings.append(Finding(address, metric, "missing", detail="it is not scored"))

    tested = {i: p for i, p in drops.items() if not math.isnan(p)}
    worse, better = holm(tested), holm({i: 1 - p for i, p in tested.items()})
    for i in drops:
        own = findings[i]
        seeds = len({run.seed for run in pairs[own.address][1].runs})
        findings[i] = _judged(own, worse.get(i), better.get(i), seeds, tolerance)
    return findings


def _judged(
    own: Finding, worse: float | None, better: float | None, seeds: int, tolerance: Tolerance
) -> Finding:
    assert own.before is not None and own.after is not None
    gain = METRICS[own.measure].sign * (own.after - own.before)
    room, p = tolerance.of(own.measure, own.before), better if gain > 0 else worse
    if abs(gain) <= room:
        return own._replace(verdict="unchanged", p=p)
    if p is None:
        return own._replace(verdict="untested", detail="one run")
    if p < LEVEL:
        return own._replace(verdict="improved" if gain > 0 else "regressed", p=p)
    if seeds in FEW_SEEDS and -gain > GROSS * Tolerance().of(own.measure, own.before):
        return own._replace(verdict="regressed", p=p, detail="too large to pass, with few seeds")
    return own._replace(verdict="unchanged" if gain > 0 else "doubtful", p=p)


def _chance_of_drop(before: Scores, after: Scores, old: Cell, new: Cell) -> float:
    """The one-sided p, or NaN where there is one run and it depends on a seed."""
    if comparison := compare(after, before):
        estimate, sign = comparison.difference, comparison.sign
        tail = estimate.p() / 2 if estimate.error else 0.0
    else:
        seeds = {cell.made_by.get("conditions", {}).get("base_seed") for cell in (old, new)}
        if not (before.seedless and after.seedless and len(seeds) == 1):
            return math.nan
        gain = sum(
            after.values[at] - own for at, own in before.values.items() if at in after.values
        )
        tail, sign = 0.0, METRICS[before.metric].sign * ((gain > 0) - (gain < 0))
    return {-1: tail, 0: 0.5, 1: 1 - tail}[sign]


def _times(pairs: Mapping[Address, tuple[Cell, Cell]]) -> Iterator[Finding]:
    """Each method's median change over its jobs, which no passing load on the machine moves."""
    changes: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    elsewhere = set()
    for (*_, method), (old, new) in pairs.items():
        for job in old.costs.keys() & new.costs.keys():
            if old.costs[job] > 0:
                changes[method, job.split()[0]].append(new.costs[job] / old.costs[job])
        if {own.hardware for own in old.origins} != {own.hardware for own in new.origins}:
            elsewhere.add(method)
    for (method, stage), own in sorted(changes.items()):
        reason = (
            "other hardware" if method in elsewhere else "few jobs" * (len(own) < FEWEST_TIMINGS)
        )
        verdict: Verdict = "slower" if median(own) > SLOWDOWN else "unchanged"
        verdict = "untested" if reason else verdict
        yield Finding(("", "", method), f"time to {stage}", verdict, 1.0, median(own), None, reason)
