import numpy as np
import pytest

from fewtab.datasets.loading import Loader
from fewtab.protocols.base import TooSmall
from fewtab.protocols.single_table import SingleTable


@pytest.fixture(scope="module")
def wine():
    return Loader().load("wine")  # 59, 71 and 48 rows a class


@pytest.mark.parametrize(
    ("parameters", "counts"),
    [
        ({"shots": 5}, [5, 5, 5]),
        ({"shots": 6, "shots_per": "table"}, [2, 2, 2]),
        ({"shots": 128, "shots_per": "table"}, [45, 45, 38]),
    ],
)
def test_support_sets_have_every_column_and_no_test_row(wine, parameters, counts):
    split = SingleTable(**parameters).split(wine, 0)
    (train,) = split.data("train", 0, [3]).trains
    assert np.bincount(train.y).tolist() == counts and len(train.columns) == 13
    assert (len(split.test), len(split.unlabelled())) == (36, 142)
    assert not set(split.support(3)) & set(split.test)
    assert not hasattr(split.unlabelled(), "y")


def test_each_repeat_has_other_test_rows_and_validation_rows_are_none_of_them(wine):
    first, second = (SingleTable().split(wine, repeat) for repeat in (0, 1))
    assert first.key != second.key and set(first.test) != set(second.test)
    inner = first.on_validation_rows(None)
    assert not {*inner.test, *inner.seen_rows()} & set(first.test)
    assert not set(inner.test) & set(inner.seen_rows())


def test_support_scaling_standardises_each_support_set(wine):
    (train,) = SingleTable(scaling="support").split(wine, 0).data("train", 0, [0]).trains
    assert np.allclose(train.numbers.mean(axis=0), 0, atol=1e-5)
    assert np.allclose(train.numbers.std(axis=0), 1, atol=1e-5)


@pytest.mark.parametrize(("shots", "per"), [(39, "class"), (2, "table"), (143, "table")])
def test_shots_that_the_table_cannot_give_are_refused(wine, shots, per):
    with pytest.raises(TooSmall):
        SingleTable(shots=shots, shots_per=per).split(wine, 0)
