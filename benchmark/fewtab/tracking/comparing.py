"""Implements `fewtab compare`, for two results folders or for two commits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fewtab.reporting.document import Title
from fewtab.reporting.places import inside
from fewtab.reporting.render.markdown import markdown
from fewtab.results import locating, selection, sharing
from fewtab.results.schema import Results
from fewtab.tracking import summary, work_trees
from fewtab.tracking.differences import differences
from fewtab.tracking.gate import Tolerance, failures, gate
from fewtab.tracking.renaming import aligned
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import InputError


class Verdict(NamedTuple):
    #: The summary, as Markdown.
    text: str
    passed: bool


class Untestable(InputError):
    """The new commit cannot be run, so it is neither good nor bad."""


def of_folders(
    experiment: str, profile: str, baseline: Path, results: Path, reports: Path, room: Tolerance
) -> Verdict:
    if baseline.resolve() == results.resolve():
        raise InputError("--baseline and --results are the same folder, so nothing could differ.")
    (old,), (new,) = (locating.find(folder, experiment, profile) for folder in (baseline, results))
    if not any(cell.scored for cell in selection.latest(old).cells):
        raise InputError(f"The baseline in {baseline} has no score to compare with.")
    if shared := sharing.cells_with_shared_runs(selection.latest(old), selection.latest(new)):
        first, others = shared[0], f", as do other cells ({len(shared) - 1})" * (len(shared) > 1)
        raise InputError(
            f"{first.method} on {first.dataset} ({first.setting}) has the very same runs on both "
            f"sides{others}. They were reused and not recomputed, so they cannot show a change. "
            f"Recompute them with `fewtab run {experiment} --fresh --results {results}`."
        )
    return _judged(old, new, f"{new.experiment} against its baseline", reports, room)


def of_commits(
    experiment: str,
    revisions: tuple[str, str],
    options: Mapping[str, Any],
    reports: Path | None,
    room: Tolerance,
) -> Verdict:
    """Run both commits afresh, and gate the second. `options` are fields of a `Request`."""
    first, second = map(work_trees.resolve, revisions)
    old = work_trees.run(first, experiment, options)
    if old is None or not any(cell.scored for cell in old.cells):
        raise InputError(f"The old commit {first.short} gave no score to compare with.")
    if (new := work_trees.run(second, experiment, options)) is None:
        raise Untestable(f"The new commit {second.short} could not be run.")
    scored = {cell.address for cell in aligned(old, new)[0].cells if cell.scored}
    for cell in (cell for cell in new.cells if cell.address in scored):
        for run in (run for run in cell.runs if run.status == "unavailable"):
            raise Untestable(f"The new commit {second.short} could not be run. {run.message}")
    title = f"{new.experiment} at {second.short} against {first.short}"
    return _judged(old, new, title, reports, room)


def _judged(
    old: Results, new: Results, title: str, reports: Path | None, room: Tolerance
) -> Verdict:
    """Apply the gate. If there is a folder for `reports`, write the summary and JUnit XML to it."""
    findings, metrics = gate(old, new, room), old.known_metrics
    blocks = summary.summary(findings, differences(old, new), room, metrics)
    text = markdown([Title(title, 2), *blocks])
    if reports:
        stem = inside(reports, new.experiment, f"{new.profile}-compare")
        write_atomically(stem.with_suffix(".md"), text.encode())
        write_atomically(stem.with_suffix(".xml"), summary.junit(new.experiment, findings, metrics))
    return Verdict(text, not failures(findings))
