"""A few values that are no numbers are missing, and do not turn a column into categories."""

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from fewtab import InputError
from tests.benchmark.datasets.own import column, load, with_values

NUMBERS = [1000.5 + 7 * (i % 50) for i in range(100)]


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", " #REF! ", "#WERT!", "Err:502"])
def test_an_error_of_a_spreadsheet_is_missing_in_any_column(error):
    text = f"x,town,label\n1,{error},a\n{error},Bonn,b\n{error},Ulm,a\n4,Ulm,{error}\n"
    assert load(text).key == load(text.replace(error, "")).key
    assert "1 of 4 rows have no label" in load(text).warnings[0]


def test_an_error_cell_of_a_workbook_is_missing():
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for position, row in enumerate([["x", "label"], [1.5, "a"], [0, "b"]]):
            sheet.write_row(position, 0, row)
        sheet.write_formula(2, 0, "=1/0", None, "#DIV/0!")
    np.testing.assert_array_equal(load(None, "t.xlsx").features["x"], [1.5, np.nan])


@pytest.mark.parametrize("options", [{}, {"numeric": ["x"]}])
def test_a_few_stray_values_are_missing_and_counted(options):
    dataset = with_values(*NUMBERS, "<1000", "see note", "<1000", **options)
    np.testing.assert_array_equal(dataset.features["x"], [*NUMBERS, *[np.nan] * 3])
    (warning,) = dataset.warnings
    assert "except in 3 of 103 rows, such as '<1000' in data row 101" in warning
    assert ("--categorical" in warning) == (not options)
    assert "<1000" in column(*NUMBERS, "<1000", categorical=["x"]).cat.categories


def test_more_stray_values_need_the_option_and_very_many_are_refused():
    values = [*NUMBERS, *["<1000"] * 15]
    assert column(*values).dtype == "category"
    assert column(*values, numeric=["x"]).isna().sum() == 15
    with pytest.raises(InputError, match="too many such values"):
        column(*values, *["<1000"] * 40, numeric=["x"])


def test_an_open_band_among_a_few_numbers_stays_a_level():
    assert list(column(*[0, 1, 2] * 30, *["3+"] * 3).cat.categories) == ["0", "1", "2", "3+"]


def test_a_stray_value_among_dates_is_missing():
    days = column(*(f"{day}/01/1970" for day in range(1, 31)), "unknown")
    np.testing.assert_array_equal(days, [*range(30), np.nan])


def test_a_stray_value_does_not_put_a_sheets_numbers_under_the_decimal_mark_of_its_text():
    numbers = [1.001 + i for i in range(20)]
    table = pd.DataFrame({"x": [*np.round(numbers, 3), "<1"], "z": "0,5", "label": [*"abc"] * 7})
    table.to_excel("t.xlsx", index=False)
    np.testing.assert_allclose(load(None, "t.xlsx").features["x"], [*numbers, np.nan])


@pytest.mark.parametrize("stray", ["#DIV/0!", "none given"])
def test_a_column_that_can_then_be_read_two_ways_is_not_refused(stray):
    values = [*(f"{i % 15 + 1},250" for i in range(30)), stray]
    dataset = with_values(*values)
    assert dataset.features["x"].dtype == "category" and "--decimal" in dataset.warnings[0]
    assert column(*values, decimal=".")[0] == 1250


def test_a_mended_column_does_not_make_another_unclear():
    dataset = load('a,b,c,label\n0.5,1.234,"0,5",x\n1.5,2.345,#NUM!,y\n')
    assert dataset.features.iloc[0].tolist() == [0.5, 1.234, 0.5]


def test_rows_with_a_stray_label_are_left_out_only_on_request():
    text = "x,label\n" + "".join(f"{i % 3},{v}\n" for i, v in enumerate([*NUMBERS, "<1000"]))
    with pytest.raises(InputError, match=r"'<1000' in data row 101\. If .* --task regression"):
        load(text)
    assert load(text, task="regression").y.tolist() == NUMBERS
    assert "<1000" in load(text, task="classification").target.classes
