"""Users' own files: each way of saving one table gives the same dataset, or names its fault."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewtab import InputError
from fewtab.config import tables
from fewtab.datasets.leaks.columns import suspects
from tests.benchmark.datasets.own import column, load

CLEAN = "Größe,price,town,label\n1.5,1200.25,Köln,yes\n-0.25,3,Añon,no\n,7,Köln,yes\n"
GERMAN = "Größe;price;town;label\n1,5;1.200,25;Köln;yes\n-0,25;3;Añon;no\n;7;Köln;yes\n"
TABLE = pd.DataFrame(
    {
        "Größe": [1.5, -0.25, np.nan],
        "price": [1200.25, 3, 7],
        "town": ["Köln", "Añon", "Köln"],
        "label": ["yes", "no", "yes"],
    }
)


def assert_is_the_table(dataset):
    found = dataset.features.set_axis(TABLE.columns[:3], axis=1).assign(label=dataset.labels)
    pd.testing.assert_frame_equal(found.astype({"town": str, "label": str}), TABLE)


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows-1252": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).replace("no\n", "no\r"),
    "a title": "Prices, by town\n\nlabel\n" + GERMAN,
    "a padded title": "Prices,,,\nTarget,label,,\n,,,\n" + CLEAN,
    "line breaks in a title": '"Prices\nby\ntown"\n' + CLEAN.replace("price", '"price\n"'),
    "Excel's separator line": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "spaces around quotes": CLEAN.replace(",Köln,", ', "Köln" ,'),
    "letter case": CLEAN.replace("label", "LABEL").replace("price", "Price"),
    "a trailing comma": CLEAN.replace("\n", ",\n"),
    "a trailing comma below the header": CLEAN.replace("s\n", "s,\n").replace("o\n", "o,\n"),
    "row numbers": TABLE.to_csv(),
    "grouped digits": CLEAN.replace("1200.25", '"1,200.25"'),
    "words for missing": CLEAN.replace("\n,7", "\nNULL,7"),
    "a true minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("way", SAVED)
def test_text_as_people_save_it(way):
    dataset = load(SAVED[way])
    assert_is_the_table(dataset)
    assert dataset.warnings == ()


def test_other_formats():
    TABLE.set_index("Größe").to_parquet("t.parquet")
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"Notes": ["none"], "By": ["us"]}).to_excel(book, sheet_name="About")
        TABLE.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
        book.sheets["Data"].write(0, 0, "A title")
    kinds = ["real", "real", "{Köln,Añon}", "{no,yes}"]
    head = "".join(f"@attribute {n} {kind}\n" for n, kind in zip(TABLE, kinds, strict=True))
    rows = TABLE.to_csv(header=False, index=False, na_rep="?")
    assert_is_the_table(load(f"@relation t\n{head}@data\n{rows}", "t.arff"))
    assert_is_the_table(load(gzip.compress(CLEAN.encode()), "t [1].CSV.gz"))
    for name in ("t.parquet", "t.xlsx"):
        assert_is_the_table(load(None, name))


def test_two_sheets_with_the_target_need_a_choice():
    with pd.ExcelWriter("t.xlsx") as book:
        TABLE[:2].to_excel(book, sheet_name="Old")
        TABLE.to_excel(book, sheet_name="New")
    with pytest.raises(InputError, match=r"Old and New.*--sheet"):
        load(None, "t.xlsx")
    assert_is_the_table(load(None, "t.xlsx", sheet="New"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("3,Añon", "3"), "data row 2 .* fewer fields"),
        (CLEAN.replace("-0.25", "-0,25"), "data row 2 .* more fields"),
        (CLEAN.replace("-0.25,3", "-0,25,3,5"), "data row 2 .* more fields"),
        (CLEAN.replace("no\n", '"no\n'), "quote that is not closed"),
        (CLEAN.replace("-0.25", '"-0.25'), "quote that is not closed"),
        (CLEAN.replace("price", "label"), "more than one column named 'label'"),
        ("x,label\n1\n2,a\n3,b,c\n", "2 of 3 rows .*row 1 .* fewer.*row 3 .* more"),
        ('"x","label"\n"r1",1,"a"\n"r2",2,"b"\n', "put ',' before the header"),
        (CLEAN.replace("label", "lable"), "Did you mean lable"),
        (CLEAN.partition("\n")[2], "Unknown column of t 'label'"),
        (CLEAN.partition("\n")[0], "no row with a value of label"),
        ("x;label\n1.234;a\n2.500;b\n", "x can be read two ways, as in '1.234' in data row 1"),
        ('x,label\n"1,234",a\n7,b\n', "two ways.*--decimal"),
        ("x,label\n01/02/2024,a\n03/02/2024,b\n", "'01/02/2024'.*--date-order dmy"),
        ("", "no header"),
        (b"PK\x03\x04\x00\x00\x81", "not text"),
        (None, "No such file"),
    ],
)
def test_a_fault_is_named(content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.arff", "t.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(name):
    with pytest.raises(InputError, match=f"Cannot read {name}"):
        load(CLEAN, name)


@pytest.mark.parametrize(
    ("values", "options", "numbers"),
    [
        (["1.234", "2.500"], {}, [1.234, 2.5]),
        (["1.234", "2.500"], {"decimal": ","}, [1234, 2500]),
        (["1,234", "2"], {"decimal": "."}, [1234, 2]),
        (["1,234", "2"], {"decimal": ","}, [1.234, 2]),
        (["1,234", "1,000,000"], {}, [1234, 1e6]),
        (["1\u202f234,5", "1,5E-3"], {}, [1234.5, 0.0015]),
        (["$1,200.50", "-$3", "($4)"], {}, [1200.5, -3, -4]),
        (["12 %", "0,5 %"], {}, [12, 0.5]),
        ([f"{i} kg" for i in range(20)], {}, range(20)),
        (["3 kg", "4 kg"], {"numeric": ["X"]}, [3, 4]),
        (["Rs. 26.4", "Rs. 3"], {"numeric": ["x"]}, [26.4, 3]),
        (["2 kg/m2", "3 kg/m2"], {"numeric": ["x"]}, [2, 3]),
        (["1970-01-03", "1970-01-01 12:00"], {}, [2, 0.5]),
        (["1", "-", "inf"], {}, [1, np.nan, np.nan]),
    ],
)
def test_numbers(values, options, numbers):
    np.testing.assert_array_equal(column(*values, **options), list(numbers))


@pytest.mark.parametrize("values", [["1st", "2nd"], ["18-24", "25-34", "65+"], ["None", "Low"]])
def test_words_and_bands_are_categories(values):
    assert set(column(*values).cat.categories) == set(values)


def test_another_column_settles_the_decimal_mark():
    features = load("a;b;label\n1.234;0,5;x\n2.000;1;y\n").features
    assert features.to_numpy().tolist() == [[1234, 0.5], [2000, 1]]


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_any_amounts_in_any_convention_are_read_exactly(cents, marks):
    texts = [f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks)) for amount in cents]
    assert column(*texts, texts[0]).tolist() == [c / 100 for c in [*cents, cents[0]]]


@pytest.mark.parametrize(
    ("labels", "options", "task"),
    [
        (["a", "b", "c"], {}, "multiclass"),
        ([0.5, 1.5], {}, "binary"),
        ([1, 2, 3], {}, "multiclass"),
        ([1, 2, 3], {"task": "regression"}, "regression"),
        ([1, 2, 3.5], {}, "regression"),
        (["0.00", "1.00", "NA"], {"task": "classification"}, "binary"),
        (["1", "2", "3+"], {"task": "classification"}, "multiclass"),
        (range(30), {}, "regression"),
        (range(30), {"task": "classification"}, "multiclass"),
    ],
)
def test_the_task(labels, options, task):
    assert load(pd.DataFrame({"x": 1, "label": labels}), **options).target.task == task


def test_types_can_be_overridden_and_a_misspelt_override_is_refused():
    features = load(CLEAN, categorical=["PRICE"], drop=["town"]).features
    assert (list(features), features["price"].cat.categories[0]) == (["Größe", "price"], "3")
    with pytest.raises(InputError, match="Did you mean town"):
        load(CLEAN, drop=["twon"])


def test_rows_without_a_label_are_counted_and_empty_rows_are_not():
    dataset = load(CLEAN + "1,2,Bonn,\n,,,\noops,2,Bonn,?\n")
    assert_is_the_table(dataset)
    (warning,) = dataset.warnings
    assert warning.startswith("t: 2 of 5 rows have no label, and are left out. If '?' is a class")


@pytest.mark.parametrize("classes", [True, False])
def test_identifiers_and_leaks_are_found_and_good_columns_do_not(classes):
    rng = np.random.default_rng(0)
    y = (rng.random(400) < 0.1) * 1.0 if classes else rng.normal(size=400)
    table = {
        "strong": y + 0.3 * rng.normal(size=400),
        "income": rng.integers(10**6, size=400),
        "rare": rng.random(400) < 0.01,
        "row": np.arange(400),
        "userId": rng.integers(10**9, size=400),
        "name": [f"p{i}" for i in rng.permutation(400)],
        "cost": [f"kr {i % 50}" for i in range(400)],
        "copy": 3 * y + 0.01 * rng.normal(size=400),
        "word": [f"w{label:.1f}" for label in y],
        "label": y,
    }
    dataset = load(pd.DataFrame(table))
    assert dict(suspects(dataset)) == dict.fromkeys(["row", "userId", "name"], "identifier") | {
        "copy": "predictive",
        "word": "copy" if classes else "predictive",
    }
    assert any("cost" in text and "--numeric" in text for text in dataset.warnings)


@pytest.mark.parametrize("kind", tables.LIMITS)
def test_each_limit_is_named(monkeypatch, kind):
    monkeypatch.setitem(tables.LIMITS, kind, 1)
    with pytest.raises(InputError, match=f"more than 1 {kind}"):
        load(CLEAN)
