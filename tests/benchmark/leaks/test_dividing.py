"""Every division of every protocol keeps groups together and the future apart."""

from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewtab
from fewtab import RowSplit
from fewtab.config.options import Request
from fewtab.evaluation.predictions import TestRows
from fewtab.execution.cross_validation import folds
from fewtab.planning.plan import plan
from fewtab.protocols.fewshot import FewShot
from fewtab.protocols.single_table import SingleTable
from fewtab.protocols.supervised import Supervised
from tests.benchmark.leaks import planted
from tests.benchmark.leaks.planted import examined
from tests.helpers import frame, write

pytestmark = pytest.mark.usefixtures("inline")


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def divisions(dataset, repeat):
    """Each protocol's parts, from the earliest to the latest."""
    for on_validation in (False, True):
        protocols = FewShot(shots=2), SingleTable(), Supervised(), Supervised(split="upstream")
        for split in (protocol.split(dataset, repeat) for protocol in protocols):
            split = split.on_validation_rows(None) if on_validation else split
            if callable(split.rows):
                yield [*split.rows(1), split.test]
            else:
                order = ("upstream", "pool", "validation", "test")
                order = ("upstream", "validation", "test") if on_validation else order
                yield [split.rows[part] for part in order if part in split.rows]


def panel(rng):
    table = planted.visits(rng, people=1500)
    return table.assign(when=pd.date_range("2020-01-01", periods=len(table), freq="h"))


@pytest.mark.parametrize("plant", [planted.copies, planted.visits, planted.mixed_days, panel])
@pytest.mark.parametrize("repeat", [0, 3])
def test_no_division_parts_a_group_or_looks_ahead(rng, plant, repeat):
    dataset = examined(plant(rng))
    groups, times = dataset.ties.groups, dataset.ties.times
    assert (groups is not None, times is not None) == {
        planted.mixed_days: (False, True), panel: (True, True)
    }.get(plant, (True, False))  # fmt: skip
    for parts in divisions(dataset, repeat):
        for one, other in combinations(parts, 2) if groups is not None else ():
            assert not set(groups[one]) & set(groups[other])
        for earlier, later in pairwise(parts) if times is not None else ():
            assert times[earlier].max() < times[later].min()


@pytest.mark.parametrize("plant", [planted.copies, planted.days])
def test_cross_validation_within_a_support_set_does_the_same(rng, plant):
    split = SingleTable(shots=150).split(examined(plant(rng)), 0)
    data = split.data("train", 0, [0])
    (ties,), found = data.ties, folds(data.trains[0], data.ties[0])
    assert len(found) == 5
    for train, held in found:
        assert ties.groups is None or not set(ties.groups[train]) & set(ties.groups[held])
        assert ties.times is None or ties.times[train].max() < ties.times[held].min()


@pytest.mark.parametrize("plant", [planted.copies, planted.days])
@pytest.mark.parametrize("shots", [2, 10])
def test_a_tuned_method_runs_on_tied_rows(rng, plant, shots):
    text = "references = []\n[spaces.linear]\nC = [0.1, 1.0]\n[[settings]]\nmetric = 'auroc'"
    experiment = write("e.toml", text)
    runs = fewtab.run(experiment, plant(rng), "linear", target="y", shots=shots, subsets=6)
    assert set(runs["status"]) == {"ok"}


def test_a_plugins_split_loses_the_training_rows_that_its_test_rows_repeat(rng):
    table = planted.noise(rng, 200).assign(id=range(200))
    split = RowSplit(examined(pd.concat([table, table[:60]])), np.arange(230), np.arange(230, 260))
    assert split.train.tolist() == [*range(30), *range(60, 230)]
    assert split.columns == ["x0", "x1", "x2", "x3"]


def test_a_plugins_split_has_another_key_where_groups_move_its_validation_rows(rng):
    table = planted.visits(rng)
    test = table["patient_id"].str.endswith("7").to_numpy()
    datasets = examined(table, ["patient_id"]), examined(table, ["patient_id"], group="none")
    grouped, plain = (RowSplit(dataset, ~test, test) for dataset in datasets)
    assert grouped.train.tolist() == plain.train.tolist() and grouped.key != plain.key


def planned(experiment, table, **options):
    request = Request(experiment, (table,), ("linear",), reading={"target": "y"}, **options)
    return plan(request).cells[0]


def test_each_repeat_has_its_own_cut_off_and_the_first_tests_on_the_last_rows(rng):
    splits = planned("supervised", planted.days(rng), repeats=10).splits
    assert splits[0].test.tolist() == list(range(320))  # the file is in reverse order
    assert len({split.test.max() for split in splits}) == 10


def test_repeats_with_one_cut_off_count_once(rng):
    cell = planned("supervised", planted.days(rng, 12), repeats=30, seeds=3)
    assert 1 < len(cell.splits) == len({split.test.max() for split in cell.splits}) < 12
    assert len(cell.runs) == len(cell.splits)  # and seeds would draw nothing for this method


def test_a_table_too_small_for_every_safeguard_still_runs_with_safe_test_rows(rng):
    table = planted.days(rng)
    table.loc[500:900, "y"] = "no"  # the latest training rows would be a pool of one class
    (split,) = planned("fewshot", table).splits
    assert split.test.tolist() == list(range(320))


def test_a_table_that_cannot_be_split_by_time_still_runs(rng):
    table = planted.days(rng)
    table["y"] = ["yes"] * 300 + ["no"] * 1300
    assert any("too high" in text for text in planned("fewshot", table).cell.warnings)
    with pytest.raises(fewtab.InputError, match="too few for 5 shots"):
        planned("fewshot", table, time="when")


def test_what_was_done_is_said_once_and_stands_in_the_report(rng, cli):
    planted.visits(rng).to_csv("t.csv", index=False)
    call = "run fewshot -d t.csv --target y -m linear --subsets 2 --shots 2 --shots 3"
    code, out, err = cli(*call.split())
    assert (code, (out + err).count("--group none")) == (0, 1)
    assert "--group none" in Path("reports/fewshot/laptop.md").read_text("utf-8")


@pytest.mark.parametrize("option", ["group", "time", "keep"])
def test_a_misspelt_column_is_refused(rng, option):
    with pytest.raises(fewtab.InputError, match="patient_id"):
        fewtab.run("fewshot", planted.visits(rng), "linear", target="y", **{option: "patent_id"})


def test_a_paper_keeps_its_split_for_its_own_datasets_only(rng):
    table = planted.copies(rng)
    table.to_csv("t.csv", index=False)
    text = "published_splits = true\ndatasets = ['t']\ntables.t = {source = 't.csv', target = 'y'}"
    (kept, *_) = plan(Request(write("e.toml", text), methods=("linear",))).cells
    assert not kept.splits[0].dataset.ties
    assert f"{1 - 300 / len(table):.1%}" in kept.cell.warnings[0]
    assert planned("e.toml", table).splits[0].dataset.ties


def test_rows_without_labels_never_come_in_the_files_order():
    split = SingleTable().split(examined(frame().sort_values("y")), 0)
    test = split.data("train", 0, [0]).test
    shown = TestRows(test, rowwise=False)
    assert (shown.rows.numbers[shown.truth.group] == test.numbers).all()
    assert abs(np.corrcoef(shown.truth.group, test.y)[0, 1]) < 0.3
    signal = split.unlabelled().numbers[:, 0]
    assert abs(np.corrcoef(np.arange(len(signal)), signal)[0, 1]) < 0.2


@pytest.mark.parametrize("scaling", ["pool", "support"])
def test_a_column_that_was_constant_when_learning_has_no_effect(rng, scaling):
    table = planted.days(rng).assign(fee=[500.0] * 100 + [0.1 + 0.2, 0.3] * 750)
    split = SingleTable(scaling=scaling).split(examined(table), 0)
    data = split.data("train", 0, [0])
    assert not data.trains[0].numbers[:, -1].any()
    assert data.scales[0][-1].deviation == 0 if data.scales else not data.test.numbers[:, -1].any()


def test_same_target_makes_two_names_one_task():
    old, new = frame(seed=1).rename(columns={"y": "outcome"}), frame()
    options = {"target": "y", "upstream": old, "upstream_target": "outcome", "subsets": 2}
    apart = fewtab.run("fewshot", new, "linear", **options)
    assert "--same-target" in Path("reports/fewshot/laptop.md").read_text("utf-8")
    same = fewtab.run("fewshot", new, "linear", same_target=True, **options)
    statuses = [set(runs.query("method == 'upstream-only'")["status"]) for runs in (apart, same)]
    assert statuses == [{"unsupported"}, {"ok"}]
    with pytest.raises(fewtab.InputError, match="same classes"):
        fewtab.run("fewshot", frame(classes=3), "linear", same_target=True, **options)
