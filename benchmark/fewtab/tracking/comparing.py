"""Implements `fewtab compare`."""

from pathlib import Path

from fewtab.reporting.document import Title
from fewtab.reporting.places import inside
from fewtab.reporting.render.markdown import markdown
from fewtab.results import locating, selection, sharing
from fewtab.tracking import summary
from fewtab.tracking.differences import differences
from fewtab.tracking.gate import FAILING, Tolerance, gate
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import InputError


def compare(
    experiment: str, profile: str, baseline: Path, results: Path, reports: Path, room: Tolerance
) -> tuple[str, bool]:
    """Run the gate, and write its summary and JUnit file.

    Return the summary, and whether the gate passed.
    """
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
    findings, metrics = gate(old, new, room), old.known_metrics
    blocks = summary.summary(findings, differences(old, new), room, metrics)
    text = markdown([Title(f"{new.experiment} against its baseline", 2), *blocks])
    stem = inside(reports, new.experiment, f"{profile}-compare")
    write_atomically(stem.with_suffix(".md"), text.encode())
    write_atomically(stem.with_suffix(".xml"), summary.junit(new.experiment, findings, metrics))
    return text, all(finding.verdict not in FAILING for finding in findings)
