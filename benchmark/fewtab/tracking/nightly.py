"""`fewtab nightly`: a fresh run, the gate, the history, and accepting a baseline."""

import json
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from fewtab.config.experiment import name_of
from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.results import provenance, store
from fewtab.results.schema import Results
from fewtab.statistics import cells, summarise
from fewtab.tracking import history, summary, trends
from fewtab.tracking.gate import FAILING, Tolerance, gate, ratios
from fewtab.tracking.history import Acceptance, Night
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest

PROFILE = "laptop"


def run(request: Request, reports: Path, benchmarks: Path | None) -> bool:
    """Whether the gate passes. With no baseline the night is recorded, and then it is an error."""
    name, started = name_of(request.experiment), time.monotonic()
    folder, measured = request.results / name, _read_ratios(benchmarks) if benchmarks else {}
    # Anything damaged is named before the long run, and not after it.
    baseline = store.read(store.path_of(folder / "baseline", name, PROFILE))
    accepted, _ = history.read(folder, Acceptance), history.read(folder, Night)
    store.read(latest := store.path_of(request.results, name, PROFILE))

    # In an empty folder, no run of an earlier night can stand in for one that is missing.
    with tempfile.TemporaryDirectory(prefix="fewtab-") as empty:
        afresh = replace(request, fresh=True, own_pretraining=True, results=Path(empty))
        results = runner.run(afresh).results
        content = store.path_of(Path(empty), name, PROFILE).read_bytes()
    origins = (own for cell in results.cells for own in cell.origins)
    origin = next(origins, None) or provenance.origin("cpu")
    findings = gate(baseline, results, Tolerance()) if baseline else []
    if baseline and accepted:
        same = accepted[-1].origin.hardware == origin.hardware
        findings += ratios(accepted[-1].ratios, measured, same)
    night = Night(
        time=_now(),
        origin=origin,
        seconds=round(time.monotonic() - started),
        results=digest(content),
        scores=_means(results),
        ratios=measured,
        findings=findings,
        differences=summary.differences(baseline, results) if baseline else [],
    )
    write_atomically(latest, content)
    history.append(folder, night)
    trends.write(folder, reports)
    write_atomically(reports / f"{name}.xml", summary.junit(name, findings))
    if baseline is None:
        raise InputError(
            f"This run is recorded, but {folder / 'baseline'} holds no baseline to compare with. "
            "To make it one, run the command again with --accept REASON."
        )
    return all(own.verdict not in FAILING for own in findings)


def accept(experiment: str, results: Path, reports: Path, reason: str) -> str:
    """Make the latest night the baseline, and return its time."""
    name = name_of(experiment)
    folder, path = results / name, store.path_of(results, name, PROFILE)
    nights, _, latest = (
        history.read(folder, Night),
        history.read(folder, Acceptance),
        store.read(path),
    )
    if not reason.strip():
        raise InputError("--accept needs the reason why the baseline changes.")
    if not (nights and latest and nights[-1].results == digest(content := path.read_bytes())):
        raise InputError(f"{path} is not the result of the latest night. Run fewtab nightly first.")
    statuses = {run.status for cell in latest.cells for run in cell.runs}
    if "failed" in statuses or "ok" not in statuses:
        raise InputError(
            "The latest night has failed runs, or no score, so it cannot be a baseline."
        )
    night = nights[-1]
    write_atomically(store.path_of(folder / "baseline", name, PROFILE), content)
    history.append(
        folder,
        Acceptance(
            time=_now(), reason=reason, night=night.time, origin=night.origin, ratios=night.ratios
        ),
    )
    trends.write(folder, reports)
    return night.time


def _means(results: Results) -> list[tuple[tuple[str, str, str], str, float]]:
    """An incomplete cell has no place in a trend, as its mean is over other runs."""
    frame = results.frame()
    return [
        (address, own.metric, float(f"{summarise(own).mean:.6g}"))
        for setting, heading in results.settings.items()
        for address, own in cells(
            frame[frame["setting"] == setting], heading.metric, "rmse"
        ).items()
        if len(own.values) == own.planned
    ]


def _read_ratios(path: Path) -> dict[str, float]:
    """From pytest-benchmark's JSON, each `extra_info["ratio"]`."""
    try:
        found = {
            own["name"].removeprefix("test_"): round(float(own["extra_info"]["ratio"]), 3)
            for own in json.loads(path.read_bytes())["benchmarks"]
            if "ratio" in own["extra_info"]
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot read {path} as pytest-benchmark's JSON: {error}") from error
    if not found:
        raise InputError(f"No benchmark in {path} has a `ratio` in its extra_info.")
    return found


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")
