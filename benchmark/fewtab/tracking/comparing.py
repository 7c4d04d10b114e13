"""Implements `fewtab compare`, for two results folders or for two commits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fewtab.reporting.document import Title
from fewtab.reporting.places import inside
from fewtab.reporting.render.markdown import markdown
from fewtab.results import local, locating, selection, sharing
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
    old, new = _sides(experiment, profile, baseline, results)
    if not any(cell.scored for cell in selection.latest(old).cells):
        raise InputError(f"The baseline in {baseline} has no score to compare with.")
    if shared := sharing.cells_with_shared_runs(selection.latest(old), selection.latest(new)):
        first, others = shared[0], f", as do other cells ({len(shared) - 1})" * (len(shared) > 1)
        raise InputError(
            f"{first.method} on {first.dataset} ({first.setting}) has the very same runs on both "
            f"sides{others}. They were reused and not recomputed, so they cannot show a change. "
            f"To recompute them, repeat their `fewtab run` with `--fresh --results {results}`."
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


def _sides(experiment: str, profile: str, baseline: Path, results: Path) -> tuple[Results, Results]:
    """Read what each folder holds itself. For the arena, that is the user's runs if both have any.

    The baselines and reference rows that come with those runs are ours, and alike on both sides.
    """
    sides = [locating.matching(folder, experiment, profile) for folder in (baseline, results)]
    own = [[store for store in side if store.experiment == local.LOCAL] for side in sides]
    others = [[store for store in side if store.experiment != local.LOCAL] for side in sides]
    if not (all(own) or all(others)):
        lacking = results if own[0] else baseline
        raise InputError(f"{lacking} holds none of your own runs in the arena to compare with.")
    old, new = (store.read() for (store,) in (own if all(own) else others))
    assert old and new
    return local.without_references(old), local.without_references(new)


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
