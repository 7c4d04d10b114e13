"""The rows that choose an epoch or a checkpoint are kept apart from those that are learnt."""

import numpy as np
import pandas as pd
import pytest

from fewtab import Classifier, Method, pretrain
from tests import plugins


def tied(kind):
    """Return a table with coin-flip labels, in which `unit` says which rows belong together."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(100, 3)), columns=["unit", "a", "b"])
    x["y"] = rng.integers(2, size=100)
    if kind == "time":
        x["unit"] = np.arange(100) + 0.5
        x["date"] = pd.date_range("2024-01-01", periods=100)
    else:
        x = x.loc[x.index.repeat(5)]
    if kind == "group":
        x[["a", "b"]] += rng.normal(0, 0.1, (500, 2))
        x["patient_id"] = x.index
    return x.drop(columns="y"), x["y"]


def units_on_each_side(call, x, y, **options):
    plugins.SEEN.clear()
    if call == "pretrain":
        pretrain("tests.plugins:Spy", x, y, **options)
    else:
        Classifier("tests.plugins:Spy", **options).fit(x, y)
    _, train, context = plugins.SEEN[0]
    return set(train.numbers[:, 0]), set(context.validation.numbers[:, 0])


@pytest.fixture
def stopper(monkeypatch, call):
    """For `fit`, make the spy a method that stops early and does not pre-train."""
    if call == "fit":
        monkeypatch.setattr(plugins.Spy, "stops_early", True)
        monkeypatch.setattr(plugins.Spy, "pretrain", Method.pretrain)


@pytest.mark.usefixtures("stopper")
@pytest.mark.parametrize("call", ["pretrain", "fit"])
@pytest.mark.parametrize(
    ("kind", "override"), [("copies", {"group_duplicates": False}), ("group", {"group": "none"})]
)
def test_copies_and_groups_stay_on_one_side_of_the_rows_held_out(call, kind, override):
    x, y = tied(kind)
    with pytest.warns(UserWarning, match=f"To change that, set {next(iter(override))}="):
        train, held = units_on_each_side(call, x, y)
    assert held and not train & held
    train, held = units_on_each_side(call, x, y, **override)
    assert train & held


def test_the_column_that_names_the_groups_is_left_out():
    with pytest.warns(UserWarning, match="patient_id only says which rows belong together"):
        assert Classifier().fit(*tied("group")).left_out_ == ("patient_id",)


def test_the_latest_rows_are_held_out_unless_that_takes_a_class_from_training():
    x, y = tied("time")
    with pytest.warns(UserWarning, match="are the latest, going by date"):
        train, held = units_on_each_side("pretrain", x, y)
    assert max(train) < min(held)
    train, held = units_on_each_side("pretrain", x, y, time="none")
    assert max(train) > min(held)
    with pytest.warns(UserWarning, match="are not the latest"):
        units_on_each_side("pretrain", x, y.mask(y.index >= 90, 2))
    assert set(plugins.SEEN[0][1].y) == {0, 1, 2}
