import json
import shutil
from pathlib import Path

import pytest

from fewtab import InputError
from fewtab.config import experiment
from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.plugins import registry, specs
from fewtab.reporting.plots import canvas
from fewtab.results.store import Store
from fewtab.tracking import history, nightly, snapshots, trends
from fewtab.tracking.gate import failures
from fewtab.tracking.history import Acceptance, Night
from fewtab_baselines.svm import SVM
from tests.helpers import write
from tests.repositories import EXPERIMENT, git, plugin, repository

RESULTS, REPORTS, FOLDER = Path("results"), Path("reports"), Path("results/e")
#: Two nights and an accepted baseline, with their report, as commit f383b23 wrote them.
RELEASED = Path(__file__).with_name("released")


@pytest.fixture(autouse=True)
def no_pictures(request, monkeypatch):
    if "pictures" not in request.fixturenames:
        monkeypatch.setattr(canvas, "save", lambda *_, **__: None)


@pytest.fixture
def pictures():
    """Drawing takes most of a small night's time, so only tests that use this do it."""


@pytest.fixture
def released():
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)


def stored(place=".."):
    """`latest`, `baseline`, or by default the regular results."""
    return Store(FOLDER / place, "e", "laptop").read()


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def night(inline):
    text = "datasets = ['wine']\nmethods = ['svm']\nreferences = []\n[profiles.laptop]\n"
    write("e.toml", f"{text}subsets = 6")

    def run(ratio=4.0):
        record = {"benchmarks": [{"name": "test_cell", "extra_info": {"ratio": ratio}}]}
        speeds = Path(write("b.json", json.dumps(record)))
        return nightly.run(Request("e.toml"), REPORTS, speeds).passed

    with pytest.raises(InputError, match="no baseline"):
        run()
    nightly.accept("e.toml", RESULTS, REPORTS, "The first | one")
    return run


def shuffle_labels(patch):
    fit = SVM.fit

    def wrong(self, train, context):
        train.y[:] = (train.y + 1) % 3
        return fit(self, train, context)

    patch.setattr(SVM, "fit", wrong)


def test_a_fault_fails_every_night_and_is_marked_where_it_began_until_it_is_accepted(
    night, monkeypatch
):
    assert night()
    shuffle_labels(monkeypatch)  # unseen by the keys, so a cached run would hide it
    assert [night(), night()] == [False, False]
    nights, text = history.read(FOLDER, Night), Path("reports/e.md").read_text("utf-8")
    steps = text.partition("## Steps")[2].partition("## Nights")[0]
    assert steps.count("| svm |") == 1
    assert f"| {nights[2].time} |" in steps
    assert "regressed" in text and "<failure" in Path("reports/e.xml").read_text("utf-8")

    nightly.accept("e.toml", RESULTS, REPORTS, "It is meant")
    assert night()
    assert [entry.reason for entry in history.read(FOLDER, Acceptance)] == [
        "The first | one",
        "It is meant",
    ]
    assert len(history.read(FOLDER, Night)) == 5


def test_a_slower_benchmark_fails(night):
    assert [night(3.5), night(2.0)] == [True, False]


def test_a_lost_package_fails_and_a_crash_cannot_be_accepted(night, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(SVM, "requires", {"absent": "pip install absent"})
        assert not night()
    monkeypatch.setattr(SVM, "fit", lambda *_: 1 / 0)
    assert not night()
    with pytest.raises(InputError, match="failed runs"):
        nightly.accept("e.toml", RESULTS, REPORTS, "Why not")


def test_only_a_night_can_be_accepted_and_only_with_a_reason(night):
    with pytest.raises(InputError, match="reason"):
        nightly.accept("e.toml", RESULTS, REPORTS, " ")
    runner.run(Request("e.toml", methods=("linear",)))
    nightly.accept("e.toml", RESULTS, REPORTS, "Another run leaves the night whole")
    assert [cell.method for cell in stored("baseline").cells] == ["svm"]
    runner.run(Request("e.toml", methods=("linear",), results=FOLDER / "latest"))
    with pytest.raises(InputError, match="not the result of the latest night"):
        nightly.accept("e.toml", RESULTS, REPORTS, "A reason")


def test_an_interrupted_night_leaves_no_history(night, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(SVM, "fit", interrupt)
    with pytest.raises(KeyboardInterrupt):
        night()
    assert len(history.read(FOLDER, Night)) == 1


@pytest.mark.parametrize(
    ("line", "message"), [("{", "Line 2.*damaged"), ('{"format":2}', "Upgrade")]
)
def test_a_history_that_cannot_be_read_is_named_and_kept(night, line, message):
    path = FOLDER / "history.jsonl"
    path.write_text(content := path.read_text() + line)
    with pytest.raises(InputError, match=message):
        night()
    assert path.read_text() == content


def test_the_report_is_rebuilt_from_the_history_alone(night, cli):
    night()
    before = Path("reports/e.md").read_bytes()
    shutil.rmtree(REPORTS)
    for name in ("laptop", "latest"):
        shutil.rmtree(FOLDER / name)
    assert cli("report")[0] == 0
    assert Path("reports/e.md").read_bytes() == before


def test_the_nightly_experiment_has_every_method_that_needs_no_weights_and_no_download():
    plan = runner.prepare(Request("nightly"), offline=True).plan
    wanted = {n for n in registry.installed() if not registry.load(specs.parse(n))[0].weights}
    assert ({planned.cell.method for planned in plan.cells}, plan.missing) == (wanted, [])
    assert not experiment.read(experiment.locate("nightly")).profiles["laptop"].shared_pretraining


def test_the_committed_baseline_has_every_run_of_the_nightly_experiment():
    """A method without a baseline is `new` each night, and gates nothing.

    To mend this, run `make nightly`, and then `fewtab nightly --accept REASON`.
    """
    root = Path(__file__).parents[3] / "results/nightly/baseline"
    stored = {cell.address: cell for cell in Store(root, "nightly", "laptop").read().cells}
    lacking = []
    for planned in runner.prepare(Request("nightly", fresh=True), offline=True).plan.cells:
        cell = stored.get(planned.cell.address)
        runs = cell.runs if cell and cell.split == planned.cell.split else []
        made = {run.id for run in runs if run.status in ("ok", "unsupported")}
        if {run.id for run in planned.todo} - made:
            lacking.append(planned.cell.address)
    assert lacking == []


def test_the_report_names_the_users_commit_and_never_passes_off_fewtabs_as_theirs(cli):
    write("e.toml", EXPERIMENT + "[profiles.laptop]\nsubsets = 2")
    write("m.py", plugin())
    cli("nightly", "e.toml")
    repository(".", {"m.py": plugin()})
    cli("nightly", "e.toml")
    first, second = (night.origin for night in history.read(FOLDER, Night))
    report, head = (REPORTS / "e.md").read_text("utf-8"), git(".", "rev-parse", "--short=12", "@")
    assert f"| fewtab {first.commit} |" in report
    assert f"| {head}, on fewtab {second.fewtab} |" in report


def test_the_terminal_shows_each_failing_row_with_both_scores_and_what_changed(
    night, cli, monkeypatch
):
    shuffle_labels(monkeypatch)
    write("e.toml", Path("e.toml").read_text().replace("'svm'", "'svm[C=2]'"))
    code, printed, _ = cli("nightly", "e.toml")
    failing = failures(history.read(FOLDER, Night)[-1].findings)
    assert (code, {finding.verdict for finding in failing}) == (1, {"regressed"})
    for finding in failing:
        (row,) = (line for line in printed.splitlines() if f"| {finding.measure} |" in line)
        assert f"| {finding.before:.4f} | {finding.after:.4f} |" in row
    assert "C was 1.0 and is 2.0" in printed


def test_a_trend_continues_across_edits_of_a_methods_parameters(night, monkeypatch):
    drawn, text = [], Path("e.toml").read_text()
    monkeypatch.setattr(canvas, "save", lambda path, draw, content, dates: drawn.append(content))
    for method in ("svm[C=1.0001]", "svm", "svm[C=1.0002]"):
        write("e.toml", text.replace("svm", method))
        assert night()
    ((_, _, lines),) = drawn[-2]
    assert {name: len(points) for name, (points, _) in lines.items()} == {"svm[C=1.0002]": 4}


def test_accepting_leaves_only_what_is_worth_committing_in_the_folder_that_it_names(night, cli):
    night()
    code, printed, _ = cli("nightly", "e.toml", "--accept", "A reason")
    named = Path(printed.split()[-1].removesuffix("."))
    assert code == 0
    assert {path.relative_to(named).as_posix() for path in files(named)} == {
        "accepted.jsonl",
        "e/laptop/experiment.json",
        "e/laptop/svm.json.gz",
    }


def test_each_seed_pretrains_for_itself_whatever_the_profile_says(inline):
    text = "datasets = ['wine']\nmethods = ['tests.plugins:Spy']\nreferences = []"
    with pytest.raises(InputError, match="no baseline"):
        nightly.run(Request(write("e.toml", text), seeds=3, subsets=1), REPORTS, None)
    assert len(stored("latest").cells[0].repeats[0].pretrainings) == 3


def test_a_night_is_kept_whole_and_costs_the_regular_results_no_score(night, monkeypatch):
    runner.run(Request("e.toml", methods=("svm", "linear"), subsets=9))
    before = {cell.method: cell.scored for cell in stored().cells}
    monkeypatch.setattr(SVM, "fit", lambda *_: 1 / 0)
    assert not night()
    assert {cell.method: cell.scored for cell in stored().cells} == before
    (cell,) = stored("latest").cells
    assert [run.status for run in cell.runs] == ["failed"] * 6


def test_a_later_run_reuses_the_nights_results(night):
    assert not any(cell.todo for cell in runner.prepare(Request("e.toml")).plan.cells)
    assert [path.name for path in RESULTS.iterdir()] == ["e"]


def test_a_new_baseline_keeps_nothing_of_the_old_one(night):
    write("e.toml", Path("e.toml").read_text().replace("svm", "linear"))
    assert not night()
    nightly.accept("e.toml", RESULTS, REPORTS, "Another method")
    assert [cell.method for cell in stored("baseline").cells] == ["linear"]
    assert night()


def test_an_acceptance_that_is_cut_short_leaves_the_baseline(night, monkeypatch):
    before, rename = files(FOLDER / "baseline"), Path.rename

    def interrupt(source, target):
        if source.parent.name == "new":
            raise KeyboardInterrupt
        return rename(source, target)

    night()
    monkeypatch.setattr(Path, "rename", interrupt)
    with pytest.raises(KeyboardInterrupt):
        nightly.accept("e.toml", RESULTS, REPORTS, "A reason")
    assert files(FOLDER / "baseline") == before


def test_a_users_leading_metric_is_tracked_over_repeats_and_reported_without_its_code(inline):
    write(
        "m.py",
        """
        import fewtab
        errors = fewtab.Metric(lambda y, p: (y != p).sum(), higher_is_better=False, tolerance=2)
        """,
    )
    text = "datasets = ['wine']\nmethods = ['svm']\nreferences = []\n"
    write("e.toml", f"{text}[[settings]]\nmetric = 'm.py:errors'")
    request = Request("e.toml", repeats=2, subsets=2)
    with pytest.raises(InputError, match="no baseline"):
        nightly.run(request, REPORTS, None)
    nightly.accept("e.toml", RESULTS, REPORTS, "The first")
    assert nightly.run(request, REPORTS, None).passed
    Path("m.py").unlink()
    assert "The tolerance of errors is 2." in trends.write(FOLDER, REPORTS).read_text("utf-8")
    assert [metric for _, metric, _ in history.read(FOLDER, Night)[-1].scores] == ["errors"]


def test_the_released_history_and_results_open_whole_and_are_not_rewritten(released, cli, pictures):
    before = files(RESULTS)
    assert cli("report")[0] == 0
    assert Path("reports/e.md").read_text("utf-8") == Path("report.md").read_text("utf-8")
    assert Path("reports/e-scores.png").exists() and Path("reports/e-speed.png").exists()
    assert "| svm | **0.8981 ± " in Path("reports/e/laptop.md").read_text("utf-8")
    code, printed, _ = cli("compare", "e.toml", "--baseline", FOLDER / "baseline")
    assert (code, "3 unchanged and 1 untested" in printed) == (0, True)
    assert files(RESULTS) == before


def test_a_released_night_can_be_accepted(released):
    assert (
        nightly.accept("e.toml", RESULTS, REPORTS, "Later") == history.read(FOLDER, Night)[1].time
    )
    night, baseline = (Store(root, "e", "laptop") for root in (RESULTS, FOLDER / "baseline"))
    assert snapshots.take(baseline) == snapshots.take(night)


def test_a_night_passes_against_the_released_baseline_and_adds_to_its_history(released, inline):
    before, baseline = (FOLDER / "history.jsonl").read_bytes(), files(FOLDER / "baseline")
    assert nightly.run(Request("e.toml"), REPORTS, None).passed
    assert (FOLDER / "history.jsonl").read_bytes().startswith(before)
    assert files(FOLDER / "baseline") == baseline
    *_, old, new = history.read(FOLDER, Night)
    assert new.scores == old.scores
    verdicts = {finding.measure: finding.verdict for finding in new.findings}
    assert [verdicts[name] for name in ("accuracy", "auroc", "time to fit")] == [
        "unchanged",
        "unchanged",
        "untested",
    ]
    assert [path.name for path in RESULTS.iterdir()] == ["e"]
    nightly.accept("e.toml", RESULTS, REPORTS, "In the new format")
    assert not (FOLDER / "baseline/e/laptop.json.gz").exists()
    assert stored("baseline") == stored("latest")
