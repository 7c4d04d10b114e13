"""A catalogue table is the same table in whatever order its rows arrive."""

import hashlib
import json
import math

import numpy as np
import pandas as pd
import pytest

from fewtab.datasets import record_fingerprints
from fewtab.datasets.catalogue import files, fingerprints, row_order
from fewtab.datasets.catalogue.conforming import conform
from fewtab.datasets.catalogue.entries import Entry, catalogue
from fewtab.datasets.download.published import GITHUB
from fewtab.datasets.loading import Loader
from tests.benchmark.datasets.stand_in import StandIn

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
UNPINNED = [name for name in fingerprints.recorded() if not catalogue()[name].sha256]


@pytest.fixture
def recorded(monkeypatch, tmp_path, data_folder):
    """Record `TABLE` as our copy of the table `toy`, and return a function that loads a copy."""

    def load(table):
        table.to_csv(data_folder / "toy.csv", index=False)
        return Loader().load("toy")

    def record(**source):
        about = {"files": ["toy.csv"], "regression": True, "categorical": ["colour"]}
        entry = Entry(name="toy", title="Toy", credit="", **about, **source)
        monkeypatch.setitem(catalogue(), "toy", entry)
        monkeypatch.setattr(fingerprints, "PATH", tmp_path / "fingerprints.json")
        monkeypatch.setattr(row_order, "FOLDER", tmp_path)
        load(TABLE)
        record_fingerprints.main()
        written = json.loads(fingerprints.PATH.read_text())
        assert written.items() > fingerprints.recorded().items()
        monkeypatch.setitem(fingerprints.recorded(), "toy", written["toy"])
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


def test_a_copy_with_another_value_keeps_its_order_and_warns(recorded):
    edited = SHUFFLED.copy()
    edited.loc[0, "size"] = 7
    copy = recorded()(edited)
    assert copy.y.tolist() == edited["y"].tolist()
    assert "other values in size" in copy.warnings[0]


def test_a_shuffled_copy_of_a_pinned_file_takes_the_downloads_order(recorded, monkeypatch):
    content = TABLE.to_csv(index=False).encode()
    load = recorded(url=f"{GITHUB}/toy.csv", sha256=hashlib.sha256(content).hexdigest())
    assert not row_order.path_of("toy").exists()
    assert "another order" in load(SHUFFLED).warnings[0]
    with StandIn() as server:
        monkeypatch.setenv("FEWTAB_GITHUB_SERVER", server.url)
        server.replies["/toy.csv"] = [(200, content)]
        assert fingerprints.is_ours(load(TABLE)) and not server.asked
        assert fingerprints.is_ours(copy := load(SHUFFLED)) and not copy.warnings
        other_rows = TABLE.assign(y=SHUFFLED["y"].to_numpy())
        assert load(other_rows).y.tolist() == other_rows["y"].tolist()


def test_every_table_that_no_checksum_pins_has_a_stored_order():
    assert {path.stem for path in row_order.FOLDER.iterdir()} == set(UNPINNED)


@pytest.mark.slow
def test_every_stored_order_restores_its_table(real_data):
    for entry in map(catalogue().get, UNPINNED):
        shuffled = files.read(entry, files.find(entry)).sample(frac=1, random_state=0)
        assert conform(entry, shuffled).key == fingerprints.recorded()[entry.name]["order"]
