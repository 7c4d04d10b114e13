import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewtab.datasets.loading import Loader
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from fewtab.utils import hashing
from fewtab.utils.errors import InputError, Unsupported
from tests.helpers import dataset, frame

sizes, classes = st.integers(300, 900), st.sampled_from([0, 2, 3, 5])


def made(rows, count, kinds="nnn"):
    return dataset(frame(kinds, count, rows), regression=not count)


def test_the_hash_is_splitmix64(monkeypatch):
    monkeypatch.setattr(hashing, "digest", lambda *parts: "0")
    published = np.array([0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]) / 2**64
    assert hashing.uniform([0, 1, 2]) == pytest.approx(published, abs=1e-15)


@given(sizes, classes)
def test_rows_are_divided_without_overlap_in_the_papers_stratified_shares(rows, count):
    data = made(rows, count)
    parts = FewShotSplit(data, FewShot()).rows
    assert np.array_equal(np.sort(np.concatenate(list(parts.values()))), np.arange(rows))
    strata = data.y if count else np.zeros(rows, int)
    for name, share in {"test": 0.2, "validation": 0.16, "upstream": 0.512, "pool": 0.128}.items():
        assert np.abs(np.bincount(strata[parts[name]]) - share * np.bincount(strata)).max() < 1.5


@given(sizes, classes, st.integers(1, 5), st.integers(0, 50))
def test_a_support_set_has_k_pool_rows_a_class(rows, count, shots, subset):
    data = made(rows, count)
    split = FewShotSplit(data, FewShot(shots=shots))
    support = split.support(subset)
    assert len(set(support)) == shots * max(count, 1)
    assert set(support) <= set(split.rows["pool"])
    assert not count or set(np.bincount(data.y[support])) == {shots}
    assert np.array_equal(split.data("train", 0, [subset]).trains[0].y, data.y[support])


def test_support_sets_differ_from_each_other():
    split = FewShotSplit(dataset(), FewShot())
    assert len({tuple(split.support(subset)) for subset in range(30)}) == 30


@pytest.mark.parametrize(
    ("columns", "side", "shared"),
    [(1, 1, 1), (2, 2, 2), (3, 2, 1), (4, 3, 2), (5, 3, 1), (9, 6, 3)],
)
def test_the_first_two_thirds_are_upstream_and_the_last_downstream(columns, side, shared):
    split = FewShotSplit(made(300, 2, "n" * columns), FewShot())
    names = [f"n{i}" for i in range(columns)]
    assert (split.upstream_columns, split.columns) == (names[:side], names[-side:])
    assert len(split.shared) == shared


@pytest.mark.parametrize(
    ("name", "overlap", "counts"),
    [
        ("eye", "low", (16, 15, 5)),
        ("eye", "medium", (17, 17, 8)),
        ("eye", "high", (19, 18, 11)),
        ("clave", "medium", (11, 10, 5)),
        ("cardio", "medium", (7, 7, 3)),
        ("htru", "medium", (6, 5, 3)),
        ("elevators", "medium", (12, 12, 6)),
        ("jannis-sample", "medium", (36, 36, 18)),
        ("super-sample", "medium", (54, 54, 27)),
        ("volume-sample", "medium", (35, 35, 17)),
    ],
)
def test_column_counts_are_those_of_tables_4_and_5(real_data, name, overlap, counts):
    split = FewShotSplit(Loader().load(name), FewShot(overlap=overlap))
    assert (len(split.upstream_columns), len(split.columns), len(split.shared)) == counts


def test_whatever_changes_the_task_changes_the_key():
    data, edited = made(400, 2, "n" * 9), frame("n" * 9)
    edited.iloc[0, 0] += 1
    settings = [{}, {"shots": 3}, {"partition": 1}, {"partition": 2}, {"upstream_fraction": 0.5}]
    settings += [{"upstream_noise": 0.1}, {"pool_fraction": 0.5}, {"downstream_columns": "all"}]
    splits = [FewShotSplit(data, FewShot(**setting)) for setting in settings]
    splits += [
        FewShotSplit(data, FewShot(), test_limit=20),
        FewShotSplit(dataset(edited), FewShot()),
    ]
    assert len({split.key for split in splits}) == len(splits)
    assert FewShotSplit(made(400, 2, "n" * 9), FewShot()).key == splits[0].key
    assert splits[0].upstream_key == splits[1].upstream_key != splits[2].upstream_key


def test_a_fraction_or_a_limit_only_drops_rows():
    whole = FewShotSplit(dataset(), FewShot())
    part = FewShotSplit(dataset(), FewShot(upstream_fraction=0.25), test_limit=20)
    assert set(part.upstream_rows) < set(whole.upstream_rows)
    assert len(part.upstream_rows) == pytest.approx(len(whole.upstream_rows) / 4, abs=1)
    assert set(part.rows["test"]) < set(whole.rows["test"])
    assert (part.sizes["test rows"], part.sizes["unused test rows"]) == (20, 60)
    assert np.array_equal(part.support(0), whole.support(0))


def test_table_10s_variant_has_the_same_columns_equal_halves_and_noise_upstream():
    data = made(20000, 2)
    same = {"upstream_columns": "all", "downstream_columns": "all", "pool_fraction": 0.5}
    clean, noisy = (FewShotSplit(data, FewShot(**same, upstream_noise=level)) for level in (0, 0.1))
    assert noisy.shared == ("n0", "n1", "n2")
    assert noisy.sizes["pool rows"] == noisy.sizes["upstream rows"]
    noise = noisy.upstream()[0].numbers - clean.upstream()[0].numbers
    assert noise.std(axis=0) == pytest.approx([0.1] * 3, rel=0.03)
    assert np.abs(noise.mean(axis=0)).max() < 0.005
    assert np.array_equal(*(s.data("train", 0, [0]).test.numbers for s in (clean, noisy)))


def test_another_upstream_table_shares_columns_by_name_and_keeps_its_own_target():
    other = dataset(frame("nnn", 0).rename(columns={"n0": "nA", "n1": "nB"}), regression=True)
    split = FewShotSplit(dataset(), FewShot(downstream_columns="all"), other=other)
    assert split.shared == ("n2",)
    assert split.upstream()[0].target.task == "regression"
    with pytest.raises(Unsupported, match="another target"):
        split.data("upstream-shared", 0, [0])
    with pytest.raises(InputError, match="leak test rows"):
        FewShotSplit(dataset(), FewShot(), other=dataset())
    with pytest.raises(InputError, match="leak test rows"):
        FewShotSplit(dataset(family="a"), FewShot(), other=dataset(frame()[:300], family="a"))
    clash = dataset(frame("nnc"))
    clash.features.columns = ["n0", "n1", "n2"]
    with pytest.raises(InputError, match="n2 is numeric in only one"):
        FewShotSplit(dataset(), FewShot(), other=clash)


def test_a_class_with_fewer_pool_rows_than_shots_is_named():
    table = frame().assign(y=["rare"] * 24 + ["usual"] * 376)
    with pytest.raises(
        InputError, match="class 'rare' has 3 rows in the pool, too few for 5 shots"
    ):
        FewShotSplit(dataset(table), FewShot())


@given(sizes, st.integers(1, 20))
def test_each_seed_redraws_training_rows_around_fixed_test_rows(rows, seed):
    split = SupervisedSplit(made(rows, 2), Supervised())
    train, validation = split.rows(seed)
    assert np.array_equal(np.sort(np.concatenate([train, validation, split.test])), np.arange(rows))
    assert [len(train), len(validation), len(split.test)] == pytest.approx(
        [0.65 * rows, 0.15 * rows, 0.2 * rows], abs=2
    )
    assert not np.array_equal(train, split.rows(0)[0])


def test_table_6_trains_on_the_upstream_table():
    parts = SupervisedSplit(dataset(), Supervised(split="upstream")).data("train", 3, [0])
    upstream, _ = FewShotSplit(dataset(), FewShot()).upstream()
    assert parts.trains[0].columns == upstream.columns
    assert np.array_equal(parts.trains[0].numbers, upstream.numbers)


def test_no_overlap_shuffled_labels_and_a_cap_on_upstream_rows():
    plain = FewShotSplit(dataset(), FewShot())
    assert FewShotSplit(dataset(), FewShot(overlap="none")).shared == ()
    mixed = FewShotSplit(dataset(), FewShot(upstream_labels="shuffled"))
    for one, other in zip(plain.upstream(), mixed.upstream(), strict=True):
        assert sorted(one.y) == sorted(other.y) and (one.y == other.y).mean() < 0.7
    capped = FewShotSplit(dataset(), FewShot(), upstream_limit=50)
    assert len(capped.upstream()[0]) == 50 and set(capped.upstream_rows) < set(plain.upstream_rows)
    assert len({split.key for split in (plain, mixed, capped)}) == 3


def test_random_rows_follow_the_class_frequencies_and_have_every_class():
    table = frame(rows=2000).assign(y=np.arange(2000) % 10 == 0)
    split = FewShot(shots=20, draw="random").split(dataset(table), 0)
    supports = [split.support(subset) for subset in range(200)]
    rare = np.array([split.dataset.y[rows].sum() for rows in supports])
    assert {len(set(rows)) for rows in supports} == {20}
    assert np.isin(supports, split.rows["pool"]).all()
    assert rare.min() == 1 and rare.max() > 3
    assert rare.mean() == pytest.approx(2 / (1 - 0.9**20), abs=0.25)
    with pytest.raises(InputError, match="all 2 classes"):
        FewShot(shots=1, draw="random").split(dataset(table), 0)
