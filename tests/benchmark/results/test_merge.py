import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewtab
from fewtab.results import locating, merge_folders, selection
from fewtab.results.store import Store
from tests import made_up
from tests.helpers import frame, write

METHOD = """
    import numpy as np
    from fewtab import Method

    class Net(Method):
        def fit(self, train, context):
            return lambda rows: np.eye(train.target.outputs)[(rows.numbers[:, {}] > 0) * 1]
"""


@pytest.fixture
def work(inline, monkeypatch, tmp_path):
    """Someone runs the experiment `e` in a folder of their own."""

    def run(who, *methods, toml="references = []", table=None, column=0, **options):
        (tmp_path / who).mkdir(exist_ok=True)
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path / who)
            patch.setenv("FEWTAB_CACHE", str(tmp_path / who / "cache"))
            write("net.py", METHOD.format(column))
            if table is not None:
                table.to_csv("t.csv", index=False)
                options["target"] = "y"
            data, counts = "wine" if table is None else "t.csv", {"seeds": 1, "subsets": 3}
            fewtab.run(write("e.toml", toml), data, methods, reports=None, **counts | options)
        return f"{who}/results"

    return run


def stored(folder="results", name="e"):
    return Store(Path(folder), name, "laptop").read()


def all_scores(*results):
    cells = [cell for one in results for cell in one.cells]
    runs = [(cell, run) for cell in cells for run in cell.runs if run.status == "ok"]
    return {(c.address, c.key, run.id, *sorted(run.scores.items())) for c, run in runs}


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.json*")}


def test_two_peoples_methods_are_paired_as_if_one_had_run_both(work, cli):
    ann, bo = work("ann", "svm"), work("bo", "linear", toml='references = []\nlabels.linear = "L"')
    before = contents(ann) | contents(bo)
    code, out, _ = cli("merge", ann, bo, "--results", "results")
    assert code == 0
    assert out.count("3 new runs") == 2
    assert "comparable" not in out
    assert contents(ann) | contents(bo) == before
    assert all_scores(stored()) == all_scores(stored(work("cy", "svm", "linear")))
    table = fewtab.report("e", against="svm").scores()
    assert table["p"].notna().sum() == 1
    assert stored().description.labels == {"linear": "L"}


def test_a_second_merge_and_a_merge_into_itself_change_no_byte(work, cli):
    folders = work("ann", "net.py:Net"), work("bo", "net.py:Net", "svm", column=1)
    cli("merge", *folders)
    before = contents("results")
    assert cli("merge", *folders, "results")[1].count("0 new runs") == 3
    assert contents("results") == before


def test_further_repeats_join_one_cell_and_unequal_counts_are_named(work, cli):
    _, out, _ = cli("merge", work("ann", "svm", "linear"), work("bo", "svm", repeats=3))
    assert "6 new runs" in out.splitlines()[1]
    assert [len(cell.runs) for cell in stored().cells] == [3, 9]
    assert "compared on the runs in common" in out


def test_other_code_under_one_name_is_kept_named_and_not_shown_in_its_place(work, cli):
    ann, bo = work("ann", "net.py:Net"), work("bo", "net.py:Net", column=1)
    _, out, _ = cli("merge", ann, bo)
    assert "Net on wine (5-shot) has two versions" in out
    assert all_scores(stored()) == all_scores(stored(ann), stored(bo))
    assert all_scores(selection.shown(stored())) == all_scores(stored(ann))


def test_a_later_version_from_the_same_person_is_shown(work, cli):
    cli("merge", work("bo", "net.py:Net"))
    bo = work("bo", "net.py:Net", column=1)
    cli("merge", bo)
    assert all_scores(stored()) == all_scores(stored(bo))
    assert all_scores(selection.shown(stored())) == all_scores(selection.shown(stored(bo)))


def test_another_table_of_one_name_is_named_and_gets_no_test(work, cli):
    ann, bo = work("ann", "svm", table=frame()), work("bo", "linear", table=frame(seed=1))
    _, out, _ = cli("merge", ann, bo)
    assert "other data, splits or protocols, and are not compared: linear on t.csv:y." in out
    assert fewtab.report("e", against="svm").scores()["p"].isna().all()


def test_another_experiment_of_one_name_is_stored_apart(work, cli):
    ann = work("ann", "svm")
    bo = work("bo", "svm", toml='title = "Other"\nreferences = []', results="deep/er")
    _, out, _ = cli("merge", ann, bo.replace("results", "deep/er"))
    (name,) = (path.name for path in Path("results").glob("e-*"))
    assert f"stored as {name}" in out
    assert stored(name=name).description.title == "Other"
    assert len(contents("results/e")) == 2


def test_a_folder_without_results_or_a_damaged_one_stops_it_before_any_write(work, cli):
    ann, bo = work("ann", "svm"), work("bo", "linear")
    code, _, error = cli("merge", ann, "bo")
    assert (code, "bo holds no results" in error) == (2, True)
    Path(bo, "e/laptop/linear.json.gz").write_bytes(b"cut")
    code, _, error = cli("merge", ann, bo)
    assert (code, "linear.json.gz is damaged" in error) == (2, True)
    assert not Path("results").exists()


def test_format_1_is_merged_and_left_as_it_is(cli):
    shutil.copytree(
        next(Path(__file__).with_name("released").rglob("laptop.json.gz")).parent, "old/x"
    )
    (old,) = locating.find(Path("old"), None, None)
    before = contents("old")
    assert cli("merge", "old")[0] == 0
    assert all_scores(stored(name=old.experiment)) == all_scores(old) != set()
    assert contents("old") == before


def test_no_order_of_merges_loses_a_score(work):
    work("bo", "net.py:Net")
    sides = [
        stored(work("ann", "net.py:Net", "svm", subsets=2)),
        stored(work("bo", "net.py:Net", column=1, repeats=2)),
        stored(work("cy", "net.py:Net", column=99)),  # which fails
        stored(work("di", "net.py:Net", "svm", base_seed=1)),
    ]
    rounded = sides[0].model_copy(deep=True)  # as from another processor
    rounded.cells[0].runs[0].scores["accuracy"] += 0.01
    sides.append(rounded)

    @given(st.lists(st.sampled_from(sides), min_size=2, max_size=6))
    def check(order):
        merged = None
        for side in order:
            merged = merge_folders.join(merged, side).results
        assert all_scores(merged) == all_scores(*order)
        assert all(merge_folders.join(merged, side).added == 0 for side in order)

    check()


def version(runs, requested, **recipe):
    counters = {"created": requested, "requested": requested}
    return made_up.cell("m", [[0.5]] * runs, recipe=made_up.recipe(**recipe), **counters)


def rows_after_merge(ours, theirs):
    merged = merge_folders.join(made_up.results(ours), made_up.results(*theirs)).results
    assert all_scores(merged) == all_scores(made_up.results(ours, *theirs))
    assert merge_folders.join(merged, made_up.results(*theirs)).results == merged
    return [(cell.method, len(cell.runs)) for cell in selection.shown(merged).cells]


@pytest.mark.parametrize(
    "theirs",
    [
        [version(3, 1, device="cuda"), version(30, 2)],
        [version(3, 2, device="cuda"), version(30, 2)],
        [version(3, 3, device="cuda"), version(30, 2)],
        [version(30, 1)],
    ],
    ids=["larger is newer", "equal counters", "old one asked for again", "only the larger"],
)
def test_a_larger_cell_from_another_device_supersedes_the_stored_one(theirs):
    assert rows_after_merge(version(3, 5, device="cuda"), theirs) == [("m", 30)]


def test_a_smaller_cell_from_another_device_does_not_replace_the_stored_one():
    assert rows_after_merge(version(30, 1, device="cuda"), [version(3, 5)]) == [("m", 30)]


def test_a_larger_cell_of_other_code_does_not_hide_the_stored_one():
    rows = rows_after_merge(version(3, 1), [version(30, 1, code="edited")])
    assert sorted(runs for _, runs in rows) == [3, 30]
