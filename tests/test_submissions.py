"""What CI checks of a method that is submitted with its results. See CONTRIBUTING.md."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

import pytest

from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.plugins import registry, specs
from fewtab.results import selection
from fewtab.results.store import Store, stores
from fewtab.utils.hashing import digest

RESULTS = Path(__file__).parents[1] / "results"
#: On a repeat's mean accuracy or R². Training a network magnifies another processor's rounding.
TOLERANCE, NETWORK_TOLERANCE = 0.002, 0.05
#: The arena has hundreds of cells for each method, and this many of them are run again.
ARENA_SAMPLE = 3


def submitted(store):
    """Methods that the experiment does not list, and all of the tutorial's, as it needs no data."""
    results = selection.latest(store.read())
    if store.experiment == "tutorial":
        return sorted({cell.method for cell in results.cells if not cell.reference})
    known = {name for heading in results.settings.values() for name in heading.methods}
    known |= {*results.description.hidden_methods}
    return sorted({cell.method for cell in results.cells if cell.scored} - known)


def faults(store, method, monkeypatch, sample=None):
    """Check one method, or with None all that the experiment lists.

    With `sample`, only that many cells of each method are run again, and only one of a network.
    """
    if method and specs.parse(method).base not in registry.installed():
        return ["it has no entry point"]
    results, named = selection.latest(store.read()), (method,) if method else ()
    stored = {cell.address: cell for cell in results.cells}
    request = Request(store.experiment, (), named, profile=store.profile, device="cpu")
    plan, found, repeats, cells = runner.plan(request, offline=True), [], {}, []
    # A listed method may have no score at all, as where its weights could not be had.
    checked = named or {cell.method for cell in results.cells if cell.scored and not cell.reference}
    for planned in plan.cells:
        address, old = planned.cell.address, stored.get(planned.cell.address)
        if planned.cell.method not in checked or not planned.todo:  # as where CI lacks the dataset
            continue
        if old is None or {run.id for run in old.runs} != {run.id for run in planned.runs}:
            found.append(f"{address} lacks runs")
        elif old.key != planned.cell.key:
            found.append(f"{address} is stale")
        elif any(run.status not in ("ok", "unsupported") for run in old.runs):
            found.append(f"{address} has failed runs")
        elif old.scored:
            # The scores choose the repeat, so nobody knows beforehand which one is checked.
            scores = [run.scores for run in old.runs]
            repeats[address] = min(old.repeats, key=lambda repeat: digest(scores, repeat))
            runs = [run for run in planned.runs if run.id.repeat == repeats[address]]
            cells.append(replace(planned, runs=runs))
    if sample:  # the scores choose these too
        cells.sort(key=lambda one: digest([run.scores for run in stored[one.cell.address].runs]))
        by_method = ([one for one in cells if one.cell.method == name] for name in sorted(checked))
        cells = [
            one
            for part in by_method
            for one in part[:sample]
            if one is part[0] or "torch" not in one.recipe.libraries
        ]
    with monkeypatch.context() as patch:
        patch.setattr(runner, "plan", lambda *_: replace(plan, cells=cells))
        again = runner.run(replace(request, fresh=True, results=Path("again"))).asked
    for cell in again.cells:
        old, new = (mean(side, repeats[cell.address]) for side in (stored[cell.address], cell))
        if abs(old - new) > (NETWORK_TOLERANCE if "torch" in cell.recipe.libraries else TOLERANCE):
            found.append(f"{cell.address} scores {new:.3f}, and not {old:.3f}")
    return found


def mean(cell, repeat):
    runs = [run for run in cell.runs if run.repeat == repeat]
    return fmean(run.scores["accuracy" if "accuracy" in run.scores else "r2"] for run in runs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("store", "method"),
    [
        pytest.param(store, method, id=f"{store.experiment}-{store.profile}-{method}")
        for store in stores(RESULTS)
        if store.experiment not in ("demo", "nightly", "arena-local")
        for method in submitted(store)
    ],
)
def test_submitted_results_are_fresh_whole_and_reproducible(store, method, request, monkeypatch):
    if store.experiment != "tutorial":
        request.getfixturevalue("real_data")
    assert faults(store, method, monkeypatch) == []


@pytest.mark.slow
def test_every_row_of_the_arena_is_fresh_whole_and_reproducible(real_data, inline, monkeypatch):
    assert faults(Store(RESULTS, "arena", "laptop"), None, monkeypatch, ARENA_SAMPLE) == []


def test_a_sample_of_the_listed_methods_finds_edited_scores(inline, small_arena, monkeypatch):
    assert faults(small_arena, None, monkeypatch, sample=1) == []
    results = small_arena.read()
    for run in (run for cell in results.cells if cell.method == "knn" for run in cell.runs):
        run.scores["accuracy"] += 0.01
    (edited := Store(Path("edited"), "arena", "laptop")).add(results)
    (fault,) = faults(edited, None, monkeypatch, sample=1)
    assert "'knn') scores" in fault


def test_the_check_finds_edited_scores_missing_runs_and_other_code(inline, monkeypatch):
    store = Store(RESULTS, "tutorial", "laptop")
    results = store.read()
    cells = {cell.dataset: cell for cell in results.cells if cell.method == "linear"}
    for run in cells["iris"].runs:
        run.scores["accuracy"] += 0.01
    cells["wine"].runs.pop()
    cells["digits"].recipe.code = "edited"
    Store(Path("edited"), "tutorial", "laptop").add(results)
    wine, digits, iris = faults(Store(Path("edited"), "tutorial", "laptop"), "linear", monkeypatch)
    assert wine == "('wine', '5-shot', 'linear') lacks runs"
    assert digits == "('digits', '5-shot', 'linear') is stale"
    assert iris.startswith("('iris', '5-shot', 'linear') scores")
    assert faults(store, "Mine", monkeypatch) == ["it has no entry point"]
