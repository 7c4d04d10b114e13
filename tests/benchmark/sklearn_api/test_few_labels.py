"""Blank labels, classes that no row has, matches, and models shared between methods."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewtab import Classifier, PretrainedModel, Regressor, pretrain
from fewtab.sklearn_api.predicting import quality
from tests.helpers import frame

TABLE = frame("ncn", 3, 200)
X, CODES = TABLE.drop(columns="y"), TABLE["y"]
WORDS = CODES.map({0: "mild", 1: "none", 2: "grave"})
PLUGIN = """
import numpy as np
from fewtab import Method
from fewtab_baselines.lr_transfer import {parent}

class Counts(Method):
    reads = ("unlabelled",)
    def fit(self, train, context):
        return lambda rows: np.full(len(rows), len(context.unlabelled))

class Heir({parent}):
    reads = ("unlabelled",)
    _inherits_pretraining = True
    def fit(self, train, context):
        return lambda rows: np.eye(3)[np.full(len(rows), len(context.unlabelled) % 3)]

class Memory(Method):
    stops_early = True
    def fit(self, train, context):
        seen = {{t.numbers[i, 0]: t.y[i] for t in (train, context.validation) if t for i in range(len(t))}}
        return lambda rows: [seen.get(x, 0.0) for x in rows.numbers[:, 0]]
"""  # noqa: E501


@pytest.fixture
def plugin():
    from fewtab.plugins import registry, specs

    parent = type(registry.load(specs.parse("lr-transfer")).method).__name__
    Path("few.py").write_text(PLUGIN.format(parent=parent))


@pytest.mark.parametrize("blank", [None, np.nan, "", " ", pd.NA])
def test_blank_labels_are_unlabelled_rows(blank):
    has = X.index % 10 == 3
    y = [label if present else blank for label, present in zip(WORDS, has, strict=True)]
    expected = Classifier().fit(X[has], WORDS[has], unlabelled=X[~has]).predict_proba(X)
    np.testing.assert_array_equal(Classifier().fit(X, y).predict_proba(X), expected)


def test_a_method_gets_a_bounded_sample_of_the_unlabelled_rows(plugin, monkeypatch):
    y = X["n0"].where(X.index < 8)
    assert Regressor("few.py:Counts").fit(X, y).predict(X[:1]) == 200
    monkeypatch.setattr("fewtab.sklearn_api.estimators.MOST_UNLABELLED", 50)
    assert Regressor("few.py:Counts").fit(X, y).predict(X[:1]) == 58


@pytest.mark.parametrize(
    "method", ["carryover[steps=20,hidden=8]", "lr-transfer", "stacked-trees[n_estimators=5]"]
)
@pytest.mark.parametrize("y", [WORDS, CODES + 9, CODES > 0], ids=["words", "numbers", "booleans"])
def test_classes_that_no_row_has_come_from_the_model(method, y):
    model, classes = pretrain(method, X, y, shared=list(X)), np.unique(y)
    for present in (classes[-1:], classes[1:]):
        rows = X.index[y.isin(present)][:6]
        fitted = Classifier(model).fit(X.loc[rows], y[rows])
        assert fitted.same_target_ and fitted.classes_.tolist() == classes.tolist()
        assert (fitted.classes_[fitted.predict_proba(X).argmax(axis=1)] == fitted.predict(X)).all()
        assert np.isin(fitted.predict(X.loc[rows]), present).mean() > 0.5


@pytest.mark.parametrize("method", ["blend", "opid", "stacked-trees[n_estimators=5]"])
def test_a_saved_model_reads_the_columns_that_it_was_told_whatever_the_table_has(method):
    pretrain(method, X, WORDS, shared=["n0", "c1"]).save("m.safetensors")

    def fitted(x, **options):
        model = PretrainedModel.load("m.safetensors")
        return Classifier(model, **options).fit(x[:12], WORDS[:12])

    def scores(x, **options):
        return fitted(x, **options).decision_function(x)

    assert fitted(X).shared_ == ("n0", "c1")
    expected = scores(X.rename(columns={"n2": "new"}))
    np.testing.assert_allclose(scores(X), expected)
    np.testing.assert_allclose(scores(X.rename(columns={"n0": "a"}), match="n0=a"), expected)
    for name in ("n0", "c1"):
        rest = X.drop(columns=name)
        with pytest.warns(UserWarning, match=name):
            found = scores(rest)
        np.testing.assert_allclose(found, scores(rest.assign(**{name: np.nan})), atol=1e-6)


@pytest.mark.parametrize("recorded", [True, False])
def test_the_order_of_the_new_tables_columns_does_not_matter(recorded):
    model = pretrain("opid", X, WORDS, shared=list(X))
    model = model if recorded else replace(model, shared=None)
    one, other = (
        Classifier(model).fit(x[:12], WORDS[:12]).decision_function(x) for x in (X, X.iloc[:, ::-1])
    )
    np.testing.assert_allclose(one, other, atol=1e-6)


def test_a_method_that_must_know_the_shared_columns_is_told_some():
    with pytest.raises(ValueError, match="shared"):
        pretrain("blend", X, WORDS, shared=["absent"])


def test_one_class_is_refused_unless_the_target_is_the_models():
    model, rows = pretrain("lr-transfer", X, WORDS), WORDS == "mild"
    for estimator, y in [
        (Classifier(), WORDS),
        (Classifier(model, same_target=False), WORDS),
        (Classifier(model), WORDS.rename("other")),
        (Classifier(model), WORDS.replace("mild", "slight")),
    ]:
        with pytest.raises(ValueError, match="one class"):
            estimator.fit(X[rows], y[rows])


def test_a_match_gives_the_same_before_and_after_pretraining():
    old = X.assign(flag=(X["n0"] > 0).astype(int))
    levels = {level: f"new {level}" for level in X["c1"].dropna().unique()}
    new = pd.DataFrame({"a=b [cm]": old["n0"] * 2.54 + 1, "kind": old["c1"].map(levels)})
    match = [r"n0=a\=b [cm][scale=2.54,offset=1]", f"c1=kind[values={levels}]"]
    model, rows = pretrain("lr-transfer", old, WORDS), slice(12)
    expected = Classifier(model).fit(old[["n0", "c1"]][rows], WORDS[rows]).predict_proba(old)
    for estimator in (
        Classifier(model, match=match),
        Classifier(pretrain("lr-transfer", old, WORDS, match=match)),
    ):
        found = estimator.fit(new[rows], WORDS[rows]).predict_proba(new)
        np.testing.assert_allclose(found, expected, atol=1e-3)

    expected = Classifier(model).fit(old[["flag"]][rows], WORDS[rows]).predict_proba(old)
    new = pd.DataFrame({"high": old["flag"].map({0: "no", 1: "yes"})})
    fitted = Classifier(model, match='flag=high[values={0:"no",1:"yes"}]').fit(
        new[rows], WORDS[rows]
    )
    np.testing.assert_array_equal(fitted.predict_proba(new), expected)
    for wrong in ("n0=high[bins=[0]]", "n0=absent", "absent=high", "n0=n2"):
        with pytest.raises(ValueError, match=r"before pre-training|absent|two columns"):
            Classifier(model, match=wrong).fit(new[rows], WORDS[rows])


def test_a_saved_model_serves_only_a_method_that_inherits_its_pretraining(plugin):
    pretrain("lr-transfer", X, WORDS).save("m.safetensors")
    model = PretrainedModel.load("m.safetensors", method="few.py:Heir")
    assert set(Classifier(model).fit(X, WORDS.where(X.index < 9)).predict(X)) == {"none"}
    with pytest.raises(ValueError, match="does not share"):
        PretrainedModel.load("m.safetensors", method="carryover")


@pytest.mark.parametrize("rows", [30, 600])
def test_cross_validation_never_shows_a_row_or_its_copy_to_the_method(plugin, rows):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(np.repeat(rng.normal(size=(rows // 2, 3)), 2, axis=0), columns=[*"abc"])
    y = np.repeat(rng.uniform(1, 2, rows // 2), 2)
    problem = Regressor("few.py:Memory", group_duplicates=True)._prepare(x, y)
    errors = quality.cross_validate(problem, quality.folds_of(problem))
    assert sorted(errors.values) == sorted(y) and errors.count == rows // 2


@pytest.mark.parametrize("rows", [10, 50])
@pytest.mark.parametrize("kind", ["classes", "normal", "skewed"])
def test_the_interval_holds_the_true_score_at_least_nine_times_in_ten(rows, kind):
    rng, shape = np.random.default_rng(0), (400, rows)
    draws, truth = {
        "classes": (1.0 * (rng.random(shape) < 0.25), 0.75),
        "normal": (abs(rng.normal(size=shape)), 1),
        "skewed": (rng.exponential(size=shape), 2**0.5),
    }[kind]
    intervals = [quality.Errors(e, np.arange(rows), kind == "classes").interval() for e in draws]
    assert np.mean([low <= truth <= high for _, low, high in intervals]) > 0.87
    assert np.median([high - low for _, low, high in intervals]) < 6 * truth / rows**0.5
