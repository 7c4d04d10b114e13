"""The text of a match, and the matches that are proposed."""

import shlex

import numpy as np
import pandas as pd
import pytest

from fewtab import InputError
from fewtab.config.matches import flag_of, parse_matches
from fewtab.config.recodings import ColumnRule
from fewtab.datasets.user.columns import Hints, type_columns
from fewtab.datasets.user.matching.profiles import profile_of
from fewtab.datasets.user.matching.proposals import propose

RNG = np.random.default_rng(0)
NORMAL, COIN = RNG.normal(size=500), RNG.random(500) < 0.4


def proposed(old, new):
    tables = (type_columns(pd.DataFrame(table), Hints()).frame for table in (old, new))
    return propose(*([profile_of(column) for _, column in table.items()] for table in tables))


@pytest.mark.parametrize("name", ["a=b", "weight [kg]", "$(rm x); 'y\"", "größe", "-x", "a[k=1]"])
def test_a_flag_survives_the_shell_and_reads_back(name):
    rule = ColumnRule(column=name, values={name: "<=50K", "x\ny": "]\\"})
    _, text = shlex.split(flag_of((name, rule)))
    assert parse_matches([text]) == {name: rule}


@pytest.mark.parametrize(
    "text",
    ["a", "=b", "a=", "a=b=c", "a=b[scale=0]", "a=b[scale=1+1]", "a=b[factor=2]", "a=b[scale=2"],
)
def test_a_faulty_match_is_refused(text):
    with pytest.raises(InputError):
        parse_matches([text])


@pytest.mark.parametrize(
    ("old", "new", "steps"),
    [
        ({"Age": 50 + 9 * NORMAL}, {"age_years": 47 + 11 * NORMAL}, {}),
        ({"height": 67 + 4 * NORMAL}, {"Height (cm)": 169 + 9 * NORMAL}, {"scale": 2.54}),
        ({"temp": 15 + 5 * NORMAL}, {"temp": 60 + 9 * NORMAL}, {"scale": 1.8, "offset": 32}),
        (
            {"smokes": np.where(COIN, "Y", "N")},
            {"smoker": np.where(COIN, "yes", "no")},
            {"values": {"N": "no", "Y": "yes"}},
        ),
        (
            {"sex": np.where(COIN, "F", "M")},
            {"gender": np.where(COIN, "female", "male")},
            {"values": {"F": "female", "M": "male"}},
        ),
        ({"male": COIN * 1}, {"female": ~COIN * 1}, {"values": {"0": 1, "1": 0}}),
    ],
)
def test_names_units_and_spellings_are_proposed(old, new, steps):
    assert proposed(old, new) == {min(new): ColumnRule(column=min(old), **steps)}


def test_unrelated_columns_and_settled_ones_get_no_proposal():
    old = {"age": 50 + 9 * NORMAL, "x1": NORMAL, "owner": np.where(COIN, "yes", "no")}
    new = {"AGE": 58 + 7 * NORMAL, "debt": NORMAL, "retired": np.where(COIN, "yes", "no")}
    assert proposed(old, new) == {}
