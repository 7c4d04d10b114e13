"""Leaks and empty results are shown where the score is."""

from pathlib import Path

import numpy as np
import pytest

import fewtab
from fewtab.datasets.leaks.copies import table_digest
from tests.benchmark.reporting.pages import linked, row
from tests.helpers import dataset, frame

pytestmark = pytest.mark.usefixtures("inline")
NEAREST = "sklearn.neighbors:KNeighborsClassifier[n_neighbors=1]"


def report(experiment, tables, methods, seeds=1, **options):
    """The runs, and the report's first page."""
    runs = fewtab.run(experiment, tables, methods, seeds=seeds, target="y", **options)
    return runs, Path(f"reports/{experiment}/laptop.md").read_text("utf-8")


def test_a_constant_prediction_is_marked_in_its_cell_and_in_the_export():
    runs, text = report("fewshot", frame(), ["xgboost[n_estimators=3]", "svm"], shots=1, subsets=2)
    assert row(text, r"xgboost\[n_estimators=3\]")[0].endswith("(constant)")
    assert "constant" not in row(text, "SVM")[0] + row(text, "*constant*")[0]
    assert set(runs.query("message.str.contains('same prediction')")["method"]) == {
        "xgboost[n_estimators=3]"
    }


def test_one_table_under_several_names_counts_once():
    table = frame()
    reordered = table.sample(frac=1, random_state=0).iloc[:, ::-1].rename(columns={"n0": "other"})
    tables = [table, table.copy(), reordered, frame(seed=1)]
    _, text = report("supervised", tables, ["linear", "svm"], seeds=2)
    assert "table 1:y, table 2:y and table 3:y are the same table" in text
    assert "over 2 datasets" in text and "Of 2 comparisons" in text
    assert "ranks are over 2 datasets" in linked("tests", "reports/supervised/laptop.md")


def test_tables_with_the_same_columns_in_other_rows_differ():
    table = frame()
    others = [table.assign(**{name: np.roll(table[name], 1)}) for name in ("n0", "c1", "y")]
    assert len({table_digest(dataset(one)) for one in (table, *others)}) == 4


@pytest.mark.parametrize(
    ("classes", "effect"),
    [(["usual"], "AUROC and AUPRC are undefined"), (["a", "b"], "cover only the other classes")],
)
def test_a_class_that_the_test_rows_lack_is_named(classes, effect):
    table = frame().assign(y=["rare"] * 2 + classes * (398 // len(classes)))
    runs, text = report("supervised", table, "linear")
    assert "the test rows lack the class 'rare'" in text and effect in text
    shown = runs[runs["metric"] == ("auroc" if len(classes) > 1 else "accuracy")]["value"].item()
    assert f"{shown:.4f}" in row(text, "Linear")[0]
