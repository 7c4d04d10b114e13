"""No failure, edit, smaller run or kill takes a score away."""

import shutil
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewtab
from fewtab.config import experiment
from fewtab.execution import runner
from fewtab.results.store import Store
from fewtab.statistics.comparability import same_runs
from fewtab.utils.errors import InputError
from tests import helpers
from tests.benchmark.reporting.pages import linked
from tests.helpers import cell_of, run, scores, statuses, write

pytestmark = pytest.mark.usefixtures("inline")

PLUGIN = """
    import os
    import numpy as np
    from fewtab import Method

    class Net(Method):  # {comment}
        def fit(self, train, context):
            if str(context.seed % 3) in os.environ.get("FAILING", ""):
                raise MemoryError
            answer = np.random.default_rng([context.seed, {constant}]).dirichlet([1, 1, 1])
            return lambda rows: np.tile(answer, (len(rows), 1))
"""
NET = "alice/net.py:Net"


def plugin(folder="alice", constant=0, comment=""):
    write(f"{folder}/net.py", PLUGIN.format(constant=constant, comment=comment))


def stored_scores():
    results = Store(Path("results"), "trial", "laptop").read()
    cells = results.cells if results else []
    return {(c.key, r.id, r.scores["log_loss"]) for c in cells for r in c.runs if r.status == "ok"}


class Killed(BaseException):
    """After this nothing more reaches the disk, as after a signal that cannot be caught."""


def kill_after(patch, changes):
    """Count every renaming and deleting of a file, which is how results change."""
    left = [changes]

    def mortal(change):
        def call(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return change(*arguments, **options)

        return call

    for name in ("replace", "unlink"):
        patch.setattr(Path, name, mortal(getattr(Path, name)))


STEP = st.fixed_dictionaries(
    {
        "author": st.sampled_from(["alice", "alice", "bob"]),
        "constant": st.sampled_from([0, 0, 1, "typo", "1 1"]),
        "comment": st.sampled_from(["", "edited"]),
        "failing": st.sampled_from(["", "", "0", "012"]),
        "killed_after": st.none() | st.integers(0, 16),
        "options": st.fixed_dictionaries(
            {
                "repeats": st.integers(1, 2),
                "seeds": st.integers(1, 2),
                "subsets": st.integers(1, 3),
                "base_seed": st.sampled_from([0, 0, 1]),
                "fresh": st.booleans(),
            }
        ),
    }
)


@given(st.lists(STEP, min_size=3, max_size=7))
def test_no_sequence_of_runs_failures_edits_and_kills_loses_a_scored_run(steps):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        before = set()
        for step in steps:
            plugin(step["author"], step["constant"], step["comment"])
            with pytest.MonkeyPatch.context() as patch, suppress(Killed, InputError):
                patch.setenv("FEWTAB_CACHE", str(Path(folder, "cache")))
                patch.setenv("FAILING", step["failing"])
                patch.setattr(runner, "SECONDS_BETWEEN_SAVES", 0)
                if step["killed_after"] is not None:
                    kill_after(patch, step["killed_after"])
                shown = run(f"{step['author']}/net.py:Net", **step["options"])
                assert any(cell.scored for cell in shown.cells) == bool(stored_scores())
            after = stored_scores()
            assert after >= before
            if step["constant"] in (0, 1) and not step["failing"] and step["killed_after"] is None:
                options = step["options"]
                assert len(after) >= options["repeats"] * options["seeds"] * options["subsets"]
            before = after


def test_a_typo_leaves_the_scores_in_the_report_and_says_so(cli):
    plugin()
    before = scores(run(NET), "log_loss")
    plugin(constant="typo")
    code, _, error = cli("run", "trial.toml", "-d", "iris", "-m", NET, "--seeds", 1, "--subsets", 2)
    assert (code, "NameError" in error) == (1, True)
    assert fewtab.export("trial").query("metric == 'log_loss'")["value"].tolist() == before.tolist()
    text = linked("setup", "reports/trial/laptop.md")
    assert "The latest attempt has no score: NameError" in text


def test_a_time_limit_over_scored_cells_leaves_them_and_the_reference_rows(monkeypatch):
    before = run("svm", toml="")
    monkeypatch.setattr(helpers.InlineWorkers, "submit", lambda self, job, then: then(None))
    after = run("svm", toml="", fresh=True)
    assert (after.frame().equals(before.frame()), len(after.cells)) == (True, 4)


def test_a_smaller_run_after_an_edit_keeps_the_larger_and_both_are_shown():
    plugin()
    run(NET, seeds=3, subsets=4)
    plugin(comment="edited")
    assert statuses(run(NET)) == {"Net": ["ok"] * 12}
    plugin(constant=1)
    assert statuses(run(NET)) == {"Net": ["ok"] * 12, "Net (newer, fewer runs)": ["ok"] * 2}
    assert statuses(run(NET, seeds=3, subsets=4)) == {"Net": ["ok"] * 12}
    assert len(stored_scores()) == 24


def test_earlier_versions_are_exported_on_request_and_deleted_only_by_replace(cli):
    for constant in (0, 1):
        plugin(constant=constant)
        run(NET, toml="references = ['constant']", subsets=3)
    assert "Net (version 1)" in cli("export", "trial", "--superseded")[1]
    after = run(NET, toml="references = ['constant']", subsets=1, replace=True)
    assert (statuses(after), len(stored_scores())) == ({"Net": ["ok"], "constant": ["ok"]}, 2)


def test_replace_with_fewer_repeats_keeps_no_record_of_the_others():
    run("svm", repeats=3)
    (cell,) = run("svm", repeats=2, replace=True).cells
    assert {made.repeat for made in cell.runs} == cell.repeats.keys() == {0, 1}


def test_two_authors_classes_of_one_name_are_both_kept_in_files_of_their_own():
    plugin("alice", 0)
    plugin("bob", 1)
    alices = scores(run(NET), "log_loss")["Net"]
    files = {path: path.read_bytes() for path in Path("results/trial/laptop").iterdir()}
    both = scores(run("bob/net.py:Net"), "log_loss")
    assert both["Net"].equals(alices) and not both["Net (bob/net.py)"].equals(alices)
    assert {path: path.read_bytes() for path in files} == files
    assert len(list(Path("results/trial/laptop").iterdir())) == len(files) + 1


def test_another_base_seed_gets_a_table_of_its_own():
    plugin()
    run(NET)
    settings = [cell.setting for cell in run(NET, base_seed=7).cells]
    assert settings == ["5-shot", "5-shot, base seed 7"]


def test_a_users_file_with_a_built_in_name_changes_nothing_of_that_experiment(said):
    options = {"datasets": "iris", "methods": "svm", "subsets": 2}
    fewtab.run("tabtoken-table1", **options)
    kept = [
        *Path("results/tabtoken-table1/laptop").iterdir(),
        Path("reports/tabtoken-table1/laptop.md"),
    ]
    before = [path.read_bytes() for path in kept]
    mine = write("tabtoken-table1.toml", "title = 'Mine'")
    fewtab.run(mine, **options | {"methods": "linear"})
    assert [path.read_bytes() for path in kept] == before
    assert "Another experiment is named tabtoken-table1" in said.text
    assert "linear" in set(fewtab.export(mine)["method"]) - set(
        fewtab.export("tabtoken-table1")["method"]
    )
    assert experiment.read(experiment.locate("tabtoken-table1")).claims


def test_another_experiment_and_profile_reuse_a_stored_cell_without_the_cache(monkeypatch, said):
    first = cell_of(run("svm", subsets=3), "svm")
    monkeypatch.setenv("FEWTAB_CACHE", "another cache")
    other = write("other.toml", "references = []\n[[settings]]\nname = 'main'")
    said.clear()
    runs = fewtab.run(other, "iris", "svm", subsets=4, profile="paper", reports=None)
    assert "1 runs to make" in said.text
    assert runs.drop_duplicates("subset")["seconds"].tolist()[:3] == [r.seconds for r in first.runs]


def test_a_refit_that_scores_differently_is_kept_beside_the_stored_runs(monkeypatch, said):
    """A clone has no predictions, and its processor may round differently."""
    plugin(constant="os.processor")  # which no record of what it reads can see
    write("mine.py", "import fewtab\nhits = fewtab.Metric(lambda y, p: 1, higher_is_better=True)")
    monkeypatch.setattr("os.processor", 0, raising=False)
    larger = scores(run(NET, seeds=2), "log_loss")
    before = stored_scores()
    shutil.rmtree("cache")
    monkeypatch.setattr("os.processor", 1)
    after = run(NET, metrics=("mine.py:hits",))
    assert (before < stored_scores(), len(stored_scores())) == (True, 6)
    assert statuses(after) == {"Net": ["ok"] * 4, "Net (newer, fewer runs)": ["ok"] * 2}
    assert "scored differently" in said.text
    assert scores(run(NET, seeds=2), "log_loss").equals(larger)
    assert not scores(run(NET, seeds=2, fresh=True), "log_loss").equals(larger)


@pytest.mark.parametrize(("action", "rows"), [(shutil.copytree, 2), (shutil.move, 1)])
def test_an_edited_copy_is_another_method_and_a_moved_file_is_not(action, rows):
    plugin()
    run(NET)
    action("alice", "bob")
    run("bob/net.py:Net")
    plugin("bob", constant=1)
    assert len(run("bob/net.py:Net").cells) == rows


def test_two_authors_who_run_from_their_own_folders_are_told_apart():
    experiment = Path(write("trial.toml", "references = []")).resolve()
    results = Path("results").resolve()
    for constant, author in enumerate(["alice", "bob"]):
        plugin(author, constant)
        with chdir(author):
            options = {"seeds": 1, "subsets": 1, "results": results, "reports": None}
            fewtab.run(experiment, "iris", "net.py:Net", **options)
    assert set(fewtab.export(experiment)["method"]) == {"Net", "Net (bob/net.py)"}


def test_a_mean_over_fewer_scored_repeats_is_not_ranked():
    plugin()
    results = run(NET, "svm", repeats=3)
    net, svm, (heading,) = (
        cell_of(results, "Net"),
        cell_of(results, "svm"),
        results.settings.values(),
    )
    assert same_runs(net, svm, heading)
    net.runs = [r._replace(status="pending") if r.repeat == 1 else r for r in net.runs]
    assert not same_runs(net, svm, heading)
