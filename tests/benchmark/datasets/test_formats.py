"""One table gives one dataset, in whichever file or DataFrame it comes."""

import gzip
import os
import sys
import tempfile
import tracemalloc
from datetime import date, datetime
from pathlib import Path

import arff
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import fewtab
from fewtab import InputError
from fewtab.config import tables
from tests.benchmark.datasets.own import load
from tests.helpers import frame

ROWS = 6
WORDS = ["red", "dark blue", "Köln", "a,b", 'say "hi"', "it's", "None", "50 % off", "東京"]
DAYS = st.dates(date(1950, 1, 1), date(2090, 1, 1))
#: Each kind's values, its type in ARFF, and what a value must become.
KINDS = {
    "whole": (st.integers(-(10**9), 10**9), "INTEGER", float),
    "real": (st.integers(-(10**9), 10**9).map(lambda n: n / 1000), "REAL", float),
    "word": (st.sampled_from(WORDS), "STRING", str),
    "flag": (st.booleans(), ["True", "False"], str),
    "day": (DAYS, "STRING", lambda d: (d - date(1970, 1, 1)).days),
    "moment": (
        st.builds(lambda d, hour: datetime(d.year, d.month, d.day, hour), DAYS, st.integers(0, 23)),
        "STRING",
        lambda moment: (moment - datetime(1970, 1, 1)).total_seconds() / 86400,
    ),
    "time": (
        st.times().map(lambda t: t.replace(microsecond=0, fold=0)),
        "STRING",
        lambda t: (3600 * t.hour + 60 * t.minute + t.second) / 3600,
    ),
}
TARGETS = {"word": ["no", "yes"], "flag": [False, True], "whole": [3, 10, 2], "real": [0.5, 1, 7]}


@st.composite
def columns(draw):
    """By name, each column's kind and values."""
    table = {}
    for kind in draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=4, unique=True)):
        values = KINDS[kind][0]
        rest = st.lists(st.none() | values, min_size=ROWS - 1, max_size=ROWS - 1)
        table[kind] = kind, draw(st.permutations([draw(values), *draw(rest)]))
    kind = draw(st.sampled_from(list(TARGETS)))
    return table | {"label": (kind, (TARGETS[kind] * ROWS)[:ROWS])}


def in_every_form(table):
    arrow = pa.table({name: values for name, (_, values) in table.items()})
    plain, polars = arrow.to_pandas(), pl.from_arrow(arrow)
    yield "pyarrow", load(arrow)
    yield "polars", load(polars)
    yield "lazy polars", load(polars.lazy())
    yield "pandas", load(plain)
    yield "nullable pandas", load(plain.convert_dtypes())
    yield "pandas on Arrow", load(arrow.to_pandas(types_mapper=pd.ArrowDtype))
    yield "CSV by pandas", load(plain.to_csv(index=False))
    yield "CSV by polars", load(polars.write_csv())
    parquet.write_table(arrow, "t.parquet")
    yield "Parquet", load(None, "t.parquet")
    polars.write_excel("t.xlsx")
    yield "Excel", load(None, "t.xlsx")
    attributes = [(name, KINDS[kind][1]) for name, (kind, _) in table.items()]
    rows = [[v if v is None else str(v) for v in row.values()] for row in arrow.to_pylist()]
    text = arff.dumps({"relation": "t", "attributes": attributes, "data": rows})
    yield "ARFF", load(text, "t.arff")


@settings(max_examples=12)
@given(columns())
def test_every_format_gives_the_same_typed_table(table):
    datasets = dict(in_every_form(table))
    first = datasets["pyarrow"]
    assert [form for form, dataset in datasets.items() if dataset.key != first.key] == []
    for name, column in first.features.items():
        kind, values = table[name]
        expected = [None if value is None else KINDS[kind][2](value) for value in values]
        assert [None if pd.isna(value) else value for value in column] == expected


def test_a_run_takes_any_kind_of_dataframe(inline):
    options = {"target": "y", "subsets": 2, "reports": None, "fresh": True}
    one, other = (
        fewtab.run("fewshot", kind(frame()), "svm", upstream=kind(frame(seed=1)), **options)
        for kind in (pd.DataFrame, pl.from_pandas)
    )
    assert one["value"].tolist() == other["value"].tolist()


def test_reading_needs_no_temporary_folder(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "absent")
    assert load("x,label\n1,a\n2,b\n").features["x"].tolist() == [1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
@pytest.mark.parametrize("kind", ["csv", "parquet", "xlsx"])
def test_a_file_name_that_is_not_utf_8(inline, kind):
    getattr(frame(), f"to_{kind.replace('xlsx', 'excel')}")(f"t.{kind}", index=False)
    path = Path(f"t.{kind}").rename(os.fsdecode(b"caf\xe9.") + kind)
    runs = fewtab.run("fewshot", str(path), "svm", target="y", subsets=2, reports=None)
    assert set(runs["dataset"]) == {rf"caf\xe9.{kind}:y"}


@pytest.mark.parametrize(
    ("line", "limit"),
    [(b"x" * 999 + b"\n", "bytes"), (b"1,a\n", "rows"), (b"1," * 499 + b"a\n", "values")],
    ids=["bytes", "rows", "values"],
)
def test_a_gzip_that_expands_past_a_limit_is_refused_before_it_is_held(monkeypatch, line, limit):
    monkeypatch.setitem(tables.LIMITS, limit, 10**8 if limit == "bytes" else 10**7)
    Path("t.csv.gz").write_bytes(gzip.compress(line * (10**6 // len(line))) * 110)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{limit}, the limit"):
            load(None, "t.csv.gz")
        assert tracemalloc.get_traced_memory()[1] < 2 * 10**7
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("nested", [False, True])
def test_a_small_parquet_file_that_expands_to_10_gb_is_refused(nested):
    text = pa.DictionaryArray.from_arrays(pa.repeat(0, 10**5), ["x" * 10**5])
    column = pa.ListArray.from_arrays(range(10**5 + 1), text) if nested else text
    table = pa.table({"x": column, "label": pa.repeat(1, 10**5)})
    parquet.write_table(table, "t.parquet", store_schema=False, compression="zstd")
    with pytest.raises(InputError, match="bytes, the limit"):
        load(None, "t.parquet")


def test_parquet_of_any_encoding_and_with_a_list_column_to_drop():
    table = pa.table({"x": ["ab", "ac"], "tags": [["p"], []], "label": ["a", "b"]})
    encodings = {"x": "DELTA_BYTE_ARRAY"}
    parquet.write_table(table, "t.parquet", use_dictionary=False, column_encoding=encodings)
    with pytest.raises(InputError, match=r"tags holds lists.*--drop"):
        load(None, "t.parquet")
    assert load(None, "t.parquet", drop=["tags"]).features["x"].tolist() == ["ab", "ac"]


def test_arrows_own_types_inside_pandas():
    columns = {"x": pa.array(["1", "2"]).dictionary_encode(), "pair": [{"a": 1}] * 2}
    table = pa.table(columns | {"blob": [b"\xff", b"a"], "label": ["a", "b"]})
    table = table.to_pandas(types_mapper=pd.ArrowDtype)
    table.to_parquet("t.parquet")
    for source in (table, None):
        with pytest.raises(InputError, match=r"pair holds lists.*\n.*blob holds"):
            load(source, "t.parquet")
        assert load(source, "t.parquet", drop=["pair", "blob"]).features["x"].tolist() == ["1", "2"]


def test_a_sheets_numbers_are_not_read_under_the_decimal_mark_of_its_text():
    table = pd.DataFrame({"x": [1.234, "NA"], "z": ["0,5", "1"], "label": ["a", "b"]})
    table.to_excel("t.xlsx", index=False)
    assert load(None, "t.xlsx").features.iloc[0].tolist() == [1.234, 0.5]
