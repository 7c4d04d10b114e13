from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from fewtab.config.recodings import Recoding
from fewtab.datasets.dataset import Dataset, normalise
from fewtab.datasets.recoding import recoded
from fewtab.protocols.fewshot import FewShot
from fewtab.utils.errors import InputError
from tests.helpers import run

TABLE = pd.DataFrame(
    {
        "kg": [50, 0, 80, 120],
        "sex": [1, 2, 2, None],
        "grade": ["low", "high", "unknown", "low"],
        "pay": [10, 50, 51, 70],
    }
)


def changed(**recoding):
    dataset = Dataset("t", *normalise("t", TABLE, "pay", ["grade"]))
    return recoded(dataset, Recoding(**recoding))


def values(column):
    return [None if pd.isna(value) else value for value in column]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"column": "kg", "missing": [0], "scale": 2, "offset": 1}, [101, None, 161, 241]),
        ({"column": "kg", "valid": {"low": 50, "high": 80}}, [50, None, 80, None]),
        ({"column": "KG", "bins": [50, 81]}, [2, 1, 2, 3]),
        ({"column": "sex", "bins": [2], "labels": ["f", "m"]}, ["f", "m", "m", None]),
        ({"column": "sex", "values": {"1": "f", "2.0": "NA"}}, ["f", "NA", "NA", None]),
        ({"column": "sex", "type": "categorical"}, ["1", "2", "2", None]),
        ({"column": "grade", "values": {"low": "L"}}, ["L", "high", "unknown", "L"]),
        ({"column": "grade", "values": {"low": 1}, "other": 0}, [1, 0, 0, 1]),
        (
            {"column": "grade", "missing": ["unknown"], "values": {"low": 1, "high": 9}},
            [1, 9, None, 1],
        ),
    ],
)
def test_a_rule_makes_a_column_in_the_place_of_its_source(rule, expected):
    dataset = changed(columns={"new": rule})
    assert values(dataset.features["new"]) == expected
    assert list(dataset.features).index("new") == list(TABLE).index(rule["column"].lower())
    assert (dataset.features.shape, dataset.warnings) == ((4, 3), ())


def test_rows_are_filtered_by_their_old_values_and_the_target_can_become_classes():
    dataset = changed(
        rows={"kg": {"low": 1}, "grade": ["low"]},
        columns={
            "rich": {"column": "pay", "bins": [51], "labels": ["no", "yes"]},
            "tonnes": {"column": "kg", "keep": True, "scale": 0.001},
        },
        drop=["sex"],
    )
    assert dataset.features.to_dict("list") == {
        "kg": [50, 120],
        "tonnes": [0.05, 0.12],
        "grade": ["low", "low"],
    }
    assert list(dataset.features["grade"].cat.categories) == ["low"]
    assert (dataset.target.name, dataset.target.classes) == ("rich", ("no", "yes"))
    assert dataset.y.tolist() == [0, 1]


def test_a_misspelt_level_and_a_lost_label_are_named():
    (warning,) = changed(columns={"grade": {"values": {"Low": "L"}}}).warnings
    assert "'Low' in grade" in warning
    dataset = changed(columns={"pay": {"missing": [10]}})
    assert dataset.y.tolist() == [50, 51, 70] and "1 rows without a label" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("recoding", "message"),
    [
        ({"columns": {"a": {"column": "grad"}}}, "grade"),
        ({"columns": {"grade": {"values": {"low": 1, "high": 2}}}}, "'unknown' of grade"),
        ({"columns": {"grade": {"scale": 2}}}, "grade holds 'low'"),
        ({"columns": {"sex": {"column": "kg"}}}, "two columns named sex"),
        ({"columns": {"leak": {"column": "pay", "keep": True}}}, "neither dropped nor copied"),
        ({"drop": ["pay"]}, "neither dropped nor copied"),
        ({"rows": {"kg": {"low": 500}}}, "two target values"),
        ({"test_rows": 4}, "too few"),
    ],
)
def test_a_recoding_that_cannot_hold_is_refused(recoding, message):
    with pytest.raises(InputError, match=message):
        changed(**recoding)


@pytest.mark.parametrize(
    "rule",
    [
        {"bins": [2, 1]},
        {"bins": [1], "labels": ["a"]},
        {"values": {"a": 1, "b": "x"}},
        {"values": {"a": 1}, "scale": 2},
        {"other": 1},
        {"keep": True},
    ],
)
def test_a_rule_whose_steps_disagree_is_refused(rule):
    with pytest.raises(ValidationError):
        Recoding(columns={"a": rule})


PAIR = """
datasets = ["mine"]
methods = ["linear"]
references = ["upstream-only"]
tables.old = {{ source = "old.csv", target = "sick" }}
tables.new = {{ source = "new.csv", target = "heavy" }}
profiles.laptop = {{ seeds = 1, subsets = 2 }}

[pairs.mine]
downstream.table = "new"
upstream.table = "{table}"
upstream.columns.heavy = {{ column = "sick", values = {{ 0 = "no", 1 = "yes" }} }}
upstream.columns.weight = {{ column = "mass", scale = {scale} }}
"""


@pytest.mark.parametrize("scale", [2.2046, 1])
def test_a_users_pair_is_harmonised_or_its_units_are_questioned(inline, scale):
    old, new = np.random.default_rng(0).normal(77, 16, (2, 400))
    pd.DataFrame({"mass": old, "sick": (old > 77).astype(int)}).to_csv("old.csv", index=False)
    labels = np.where(new > 77, "yes", "no")
    pd.DataFrame({"weight": new * 2.2046, "heavy": labels}).to_csv("new.csv", index=False)
    cells = run(toml=PAIR.format(table="old", scale=scale), datasets=["mine"]).cells
    (cell,) = (cell for cell in cells if cell.reference)
    assert (cell.upstream, cell.family, cell.sizes["test rows"]) == ("old", "new", 200)
    questioned = any("weight are unlike" in text and "units" in text for text in cell.warnings)
    assert questioned == (scale == 1)
    assert (cell.runs[0].scores["accuracy"] > 0.95) == (scale != 1)


def test_a_pair_of_an_unknown_table_is_refused():
    with pytest.raises(InputError, match=r"pair mine.*olds"):
        run(toml=PAIR.format(table="olds", scale=1))


def test_the_constant_of_a_pair_comes_from_the_downstream_pool():
    def table(name, level):
        frame = pd.DataFrame({"x": np.arange(100.0), "y": level + np.arange(100) % 2})
        return Dataset(name, *normalise(name, frame, "y", []))

    pair = replace(table("new", 0), upstream=table("old", 1000))
    (train,) = FewShot().split(pair, 0).data("upstream-labels", 0, [0]).trains
    assert len(train) == 50 and 0 < train.y.mean() < 1
