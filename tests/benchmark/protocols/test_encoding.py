import numpy as np
import pandas as pd
import pytest

from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.protocols.preprocessing import encode, learn
from fewtab.protocols.standardising import scale_of_values
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from tests.helpers import dataset, frame


def encoded(columns, training):
    data = dataset(pd.DataFrame(columns).assign(y=1.0), regression=True)
    encoding = learn(data, data.features, np.arange(training))
    return encode(data, encoding, np.arange(len(data.y)))


def test_numbers_are_filled_and_standardised_by_training_rows():
    table = encoded(
        {
            "n": [1, 5, np.nan, np.inf, 7, -np.inf],
            "n_constant": [0.1, 0.1, 0.1, 0.1, 2.1, 1e300],
            "n_empty": [np.nan] * 4 + [3, np.nan],
        },
        training=4,
    )
    assert table.numbers.T.tolist() == [
        [-1, 1, 0, 0, 2, 0],
        [0] * 6,
        [0] * 6,
    ]


def test_a_column_is_constant_up_to_rounding_and_no_further():
    a = np.random.default_rng(0).normal(size=50)
    constants = [a + 0.1 - 0.1 - a, 19.99 * a / a, np.float32(0.1) * (1 + 1.2e-7 * (a > 0))]
    varying = [1e-19 * a, 1.7e9 + np.arange(50), 1.7e9 + a]
    assert [scale_of_values(values).deviation for values in constants] == [0, 0, 0]
    assert all(scale_of_values(values).deviation for values in varying)
    assert scale_of_values(np.ones(3), as_published=True).deviation == 1


def test_missing_and_unknown_levels_have_their_own_codes_and_the_rest_are_sorted():
    table = encoded({"c": ["10", "b", "9", None, "new"]}, training=4)
    assert table.columns[0].levels == ("9", "10", "b")
    assert table.codes[:, 0].tolist() == [3, 4, 2, 0, 1]
    assert np.array_equal(table.one_hot(), np.eye(5)[[3, 4, 2, 0, 1]])


def test_shared_columns_keep_upstreams_encoding_and_unseen_ones_use_the_pool():
    table = frame("nnncnn")
    rows = FewShotSplit(dataset(table), FewShot()).rows
    table.loc[rows["pool"][0], "c3"] = "A pool level"
    split = FewShotSplit(dataset(table), FewShot())
    test = split.data("train", 0, [0]).test
    for position, name, source in [(0, "n2", "upstream"), (1, "n4", "pool")]:
        values = table[name].to_numpy()
        expected = (values[rows["test"]] - values[rows[source]].mean()) / values[rows[source]].std()
        assert test.numbers[:, position] == pytest.approx(expected, abs=1e-5)
    assert test.columns[-1].levels == (*split.upstream()[0].columns[-1].levels, "A pool level")


def spoilt(rows):
    table = frame()
    table.loc[rows, ["n0", "n2", "n3"]] = 1e9
    table.loc[rows, ["c1", "c4"]] = "leak"
    return dataset(table)


def same(a, b):
    return a.columns == b.columns and np.array_equal(a.one_hot(), b.one_hot())


def test_nothing_that_is_trained_on_depends_on_validation_or_test_rows():
    clean = FewShotSplit(dataset(), FewShot())
    dirty = FewShotSplit(spoilt([*clean.rows["test"], *clean.rows["validation"]]), FewShot())
    assert same(clean.upstream()[0], dirty.upstream()[0])
    assert not same(clean.upstream()[1], dirty.upstream()[1])
    for source in ("train", "upstream-labels", "upstream-shared", "all-training-rows"):
        assert same(*(split.data(source, 0, [0]).trains[0] for split in (clean, dirty)))

    clean = SupervisedSplit(dataset(), Supervised())
    dirty = SupervisedSplit(spoilt([*clean.test, *clean.rows(4)[1]]), Supervised())
    assert same(*(split.data("train", 4, [0]).trains[0] for split in (clean, dirty)))
