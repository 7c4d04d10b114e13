"""A value that changes form after fitting is matched or named. It never becomes another."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fewtab import Classifier, PretrainedModel, Regressor, pretrain
from tests.helpers import TINY, frame

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
KINDS = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas]
X = frame("ncn", rows=60).drop(columns="y")
Y = pd.Series(np.arange(60) % 2, name="y")
WEIGHTS = pd.DataFrame({"x": [f"{i} kg" for i in range(20)]})


def one(*values):
    return pd.DataFrame({"x": values})


@pytest.mark.parametrize("fitted_on", KINDS)
@pytest.mark.parametrize("given", KINDS)
def test_any_kind_of_table_is_matched_by_name(fitted_on, given):
    expected = Classifier().fit(X, Y).predict_proba(X)
    fitted = Classifier().fit(fitted_on(X), Y)
    np.testing.assert_array_equal(fitted.predict_proba(given(X.iloc[:, ::-1])), expected)


def test_names_that_differ_in_case_are_not_mixed_up():
    x = pd.DataFrame({"b": [1, 2, 3, 4], "B": [0, 1, 0, 1]})
    fitted = Regressor().fit(x, [1, 2, 3, 4])
    assert fitted.predict(x[["B", "b"]]).tolist() == fitted.predict(x).tolist()
    with pytest.raises(ValueError, match="missing: B"):
        fitted.predict(x[["b"]])


@pytest.mark.parametrize(
    "y",
    [
        (Y == 1).convert_dtypes(),
        (Y == 1).astype("bool[pyarrow]"),
        (Y == 1).astype(object),
        (Y == 1).astype("category"),
        pl.Series("y", Y == 1),
        pa.chunked_array([Y == 1]),
        pl.DataFrame({"y": Y == 1}),
    ],
    ids=["nullable", "arrow", "object", "category", "polars", "pyarrow", "table"],
)
def test_a_boolean_target_of_any_type_is_the_pretrained_task(y):
    model = pretrain("lr-transfer", X, Y == 1)
    assert pretrain("lr-transfer", X, y).target.classes == ("False", "True")
    fitted = Classifier(model).fit(X, y)
    assert fitted.same_target_ and fitted.predict(X).dtype == bool


def test_classes_in_another_spelling_and_order_are_the_pretrained_ones():
    x, y = frame("nnn", 3, 90).drop(columns="y"), pd.Series([2, 10, 1] * 30, name="y")
    model = pretrain("lr-transfer", x, y)
    numbers, texts = (Classifier(model).fit(x[:6], v[:6]) for v in (y, y.astype(str)))
    assert texts.same_target_ and texts.classes_.tolist() == ["1", "10", "2"]
    assert texts.predict(x).tolist() == numbers.predict(x).astype(str).tolist()
    np.testing.assert_array_equal(texts.predict_proba(x), numbers.predict_proba(x)[:, [0, 2, 1]])
    with pytest.warns(UserWarning, match="another target .* classes"):
        assert not Classifier(pretrain(TINY[6], x, y)).fit(x[:6], y[:6] + 1).same_target_


@pytest.mark.parametrize(
    ("learnt", "given"),
    [
        (["02139", "10001"], 2139),
        (["02139", "10001"], 2139.0),
        (["1.50", "2.50"], 1.5),
        ([True, False], 1),
        (pd.Categorical(["NA", "EU"]), "NA"),
    ],
)
def test_a_level_is_found_under_another_spelling(learnt, given):
    x = pd.DataFrame({"x": learnt})
    fitted = Regressor(categorical="x").fit(x, [5, 0])
    assert fitted.predict(one(given)).tolist() == fitted.predict(x[:1]).tolist()


def test_text_that_is_matched_by_its_number_is_named():
    fitted = Regressor(categorical="x").fit(one(2139, 10001), [5, 0])
    with pytest.warns(UserWarning, match="'02139', which is taken for '2139'"):
        assert fitted.predict(one("02139")) == fitted.predict(one(2139))


@pytest.mark.parametrize(("learnt", "given"), [(["07", "007"], 7), (["Yes", "No"], "Y")])
def test_a_single_level_that_was_not_learnt_is_named(learnt, given):
    fitted = Regressor(categorical="x").fit(one(*learnt), [5, 0])
    with pytest.warns(UserWarning, match=f"x has a new level .* 1 of 100 rows, such as '{given}'"):
        fitted.predict(one(*[learnt[0]] * 99, given))


def test_a_level_in_another_letter_case_is_the_one_that_was_learnt():
    fitted = Regressor().fit(one("Yes", "No"), [5, 0])
    with pytest.warns(UserWarning, match="'YES', which is taken for 'Yes'"):
        found = fitted.predict(one("Yes", "YES", "no"))
    assert found.tolist() == fitted.predict(one("Yes", "Yes", "No")).tolist()


def test_letter_case_counts_where_the_learnt_levels_show_that_it_does():
    with pytest.warns(UserWarning, match="has both 'AA' and 'Aa'"):
        fitted = Regressor().fit(one("Aa", "AA"), [5, 0])
    with pytest.warns(UserWarning, match="has a new level"):
        assert fitted.predict(one("aa")) == fitted.predict(one("zz"))


def test_stray_values_are_missing_in_fitting_and_in_predicting():
    numbers = np.linspace(1000, 2000, 40).round(1)
    y = np.sin(numbers) + numbers / 100
    with pytest.warns(UserWarning, match="except in 1 of 40 rows"):
        fitted = Regressor().fit(one("<1000", *map(str, numbers[1:])), y)
    clean = Regressor().fit(one(np.nan, *numbers[1:]), y)
    assert fitted.predict(one("<1000")) == clean.predict(one(np.nan))
    assert clean.predict(one("#DIV/0!")) == clean.predict(one(np.nan))
    with pytest.warns(UserWarning, match="except in 1 of 10 rows, such as 'high'"):
        assert clean.predict(one("high", *numbers[:9]))[0] == clean.predict(one(np.nan))[0]


@pytest.mark.parametrize("rows", [1, 60])
def test_numbers_in_other_units_are_named(rows):
    x = X.assign(n0=50 + 10 * X["n0"])
    fitted = Classifier().fit(x, Y)
    fitted.predict(x[:rows])
    with pytest.warns(UserWarning, match="values of n0 .* Check their units"):
        fitted.predict(x[:rows].assign(n0=x["n0"] * 365))


def test_later_dates_are_in_no_other_units():
    days = pd.date_range("2024-01-01", periods=400)
    Regressor().fit(one(*days[:12]), np.arange(12) % 5).predict(one(*days[-20:]))


def test_the_units_of_pretraining_are_named_once_fitting_has_left_them():
    model = pretrain("lr-transfer", X, Y)
    other = X.assign(n0=X["n0"] * 1000)
    with pytest.warns(UserWarning, match="values of n0 are unlike"):
        fitted = Classifier(model).fit(other, Y)
    fitted.predict(other)
    with pytest.warns(UserWarning, match="values of n0 are unlike"):
        fitted.predict(X)


def test_a_unit_must_stay_the_same():
    fitted = Regressor().fit(WEIGHTS, range(20))
    assert fitted.predict(one("7kg")) == fitted.predict(WEIGHTS[7:8])
    with pytest.raises(ValueError, match="learnt in 'kg', and is now given in 'g'"):
        fitted.predict(one("500 g"))
    with pytest.warns(UserWarning, match="now given without a unit"):
        fitted.predict(one(500))


def test_a_saved_model_remembers_its_units():
    pretrain("lr-transfer", WEIGHTS, [0, 1] * 10).save("m")
    with pytest.raises(ValueError, match="learnt in 'kg', and is now given in 'lb'"):
        Classifier(PretrainedModel.load("m")).fit(one("3 lb", "9 lb"), [0, 1])


def test_dates_keep_their_order_and_do_not_turn_into_numbers():
    fitted = Regressor().fit(one("01/02/2024", "25/12/2024"), [0, 1])
    assert fitted.predict(one("03/04/2024")) == fitted.predict(one(pd.Timestamp(2024, 4, 3)))
    with pytest.raises(ValueError, match="learnt as dates, and now holds numbers"):
        fitted.predict(one(20240403))
    fitted = Regressor().fit(one("2024-02-01", "2024-12-25"), [0, 1])
    with pytest.raises(ValueError, match=r"two ways.*pandas\.to_datetime"):
        fitted.predict(one("03/04/2024"))


def test_a_decimal_mark_that_changed_is_not_applied_in_silence():
    fitted = Regressor().fit(pd.DataFrame({"a": ["1,5", "2,5"], "b": ["0,5", "9,5"]}), [0, 1])
    with pytest.raises(ValueError, match="a can be read two ways"):
        fitted.predict(pd.DataFrame({"a": ["1.250"], "b": ["0.5"]}))


@pytest.mark.parametrize(("text", "number"), [("1.234", 1234), ("1,234", 1.234)])
def test_the_decimal_mark_of_fitting_holds_for_every_column(text, number):
    x = pd.DataFrame({"x": ["1", "2", "3"], "z": ["1,5", "2,5", "3"]})
    fitted = Regressor().fit(x, [1, 2, 3])
    assert fitted.predict(one(text).assign(z="2")) == fitted.predict(one(number).assign(z=2))


def test_another_date_order_is_named():
    fitted = Regressor().fit(one("13/01/2024", "01/02/2024"), [1, 2])
    with pytest.warns(UserWarning, match="order dmy, and now fits only mdy"):
        fitted.predict(one("01/02/2024", "01/14/2024"))


def test_a_unit_in_another_letter_case_is_named_and_not_refused():
    fitted = Regressor().fit(WEIGHTS, range(20))
    with pytest.warns(UserWarning, match="given in 'KG'"):
        assert fitted.predict(one("5 KG")) == fitted.predict(one("5 kg"))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("unnamed", [lambda array: array, pd.DataFrame])
def test_after_fitting_without_names_a_table_is_matched_by_position(kind, unnamed):
    x = pd.DataFrame({"b": [1.0, 2, 3], "a": [5.0, 3, 9]})
    fitted = Regressor().fit(unnamed(x.to_numpy()), [1, 2, 3])
    with pytest.warns(UserWarning, match="matched by position"):
        assert fitted.predict(kind(x)).tolist() == fitted.predict(x.to_numpy()).tolist()
