import errno
import hashlib
import io
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from urllib3.util import Retry

from fewtab import Weights
from fewtab.cli import fetch as fetching
from fewtab.datasets import loading
from fewtab.datasets.catalogue import entries as catalogue
from fewtab.datasets.catalogue import fingerprints
from fewtab.datasets.download import hosts, published
from fewtab.datasets.loading import Loader
from fewtab.utils import cache
from fewtab.utils.errors import InputError, Unavailable
from fewtab_baselines.xtab import XTab
from tests.benchmark.datasets.stand_in import BUSY, StandIn, as_arff

TABLE = pd.DataFrame(
    {
        "id": range(30),
        "small": np.arange(30) % 7 * 40,
        "size": np.arange(30) / 7,
        "colour": pd.Categorical(["red", "blue", "green"] * 10, ["red", "green", "blue"]),
        "y": pd.Categorical(["no", "no", "yes"] * 10, ["yes", "no"]),
    }
)


@pytest.fixture
def server(monkeypatch):
    server = StandIn()
    monkeypatch.setenv("FEWTAB_OPENML_SERVER", server.url)
    monkeypatch.setenv("FEWTAB_UCI_SERVER", server.url)
    monkeypatch.setattr(hosts, "RETRY", Retry(total=1))
    entry = catalogue.Entry(
        name="toy",
        title="Toy",
        credit="",
        files=["toy.csv"],
        openml=7,
        shape=(30, 3),
        target="y",
        classes={"no": 20, "yes": 10},
        drop=["id"],
        categorical=["colour"],
    )
    monkeypatch.setitem(catalogue.catalogue(), "toy", entry)
    yield server
    server.stop()


def no_snapshot():
    return loading.whereabouts(catalogue.lookup("toy")).startswith("downloads")


def test_a_download_is_the_same_table_as_the_file_and_then_needs_no_server(server, data_folder):
    server.publish(7, TABLE.astype({"small": "uint8"}), "y", parquet=True)
    downloaded = Loader().load("toy")
    assert "/7.arff" in server.asked and not any("bucket" in path for path in server.asked)
    server.asked.clear()
    offline = Loader().load("toy")
    assert not server.asked
    TABLE.to_csv(data_folder / "toy.csv", index=False)
    from_file = Loader().load("toy")
    pd.testing.assert_frame_equal(downloaded.features, from_file.features, check_exact=True)
    assert downloaded.key == offline.key == from_file.key


@pytest.mark.slow
def test_bank_marketing_under_openmls_names_and_labels_is_the_same_table(
    server, real_data, monkeypatch
):
    expected = Loader().load("bank_marketing").key
    table = pd.read_csv(real_data / "bank_marketing.csv.gz", sep=";")
    table.columns = [*(f"V{i}" for i in range(1, 17)), "Class"]
    table["Class"] = table["Class"].map({"no": "1", "yes": "2"}).astype("category")
    server.publish(1461, table, "Class", parquet=True)
    monkeypatch.delenv("FEWTAB_DATA")
    assert Loader().load("bank_marketing").key == expected


def test_any_id_loads_and_a_deactivated_one_warns(server):
    fields = {"row_id_attribute": "id", "ignore_attribute": "small", "status": "deactivated"}
    server.publish(8, TABLE[["y", "id", "small", "size", "colour"]], "y", **fields)
    dataset = Loader().load("openml:8")
    assert (list(dataset.features), dataset.target.classes) == (["size", "colour"], ("no", "yes"))
    assert "deactivated" in dataset.warnings[0]


def test_a_snapshot_that_fewtab_0_1_took_still_loads():
    table = TABLE.drop(columns="id")
    table.attrs = {"has_target": True, "warnings": ["OpenML has deactivated dataset 8."]}
    cache.put("datasets/1/openml-8", table.to_parquet())
    dataset = Loader(offline=True).load("openml:8")
    assert (dataset.target.name, dataset.warnings[0]) == ("y", table.attrs["warnings"][0])


def test_an_unknown_id_is_named_and_not_tried_again(server, caplog):
    with pytest.raises(Unavailable, match="no such id"):
        Loader().load("toy")
    assert len(server.asked) == 1
    assert no_snapshot()


def test_a_server_that_stays_busy_is_a_clear_error(server):
    server.replies["/data/7"] = [BUSY]
    with pytest.raises(Unavailable, match=r"HTTP 503.*Gave up after 2 tries"):
        Loader().load("toy")
    assert no_snapshot()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "20 rows, not 30"),
        ({"md5_checksum": hashlib.md5(as_arff(TABLE)).hexdigest()}, "checksum"),
    ],
    ids=["counted", "checksummed"],
)
def test_a_short_download_leaves_no_snapshot(server, monkeypatch, fields, message):
    monkeypatch.setattr(hosts, "RETRY", Retry(total=0))
    server.publish(7, TABLE, "y", **fields)
    server.replies["/7.arff"] = [(200, as_arff(TABLE[:20]))]
    with pytest.raises(Unavailable, match=message):
        Loader().load("toy")
    assert no_snapshot()


def test_a_temporary_folder_that_cannot_be_written_is_named(server, monkeypatch, tmp_path):
    server.publish(7, TABLE, "y")
    (tmp_path / "openml.py").write_text(f"raise OSError({errno.ENOSPC}, 'No space left')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(Unavailable, match=r"temporary folder.*TMPDIR"):
        Loader().load("toy")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(Unavailable, match=r"temporary folder.*TMPDIR"):
        Loader().load("toy")


@pytest.fixture
def only_parquet(server, monkeypatch, data_folder):
    """Publish a table whose ARFF file is missing. The catalogue has the fingerprint of `TABLE`."""
    TABLE.to_csv(data_folder / "toy.csv", index=False)
    ours = fingerprints.fingerprint(Loader().load("toy"))
    monkeypatch.setitem(fingerprints.recorded(), "toy", ours)
    monkeypatch.delenv("FEWTAB_DATA")

    def publish(table):
        server.publish(7, table, "y", parquet=True)
        server.replies["/7.arff"] = [(404, b"")]

    return publish


@pytest.mark.slow
def test_parquet_is_taken_once_arff_has_failed_if_it_has_our_fingerprint(only_parquet):
    only_parquet(TABLE.assign(size=TABLE["size"].round(2)))
    with pytest.raises(Unavailable, match=r"HTTP 404.*Parquet.*other values in size"):
        Loader().load("toy")
    assert no_snapshot()
    only_parquet(TABLE)
    dataset = Loader().load("toy")
    assert fingerprints.is_ours(dataset) and not dataset.warnings


def test_a_parquet_copy_that_nothing_can_check_has_a_warning(only_parquet):
    only_parquet(TABLE.drop(columns="id"))
    assert "no checksum" in Loader().load("openml:7").warnings[0]


def test_a_file_that_the_client_cannot_read_leaves_no_snapshot(server, monkeypatch):
    monkeypatch.setattr(hosts, "RETRY", Retry(total=0))
    server.publish(7, TABLE, "y")
    server.replies["/7.arff"] = [(200, b"<html>Down for maintenance</html>")]
    with pytest.raises(Unavailable, match="cannot be read"):
        Loader().load("toy")
    assert no_snapshot()


def test_commands_at_the_same_time_download_once(server):
    server.publish(7, TABLE, "y")
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: Loader().load("toy").key, range(4)))) == 1
    assert server.asked.count("/7.arff") == 1


def test_volume_is_joined_from_ucis_archive_and_keeps_its_test_rows(server):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("Dataset/Training/Features_Variant_1.csv", ("1," * 53 + "1\n") * 40949)
        archive.writestr("Dataset/Testing/Features_TestSet.csv", ("2," * 53 + "2\n") * 10044)
    server.replies["/363/facebook+comment+volume+dataset.zip"] = [(200, content.getvalue())]
    volume = Loader().load("volume")
    assert volume.features.shape == (50993, 53)
    assert np.array_equal(np.flatnonzero(volume.y == 2), np.arange(50993)[-volume.test_rows :])


def test_weights_are_fetched_checked_and_then_found(server, monkeypatch):
    weights = Weights("w.bin", f"{server.url}/w.zip", hashlib.sha256(b"right").hexdigest())
    monkeypatch.setattr(XTab, "weights", (weights,))
    server.replies["/w.zip"] = [(403, b""), (200, b"wrong"), (200, b"right")]
    for message in ("HTTP 403", "not the published file"):
        with pytest.raises(InputError, match=message):
            fetching.fetch(["xtab"])
        assert "fewtab fetch xtab" in XTab().unavailable("xtab")
    fetching.fetch(["xtab"])
    assert XTab().unavailable("xtab") is None
    weights.path.write_bytes(b"another model")
    assert "is not the published file" in XTab().unavailable("xtab")


def test_a_file_is_kept_only_with_the_catalogues_checksum(server, monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("both.csv", pd.concat([TABLE, TABLE.assign(id=-1)]).to_csv(index=False))
    source = {
        "url": f"{published.GITHUB}/toy.zip",
        "sha256": hashlib.sha256(archive.getvalue()).hexdigest(),
        "files": ("toy.zip",),
        "openml": None,
        "shape": (60, 3),
        "classes": {"no": 40, "yes": 20},
    }
    monkeypatch.setenv("FEWTAB_GITHUB_SERVER", server.url)
    entry = catalogue.lookup("toy").model_copy(update=source)
    monkeypatch.setitem(catalogue.catalogue(), "toy", entry)
    server.replies["/toy.zip"] = [(200, archive.getvalue() + b" ")]
    with pytest.raises(Unavailable, match="checksum"):
        Loader().load("toy")
    assert no_snapshot()
    server.replies["/toy.zip"] = [(200, archive.getvalue())]
    assert Loader().load("toy").features["small"].tolist() == 2 * TABLE["small"].tolist()
