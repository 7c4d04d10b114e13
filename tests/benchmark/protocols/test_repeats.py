"""Repeats, and protocols that come as plugins."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewtab
from fewtab.config.options import Request
from fewtab.planning.plan import plan
from fewtab.protocols.fewshot import FewShot
from fewtab.protocols.supervised import Supervised
from tests import plugins
from tests.benchmark.datasets.stand_in import StandIn, cross_validation
from tests.helpers import dataset, frame, run, write

pytestmark = pytest.mark.usefixtures("inline")

EXAMPLE = Path(__file__).parents[3] / "examples/grouped_split.py"


def test_a_repeat_redraws_the_rows_and_support_sets_and_only_a_random_partition():
    data = dataset(frame("n" * 9))
    for partition, column_sets in [(0, 1), (3, 1), ("random", 4)]:
        splits = [FewShot(partition=partition).split(data, repeat) for repeat in range(4)]
        assert len({tuple(split.columns) for split in splits}) == column_sets
        for rows in (lambda s: s.test, lambda s: s.upstream_rows, lambda s: s.support(0)):
            assert len({tuple(rows(split)) for split in splits}) == 4
        for split in splits:
            assert sorted(np.concatenate(list(split.rows.values()))) == list(range(400))
    assert len({tuple(Supervised().split(data, repeat).test) for repeat in range(4)}) == 4


def test_each_repeat_pretrains_for_itself_and_repeat_0_is_the_run_without_repeats():
    plugins.SEEN.clear()
    methods = "tests.plugins:Spy", "tests.plugins:Noise"
    one = run(*methods).frame()
    three = run(*methods, repeats=3).frame()
    pretrainings = [
        (table, context) for stage, table, context in plugins.SEEN if stage == "pretrain"
    ]
    assert len({context.seed for _, context in pretrainings}) == len(pretrainings) == 3
    assert len({table.numbers.tobytes() for table, _ in pretrainings}) == 3
    assert three.query("repeat == 0").reset_index(drop=True).equals(one)
    assert three.groupby("repeat")["split"].first().nunique() == 3


def test_earlier_repeats_finish_first():
    plugins.SEEN.clear()
    run("tests.plugins:Spy", repeats=2, subsets=1)
    assert [stage for stage, *_ in plugins.SEEN] == ["pretrain", "fit", "predict"] * 2


def test_the_study_profile_is_the_papers_sizes_over_repeats():
    def planned(profile):
        return plan(Request("tabtoken-table1", ("iris",), ("tabtoken",), profile=profile)).cells[0]

    study, paper = planned("study"), planned("paper")
    assert study.cell.key == paper.cell.key
    assert (study.runs[-1].id, paper.runs[-1].id) == ((9, 0, 29), (0, 9, 29))
    assert len(study.pretrainings) == 10


def test_the_example_protocol_keeps_each_group_on_one_side_and_hides_it(cli):
    """Each patient's label is a coin flip, so only a split that leaks patients beats chance."""
    assert len(EXAMPLE.read_text("utf-8").splitlines()) <= 40
    rng = np.random.default_rng(0)
    patients = pd.DataFrame(rng.normal(size=(100, 3))).add_prefix("x")
    patients = patients.assign(y=rng.integers(2, size=100), patient=np.arange(100) + 0.5)
    pd.concat([patients] * 4).to_csv("visits.csv", index=False)
    shutil.copy(EXAMPLE, ".")
    toml = "[[settings]]\nprotocol = { kind = 'grouped_split.py:Grouped', column = 'patient' }\n"
    write("e.toml", toml + "[[settings]]\nprotocol.kind = 'supervised'")
    methods = ["sklearn.tree:DecisionTreeClassifier", "mlp[epochs=1,width=2,hidden=4]"]
    unguarded = {"group": "none", "group_duplicates": False}  # or they would do the protocol's work
    runs = fewtab.run("e.toml", "visits.csv", methods, target="y", seeds=1, **unguarded)
    assert set(runs["status"]) == {"ok"}
    tree = runs.query("metric == 'accuracy' and method == 'DecisionTreeClassifier'")
    grouped, leaky = (tree[tree["setting"].str.startswith(s)] for s in ("grouped", "supervised"))
    assert grouped["repeat"].tolist() == [0, 1, 2, 3, 4]
    assert grouped["value"].mean() < 0.65 < 0.9 < leaky["value"].item()
    assert "## Grouped" in Path("reports/e/laptop.md").read_text("utf-8")
    with pytest.raises(fewtab.InputError, match="has 5 splits under grouped, too few for 6"):
        fewtab.run("e.toml", "visits.csv", "svm", target="y", repeats=6)


PROTOCOL = """
    from fewtab import Protocol, RowSplit
    class Mine(Protocol):
        def split(self, dataset, repeat):
            return {}
"""


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("RowSplit(dataset, range(100), range(90, 150))", "10 training rows are test rows too"),
        ("RowSplit(dataset, range(100), range(100, 151))", "positions below 150"),
        ("RowSplit(dataset, range(100), [])", "leaves no test rows"),
        ("RowSplit(dataset, range(100), range(100, 150))", "Two repeats of iris .* the same split"),
        ("range(100), range(100, 150)", "must return a fewtab.RowSplit"),
    ],
)
def test_a_protocol_that_would_give_a_wrong_number_is_refused(split, message):
    write("mine.py", PROTOCOL.format(split))
    with pytest.raises(fewtab.InputError, match=message):
        run("svm", toml="[[settings]]\nprotocol.kind = 'mine.py:Mine'", repeats=2)


def test_a_suites_tasks_run_on_their_official_folds(cli, monkeypatch):
    table = frame("nnn", rows=90)
    table["y"] = pd.Categorical(table["y"].map({0: "a", 1: "b"}))
    folds = cross_validation(90, folds=3)
    with StandIn() as server:
        monkeypatch.setenv("FEWTAB_OPENML_SERVER", server.url)
        server.publish(7, table, "y")
        server.publish_task(2, 7, "y", folds)
        server.publish_task(3, 7, "n0", [[(range(30, 90), range(30))]], "regression")
        server.publish_suite(9, [2, 3])
        arguments = "run", "supervised", "-m", "linear", "--seeds", 1, "--trials", 2
        code, _, error = cli(*arguments, "-d", "openml:suite:9")
    assert code == 0, error
    assert "0 runs to make" in cli(*arguments, "-d", "openml:task:2")[2]
    cli("export", "supervised", "--predictions", "out")
    predictions = pd.concat(map(pd.read_parquet, Path("out").iterdir()))
    tested = predictions.groupby(["dataset", "repeat"])["row"].agg(list).to_dict()
    official = {("openml:task:2", r): sorted(test) for r, (_, test) in enumerate(folds[0])}
    assert tested == official | {("openml:task:3", 0): list(range(30))}
