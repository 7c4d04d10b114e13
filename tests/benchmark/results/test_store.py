import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fewtab.reporting import report
from fewtab.results import store
from fewtab.results.runs import Run
from fewtab.results.schema import UNFINISHED
from fewtab.utils.errors import InputError
from tests.made_up import cell, results

PATH = Path("results/e/laptop.json.gz")


def test_a_file_in_format_1_opens_whole_and_reports():
    path = Path(__file__).with_name("format-1.json.gz")
    old = store.read(path)
    stored = json.loads(gzip.decompress(path.read_bytes()))
    now = old.model_dump(mode="json")
    for before, after in zip(stored["cells"], now["cells"], strict=True):
        assert {key: after[key] for key in before} == before
    assert "| TabToken |" in report.write(old, Path("reports")).path.read_text("utf-8")


def test_writers_at_the_same_time_lose_nothing():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: store.add(PATH, results(cell(f"m{i}", [[0.5]]))), range(16)))
    assert len(store.read(PATH).cells) == 16


def test_new_code_replaces_a_cell_and_is_never_mixed_into_it():
    store.add(PATH, results(cell("m", [[0.1], [0.2]]), cell("other", [[0.3]])))
    merged = store.add(PATH, results(cell("m", [[0.9]], made_by={"code": {"m": "new"}})))
    assert merged.frame()[["method", "value"]].values.tolist() == [["m", 0.9], ["other", 0.3]]


@pytest.mark.parametrize("made_by", [{}, None])
@pytest.mark.parametrize(
    ("status", "message"), [("unavailable", "no file"), ("failed", UNFINISHED)]
)
def test_scores_outlive_a_missing_dataset_and_an_interruption(status, message, made_by):
    old = results(cell("m", [[0.1]]))
    store.add(PATH, old)
    new = cell("m", [[0.1]], **({} if made_by is None else {"made_by": made_by}))
    new.runs = [Run(0, 0, status, {}, 0.0, message)]
    assert store.add(PATH, results(new)).cells == old.cells


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-20], "damaged"),
        (lambda content: content[:40] + bytes([content[40] ^ 1]) + content[41:], "damaged"),
        (lambda content: b"<<<<<<< HEAD", "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: gzip.compress(b'{"format": 99}'), "format 99.*Upgrade"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_never_overwritten(spoil, message):
    store.add(PATH, results(cell("m", [[0.1]])))
    spoilt = spoil(PATH.read_bytes())
    PATH.write_bytes(spoilt)
    with pytest.raises(InputError, match=f"laptop.json.gz.*{message}"):
        store.add(PATH, results(cell("m", [[0.2]])))
    assert PATH.read_bytes() == spoilt


def test_a_full_disk_is_a_clear_error_and_keeps_the_old_file(monkeypatch):
    old = store.add(PATH, results(cell("m", [[0.1]])))

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match=r"Cannot write .*No space left"):
        store.add(PATH, results(cell("other", [[0.2]])))
    assert store.read(PATH) == old
    assert not list(PATH.parent.glob("*.partial"))


def test_runs_with_other_tuned_parameters_are_never_mixed():
    store.add(PATH, results(cell("m", [[0.1, 0.2]], chosen={"C": 1})))
    merged = store.add(PATH, results(cell("m", [[0.9]], chosen={"C": 2})))
    assert merged.frame()["value"].tolist() == [0.9]
