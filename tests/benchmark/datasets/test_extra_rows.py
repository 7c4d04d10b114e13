"""Further headers and totals are left out of a user's table, and rows of data are not."""

import numpy as np
import pandas as pd
import pytest

from fewtab import InputError
from tests.benchmark.datasets.own import load

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "age": RNG.integers(20, 50, 40),
        "bmi": RNG.normal(25, 4, 40).round(1),
        "sex": ["F", "M", "M", "F"] * 10,
        "label": ["no", "yes"] * 20,
    }
)
SALES = PEOPLE.assign(label=RNG.normal(500, 100, 40).round(2))


def with_rows(table, position, *rows):
    extra = pd.DataFrame(rows, columns=table.columns, dtype=object)
    return pd.concat([table[:position].astype(object), extra, table[position:].astype(object)])


def saved(table, kind, **options):
    getattr(table, f"to_{kind.replace('xlsx', 'excel')}")(f"t.{kind}", index=False)
    return load(None, f"t.{kind}", **options)


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("table", [PEOPLE, SALES], ids=["classes", "numbers"])
@pytest.mark.parametrize(
    ("position", "rows"),
    [
        (0, [["Response"] * 4]),
        (0, [["years", "kg/m2", None, "outcome"]]),
        (0, [["How old?", "BMI?", "Sex?", "Ill?"], [f'{{"ImportId":"Q{i}"}}' for i in range(4)]]),
        (25, [["\ufeffage", "BMI", "sex", "label"]]),
    ],
    ids=["survey", "units", "two rows", "joined files"],
)
def test_a_further_header_is_left_out(table, kind, position, rows):
    dataset = saved(with_rows(table, position, *rows), kind)
    assert dataset.key == load(table).key
    (warning,) = dataset.warnings
    assert f"data row {position + 1}," in warning and "header" in warning


def test_a_second_header_is_found_among_words_alone():
    table = PEOPLE[["sex", "label"]].assign(tea=["Tea", None] * 20)
    assert load(with_rows(table, 0, ["Response", "Response", "Tea"])).key == load(table).key


@pytest.mark.parametrize(
    "row",
    [[31, 22.5, "X", "rare"], ["old", "high", "X", "yes"], [None, None, "F", "rare"]],
    ids=["rare levels", "stray values", "gaps"],
)
def test_an_unusual_first_row_of_data_stays(row):
    assert len(saved(with_rows(PEOPLE, 0, row), "csv").y) == 41


def test_a_class_may_be_called_as_its_column_is():
    table = pd.DataFrame({"fit": ["fit", "unfit", "unfit", "fit"], "label": ["label", "none"] * 2})
    assert len(load(table).y) == 4


def test_a_column_that_can_be_read_two_ways_below_a_second_header_is_not_refused():
    table = PEOPLE.assign(age=[f"0{1 + i % 9}/11/2024" for i in range(40)])
    table = with_rows(table, 0, ["Response"] * 4)
    dataset = saved(table, "csv")
    assert dataset.target.classes == ("no", "yes") and dataset.features["age"].dtype == "category"
    assert "--date-order" in dataset.warnings[1]
    assert np.ptp(saved(table, "csv", date_order="dmy").features["age"]) == 8


def summed(table, word, how="sum"):
    numbers = table[["age", "bmi", "label"]].agg(how).round(1)
    return [numbers["age"], numbers["bmi"], word, numbers["label"]]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "table",
    [
        with_rows(SALES, 40, summed(SALES, "Total")),
        with_rows(SALES, 40, summed(SALES, None)),
        with_rows(SALES, 40, summed(SALES, "Sum:"), summed(SALES, "Average", "mean")),
        with_rows(SALES, 40, ["Total", None, None, SALES["label"].sum()]),
        with_rows(SALES, 0, summed(SALES, "Total")),
        with_rows(
            with_rows(SALES, 40, summed(SALES[9:], "Subtotal"), summed(SALES, "Grand Total")),
            9,
            summed(SALES[:9], "Subtotal"),
        ),
    ],
    ids=["total", "no word", "sum and mean", "word among numbers", "at the top", "subtotals"],
)
def test_rows_that_sum_up_the_others_are_left_out(table, kind):
    dataset = saved(table, kind)
    assert dataset.key == load(SALES).key
    (warning,) = dataset.warnings
    assert "total" in warning and "left out" in warning


def test_the_sum_of_a_binary_target_is_no_third_class():
    table = PEOPLE.assign(label=[0, 1] * 20)
    assert saved(with_rows(table, 40, summed(table, None)), "csv").target.classes == ("0", "1")


def test_a_last_row_that_is_only_called_total_is_kept_with_a_warning():
    dataset = load("brand,label\nShell,1\nEsso,2.5\nTotal,2.25\n")
    assert dataset.y.tolist() == [1, 2.5, 2.25]
    assert "looks like a total ('Total'), but it is kept" in dataset.warnings[0]


def test_a_level_called_average_is_data():
    table = SALES.assign(sex=["Good", "Average"] * 20)
    dataset = load(with_rows(table, 40, summed(table[::2], "Average", "mean")))
    assert (len(dataset.y), dataset.warnings) == (41, ())


def test_a_single_event_in_the_last_rows_is_no_sum():
    assert len(load(pd.DataFrame({"x": 0, "label": [0] * 20 + [1, 1]})).y) == 22


@pytest.mark.parametrize("end", [",", ",,", ", "])
def test_a_header_that_alone_ends_in_a_delimiter(end):
    text = PEOPLE.to_csv(index=False, lineterminator="\n").replace("label", f"label{end}")
    dataset = load(text)
    assert (dataset.key, dataset.warnings) == (load(PEOPLE).key, ())
    with pytest.raises(InputError, match=r"1 of 41 rows .*data row 41 .* more fields"):
        load(text + "30,22,5,F,no\n")
    with pytest.raises(InputError, match=r"1 of 41 rows .*data row 41 .* fewer fields"):
        load(text + "30,F,no\n")
