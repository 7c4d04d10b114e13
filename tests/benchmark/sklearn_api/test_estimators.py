"""Methods as scikit-learn estimators."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from fewtab import Classifier, PretrainedModel, Regressor, pretrain
from fewtab.core.method import pretrains
from fewtab.plugins import registry, specs
from tests import plugins
from tests.helpers import FURTHER, TINY, frame

OLD, NEW = frame(seed=1).drop(columns="c4"), frame(rows=200).drop(columns="n0")
NETWORK = "tabtoken[width=8,heads=2,layers=1,fit_epochs=40,fit_learning_rate=0.02]"
SAVED = Path(__file__).with_name("model-format-1.safetensors")


def parts(table):
    return table.drop(columns="y"), table["y"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [Classifier, Regressor])
@pytest.mark.parametrize("method", ["linear", "svm", NETWORK])
def test_the_estimator_checks_of_scikit_learn(kind, method):
    outcomes = check_estimator(kind(method), on_fail=None)
    assert len(outcomes) > 40
    assert {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"} == {}


@pytest.mark.parametrize("text", [*TINY, *FURTHER, "constant", "upstream-only", "full-data"])
def test_every_method_classifies_and_regresses(tiny_weights, text):
    loaded = registry.load(specs.parse(text)).method
    transfers = pretrains(loaded)
    if "upstream" in loaded.reads:  # an estimator has a checkpoint at most
        with pytest.raises(ValueError, match="needs an upstream table"):
            Classifier(text).fit(*parts(frame()))
        return
    regressors = [(Regressor, 0)] if "regression" in loaded.tasks else []
    for kind, classes in [(Classifier, 3), *regressors]:
        old, new = frame("ncn", classes, 60, 1), frame(classes=classes, rows=30).drop(columns="n0")
        method = pretrain(text, *parts(old), shared=["c1", "n2"]) if transfers else text
        model = kind(method).fit(*parts(new[:9]))
        assert np.isfinite(model.score(*parts(new[9:])))
        if "orca" not in text:
            again = pickle.loads(pickle.dumps(model))
            assert np.array_equal(again.predict(new), model.predict(new))


def test_it_gives_what_the_same_pipeline_gives_under_the_users_own_labels():
    x, y = parts(frame("nnn", 3))
    y = y.map({0: 10, 1: 2, 2: -1})
    ours = Classifier("linear").fit(x, y)
    theirs = make_pipeline(StandardScaler(), LogisticRegression()).fit(x, y)
    assert ours.predict_proba(x) == pytest.approx(theirs.predict_proba(x), abs=1e-3)
    assert ours.predict(x).tolist() == theirs.predict(x).tolist()


def test_pretraining_helps_and_survives_cloning():
    text = "tabtoken-warm[width=16,heads=2,layers=1,epochs=10,batch_size=32]"
    model, few = pretrain(text, *parts(OLD)), [(np.arange(4), np.arange(4, 200))]
    (warm,) = cross_val_score(Classifier(model), *parts(NEW), cv=few)
    (flipped,) = cross_val_score(
        Classifier(model, {"fit_epochs": 0}), NEW.iloc[:, :-1], 1 - NEW["y"], cv=few
    )
    assert warm > 0.75 > 0.25 > flipped


def test_columns_are_found_by_name_and_keep_their_upstream_scale_and_codes():
    plugins.SEEN.clear()
    model = pretrain("tests.plugins:Spy", *parts(OLD))
    fitted = Classifier(model).fit(*parts(NEW[:6].rename(columns={"n2": " N2"})))
    assert (fitted.shared_, fitted.same_target_) == (("c1", "n2", "n3"), True)
    fitted.predict(NEW[:1].assign(n2=model.columns["n2"].mean, c1="d", c4="new").iloc[:, ::-1])
    rows = plugins.SEEN[-1][1]
    assert (rows.numbers[0, 0], rows.codes.tolist()) == (0, [[5, 1]])
    with pytest.raises(ValueError, match="missing: n3"):
        fitted.predict(NEW.drop(columns="n3"))
    with pytest.raises(ValueError, match="n3 looks numeric, but 'x'"):
        fitted.predict(NEW.assign(n3="x"))


def test_unlabelled_rows_give_the_scales():
    fitted = Classifier().fit(*parts(NEW[:6]), unlabelled=NEW[6:])
    assert fitted.columns_["n2"].mean == pytest.approx(NEW["n2"].mean())


def test_the_users_random_numbers_are_left_alone():
    np.random.seed(5)
    Classifier("tests.plugins:Noise").fit(*parts(NEW))
    assert np.random.random() == np.random.RandomState(5).random()


def test_misuse_is_named():
    with pytest.raises(ValueError, match="svm does not pre-train"):
        pretrain("svm", *parts(OLD))
    with pytest.raises(ValueError, match="needs an upstream table"):
        Classifier("lr-transfer").fit(*parts(NEW))
    with pytest.raises(ValueError, match="width was fixed by pre-training"):
        Classifier(pretrain(TINY[6], *parts(OLD)), {"width": 16}).fit(*parts(NEW))


def test_a_saved_model_gives_equal_predictions_in_another_process():
    model = pretrain(TINY[7], *parts(OLD))
    model.save("model.safetensors")
    NEW.to_parquet("new.parquet")
    program = """if True:
        import fewtab, numpy, pandas
        x = pandas.read_parquet("new.parquet")
        y, model = x.pop("y"), fewtab.PretrainedModel.load("model.safetensors")
        numpy.save("out", fewtab.Classifier(model).fit(x[:10], y[:10]).predict_proba(x))"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert np.array_equal(
        np.load("out.npy"), Classifier(model).fit(*parts(NEW[:10])).predict_proba(NEW)
    )


def test_a_model_saved_in_format_1_still_knows_its_task():
    """It is `tabtoken-warm`, pre-trained on OLD."""
    fitted = Classifier(PretrainedModel.load(SAVED), {"fit_epochs": 0}).fit(*parts(NEW[:2]))
    assert fitted.score(*parts(NEW)) > 0.75


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2, "columns": 0}, "format 2.*Upgrade"),
        ({"method": "other.py:Class"}, "not installed"),
        ({"checksum": "0"}, "damaged"),
        ({"columns": 0}, "damaged"),
        ({"layout_checksum": "0"}, "columns do not match"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(change, message):
    with safetensors.safe_open(SAVED, "numpy") as file:
        text = json.dumps(json.loads(file.metadata()["fewtab"]) | change)
    safetensors.numpy.save_file(safetensors.numpy.load_file(SAVED), "m", {"fewtab": text})
    with pytest.raises(ValueError, match=message):
        PretrainedModel.load("m")


def test_a_numeric_target_is_the_upstream_one_only_by_name_and_scale():
    x, y = parts(frame(classes=0))
    model = pretrain(TINY[6], x, y)
    assert Regressor(model).fit(x[:20], y[:20]).same_target_
    assert Regressor(model, same_target=True).fit(x[:20], y[:20].to_numpy()).same_target_
    for other in (y.to_numpy(), y + 1000):
        with pytest.warns(UserWarning, match="another target"):
            fitted = Regressor(model).fit(x[:20], other[:20])
        assert fitted.predict(x).mean() == pytest.approx(other.mean(), abs=1)


def test_predict_reads_columns_as_fit_did():
    x = pd.DataFrame({"a": ["1.200,5", "2.300,5", "8.100,5", "9.000,5"], "note": None})
    fitted = Regressor().fit(x, [1, 2, 8, 9])
    with pytest.warns(UserWarning, match="note was empty in fitting"):
        assert fitted.predict(pd.DataFrame({"a": ["8.500"], "note": ["new"]}))[0] > 7
    with pytest.warns(UserWarning, match="c1 are unlike"):
        Classifier().fit(*parts(NEW)).predict(NEW.assign(c1=NEW["c1"] + "?"))


@pytest.mark.parametrize("named", [[1], 1, [-1], np.array([1]), ["x1"], [False, True]])
def test_an_arrays_columns_can_be_named_by_position(named):
    for level in (7, "7"):
        x = np.array([[0.5, level], [1.5, 9]], object)
        assert Classifier(categorical=named).fit(x, [0, 1]).columns_["x1"] == ("7", "9")
    with pytest.raises(ValueError, match="Unknown column '2'"):
        Classifier(categorical=[2]).fit(x, [0, 1])


def test_a_grid_reaches_the_methods_parameters():
    x, y = parts(frame("nn", rows=60))
    start = Classifier("linear", {})
    search = GridSearchCV(start, {"parameters__C": [1e-6, 1]}, scoring="neg_log_loss").fit(x, y)
    assert (search.best_estimator_.parameters, start.parameters) == ({"C": 1}, {})
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(-np.log(2), abs=1e-3)
    with pytest.raises(ValueError, match="Did you mean parameters__C"):
        start.set_params(method__C=1)


@pytest.mark.parametrize("rows", [30, 60, 499, 500])
def test_a_network_learns_from_any_number_of_rows_even_of_unequal_classes(rows):
    options = {"n_clusters_per_class": 1, "weights": [0.8], "class_sep": 2, "flip_y": 0}
    x, y = make_classification(1000, 4, random_state=0, **options)
    fitted = Classifier("mlp[hidden=32]").fit(x[:rows], y[:rows])
    assert fitted.score(x[500:], y[500:]) > 0.93


def test_a_pretrained_network_learns_from_more_than_a_few_shots():
    options = {"n_clusters_per_class": 1, "weights": [0.7], "class_sep": 2, "flip_y": 0}
    x, y = make_classification(1000, 4, random_state=0, **options)
    method = "tabtoken[width=16,layers=1,epochs=40,learning_rate=0.01]"
    model = pretrain(method, x[:100], y[:100])
    for rows in (60, 499, 500):
        assert Classifier(model).fit(x[:rows], y[:rows]).score(x[500:], y[500:]) > 0.93
    asked = Classifier(model, {"fit_epochs": 10}).fit(x[:50], y[:50]).predict_proba(x)
    np.testing.assert_array_equal(Classifier(model).fit(x[:50], y[:50]).predict_proba(x), asked)
    assert Classifier(model, {"fit_epochs": 0}).fit(x[:60], y[:60]).score(x, y) < 0.8


def test_a_support_sets_schedule_is_obeyed_where_it_is_asked_for():
    fitted = Classifier("mlp[hidden=32,fit_epochs=0]").fit(*parts(NEW))
    assert np.abs(fitted.predict_proba(NEW) - 0.5).max() < 0.2
    with pytest.warns(UserWarning, match="fit_epochs has no effect from 500 rows"):
        Classifier("mlp[hidden=8,epochs=1,fit_epochs=0]").fit(*parts(frame(rows=500)))
