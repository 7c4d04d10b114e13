"""Awkward tables, through every built-in method."""

import numpy as np
import pytest

from fewtab import Context
from fewtab.core.method import pretrains
from fewtab.plugins import registry, specs
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from tests.helpers import FURTHER, TINY, dataset, frame, pretrained, run, scores

BOTH = "[[settings]]\n[[settings]]\nprotocol.kind = 'supervised'"


def holes():
    table = frame("ncnncn")
    table.loc[::3, ["n2", "c4"]] = np.nan
    table.loc[1::7, "n3"] = np.inf
    table.loc[1::9, "c4"] = [f"once {i}" for i in table.index[1::9]]
    return table


TABLES = {
    "multiclass": dataset(frame(classes=3)),
    "regression": dataset(frame(classes=0), regression=True),
    "all numeric": dataset(frame("nnn")),
    "all categorical": dataset(frame("ccc")),
    "one column": dataset(frame("n")),
    "missing, infinite and new values": dataset(holes()),
    "constant and empty columns": dataset(frame("nnnncn").assign(n3=np.nan, c4=None, n5=7.0)),
    "all columns constant": dataset(frame("ncn").assign(n0=1.0, c1="a", n2=0.1)),
    "a constant target": dataset(frame().assign(y=0.3), regression=True),
}


def troubles(results):
    return {c.method: r.message for c in results.cells for r in c.runs if r.status != "ok"}


def test_the_list_here_holds_every_built_in_method():
    listed = {specs.parse(text).base for text in TINY + FURTHER} | {
        "constant",
        "upstream-only",
        "full-data",
        "full-data-blend",
    }
    assert listed == registry.installed().keys()


@pytest.mark.parametrize("name", TABLES)
def test_every_method_runs_under_both_protocols(tables, name):
    tables["iris"] = TABLES[name]
    results = run(*TINY, toml=BOTH)
    assert len(results.cells) == 2 * len(TINY) + 3
    assert troubles(results) == {}


@pytest.mark.parametrize("name", TABLES)
def test_the_further_methods_run_or_say_why_not(tables, tiny_weights, name):
    tables["iris"] = TABLES[name]
    both = name in ("multiclass", "regression")
    results = run(*FURTHER, toml=BOTH if both else "", subsets=1)
    transfer = {specs.parse(text).name for text in FURTHER[:5]}
    others = "stacked-trees", "pooled-trees", "shrunk-linear", "blend", "carryover-unlabelled"
    transfer |= {specs.parse(text).name for text in FURTHER if text.startswith(others)}
    expected = dict.fromkeys(transfer, "it needs an upstream table") if both else {}
    (stunt,) = (specs.parse(text).name for text in FURTHER if text.startswith("stunt"))
    classifies = bool(TABLES[name].target.classes)
    if both or not classifies:
        expected[stunt] = (
            "it needs unlabelled rows" if classifies else "it does not do regression tasks"
        )
    assert troubles(results) == expected
    cells = [cell for cell in results.cells if classifies or cell.method != stunt]
    assert all(cell.runs[0].status == "ok" for cell in cells if cell.setting == "5-shot")


def test_where_nothing_can_be_learnt_the_prior_is_predicted_and_recorded(tables):
    tables["iris"] = TABLES["all columns constant"]
    first = run("catboost").cells[0].runs[0]
    assert first.scores["log_loss"] == pytest.approx(np.log(2))
    assert "columns are constant, so the prior was predicted" in first.message


def test_with_no_shared_column_and_another_target_every_method_runs_or_says_why(tables):
    tables["iris"] = dataset()
    tables["wine"] = dataset(
        frame("nc", 0).rename(columns={"n0": "nA", "c1": "cB"}), regression=True
    )
    toml = "[[settings]]\nprotocol = { kind = 'fewshot', upstream = 'wine' }"
    results = run(*TINY, *FURTHER[:5], toml=toml)
    assert troubles(results) == {
        "upstream-only": "the tables share no column",
        "opid": "the tables share no column",
        "lr-transfer": "the upstream table has another target",
    }


@pytest.mark.parametrize("labels", [[1, 2], [0, 2], ["no", "yes"]])
def test_the_spelling_of_labels_changes_no_score(tables, labels):
    found = []
    for pair in ([0, 1], labels):
        tables["iris"] = dataset(frame().assign(y=pair * 200))
        found.append(scores(run(*TINY[:4], TINY[6]), "auroc"))
    assert found[0].equals(found[1])


@pytest.mark.parametrize(("unit", "shift"), [(1e6, 0), (1e-6, 0), (1, 1e6)])
def test_rmse_comes_back_in_the_targets_units(tables, unit, shift):
    found = []
    for table in (frame(classes=0), frame(classes=0).assign(y=lambda t: t.y * unit + shift)):
        tables["iris"] = dataset(table, regression=True)
        found.append(scores(run(*TINY, *FURTHER[:7], toml=""), "rmse"))
    changes = (found[1] / unit / found[0] - 1).abs().to_dict()
    for (method, *_), change in changes.items():
        # Carryover reads a positive target's distance from zero, which a shift moves.
        assert change < (0.05 if shift and method.startswith("carryover") else 0.01), method


@pytest.mark.parametrize("text", TINY + FURTHER[:7])
def test_test_rows_changed_to_1e9_change_no_fitted_model(text):
    method = registry.load(specs.parse(text)).method
    clean, table = FewShotSplit(dataset(), FewShot()), frame()
    table.loc[clean.rows["test"], ["n0", "n2", "n3"]] = 1e9
    probe, answers = clean.data("train", 0, [0]).test, []
    for split in (clean, FewShotSplit(dataset(table), FewShot())):
        data = split.data("train", 0, [0])
        predict = method.fit(
            data.trains[0], pretrained(method, split) if pretrains(method) else Context(1)
        )
        prediction = predict(data.test)
        assert np.isfinite(getattr(prediction, "scores", prediction)).all()
        answers.append(getattr(predict(probe), "scores", predict(probe)))
    assert np.array_equal(*answers)
