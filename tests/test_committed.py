"""The committed results open, and the committed reports are what they give."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.plugins import registry, sources, specs
from fewtab.reporting.plots import canvas
from fewtab.results.store import stores

ROOT = Path(__file__).parents[1]
#: Git ignores the results of these.
NOT_FRESH = ("demo", "nightly", "arena-local")
STORES = [store for store in stores(ROOT / "results") if store.experiment not in NOT_FRESH]
LAPTOP = [store for store in STORES if store.profile == "laptop"]
STUDY = [store for store in STORES if store.profile == "study"]


def planned_cells(store, request):
    """Plan the cells on test rows, and those on validation rows where the store has any."""
    headings = store.manifest().settings.values()
    rows = {heading.protocol.get("score_on", "test") for heading in headings}
    plans = (runner.prepare(replace(request, score_on=one), offline=True).plan for one in rows)
    return {cell.cell.address: cell for plan in plans for cell in plan.cells}


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.slow
@pytest.mark.parametrize("store", LAPTOP, ids=lambda store: store.experiment)
def test_every_committed_score_is_reused(store, real_data, shared_cache, monkeypatch):
    """Under the name that PyPI's build of torch gives itself, as the runs were made with `+cpu`."""
    monkeypatch.setenv("FEWTAB_CACHE", str(shared_cache))
    installed = sources.version
    monkeypatch.setattr(sources, "version", lambda name: installed(name).partition("+")[0])
    request = Request(store.experiment, profile=store.profile, device="cpu", results=store.root)
    planned = planned_cells(store, request)
    scored = [cell for cell in store.read().cells if cell.scored and cell.address in planned]
    assert scored
    todo = {cell.address: {run.id for run in planned[cell.address].todo} for cell in scored}
    assert {cell.address for cell in scored if cell.scored & todo[cell.address]} == set()


@pytest.mark.slow
@pytest.mark.parametrize("store", STUDY, ids=lambda store: store.experiment)
def test_every_study_cell_is_fresh(store, real_data, shared_cache, monkeypatch):
    """On the device and under the libraries that made it, as a GPU's machine has its own."""
    monkeypatch.setenv("FEWTAB_CACHE", str(shared_cache))
    request = Request(store.experiment, profile="study", device="cpu", results=store.root)
    planned = planned_cells(store, request)
    scored = [cell for cell in store.read().cells if cell.scored]
    assert scored
    for stored in scored:
        today = planned[stored.address]
        if today.cell.recipe is None and stored.method in ("transtab", "orca"):  # no weights here
            assert stored.recipe.code == registry.load(specs.parse(stored.method)).code.digest
            continue
        assert today.recipe.libraries.keys() == stored.recipe.libraries.keys(), stored.address
        machine = {"device": stored.recipe.device, "libraries": stored.recipe.libraries}
        there = today.cell.model_copy(update={"recipe": today.recipe.model_copy(update=machine)})
        assert there.key == stored.key, stored.address
        assert stored.scored <= {run.id for run in today.runs}, stored.address
        splits = {repeat: made.split for repeat, made in stored.repeats.items()}
        planned_splits = {repeat: made.split for repeat, made in there.repeats.items()}
        assert splits.items() <= planned_splits.items(), stored.address  # later repeats may be due


def committed_files(*folders):
    """List the files that `git add` would commit, as a clone lacks those that git ignores."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *folders]
    names = subprocess.run(listing, cwd=ROOT, capture_output=True, check=True).stdout
    return {ROOT / os.fsdecode(name) for name in names.split(b"\0") if name}


def committed_reports(pattern):
    kept = committed_files("reports")
    return [path.relative_to(ROOT) for path in (ROOT / "reports").glob(pattern) if path in kept]


@pytest.mark.slow
def test_every_committed_report_is_rebuilt_byte_for_byte(cli, monkeypatch):
    monkeypatch.setattr(canvas, "save", lambda *_, **__: None)  # drawing takes minutes
    assert cli("report", "--results", str(ROOT / "results"))[0] == 0
    committed = committed_reports("**/*.md")
    assert Path("reports/nightly.md") in committed
    written = {path for path in Path("reports").rglob("*.md") if path.parts[1] not in NOT_FRESH}
    assert set(committed) == written
    assert [path for path in committed if path.read_bytes() != (ROOT / path).read_bytes()] == []


def test_the_committed_results_and_reports_stay_under_50_mb():
    files = committed_files("results", "reports")
    assert 0 < sum(path.stat().st_size for path in files if path.exists()) < 50_000_000


def words_outside_tables(page):
    lines = (ROOT / page).read_text("utf-8").splitlines()
    text = " ".join(line for line in lines if not line.startswith(("|", "<!--")))
    return sum(any(map(str.isalnum, word)) for word in text.split())


def test_first_pages_are_short():
    pages = [*committed_reports("*/*.md"), Path("reports/README.md")]
    assert len(pages) > len(STORES)
    assert {page: n for page in pages if (n := words_outside_tables(page)) > 600} == {}
    assert words_outside_tables("README.md") <= 900


def cells(page, corner):
    """Read the page's tables that start with this header, by row and column."""
    found = {}
    text = (ROOT / page).read_text("utf-8")
    for table in re.findall(rf"^\| {corner} .*\n(?:\|.*\n)+", text, re.MULTILINE):
        header, _, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
        for row in rows:
            found |= {(row[0], name): text for name, text in zip(header, row, strict=True)}
    return found


@pytest.mark.parametrize(
    ("corner", "page"),
    [("Method", "reports/tabtoken-table1/study.md"), ("Question", "reports/README.md")],
)
def test_the_readme_quotes_the_reports_as_they_are(corner, page):
    quoted = {key: text for key, text in cells("README.md", corner).items() if text != "–"}
    assert quoted
    assert quoted.items() <= cells(page, corner).items()
