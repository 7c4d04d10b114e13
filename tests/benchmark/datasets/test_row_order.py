"""A catalogue table is the same table in whatever order its rows arrive."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from fewtab.datasets import record_fingerprints
from fewtab.datasets.catalogue import files, fingerprints, row_order
from fewtab.datasets.catalogue.conforming import conform
from fewtab.datasets.catalogue.entries import Entry, catalogue
from fewtab.datasets.loading import Loader
from fewtab.datasets.user.dates import days

RNG = np.random.default_rng(0)
#: It has equal rows and missing values.
TABLE = pd.DataFrame(
    {
        "size": RNG.choice([-1.5, 0, 2, np.nan], 600),
        "colour": RNG.choice(["red", "blue", ""], 600),
        "y": RNG.integers(0, 9, 600),
    }
)
SHUFFLED = TABLE.sample(frac=1, random_state=1)


@pytest.fixture
def recorded(monkeypatch, tmp_path, data_folder):
    """Record `TABLE` as our copy of the table `toy`, and return a function that loads a copy."""

    def load(table):
        table.to_csv(data_folder / "toy.csv", index=False)
        return Loader().load("toy")

    def record(table=TABLE, **more):
        about = {"files": ["toy.csv"], "regression": True, "categorical": ["colour"]}
        entry = Entry(name="toy", title="Toy", credit="", **about, **more)
        monkeypatch.setitem(catalogue(), "toy", entry)
        known = fingerprints.recorded()
        monkeypatch.setattr(fingerprints, "PATH", tmp_path / "fingerprints.json")
        monkeypatch.setattr(row_order, "FOLDER", tmp_path)
        load(table)
        record_fingerprints.main()
        written = json.loads(fingerprints.PATH.read_text())
        assert written.items() > known.items()
        monkeypatch.setitem(known, "toy", written["toy"])
        return load

    return record


@pytest.mark.parametrize("count", [1, 2, 255, 256, 257, 5000])
def test_a_permutation_is_stored_in_nearly_the_fewest_bytes(count):
    permutation = np.random.default_rng(count).permutation(count)
    content = row_order.encode(permutation)
    assert np.array_equal(row_order.decode(content, count), permutation)
    assert len(content) <= 1.01 * math.lgamma(count + 1) / math.log(256) + 2


def test_a_shuffled_file_comes_back_in_our_order(recorded):
    load = recorded()
    ours, copy = load(TABLE), load(SHUFFLED)
    assert copy.y.tolist() == TABLE["y"].tolist() and not copy.warnings
    pd.testing.assert_frame_equal(copy.features, ours.features, check_exact=True)


def test_equal_rows_keep_their_dates(recorded):
    dated = TABLE.assign(day=pd.date_range("2020-01-01", periods=len(TABLE)))
    load = recorded(dated, drop=["day"], time=["day", "%Y-%m-%d"], target="y")
    ours = load(dated).dropped
    assert ours["day"].is_monotonic_increasing

    def reverse(days):
        return days.to_numpy()[::-1]

    # The second copy has our features and labels in our order, and differs only in its dates.
    swapped = dated.assign(day=dated.groupby([*TABLE], dropna=False)["day"].transform(reverse))
    for copy in (dated.sample(frac=1, random_state=1), swapped):
        pd.testing.assert_frame_equal(load(copy).dropped, ours)


def test_a_copy_with_another_value_keeps_its_order_and_warns(recorded):
    edited = SHUFFLED.copy()
    edited.loc[0, "size"] = 7
    copy = recorded()(edited)
    assert copy.y.tolist() == edited["y"].tolist()
    assert "other values in size" in copy.warnings[0]


def published_tables():
    """These have a fingerprint, and are not made from other files as a harmonised pair is."""
    return [e for e in catalogue().values() if e.name in fingerprints.recorded() and not e.is_pair]


def test_every_table_with_a_fingerprint_has_a_stored_order():
    assert {path.stem for path in row_order.FOLDER.iterdir()} == {
        e.name for e in published_tables()
    }


@pytest.mark.slow
def test_every_stored_order_restores_its_table(real_data):
    for entry in published_tables():
        raw = files.read(entry, files.find(entry))
        restored = conform(entry, raw.sample(frac=1, random_state=0))
        assert restored.key == fingerprints.recorded()[entry.name]["order"]
        if entry.time:
            dates = days(pd.to_datetime(raw[entry.time[0]], format=entry.time[1]))
            assert np.array_equal(restored.dropped[entry.time[0]], dates)
