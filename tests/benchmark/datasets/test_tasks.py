"""OpenML's tasks and suites, against the stand-in server."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from urllib3.util import Retry

from fewtab import OwnTable
from fewtab.cli.fetch import downloads
from fewtab.datasets.dataset import is_categorical
from fewtab.datasets.download import hosts, openml_client, snapshots
from fewtab.datasets.loading import Loader
from fewtab.datasets.raw import RawTable
from fewtab.datasets.tasks.building import task_dataset
from fewtab.datasets.tasks.task import OfficialTask, read_splits
from fewtab.utils.disk import cache_folder
from fewtab.utils.errors import InputError, Unavailable
from tests.benchmark.datasets.stand_in import (
    TRICKLE,
    StandIn,
    cross_validation,
    elements,
    refusal,
    splits_arff,
    xml,
)

UNLABELLED = {0, 7, 8, 29}
TABLE = pd.DataFrame(
    {
        "row": np.arange(30),  # tells which served row each loaded one is
        "rooms": np.where(np.arange(30) == 3, np.inf, np.arange(30) % 4),
        "zip": pd.Categorical(["10", "20", "30"] * 10),
        "y": pd.Categorical([None if i in UNLABELLED else "ab"[i % 2] for i in range(30)]),
    }
)
SPLITS = cross_validation(30, folds=3, repeats=2)
HOLD_OUT = [[(range(10, 30), range(10))]]


def publish(server):
    server.publish(7, TABLE, "y")
    server.publish_task(2, 7, "y", SPLITS)
    server.publish_task(1, 7, "rooms", HOLD_OUT, "regression")
    server.publish_suite(9, [2, 1])


@pytest.fixture(scope="module")
def first_fetch(tmp_path_factory):
    """The cache, the printed lines and the requests of one fetch of the suite."""
    folder = tmp_path_factory.mktemp("cache")
    with StandIn() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWTAB_CACHE", str(folder))
        patch.setenv("FEWTAB_OPENML_SERVER", server.url)
        patch.delenv("FEWTAB_OFFLINE", raising=False)
        publish(server)
        return folder, list(downloads(["openml:suite:9"])), server.asked


@pytest.fixture
def fetched(first_fetch):
    shutil.copytree(first_fetch[0], cache_folder())


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(hosts, "RETRY", Retry(total=1))
    with StandIn() as server:
        monkeypatch.setenv("FEWTAB_OPENML_SERVER", server.url)
        publish(server)
        yield server


@pytest.fixture
def quick_tables(monkeypatch):
    """The tables that downloads give in turn, without the seconds that the client takes."""
    tables = [TABLE]

    def read(*_):
        return (tables.pop(0) if tables[1:] else tables[0]).copy()

    monkeypatch.setattr(openml_client, "read", read)
    return tables


def load(number, **options):
    loader = Loader(user_tables={"t": OwnTable(source=f"openml:task:{number}", **options)})
    dataset = loader.load("t")
    loader.refuse_unknown_columns()
    return dataset


def served_rows(dataset):
    row = dataset.features["row"].to_numpy()
    return [(row[fold.train].tolist(), row[fold.test].tolist()) for fold in dataset.folds]


def test_fetching_a_suite_downloads_a_shared_table_once(first_fetch):
    _, lines, asked = first_fetch
    assert lines == ["openml:task:2: 26 rows, 3 features", "openml:task:1: 29 rows, 3 features"]
    assert asked.count("/7.arff") == 1


def test_what_was_fetched_needs_no_server(fetched, server):
    loader = Loader()
    assert loader.expand("openml:suite:9") == ["openml:task:2", "openml:task:1"]
    assert loader.load("openml:task:2").key == loader.load("openml:7").key
    assert list(downloads(["openml:task:1"])) == ["openml:task:1: 29 rows, 3 features"]
    assert not server.asked


def test_folds_are_the_official_rows_that_have_a_label(fetched):
    dataset = Loader().load("openml:task:2")
    assert served_rows(dataset) == [
        (sorted(set(train) - UNLABELLED), sorted(set(test) - UNLABELLED))
        for repeat in SPLITS
        for train, test in repeat
    ]
    assert (dataset.target.classes, dataset.facts["official folds"]) == (("a", "b"), "6")
    assert is_categorical(dataset.features["zip"])
    assert "official folds" not in Loader().load("openml:7").facts


def test_a_hold_out_task_with_its_own_target_and_type(fetched):
    dataset = Loader().load("openml:task:1")
    assert (dataset.target.name, dataset.target.task) == ("rooms", "regression")
    assert served_rows(dataset) == [([*range(10, 30)], [0, 1, 2, *range(4, 10)])]
    assert dataset.family == Loader().load("openml:task:2").family


def test_the_openml_client_reads_the_stand_in_as_we_do(server, tmp_path):
    # The client asks for the target's type, which fewtab reads from the table.
    features = [{"index": i, "name": name, "data_type": "string"} for i, name in enumerate(TABLE)]
    listed = "".join(elements({"feature": elements(feature)}) for feature in features)
    server.replies["/data/features/7"] = [(200, xml("data_features", {}, listed))]
    program = f"""
import openml
openml.config.server = "{server.url}"
task = openml.tasks.get_task(2, download_data=False)
print(openml.study.get_suite(9).tasks, task.dataset_id, task.target_name)
print(task.get_train_test_split_indices(repeat=1, fold=2)[1].tolist())
"""
    homes = ["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "OPENML_CACHE_DIR"]
    environment = os.environ | dict.fromkeys(homes, str(tmp_path))
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert output.splitlines() == ["[2, 1] 7 y", str(SPLITS[1][2][1].tolist())]


def test_columns_can_be_overridden_and_the_folds_stay(fetched):
    dataset = load(2, target="Y", task="classification", drop=["rooms"], numeric=["zip"])
    assert dataset.features.dtypes.to_dict() == {"row": float, "zip": float}
    assert served_rows(dataset) == served_rows(load(2))
    assert is_categorical(load(2, categorical=["rooms"]).features["rooms"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "zip"}, "target of openml:task:2 is y, not zip.*openml:7"),
        ({"task": "regression"}, "is a classification task, not regression"),
        ({"drop": ["roms"]}, "Did you mean rooms"),
    ],
)
def test_options_that_disagree_with_the_task(fetched, options, message):
    with pytest.raises(InputError, match=message):
        load(2, **options)


def test_offline_nothing_is_asked_and_captions_need_no_download(server):
    loader = Loader(offline=True, user_tables={"t": OwnTable(source="openml:task:2")})
    assert loader.caption("openml:task:2") == ("openml:task:2", "OpenML task 2")
    assert loader.caption("t") == ("t", "OpenML task 2")
    for name in ("iris", "openml:7", "openml:task:2", "t"):
        assert loader.expand(name) == [name]
    with pytest.raises(Unavailable, match="`fewtab fetch openml:task:2`"):
        loader.load("t")
    with pytest.raises(Unavailable, match="`fewtab fetch openml:suite:9`"):
        loader.expand("openml:suite:9")
    with pytest.raises(InputError, match="is a suite"):
        loader.load("openml:suite:9")
    assert not server.asked


@pytest.mark.parametrize("file", ["openml-task-2", "openml-7"])
def test_a_damaged_snapshot_is_taken_again(fetched, server, quick_tables, file):
    expected = served_rows(load(2))
    path = cache_folder() / "datasets/1" / file
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(Unavailable, match="`fewtab fetch openml:task:2`"):
        Loader(offline=True).load("openml:task:2")
    assert served_rows(load(2)) == expected


@pytest.mark.parametrize("name", ["openml:task:x", "openml:task:", "openml:suite:-1", "openml:a:1"])
def test_a_malformed_name(name):
    loader = Loader(user_tables={"t": OwnTable(source=name)})
    for call in (loader.load, loader.caption):
        for given in (name, "t"):
            with pytest.raises(InputError, match="where ID is a number"):
                call(given)
    with pytest.raises(InputError, match="where ID is a number"):
        next(downloads(["iris", name]))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("openml:task:404", "no such id"),
        ("openml:suite:404", "no such id"),
        ("openml:task:3", "its type is Clustering"),
        ("openml:task:4", r"Refused \(code 999\)"),
        ("openml:suite:3", "a study of runs"),
        ("openml:suite:4", "no tasks"),
    ],
)
def test_a_refusal_is_named_at_once(server, name, message):
    server.publish_task(3, 7, "y", SPLITS, "clustering")
    server.replies["/task/4"] = [refusal(999)]
    server.publish_suite(3, [1], entity="run")
    server.publish_suite(4, [])
    with pytest.raises(InputError, match=f"cannot give {name}: .*{message}"):
        list(downloads([name]))
    assert len(server.asked) == 1


def test_one_bad_task_does_not_stop_the_fetch_of_a_suite(fetched, server):
    server.publish_suite(10, [404, 2])
    lines = downloads(["openml:suite:10"])
    assert next(lines).startswith("openml:task:2")
    with pytest.raises(InputError, match="openml:task:404"):
        next(lines)


@pytest.mark.parametrize(
    ("path", "reply"),
    [("/task/2", refusal(107)), ("/task/2", (200, b"<html/>")), ("/splits/2.arff", (503, b""))],
)
def test_a_failed_transfer_is_tried_again(server, quick_tables, path, reply):
    server.replies[path].insert(0, reply)
    assert len(load(2).folds) == 6


def test_without_a_connection_a_suite_says_how_to_get_it():
    with pytest.raises(Unavailable, match="`fewtab fetch openml:suite:9`"):
        Loader().expand("openml:suite:9")


def test_splits_that_trickle_meet_the_deadline(server, monkeypatch):
    monkeypatch.setenv("FEWTAB_DOWNLOAD_SECONDS", "1")
    server.replies["/splits/2.arff"] = [TRICKLE]
    with pytest.raises(Unavailable, match="did not finish sending within 1 s"):
        load(2)


def test_commands_at_the_same_time_download_a_task_once(server, quick_tables):
    with ThreadPoolExecutor(4) as pool:
        assert len({dataset.key for dataset in pool.map(load, [2] * 4)}) == 1
    assert server.asked == ["/task/2", "/splits/2.arff", "/data/7", "/7.arff"]


@pytest.mark.parametrize(
    ("test", "message"), [([30], "30, which is out of range"), ([1], "overlap")]
)
def test_bad_splits_leave_no_snapshot(server, quick_tables, test, message):
    server.publish_task(3, 7, "y", [[([1, 2], test)]])
    with pytest.raises(Unavailable, match=message):
        load(3)
    assert not snapshots.exists("openml:task:3")


def test_a_table_that_was_kept_cut_short_is_downloaded_again(server, quick_tables):
    quick_tables.insert(0, TABLE[:20])
    assert len(Loader().load("openml:7").y) == 17
    assert len(load(2).y) == 26


def test_splits_are_ordered_by_number_however_the_file_is_laid_out():
    header = "% splits\r\n@RELATION s\r\n@ATTRIBUTE 'fold' numeric\r\n@attribute repeat numeric\r\n"
    header += "@attribute type {TRAIN,TEST}\r\n@attribute rowid numeric\r\n@DATA\r\n% rows\r\n"
    lines = [
        f"{fold}, {repeat}, 'TEST', {100 * repeat + fold}\r\n{fold},{repeat},TRAIN,999.0\r\n"
        for fold in (10, 2)
        for repeat in (1, 0)
    ]
    folds = read_splits("t", (header + "".join(lines)).encode(), 4)
    assert [fold.test.tolist() for fold in folds] == [[2], [10], [102], [110]]


WHOLE = splits_arff(SPLITS)
BAD_SPLITS = {
    "row id -1, which is out of range": splits_arff([[([-1, 0], [1])]]),
    "fold 1 of repeat 0 .* overlap, such as row 2": splits_arff([[([1], [2]), ([2, 3], [2])]]),
    "more than once": splits_arff([[([1, 1], [2])]]),
    "lacks training rows or test rows": splits_arff([[([1], [])]]),
    "3 folds, not 6": splits_arff(SPLITS[:1]),
    "lack rows that others have": WHOLE[: WHOLE.rindex(b"TEST")],
    "cannot be read": WHOLE[:-4],
    "cannot be read: .*": WHOLE + b"TEST,0.5,0,0",
    "neither TRAIN nor TEST": WHOLE + b"VALID,1,0,0",
    "no attribute rowid": WHOLE.replace(b"rowid", b"id"),
    "no rows": splits_arff([]),
    "not ARFF": b"<html></html>",
}


@pytest.mark.parametrize("message", BAD_SPLITS)
def test_a_fault_in_the_splits_is_named(message):
    with pytest.raises(InputError, match=message):
        read_splits("t", BAD_SPLITS[message], 6)


def build(columns, target="y"):
    folds = read_splits("t", splits_arff([[([0, 1, 2], [3])]]), None)
    task = OfficialTask(7, target, "classification", folds)
    return task_dataset("t", task, RawTable(pd.DataFrame(columns)), OwnTable(source="t"))


def test_what_would_be_a_mistake_in_a_users_file_is_accepted():
    dataset = build(
        {
            "Y": ["a", "b", "c", "total"],
            "Unnamed: 0": [0.5, 1, 2, 3],
            "code": ["250.1", "38", "41", "V57"],
            "Code": ["1,234", "5", "6", "7"],
            "day": ["01/02/2024", "02/02/2024", "03/02/2024", "04/02/2024"],
            "y": [0.5, 1.5, 2.5, 0.5],
        }
    )
    kinds = {name: is_categorical(column) for name, column in dataset.features.items()}
    assert kinds == {
        "Y (2)": True,
        "Unnamed: 0": False,
        "code": True,
        "Code (2)": False,
        "day": True,
    }
    assert (dataset.target.name, dataset.target.classes) == ("y", ("0.5", "1.5", "2.5"))


def test_a_task_that_cannot_be_scored_is_refused():
    table = {"x": range(4), "y": ["a", "b", "a", None]}
    with pytest.raises(InputError, match="no test row of official fold 0 has a label"):
        build(table)
    with pytest.raises(InputError, match="z, is not among the usable columns"):
        build(table, "z")
