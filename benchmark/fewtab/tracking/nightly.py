"""`fewtab nightly`: a fresh run, the gate, the history, and accepting a baseline."""

import json
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from fewtab.analysis.entries import Flag
from fewtab.analysis.selection import Analysis
from fewtab.config.experiment import name_of
from fewtab.config.options import Request
from fewtab.reporting.places import inside
from fewtab.results import locating, provenance, selection
from fewtab.results.cell import Address, Origin
from fewtab.results.schema import Results
from fewtab.results.store import Store
from fewtab.tracking import history, snapshots, summary, trends
from fewtab.tracking.differences import differences
from fewtab.tracking.gate import Tolerance, gate, ratios
from fewtab.tracking.history import Acceptance, Night
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import InputError

PROFILE = "laptop"
#: Results folders of their own, within the experiment's.
BASELINE, LATEST = "baseline", "latest"


def run(request: Request, reports: Path, benchmarks: Path | None) -> Night:
    """Run and record a night. With no baseline it is recorded too, and then it is an error."""
    name, started = name_of(request.experiment), time.monotonic()
    folder = inside(request.results, name)
    measured = _read_ratios(benchmarks) if benchmarks else {}
    # Anything damaged is named before the long run, and not after it.
    baseline = Store(folder / BASELINE, name, PROFILE).read()
    accepted, _ = history.read(folder, Acceptance), history.read(folder, Night)
    locating.find(request.results, request.experiment, PROFILE, needed=False)

    results, snapshot = _run_afresh(request)
    origin = _origin(results)
    findings = gate(baseline, results, Tolerance()) if baseline else []
    if baseline and accepted:
        same = accepted[-1].origin.hardware == origin.hardware
        findings += ratios(accepted[-1].ratios, measured, same)
    night = Night(
        time=_now(),
        origin=origin,
        seconds=round(time.monotonic() - started),
        results=snapshots.identity(snapshot),
        scores=_means(results),
        ratios=measured,
        findings=findings,
        differences=differences(baseline, results) if baseline else [],
        metrics={metric: stored.definition for metric, stored in results.metrics.items()},
    )
    snapshots.put(snapshot, Store(folder / LATEST, name, PROFILE))
    history.append(folder, night)
    trends.write(folder, reports)
    write_atomically(reports / f"{name}.xml", summary.junit(name, findings, results.known_metrics))
    _add_to_regular_results(results, request)
    if baseline is None:
        raise InputError(
            f"This run is recorded, but {folder / BASELINE} holds no baseline to compare with. "
            "To make it one, run the command again with --accept REASON."
        )
    return night


def accept(experiment: str, results: Path, reports: Path, reason: str) -> str:
    """Make the latest night the baseline, and return its time."""
    name = name_of(experiment)
    folder = inside(results, name)
    nights, _ = history.read(folder, Night), history.read(folder, Acceptance)
    if not reason.strip():
        raise InputError("--accept needs the reason why the baseline changes.")
    latest, snapshot = _stored_night(folder, nights)
    statuses = {run.public_status for cell in latest.cells for run in cell.runs}
    if "failed" in statuses or "ok" not in statuses:
        raise InputError(
            "The latest night has failed runs, or no score, so it cannot be a baseline."
        )
    night = nights[-1]
    snapshots.put(snapshot, Store(folder / BASELINE, name, PROFILE))
    history.append(
        folder,
        Acceptance(
            time=_now(), reason=reason, night=night.time, origin=night.origin, ratios=night.ratios
        ),
    )
    trends.write(folder, reports)
    return night.time


def _run_afresh(request: Request) -> tuple[Results, snapshots.Snapshot]:
    """In an empty folder, no run of an earlier night can stand in for one that is missing."""
    from fewtab.execution import runner  # Accepting a night needs no datasets.

    with tempfile.TemporaryDirectory(prefix="fewtab-") as empty:
        afresh = replace(request, fresh=True, own_pretraining=True, results=Path(empty))
        results = runner.run(afresh).results
        return results, snapshots.take(Store(Path(empty), results.experiment, results.profile))


def _add_to_regular_results(night: Results, request: Request) -> None:
    """As `fewtab run --fresh` would have stored it, so no earlier score is lost."""
    source = locating.source_of(request.experiment, request.results)
    night = night.model_copy(update={"source": source})
    name = locating.name_for(night.manifest, request.experiment, request.results)
    Store(request.results, name, night.profile).add(
        night.model_copy(update={"experiment": name}), fresh=True
    )


def _stored_night(folder: Path, nights: list[Night]) -> tuple[Results, snapshots.Snapshot]:
    """The first release kept the latest night in the place of the regular results."""
    for root in (folder / LATEST, folder.parent):
        store = Store(root, folder.name, PROFILE)
        snapshot, results = snapshots.take(store), store.read()
        if results and nights and snapshots.identity(snapshot) == nights[-1].results:
            return results, snapshot
    raise InputError(
        f"{folder / LATEST} is not the result of the latest night. Run fewtab nightly first."
    )


def _origin(results: Results) -> Origin:
    """Return the origin of a night's runs. A plugin's comes first, as it names the user's code."""
    cells = sorted(results.cells, key=lambda cell: not (cell.recipe and cell.recipe.watched))
    origins = [origin for cell in cells for origin in cell.provenance.origins]
    if not origins:
        return provenance.origin("cpu")
    first = origins[0]
    dirty = any(one.user_dirty for one in origins if one.user_commit == first.user_commit)
    return Origin(**first.model_dump(include=set(Origin.model_fields)) | {"user_dirty": dirty})


def _means(results: Results) -> list[tuple[Address, str, float]]:
    """An incomplete cell has no place in a trend, as its mean is over other runs."""
    analysis = Analysis(selection.latest(results))
    return [
        (
            (dataset, table.setting, method),
            table.metrics[dataset].name,
            float(f"{entry.summary.mean:.6g}"),
        )
        for table in map(analysis.stated, results.settings)
        for (dataset, method), entry in table.scored.items()
        if not entry.flags & (Flag.INCOMPLETE | Flag.FAILED)
    ]


def _read_ratios(path: Path) -> dict[str, float]:
    """From pytest-benchmark's JSON, each `extra_info["ratio"]`."""
    try:
        found = {
            entry["name"].removeprefix("test_"): round(float(entry["extra_info"]["ratio"]), 3)
            for entry in json.loads(path.read_bytes())["benchmarks"]
            if "ratio" in entry["extra_info"]
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"Cannot read {path} as pytest-benchmark's JSON: {error}") from error
    if not found:
        raise InputError(f"No benchmark in {path} has a `ratio` in its extra_info.")
    return found


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")
