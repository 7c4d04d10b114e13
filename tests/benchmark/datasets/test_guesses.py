"""A guess about a column of a user's table may warn. It refuses no file and merges no label."""

import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest

from fewtab import InputError
from fewtab.datasets.user.upstream import spelt_as
from tests.benchmark.datasets.own import column, load, with_values


def day(year, month, number):
    return (date(year, month, number) - date(1970, 1, 1)).days


APRIL, MAY = day(2018, 4, 22), day(2018, 5, 3)


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (["4/22/2018", "5/3/2018", ""], [APRIL, MAY, np.nan]),
        (["03.05.2018", "22.04.2018"], [MAY, APRIL]),
        (["22-04-2018", "2018-05-03"], [APRIL, MAY]),
        (["2018/04/22", "2018/05/03"], [APRIL, MAY]),
        (["22 Apr 2018", "3 May 2018"], [APRIL, MAY]),
        (["22APR2018", "03MAY2018"], [APRIL, MAY]),
        (["April 22, 2018", "Thursday, May 3, 2018"], [APRIL, MAY]),
        (["4/22/2018 6:00 PM", "5/3/2018 12:00:00 AM"], [APRIL + 0.75, MAY]),
        (["22/04/2018 14:00+02:00", "03/05/2018"], [APRIL + 0.5, MAY]),
        (["20180422T060000", "20180503T000000"], [APRIL + 0.25, MAY]),
        (["01/01/2018", "02/02/2018"], [day(2018, 1, 1), day(2018, 2, 2)]),
        (["22/04/2018", "31/12/9999"], [APRIL, day(9999, 12, 31)]),
        (["10:30", "0:15:00", "", "1:45 pm"], [10.5, 0.25, np.nan, 13.75]),
    ],
)
def test_dates_and_times_that_settle_their_own_order(values, numbers):
    dataset = with_values(*values)
    np.testing.assert_array_equal(dataset.features["x"], numbers)
    assert dataset.warnings == ()


@pytest.mark.parametrize(
    ("order", "expected"), [("dmy", (2003, 2, 1)), ("mdy", (2003, 1, 2)), ("ymd", (2001, 2, 3))]
)
def test_the_date_order_can_be_given(order, expected):
    assert column("01/02/03", "04/05/06", date_order=order)[0] == day(*expected)


@pytest.mark.parametrize("values", [["22/04/18", "03/05/18"], ["22-Apr-18", "3-May-18"]])
def test_a_two_digit_year_is_taken_to_come_last_and_that_is_said(values):
    dataset = with_values(*values)
    assert dataset.features["x"].tolist() == [APRIL, MAY]
    assert "is read as 2018-04-22" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("values", "odd"),
    [
        (["113803", "A/5 21171", "373450"], "'A/5 21171' in data row 2"),
        (["5", "10²"], "'10²' in data row 2"),
        (["$5", "€6"], "'€6' in data row 2"),
        (["750-67-8428", "226-31-3081"], "'750-67-8428' in data row 1"),
        (["13/01/2024", "01/13/2024"], "'01/13/2024' in data row 2"),
        (["2024-01-31", "2024-02-31"], "'2024-02-31' in data row 2"),
        (["10:15", "31:10"], "'31:10' in data row 2"),
    ],
)
def test_a_column_that_is_only_partly_numbers_is_categories_with_a_warning(values, odd):
    dataset = with_values(*values)
    assert len(dataset.features["x"].cat.categories) == len(values)
    assert odd in dataset.warnings[0]
    assert with_values(*values, categorical=["x"]).warnings == ()
    with pytest.raises(InputError, match="leave out --numeric"):
        with_values(*values, numeric=["x"])


def test_all_problems_come_at_once_and_their_remedies_work():
    text = 'sum,day,code,label\n"1,234",01/02/2024,7,1\n5,03/02/2024,8,2\n6,04/02/2024,x9,3+\n'
    with pytest.raises(InputError) as caught:
        load(text)
    amount, when, target, code = str(caught.value).splitlines()
    assert "--decimal" in amount and "--date-order" in when and "'x9'" in code
    assert "--task classification" in target and "--drop" not in target
    dataset = load(text, decimal=".", date_order="dmy", task="classification")
    assert dataset.features.iloc[0].tolist() == [1234, day(2024, 2, 1), "7"]
    assert dataset.target.classes == ("1", "2", "3+")


@pytest.mark.parametrize("index", [["Mazda", "Fiat", "Volvo"], [0, 1, 0]])
def test_nameless_row_names_are_left_out_with_a_warning(index):
    dataset = load(pd.DataFrame({"x": [1, 2, 3], "label": list("aba")}, index).to_csv())
    assert list(dataset.features) == ["x"]
    assert "column 1 has values but no name, and is left out" in dataset.warnings[0]


def test_names_that_differ_in_case_or_not_at_all_are_all_kept():
    text = "ab,AB,x,x,label,Label\n1,2,3,4,a,5\n6,7,8,9,b,0\n"
    expected = {"ab": 1, "AB": 2, "x": 3, "x (2)": 4, "Label": 5}
    assert load(text).features.iloc[0].to_dict() == expected
    assert list(load(text, drop=["AB", "x (2)"]).features) == ["ab", "x", "Label"]
    with pytest.raises(InputError, match="could be ab or AB"):
        load(text, drop=["Ab"])


def test_dropping_the_target_is_not_ignored_in_silence(said):
    load("x,label\n1,a\n2,b\n", drop=["label"])
    assert "in spite of --drop" in said.text


@pytest.mark.parametrize("task", [None, "classification"])
@pytest.mark.parametrize(
    ("labels", "warning"),
    [
        (["AS", "EU", "NA"], "has the class 'NA'"),
        (["0", "1", "None"], "has the class 'None'"),
        (["01", "1", "2"], "has both '01' and '1'"),
        (["250.0", "250.00", "401"], "has both '250.0' and '250.00'"),
        (["TRUE", "true"], "has both 'TRUE' and 'true'"),
        (["007", "010"], None),
        (["10%", "5%"], None),
        (["m2", "m²"], None),
    ],
)
def test_labels_stay_as_they_are_written(labels, warning, task):
    dataset = load("x,label\n" + "".join(f"1,{label}\n" for label in labels), task=task)
    assert dataset.labels.tolist() == labels
    assert warning in dataset.warnings[0] if warning else dataset.warnings == ()


def test_a_word_for_missing_is_a_class_once_the_user_says_so():
    text = "x,label\n1,yes\n2,no\n3,N/A\n4,\n"
    assert "If 'N/A' is a class, give --categorical label" in load(text).warnings[0]
    assert load(text, categorical=["label"]).labels.tolist() == ["yes", "no", "N/A"]


def test_arff_as_weka_reads_it():
    text = """% A comment
        @RELATION two words
        @attribute\tgrade\tinteger [1,10]
        @attribute seen date
        @attribute 'born on' DATE "MM/dd/yyyy 'at' HH" % ambiguous without its pattern
        @attribute share{'5 %',NA}% a comment
        @attribute label {NA,Europe} % the region
        @data
        1.5,2018-04-22T06:00:00,'05/03/2018 at 12','5 %',NA % a comment
        10,?,?,NA,Europe
        3,?,?,?,?
    """
    dataset = load(text, "t.arff")
    assert dataset.features.iloc[0].tolist() == [1.5, APRIL + 0.25, MAY + 0.5, "5 %"]
    assert (dataset.features["share"][1], dataset.labels.tolist()) == ("NA", ["NA", "Europe"])
    assert dataset.warnings == ("t: 1 of 3 rows have no label, and are left out.",)


def test_an_upstream_table_is_matched_by_names_levels_and_units():
    options = {"categorical": ["zip"], "numeric": ["w"]}
    new = load("zip,b,B,w,label\n02139,1,2,1 kg,True\n10001,3,4,2 kg,False\n", **options)
    text = "ZIP,B,w,label\n2139,1,1 kg,1\n10001,3,2 kg,0\n"
    old = spelt_as(load(text, **options), new)
    assert (list(old.features), old.features["zip"][0]) == (["zip", "B", "w"], "02139")
    assert "'2139' in the column ZIP is taken for '02139'" in "".join(old.warnings)
    assert (old.target, old.y.tolist()) == (new.target, [1, 0])
    with pytest.raises(InputError, match=r"w is in 'g' .* 'kg'"):
        spelt_as(load(text.replace("kg", "g"), **options), new)


def with_labels(*labels, **options):
    return load("\n".join(["x,label", *(f"{i},{v}" for i, v in enumerate(labels))]), **options)


def test_na_beside_yes_and_no_is_no_label():
    dataset = with_labels("YES", "NO", "NA")
    assert dataset.target.classes == ("NO", "YES")
    assert "1 of 3 rows have no label" in dataset.warnings[0]


def test_infinity_among_numbered_classes_is_named():
    assert "has the class 'inf'" in with_labels("0", "1", "inf").warnings[0]


@pytest.mark.parametrize("task", [None, "classification"])
def test_classes_can_show_the_decimal_mark(task):
    dataset = load("x;label\n1.234;0,5\n2.345;1,5", task=task)
    assert dataset.features["x"].tolist() == [1234, 2345]


@pytest.mark.parametrize("odd", ["500 g", "7", "heavy"])
def test_the_value_whose_unit_differs_is_the_one_that_is_named(odd):
    dataset = with_values(*(f"{i} kg" for i in range(15)), odd)
    assert f"{odd!r} in data row 16" in dataset.warnings[0]


def test_only_spaces_after_a_closing_quote_are_stray():
    dataset = load('x,label\n"a ""b"" , c" ,a\n"d\n""e"" , f" ,"b" \n"" ,a')
    assert list(dataset.features["x"].cat.categories) == ['a "b" , c', 'd\n"e" , f']


def test_a_sheet_of_a_text_file_is_not_ignored_in_silence(caplog):
    with_values(1, 2, sheet="Data")
    assert "--sheet does not apply" in caplog.text


def test_a_file_without_a_header_is_said_to_lack_one():
    with pytest.raises(InputError, match="add a header line"):
        load("low,2,yes\nlow,3,no\nhigh,2,no\n")


def test_a_zip_of_one_table_is_that_table_and_a_zip_of_two_is_refused():
    text = "x,label\n1,a\n2,b\n3,a\n"
    with zipfile.ZipFile("t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("first.csv", text)
    assert load(None, "t.zip").key == load(text).key
    with zipfile.ZipFile("t.zip", "a") as archive:
        archive.writestr("second.csv", text)
    with pytest.raises(InputError, match="must hold one file"):
        load(None, "t.zip")
