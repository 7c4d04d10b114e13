import gzip
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fewtab.results import selection
from fewtab.results.runs import Run
from fewtab.results.store import Store
from fewtab.utils.errors import InputError
from tests.made_up import cell, recipe, results

FOLDER = Path("results/e/laptop")


def store():
    return Store(Path("results"), "e", "laptop")


def values(stored):
    return stored.frame()[["method", "value"]].values.tolist()


def test_writers_at_the_same_time_lose_nothing():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: store().add(results(cell(f"m{i}", [[0.5]]))), range(16)))
    assert len(store().read().cells) == 16


def test_methods_added_in_two_copies_of_the_results_touch_no_common_file():
    store().add(results(cell("m", [[0.1]])))
    before = {path: path.read_bytes() for path in FOLDER.iterdir()}
    for name in ("Net", "net", "net[a=1]", "../net"):
        store().add(results(cell(name, [[0.2]])))
    assert {path: path.read_bytes() for path in before} == before
    assert len({path.name.lower() for path in FOLDER.iterdir()}) == len(before) + 4


def test_new_code_is_stored_beside_the_old_and_never_mixed_into_it():
    store().add(results(cell("m", [[0.1]]), cell("other", [[0.3]])))
    merged = store().add(results(cell("m", [[0.9]], recipe=recipe(code="new"))))
    assert values(merged) == [["m", 0.1], ["m", 0.9], ["other", 0.3]]
    assert values(selection.shown(merged)) == [["m", 0.9], ["other", 0.3]]


@pytest.mark.parametrize("made", [None, recipe(), recipe(code="new")])
@pytest.mark.parametrize("status", ["unavailable", "pending", "failed", "unsupported"])
def test_scores_outlive_every_run_that_has_none(status, made):
    store().add(results(cell("m", [[0.1]])))
    new = cell("m", [[0.1]], recipe=made)
    new.runs = [Run(0, 0, 0, status, {}, 0.0, "a reason")]
    assert values(selection.shown(store().add(results(new)))) == [["m", 0.1]]


def edited(old, new):
    return lambda content: gzip.compress(gzip.decompress(content).replace(old, new))


@pytest.mark.parametrize(
    ("pattern", "spoil", "message"),
    [
        ("*.gz", lambda content: content[:-20], "damaged"),
        ("*.gz", lambda content: content[:40] + bytes([content[40] ^ 1]) + content[41:], "damaged"),
        ("*.gz", lambda content: b"<<<<<<< HEAD", "damaged"),
        ("*.gz", lambda content: b"", "damaged"),
        ("*.gz", lambda content: gzip.compress(b'{"format": 99}'), "format 99.*Upgrade"),
        ("*.gz", edited(b'"runs":[', b'"runs":[[0,0,0,"ok",{}],'), "a run twice"),
        ("*.gz", edited(b'"runs":[[0,0', b'"runs":[[0,-1'), "impossible repeat, seed"),
        ("*.gz", edited(b"0.1},0.0", b"0.1},1e99"), "impossible time"),
        ("*.gz", edited(b'fraction":0.2', b'fraction":1'), "impossible share"),
        ("*.json", lambda content: b"<<<<<<< HEAD\n" + content, "damaged"),
        ("*.json", lambda content: content.replace(b'"e"', b'".."'), "name of a folder"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_never_overwritten(pattern, spoil, message):
    store().add(results(cell("m", [[0.1]])))
    (path,) = FOLDER.glob(pattern)
    path.write_bytes(spoilt := spoil(path.read_bytes()))
    with pytest.raises(InputError, match=f"{path.name}.*{message}"):
        store().add(results(cell("m", [[0.2]])))
    assert path.read_bytes() == spoilt


def test_a_full_disk_is_a_clear_error_and_keeps_the_old_files(monkeypatch):
    old = store().add(results(cell("m", [[0.1]])))

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match=r"Cannot write .*No space left"):
        store().add(results(cell("m", [[0.2]])))
    assert store().read() == old
    assert not list(FOLDER.glob("*.partial"))


def test_runs_with_other_tuned_parameters_are_never_mixed():
    store().add(results(cell("m", [[0.1, 0.2]], repeat={"chosen": {"C": 1}})))
    merged = store().add(results(cell("m", [[0.9]], repeat={"chosen": {"C": 2}})))
    assert [len(version.runs) for version in merged.cells] == [2, 1]
    assert store().read() == merged
