"""`fewtab compare`."""

from pathlib import Path

from fewtab.reporting import formats
from fewtab.reporting.document import Title
from fewtab.results import store
from fewtab.tracking import summary
from fewtab.tracking.gate import FAILING, Tolerance, gate
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import InputError


def compare(
    experiment: str, profile: str, baseline: Path, results: Path, reports: Path, room: Tolerance
) -> tuple[str, bool]:
    """Write the summary and the JUnit file. Return the former, and whether the gate passes."""
    if baseline.resolve() == results.resolve():
        raise InputError("--baseline and --results are one folder, so nothing could differ.")
    (old,), (new,) = (store.find(folder, experiment, profile) for folder in (baseline, results))
    if not any(run.status == "ok" for cell in old.cells for run in cell.runs):
        raise InputError(f"The baseline in {baseline} has no score to compare with.")
    findings = gate(old, new, room)
    blocks = summary.summary(findings, summary.differences(old, new), room)
    text = formats.markdown([Title(f"{new.experiment} against its baseline", 2), *blocks])
    stem = reports / new.experiment / f"{profile}-compare"
    write_atomically(stem.with_suffix(".md"), text.encode())
    write_atomically(stem.with_suffix(".xml"), summary.junit(new.experiment, findings))
    return text, all(own.verdict not in FAILING for own in findings)
