"""Fitting jobs whose runs each choose their parameters within their own support set."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewtab.core.table import Index, Table
from fewtab.core.ties import Ties
from fewtab.evaluation.metrics import BUILT_IN
from fewtab.evaluation.predictions import Predictions, TestRows, Truth
from fewtab.evaluation.scoring import score
from fewtab.execution.fits import LoadedJob, finish, load_job
from fewtab.execution.jobs import Failure, FitJob, Fitted
from fewtab.protocols.base import SplitData
from fewtab.results.predictions import expand
from fewtab.results.runs import unscored
from fewtab.utils.hashing import shuffled

MAX_FOLDS = 5

#: A candidate's metric and its tie-breaker. Higher is better for both.
Merit = tuple[float, float]


class Fold(NamedTuple):
    train: Index
    held: Index


def fit(jobs: Sequence[FitJob], device: str) -> list[Fitted | Failure]:
    return [_tuned(job, device) for job in jobs]


def folds(support: Table, ties: Ties | None = None) -> list[Fold]:
    """Divide a support set for cross-validation. Every fold has each class to learn from.

    The list is empty where the groups or the order in time allow no such fold.
    """
    ties, rows = ties or Ties(), np.arange(len(support))
    groups = rows if ties.groups is None else ties.groups
    if ties.times is None:
        found = [Fold(rows[~held], rows[held]) for held in _held_out_masks(support, groups)]
    else:
        # The later half of the times is held out in parts. Each part trains on the rows before it.
        moments = np.unique(ties.times)
        later = moments[max(len(moments) // 2, 1) :]
        found = []
        for part in np.array_split(later, min(MAX_FOLDS, len(later))) if len(later) else ():
            held = rows[np.isin(ties.times, part)]
            found.append(Fold(ties.apart_from(rows[ties.times < part[0]], held), held))
    needed = len(support.target.classes) or 1
    return [f for f in found if len(f.held) and len(np.unique(support.y[f.train])) >= needed]


def _held_out_masks(support: Table, groups: Index) -> list[NDArray[np.bool_]]:
    """Mark the rows that each fold holds out. Each class's groups are dealt out in turn."""
    firsts = shuffled(np.sort(np.unique(groups, return_index=True)[1]), "folds")
    classes = [firsts[support.y[firsts] == c] for c in range(len(support.target.classes))]
    count = min(MAX_FOLDS, *map(len, classes or [firsts]))
    dealt = (np.concatenate([c[fold::count] for c in classes or [firsts]]) for fold in range(count))
    return [np.isin(groups, groups[rows]) for rows in dealt]


def _tuned(job: FitJob, device: str) -> Fitted | Failure:
    assert job.candidates
    started, (candidates, metric) = time.perf_counter(), job.candidates
    variants = []
    for parameters in candidates:
        variants.append(load_job(replace(job, spec=job.spec.with_parameters(parameters))))
    opened = [(p, v) for p, v in zip(candidates, variants, strict=True) if isinstance(v, LoadedJob)]
    if not opened:
        assert isinstance(variants[0], Failure)
        return variants[0]
    merits = [_merits(variant, metric, device) for _, variant in opened]
    seconds = (time.perf_counter() - started) / len(job.runs)

    whole, choices, winners = replace(opened[0][1], done=[]), {}, list[int | None]()
    for run, of_run in zip(job.runs, zip(*merits, strict=True), strict=True):
        scored = {i: merit for i, merit in enumerate(of_run) if not isinstance(merit, Failure)}
        winners.append(best := max(scored, key=scored.__getitem__, default=None))
        if best is None:
            whole.done.append((unscored(run.id, *of_run[0]), None))
        else:
            choices[f"{run.id.seed} {run.id.subset}"] = opened[best][0]
    for best in sorted({best for best in winners if best is not None}):
        part = _only(opened[best][1], [i for i, winner in enumerate(winners) if winner == best])
        finish([part], device)
        whole.done += [(r._replace(seconds=round(r.seconds + seconds, 5)), p) for r, p in part.done]
    return whole.result()._replace(choices=choices)


def _only(variant: LoadedJob, positions: list[int]) -> LoadedJob:
    job, data = variant.job, variant.job.data
    scales = data.scales and [data.scales[i] for i in positions]
    ties = data.ties and [data.ties[i] for i in positions]
    data = replace(data, trains=[data.trains[i] for i in positions], scales=scales, ties=ties)
    job = replace(job, runs=[job.runs[i] for i in positions], data=data)
    return replace(variant, job=job, done=[])


def _merits(variant: LoadedJob, metric: str, device: str) -> list[Merit | Failure]:
    """Return one candidate's cross-validated score for each run.

    The folds of all runs are fitted together, as stacks if the method supports that.
    """
    parts = [_fold_jobs(_only(variant, [i])) for i in range(len(variant.job.runs))]
    finish([fold for part in parts for fold in part], device)
    return [_merit(part, metric) for part in parts]


def _fold_jobs(one_run: LoadedJob) -> list[LoadedJob]:
    job, found = one_run.job, []
    (support,), scales = job.data.trains, job.data.scales
    for rows in folds(support, job.data.ties[0] if job.data.ties else None):
        held, train = support.take(rows.held), support.take(rows.train)
        if scales:  # the rows to score are then given raw, and standardised for each run
            means, deviations = [s.mean for s in scales[0]], [s.deviation for s in scales[0]]
            held = replace(held, numbers=held.numbers * np.array(deviations) + means)
        fold = replace(job, data=SplitData([train], held, scales=scales), diagnostics={})
        found.append(LoadedJob(fold, one_run.method, TestRows(held, one_run.method.rowwise)))
    return found


def _merit(done: list[LoadedJob], name: str) -> Merit | Failure:
    """Score the folds' predictions together, because a fold may have only one row of a class."""
    if not done:  # nothing can tell the candidates apart, so the first is taken
        return 0.0, 0.0
    values, labels, ranks = [], [], False
    for fold in done:
        ((run, compact),) = fold.done
        if compact is None:
            return Failure(run.status, run.message, run.declined)
        predicted = expand(compact)
        ranks |= predicted.ranked_labels is not None
        values.append(predicted.values[fold.test.truth.group])
        labels.append(predicted.labels[fold.test.truth.group])
    pooled = Predictions(np.concatenate(values), np.concatenate(labels) if ranks else None)
    y = np.concatenate([fold.test.truth.y for fold in done])
    scores = score(Truth(y, np.arange(len(y)), done[0].test.truth.classes), pooled)
    if (value := scores[name]) is None and done[0].test.truth.classes and len(set(y)) == 1:
        value = scores["accuracy"]  # the latest rows of a support set may all have one class
    if value is None:
        return Failure(
            "failed", f"{name} is undefined in cross-validation. Tune on another metric."
        )
    # On a few rows, accuracy and AUROC often tie up to rounding. The Brier score breaks the tie.
    brier = scores.get("brier")
    return float(f"{BUILT_IN[name].sign * value:.12g}"), -math.inf if brier is None else -brier
