"""Experiments on users' tables, from Python."""

import re
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

import fewtab
from fewtab import statistics
from tests import plugins
from tests.helpers import frame, write

pytestmark = pytest.mark.usefixtures("inline")
SMALL = {"seeds": 1, "subsets": 4, "target": "y", "reports": None}


def test_another_name_and_way_of_saving_give_the_same_scores():
    frame().to_csv("clean.csv", index=False)
    frame().rename(columns=str.upper).to_csv("Mess.txt", sep=";", decimal=",")
    for experiment in ("fewshot", "supervised"):
        one, other = (
            fewtab.run(experiment, source, ["linear", "tests.plugins:Noise"], **SMALL)
            for source in ("clean.csv", Path("Mess.txt"))
        )
        assert set(one["dataset"]) == {"clean.csv:y"}
        assert one["value"].tolist() == other["value"].tolist()


def test_an_upstream_table_shares_columns_by_name_and_may_have_another_target():
    old = frame("ncn", classes=0, seed=1).rename(columns={"n0": "N0 ", "n2": "nOld", "y": "z"})
    plugins.SEEN.clear()
    runs = fewtab.run(
        "fewshot", frame(rows=60), "tests.plugins:Spy", upstream=old, upstream_target="z", **SMALL
    )
    (_, upstream, _), (_, train, context), (_, test, _) = plugins.SEEN[:3]
    assert (upstream.target.task, len(upstream), context.shared) == (
        "regression",
        320,
        ("n0", "c1"),
    )
    assert (len(train), len(train.columns), len(test)) == (10, 5, 30)
    assert set(runs["setting"]) == {"5-shot from upstream table:z"}
    assert set(runs.query("status != 'ok'")["method"]) == {"upstream-only"}


def test_the_report_warns_of_test_rows_seen_upstream_and_of_a_small_table():
    fewtab.run("fewshot", frame()[:30], "svm", upstream=frame(), **SMALL | {"reports": "out"})
    text = Path("out/fewshot/laptop.md").read_text("utf-8")
    for warning in ("30 of its 400 rows", "only 16 test rows", "support sets are much alike"):
        assert warning in text


def test_a_second_target_keeps_the_results_of_the_first():
    frame().to_csv("t.csv", index=False)
    for target in ("y", "n0"):
        fewtab.run("fewshot", "t.csv", "svm", **SMALL | {"target": target})
    assert set(fewtab.export("fewshot")["dataset"]) == {"t.csv:y", "t.csv:n0"}


def test_an_experiment_file_brings_its_own_table():
    write("deep/t.csv", frame().to_csv(index=False))
    text = (
        "datasets = ['mine']\n[tables.mine]\nsource = 't.csv'\ntarget = 'y'\ntitle = 'My | table'"
    )
    fewtab.run(write("deep/e.toml", text), methods="svm", subsets=2)
    assert r"My \| table ↑" in Path("reports/e/laptop.md").read_text("utf-8")


def test_other_shots_can_be_the_first_run_of_an_experiment_with_claims_and_figures():
    for name in ("tabtoken-table1", "tabtoken-table10"):
        assert len(fewtab.run(name, "wine", "svm", shots=2, subsets=2))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["fewshot"], {}, "Name some with -d"),
        (["fewshot", "a/t.csv"], {}, "--target: n0, c1"),
        (["fewshot", "wine"], {"target": "y"}, "--target is for a table of your own"),
        (["fewshot", "a/t.csv"], {"target": "y", "upstream": "b/t.csv"}, "would leak test rows"),
        (["supervised", "a/t.csv"], {"target": "y", "upstream": "wine"}, "few-shot protocol"),
        (["fewshot", "a/t.csv"], {"target": "y", "task": "ranking"}, "task: Input should be"),
        (["fewshot", "wine"], {"seed": 1}, "seed: Unexpected"),
        (["fewshot", "wine"], {"seeds": 0}, "greater than 0"),
    ],
)
def test_a_bad_call_is_refused(arguments, options, message):
    for folder in "ab":
        write(f"{folder}/t.csv", frame().to_csv(index=False))
    with pytest.raises(fewtab.InputError, match=message):
        fewtab.run(*arguments, **options)
    assert not Path("results").exists()


def test_the_statistics_work_on_a_run_and_on_a_bare_table():
    runs = fewtab.run("fewshot", "wine", ["svm", "linear"], subsets=8, reports=None)
    bare = runs.query("not reference")[["method", "subset", "metric", "value"]]
    wide = bare.query("metric == 'accuracy'").pivot(index="subset", columns="method")["value"]
    expected = stats.ttest_rel(wide["svm"], wide["linear"])
    runs.to_csv("runs.csv")
    for table in (runs, bare, pd.read_csv("runs.csv")):
        (row,) = statistics.comparisons(table, "linear").itertuples()
        assert (row.p, row.low) == pytest.approx(
            (expected.pvalue, expected.confidence_interval()[0])
        )
        means = statistics.summary(table).set_index("method")["mean"]
        assert means["svm"] == pytest.approx(wide["svm"].mean())


def test_shared_columns_and_targets_that_are_written_differently_get_a_warning():
    new = frame(classes=0).assign(n0=lambda t: 12 * t.n0, c1=lambda t: t.c1 + "?")
    old = frame(classes=0, seed=1)
    fewtab.run(
        "fewshot", new.assign(y=new.y + 50), "svm", upstream=old, **SMALL | {"reports": "out"}
    )
    text = Path("out/fewshot/laptop.md").read_text("utf-8")
    assert re.findall(r"values of (\w+) are unlike", text) == ["n0", "c1", "y"]


def test_scores_from_before_a_column_was_dropped_no_longer_count():
    frame().assign(leak=lambda t: t.y + t.n0 / 100).to_csv("t.csv", index=False)
    fewtab.run("fewshot", "t.csv", "linear", **SMALL)
    fewtab.run("fewshot", "t.csv", "svm", drop="leak", **SMALL | {"reports": "out"})
    text = Path("out/fewshot/laptop.md").read_text("utf-8")
    assert "SVM has the best mean on t.csv:y." in text
    assert re.findall(r"^\| (\w+) .*†", text, re.MULTILINE)[0] == "Linear"


def test_a_column_with_much_text_in_only_one_table_is_not_shared():
    old, new = (frame(seed=seed).round(3).astype({"n0": str}) for seed in (0, 1))
    old.loc[:100, "n0"], new.loc[:1, "n0"] = "low", "low"
    plugins.SEEN.clear()
    fewtab.run("fewshot", new, "tests.plugins:Spy", upstream=old, **SMALL)
    assert plugins.SEEN[1][2].shared == ("c1", "n2", "n3", "c4")


def test_two_files_of_one_name_are_two_datasets_and_an_edited_or_moved_file_is_one():
    def stored_as(*paths):
        runs = fewtab.run("supervised", paths, "linear", **SMALL | {"reports": "out"})
        return list(dict.fromkeys(runs["dataset"]))

    for seed, folder in enumerate(["north", "south", "east", "west"]):
        write(f"{folder}/t.csv", frame(seed=seed).to_csv(index=False))
    assert (stored_as("north/t.csv"), stored_as("south/t.csv")) == (["t.csv:y"], ["south/t.csv:y"])
    assert stored_as("east/t.csv", "west/t.csv") == ["east/t.csv:y", "west/t.csv:y"]
    write("north/t.csv", frame(seed=9).to_csv(index=False))
    assert stored_as("south/t.csv", "north/t.csv") == ["south/t.csv:y", "t.csv:y"]
    Path("north").rename("moved")
    assert stored_as("moved/t.csv") == ["t.csv:y"]
