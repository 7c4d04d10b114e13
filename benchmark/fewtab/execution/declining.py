"""Deciding whether a method gave up on a run, or the task lacked something that it needs."""

import traceback

from fewtab.core.method import Method, pretrains
from fewtab.core.table import Table
from fewtab.execution.jobs import Failure, FitJob, PretrainJob, failure
from fewtab.plugins.sources import BUILT_IN_PACKAGES
from fewtab.utils.errors import Unsupported


def failure_in_fitting(error: BaseException, job: FitJob, method: Method, train: Table) -> Failure:
    """Describe an error from `fit` or from the predictor that it returned."""
    reads, lacking = method.reads, False
    if pretrains(method) or "upstream" in reads:
        source = job.upstream.target if job.upstream is not None else None
        source = job.upstream_layout[1] if job.upstream_layout else source
        lacking = source != train.target or not job.shared
    if "unlabelled" in reads:
        lacking |= job.unlabelled is None or not len(job.unlabelled)
    return _failure(error, lacking)


def failure_in_pretraining(error: BaseException, job: PretrainJob) -> Failure:
    """Describe an error from `pretrain`."""
    return _failure(error, lacking=not job.shared)


def _failure(error: BaseException, lacking: bool) -> Failure:
    """Turn an error into a `Failure`, and mark it as declined if the method gave up.

    Raising `Unsupported` counts as giving up, unless the task is `lacking` something that the
    method uses. Built-in methods raise it only for fixed limits, so they never count as giving up.
    """
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    built_in = frame.f_globals.get("__name__", "").partition(".")[0] in BUILT_IN_PACKAGES
    declined = isinstance(error, Unsupported) and not (lacking or built_in)
    return failure(error)._replace(declined=declined)
