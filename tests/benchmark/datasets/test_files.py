import gzip

import numpy as np
import pandas as pd
import pytest

from fewtab.datasets.catalogue.entries import Entry, catalogue, lookup
from fewtab.datasets.dataset import is_categorical
from fewtab.datasets.loading import Loader
from fewtab.utils.errors import InputError

PUBLISHED = {  # rows, features, categorical features, class counts
    "eye": (10936, 26, 0, [3804, 4262, 2870]),
    "clave": (10800, 16, 16, [409, 4301, 4307, 1783]),
    "cardio": (70000, 11, 0, [35021, 34979]),
    "htru": (17898, 8, 0, [16259, 1639]),
    "elevators": (16599, 18, 0, None),
    "bank_marketing": (45211, 16, 11, [39922, 5289]),
    "1995_income": (32561, 14, 9, [24720, 7841]),
    "blastchar": (7043, 19, 17, [5174, 1869]),
    "scene": (2407, 299, 0, [1976, 431]),
    "diabetes": (253680, 21, 0, [218334, 35346]),
    "stroke": (5110, 10, 5, [4861, 249]),
    "jannis-sample": (30145, 54, 0, [607, 10365, 5304, 13869]),
    "super-sample": (4252, 81, 0, None),
    "volume-sample": (10044, 53, 0, None),
    "sylva-sample": (13086, 216, 0, [12281, 805]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_each_file_loads_with_its_published_shape_and_classes(real_data, name):
    dataset = Loader().load(name)
    categorical = sum(is_categorical(column) for _, column in dataset.features.items())
    counts = np.bincount(dataset.y).tolist() if dataset.target.classes else None
    assert (*dataset.features.shape, categorical, counts) == PUBLISHED[name]
    assert (dataset.warnings, dataset.sample) == ((), name.endswith("-sample"))


def test_blanks_and_marks_are_missing_values(real_data):
    assert Loader().load("blastchar").features["TotalCharges"].isna().sum() == 11
    assert Loader().load("stroke").features["bmi"].isna().sum() == 201
    assert "?" not in Loader().load("1995_income").features["workclass"].cat.categories


def test_a_users_own_download_is_the_same_table(real_data, tmp_path, monkeypatch):
    expected = Loader().load("htru").key
    (tmp_path / "HTRU_2.csv").write_bytes(
        gzip.decompress((real_data / "htru2.csv.gz").read_bytes())
    )
    monkeypatch.setenv("FEWTAB_DATA", str(tmp_path))
    assert Loader().load("htru").key == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: pd.concat([t[0][::-1].set_axis(t.index), t.loc[:, 1:]], axis=1), "other rows"),
        (lambda t: t[[1, 0, *range(2, 9)]], "columns are in another order (V1, V2)"),
        (lambda t: t.replace({2: {t[2][0]: "99"}}), "other values in V3"),
        (lambda t: t[:-1], "17,897 rows, not 17,898"),
    ],
)
def test_another_copy_is_usable_and_says_how_it_differs(
    real_data, tmp_path, monkeypatch, change, message
):
    original = Loader().load("htru")
    table = pd.read_csv(real_data / "htru2.csv.gz", header=None, dtype=str)
    change(table).to_csv(tmp_path / "htru2.csv", header=False, index=False)
    monkeypatch.setenv("FEWTAB_DATA", str(tmp_path))
    copy = Loader().load("htru")
    assert message in copy.warnings[0]
    assert copy.key != original.key


CLEAN = "a,b,y\n1,2.5,no\n3,,yes\n5,0,no\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\n\n"),
        CLEAN + ",,\n",
        CLEAN.replace(",,", ",N/A,"),
        CLEAN.replace(",,", ",inf,"),
        CLEAN.replace("0,no", "0,\uff4e\uff4f"),
        CLEAN.replace("5,0", '"5.0",-0'),
        CLEAN.replace("\n3", "\n  \n3"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ",") + ";;\n",
        "sep=;\nSaved on Monday\n" + CLEAN.replace(",", ";"),
    ],
)
def test_a_file_as_people_save_it_is_the_same_table(data_folder, text):
    def key(content):
        (data_folder / "brfss.csv").write_bytes(content.encode())
        return Loader().load("brfss").key

    assert key(text) == key(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "Cannot read"),
        (b"a b y\n1 2 3\n", "no header with commas"),
        (b"a,b,y\n1,2,0\n1,2\n", "data row 2 .* fewer fields"),
        (b"a;b;y\n1;2,000;0\n1;2;1\n", "column b holds '2,000'"),
        (b"a,b,y\n1,2,0\n1,two,1\n", "column b holds 'two' in data row 2"),
        (b"a,b,y\n1,2,0\n1,2,\n", "y is missing in data row 2"),
        (b"a,A,y\n1,2,0\n1,2,1\n", "more than one column named"),
        (b"a,b,y\n1,2,s\x81\0\n1,2,no\n", "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(data_folder, content, message):
    (data_folder / "brfss.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Loader().load("brfss")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_file_in_a_windows_encoding_keeps_its_letters(data_folder, encoding):
    (data_folder / "brfss.csv").write_text(CLEAN.replace("yes", "sí"), encoding)
    assert Loader().load("brfss").target.classes == ("no", "sí")


def test_points_group_the_digits_of_a_file_with_decimal_commas(data_folder):
    (data_folder / "brfss.csv").write_text("a;b;y\n2.000;0,5;no\n3;1.000,25;yes\n")
    assert Loader().load("brfss").features.to_numpy().tolist() == [[2000, 0.5], [3, 1000.25]]


def test_a_file_without_a_header_is_never_read_as_if_it_had_one(data_folder):
    (data_folder / "htru2.csv").write_text("1;2;3;4;5;6;7;8;0\n1;2;3;4;5;6;7;9;1\n" * 2)
    with pytest.raises(InputError, match="',' between"):
        Loader().load("htru")


BITS = "1 0 " * 8 + "0 0 1 0\n" + "0 1 " * 8 + "0 1 0 0 a remark\n"


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
def test_clave_may_have_any_separator(data_folder, separator):
    text = "\ufeff" + BITS.replace(" ", separator) + separator * 20
    (data_folder / "clave.txt").write_text(text, "utf-8")
    dataset = Loader().load("clave")
    assert dataset.labels.tolist() == ["2", "1"]
    assert dataset.features.astype(int).to_numpy().tolist() == [[1, 0] * 8, [0, 1] * 8]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "empty"), (BITS.encode() + b"1 0 1\n", "line 3"), (BITS.encode("utf-16"), "UTF-8")],
)
def test_a_faulty_clave_file_is_refused_with_the_cause(data_folder, content, message):
    (data_folder / "clave.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Loader().load("clave")


@pytest.fixture
def dated(data_folder, monkeypatch):
    """Return a function that loads a table which is split by time, and gives its days."""
    about = {"regression": True, "drop": ["day"], "time": ["day", "%Y-%m-%d"]}
    entry = Entry(name="toy", title="Toy", credit="", files=["toy.csv"], **about)
    monkeypatch.setitem(catalogue(), "toy", entry)

    def load(header, first, second):
        (data_folder / "toy.csv").write_text(f"{header},x,y\n{first},1,2\n{second},3,4\n")
        return Loader().load("toy").dropped["day"].tolist()

    return load


@pytest.mark.parametrize(
    "column",
    [
        ("day", "1970-01-02", "1970-01-13"),
        (" DAY ", "1970-01-02", "1970-01-13"),
        ("day", "1/2/1970", "1/13/1970"),
        ("day", "02.01.1970", "13.01.1970"),
    ],
)
def test_dates_that_a_spreadsheet_saved_again_are_the_same_days(dated, column):
    assert dated(*column) == [1, 12]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (("day", "1/2/1970", "1/3/1970"), "'1/2/1970' in data row 1"),
        (("day", "1970-01-02", "########"), "data row 2"),
        (("day", "25570", "25581"), "'25570'"),
        (("other", "1", "2"), "no column 'day'"),
    ],
)
def test_a_table_that_is_split_by_time_never_loses_its_dates(dated, column, message):
    with pytest.raises(InputError, match=message):
        dated(*column)


WAGES = "rownames,wages,sex,age,education,language\n"
WAGES += "1,9.5,Male,30,,a\n2,12,,41,16,b\n3,8,Female,25,9,a\n"


@pytest.fixture
def canada_wage(data_folder):
    old = "earnings,gender,age,region,education\n20,male,30,South,12\n25,female,40,West,14\n"
    (data_folder / "AER_CPSSW8.csv").write_text(old)

    def load(text):
        (data_folder / "carData_SLID.csv").write_text(text)
        return Loader().load("canada_wage")

    return load


@pytest.mark.parametrize(
    "text",
    [
        WAGES.replace(",,", ",NA,").replace("rownames", '""'),
        WAGES.replace(",", ";").replace(".", ","),
        WAGES.replace(",", ", "),
        WAGES.replace(",sex,", ", sex ,"),
        "".join(WAGES.splitlines(keepends=True)[i] for i in (0, 3, 1, 2)),
    ],
)
def test_a_source_that_r_or_a_spreadsheet_saved_again_gives_the_same_pair(canada_wage, text):
    assert canada_wage(text).key == canada_wage(WAGES).key


def test_a_source_without_a_column_is_refused_with_its_name(canada_wage):
    with pytest.raises(InputError, match="no column 'age'"):
        canada_wage(WAGES.replace(",age", ",years"))


def test_the_synthetic_table_follows_appendix_d2():
    dataset = Loader().load("synthetic")
    table = dataset.features.astype(str).assign(y=dataset.labels.astype(str))
    agreement = 0.8 + 0.2 / 4
    assert (table.x3 == table.x1 + "'").mean() == pytest.approx(agreement, abs=0.02)
    assert (table.x4 == table.x2 + "'").mean() == pytest.approx(agreement, abs=0.02)
    for first, second, label in [
        ("CD", "EF", "1"),
        ("AB", "GH", "2"),
        ("AB", "EF", "3"),
        ("CD", "GH", "4"),
    ]:
        rows = table[table.x1.isin([*first]) & table.x2.isin([*second])]
        assert (rows.y == label).mean() == pytest.approx(agreement, abs=0.03)
    for noise in ("x5", "x6"):
        assert np.allclose(pd.crosstab(table[noise], table.y, normalize="index"), 0.25, atol=0.05)


def test_stroke_is_recoded_as_the_survey_codes_it(real_data):
    plain, survey = (Loader().load(name).features for name in ("stroke", "stroke-survey"))
    bands = dict(zip(plain["age"], survey["Age"], strict=True))
    assert [bands[age] for age in (18, 24, 25, 29, 30, 79, 80, 82)] == [1, 1, 2, 2, 3, 12, 13, 13]
    assert survey.loc[0, ["Sex", "BMI", "Smoker"]].tolist() == [1, 36.6, 1]
    assert survey["Smoker"].isna().equals(plain["smoking_status"] == "Unknown")


def test_levels_that_differ_only_in_case_get_a_warning(data_folder):
    (data_folder / "brfss.csv").write_text(CLEAN + "7,1,Yes.\n")
    assert "y has both 'Yes.' and 'yes'" in Loader().load("brfss").warnings[0]


@pytest.mark.parametrize(("name", "test_rows"), [("super", 0), ("volume", 10_044)])
def test_a_rebuilt_copy_counts_as_complete_and_says_what_it_is(real_data, name, test_rows):
    loader = Loader(offline=True)
    full, sample = loader.load(name), loader.load(f"{name}-sample")
    assert (full.features.shape, full.sample) == (lookup(name).shape, False)
    assert full.test_rows == test_rows
    (note,) = full.warnings
    assert "rebuilt copy" in note
    if test_rows:
        assert (full.features[-test_rows:].to_numpy() == sample.features.to_numpy()).all()
