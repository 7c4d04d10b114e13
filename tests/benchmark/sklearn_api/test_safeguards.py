"""The estimators and `pretrain` leave out what would leak, and ignore what they cannot learn."""

import numpy as np
import pandas as pd
import pytest

from fewtab import Classifier, PretrainedModel, Regressor, pretrain
from tests.helpers import TINY, frame

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TABLE = frame("ncn", rows=120)
X, Y = TABLE.drop(columns="y"), TABLE["y"]
MLP = TINY[4]


@pytest.mark.parametrize(
    ("name", "values", "rows"),
    [
        ("row", range(1, 121), 120),
        ("name", [f"p{i}q{i % 7}" for i in range(120)], 24),
        ("patientID", np.arange(120) ** 2, 10),
    ],
)
def test_an_identifier_is_left_out_unless_it_is_kept(name, values, rows):
    x, y = X.assign(**{name: values})[:rows], Y[:rows]
    with pytest.warns(UserWarning, match=f"{name} looks like an identifier. It is left out"):
        fitted = Classifier().fit(x, y)
    assert fitted.left_out_ == (name,)
    expected = Classifier().fit(X[:rows], y).predict_proba(x)
    np.testing.assert_array_equal(fitted.predict_proba(X[:rows]), expected)
    assert name in Classifier(keep=name.upper()).fit(x, y).columns_


def test_an_arrays_identifier_is_left_out_by_position():
    x = np.column_stack([np.arange(120), X[["n0", "n2"]]])
    with pytest.warns(UserWarning, match="x0 looks like an identifier"):
        fitted = Classifier().fit(x, Y)
    expected = Classifier().fit(x[:, 1:], Y).predict_proba(x[:, 1:])
    np.testing.assert_array_equal(fitted.predict_proba(x), expected)
    assert Classifier(keep=0).fit(x, Y).left_out_ == ()


def test_unlabelled_rows_show_an_identifier_that_a_few_labelled_ones_cannot():
    x = X.assign(row=range(120))
    assert Classifier().fit(x[:8], Y[:8]).left_out_ == ()
    with pytest.warns(UserWarning, match="row looks like an identifier"):
        assert Classifier().fit(x[:8], Y[:8], unlabelled=x[8:]).left_out_ == ("row",)


@pytest.mark.parametrize(("rows", "stays"), [(10, True), (49, True), (50, False)])
def test_a_copy_of_the_target_is_left_out_from_fifty_rows_on(rows, stays):
    x = X.assign(outcome=Y.map({0: "well", 1: "ill"}))
    with pytest.warns(UserWarning, match="outcome is a copy of the target"):
        assert ("outcome" in Classifier().fit(x[:rows], Y[:rows]).columns_) == stays


def test_a_rescaled_target_is_left_out_and_a_strong_predictor_stays():
    y = X["n0"] + X["n2"]
    with pytest.warns(UserWarning, match="cents is a copy"):
        assert Regressor().fit(X.assign(cents=100 * y), y).left_out_ == ("cents",)
    noise = np.random.default_rng(0).normal(0, 0.05, 120)
    with pytest.warns(UserWarning, match="close predicts the target almost perfectly"):
        assert Regressor().fit(X.assign(close=y + noise), y).left_out_ == ()


def test_not_every_column_is_left_out():
    y = 2 * X["n0"]
    assert Regressor().fit(X[["n0"]], y).score(X, y) > 0.99
    with pytest.warns(UserWarning, match="no other column would be left"):
        assert Regressor().fit(X[["n0"]].assign(id=range(120)), y).left_out_ == ()


def test_pretraining_leaves_out_what_leaks_and_fitting_drops_nothing_that_it_used():
    x = X.assign(id=range(120), outcome=1 - Y)
    with pytest.warns(UserWarning, match="It is left out"):
        assert list(pretrain("lr-transfer", x, Y).columns) == list(X)
    model = pretrain("lr-transfer", x, Y, keep=["id", "outcome"])
    with pytest.warns(UserWarning, match="It stays, as the pre-trained model uses it"):
        assert Classifier(model).fit(x, Y).shared_ == tuple(x)


def test_unlabelled_rows_clear_a_column_whose_few_labelled_values_all_differ():
    x = X.assign(town=[f"{'ab'[i % 2]}{i % 30}" for i in range(120)])
    assert Classifier().fit(x[:24], Y[:24], unlabelled=x[24:]).left_out_ == ()


def test_a_total_and_a_second_header_are_not_learnt_from():
    y = (X["n0"] + X["n2"]).rename("y")
    total = pd.DataFrame([[X["n0"].sum(), "Total", X["n2"].sum(), y.sum()]], columns=TABLE.columns)
    table = pd.concat([X.assign(y=y), total])
    with pytest.warns(UserWarning, match="data row 121, .* looks like a total"):
        fitted = Regressor().fit(table.drop(columns="y"), table["y"])
    np.testing.assert_array_equal(fitted.predict(X), Regressor().fit(X, y).predict(X))
    table = pd.concat([pd.DataFrame([["Response"] * 4], columns=TABLE.columns), TABLE])
    with pytest.warns(UserWarning, match="looks like a header"):
        model = pretrain("lr-transfer", table.drop(columns="y"), table["y"])
    assert (model.target.classes, model.columns) == (
        ("0", "1"),
        pretrain("lr-transfer", X, Y).columns,
    )


def test_an_override_must_name_a_usable_column():
    with pytest.raises(ValueError, match="Unknown column 'n9'"):
        Classifier(keep="n9").fit(X, Y)
    with pytest.raises(ValueError, match="`time` needs dates or numbers"):
        pretrain("lr-transfer", X, Y, time="c1")


@pytest.mark.parametrize("method", ["svm", MLP])
@pytest.mark.parametrize(
    ("learnt", "given"),
    [(0, 500), ([0.3, 0.1 + 0.2] * 12, 0.4), ("cash", "card")],
    ids=["number", "up to rounding", "level"],
)
def test_a_column_that_was_constant_has_no_effect(method, learnt, given):
    x = X[:24].assign(fee=learnt)
    fitted = Regressor(method).fit(x, X["n0"][24:48])
    np.testing.assert_array_equal(fitted.predict(x.assign(fee=given)), fitted.predict(x))


def test_a_column_that_varied_only_in_unlabelled_rows_has_no_effect():
    x = X.assign(fee=np.maximum(np.arange(120) // 10 - 5, 0))
    fitted = Classifier(MLP).fit(x[:24], Y[:24], unlabelled=x[24:])
    np.testing.assert_array_equal(fitted.predict_proba(x), fitted.predict_proba(x.assign(fee=0)))


def test_a_column_that_was_constant_in_pretraining_is_new_to_the_next_table():
    pretrain("lr-transfer", X.assign(fee=[0.3, 0.3, 0.1 + 0.2] * 40, kind="a"), Y).save("model")
    x = X.assign(fee=X["n0"] ** 2, kind=X["c1"])
    fitted = Classifier(PretrainedModel.load("model")).fit(x, Y)
    assert fitted.shared_ == tuple(X)
    assert fitted.columns_["fee"].deviation == pytest.approx(x["fee"].std(ddof=0))
