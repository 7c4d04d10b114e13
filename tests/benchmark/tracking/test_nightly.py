import json
import shutil
from pathlib import Path

import pytest

from fewtab import InputError
from fewtab.config import experiment
from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.plugins import registry, specs
from fewtab.results import store
from fewtab.tracking import history, nightly
from fewtab.tracking.history import Acceptance, Night
from fewtab_baselines.svm import SVM
from tests.helpers import command, write

RESULTS, REPORTS, FOLDER = Path("results"), Path("reports"), Path("results/e")


@pytest.fixture
def night(inline):
    text = "datasets = ['wine']\nmethods = ['svm']\nreferences = []\n[profiles.laptop]\n"
    write("e.toml", f"{text}subsets = 6\ncalibrate = true")

    def run(ratio=4.0):
        record = {"benchmarks": [{"name": "test_cell", "extra_info": {"ratio": ratio}}]}
        return nightly.run(Request("e.toml"), REPORTS, Path(write("b.json", json.dumps(record))))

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
    assert [own.reason for own in history.read(FOLDER, Acceptance)] == [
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


def test_the_report_is_rebuilt_from_the_history_alone(night):
    night()
    before = Path("reports/e.md").read_bytes()
    shutil.rmtree(REPORTS)
    (FOLDER / "laptop.json.gz").unlink()
    assert command("report").returncode == 0
    assert Path("reports/e.md").read_bytes() == before


def test_the_nightly_experiment_has_every_method_that_needs_no_weights_and_no_download():
    plan = runner.prepare(Request("nightly"), offline=True)
    wanted = {n for n in registry.installed() if not registry.load(specs.parse(n))[0].weights}
    assert ({item.cell.method for item in plan.work}, plan.missing) == (wanted, [])
    assert not experiment.read(experiment.locate("nightly")).profiles["laptop"].shared_pretraining


def test_each_seed_pretrains_for_itself_whatever_the_profile_says(inline):
    text = "datasets = ['wine']\nmethods = ['tests.plugins:Spy']\nreferences = []"
    with pytest.raises(InputError, match="no baseline"):
        nightly.run(Request(write("e.toml", text), seeds=3, subsets=1), REPORTS, None)
    assert len(store.read(FOLDER / "laptop.json.gz").cells[0].checkpoints) == 3
