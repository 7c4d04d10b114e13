from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.special import expit, softmax

from fewtab import Context
from fewtab.evaluation.scoring import scorer
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab_baselines.linear import Linear
from fewtab_methods.carryover import Carryover, prior
from tests.helpers import dataset, frame, pretrained

SMALL = {"steps": 300, "hidden": 32}


@cache
def problem(classes, shots=5, **setting):
    """n0 is upstream only, n2 and c3 are shared, and n5 is unseen. The rest is noise."""
    noise = np.random.default_rng(1).normal(size=(2, 3000))
    table = frame("nnncnn", classes, 3000).assign(n1=noise[0], n4=noise[1])
    split = FewShotSplit(dataset(table, regression=not classes), FewShot(shots=shots, **setting))
    return split.data("train", 0, range(8)), pretrained(Carryover(**SMALL), split)


def score(method, data, context):
    found = [scorer(data.test)(method.fit(train, context)) for train in data.trains]
    return np.mean([scores.get("accuracy", scores.get("r2")) for scores in found])


def test_with_no_shot_the_prior_is_the_true_posterior_of_the_columns_that_it_is_shown():
    """Each column is the class plus N(0, 0.7²)."""
    table = frame("nnn", rows=6000)
    split = FewShotSplit(dataset(table), FewShot())
    data, context = split.data("train", 0, [0]), pretrained(Carryover(**SMALL), split)
    found = Carryover(**SMALL, correct=False).fit(data.trains[0], context)(data.test)
    truth = expit((table["n1"].to_numpy()[split.rows["test"]] - 0.5) / 0.49)
    assert split.shared == ("n1",) and np.abs(found[:, 1] - truth).mean() < 0.04


@pytest.mark.parametrize("classes", [3, 0])
def test_few_shots_do_little_harm_and_many_bring_in_the_unseen_column(classes):
    few, many = problem(classes), problem(classes, 100)
    alone = score(Carryover(**SMALL, correct=False), *few)
    assert score(Carryover(**SMALL), *few) > max(alone - 0.03, score(Linear(), *few) + 0.03)
    assert score(Carryover(**SMALL), *many) > alone + 0.02


@pytest.mark.parametrize("classes", [3, 0])
@pytest.mark.parametrize("setting", [{"upstream_labels": "shuffled"}, {"overlap": "none"}])
def test_with_nothing_to_carry_over_it_is_about_as_good_as_a_linear_model(classes, setting):
    case = problem(classes, 20, **setting)
    assert score(Carryover(**SMALL), *case) > score(Linear(), *case) - 0.03


def test_the_shots_overrule_a_prior_that_is_wrong():
    data, context = problem(3, 20)
    trains = [replace(train, y=2 - train.y) for train in data.trains]
    flipped = replace(data, trains=trains, test=replace(data.test, y=2 - data.test.y))
    assert score(Carryover(**SMALL), flipped, context) > score(Linear(), flipped, context) - 0.03


def test_upstream_class_priors_are_bayes_rule_on_the_uniform_ones():
    table = frame(rows=2000)
    split = FewShotSplit(dataset(table[(table.y == 0) | (table.index % 5 == 0)]), FewShot())
    data, context = split.data("train", 0, [0]), pretrained(Carryover(**SMALL), split)
    upstream, uniform = (
        Carryover(**SMALL, class_priors=priors, correct=False).fit(data.trains[0], context)(
            data.test
        )
        for priors in ("upstream", "uniform")
    )
    np.testing.assert_allclose(upstream, softmax(np.log(uniform * [5, 1]), axis=1), atol=2e-3)
    assert upstream[:, 1].mean() == pytest.approx(1 / 6, abs=0.03)


def test_a_level_that_upstream_never_had_is_hidden_from_the_prior():
    data, context = problem(3)
    rows, widths = data.test.take(np.arange(5)), [SMALL["hidden"]] * 3
    hidden = prior.reader(context.pretrained, ["n2"], widths, "cpu")(rows)
    for code in (1, 99):
        rows.codes[:] = code
        assert np.array_equal(
            prior.reader(context.pretrained, context.shared, widths, "cpu")(rows), hidden
        )


def test_pretraining_ignores_which_columns_will_be_shared():
    upstream, validation = FewShotSplit(dataset(), FewShot()).upstream()
    one, other = (
        Carryover(steps=5).pretrain(upstream, Context(0, validation=validation, shared=shared))
        for shared in ((), ("n2",))
    )
    assert not Carryover.knows_shared
    assert all(np.array_equal(one[name], other[name]) for name in one)


def test_a_class_that_upstream_never_had_counts_as_one_row():
    upstream, validation = FewShotSplit(dataset(frame(classes=3)), FewShot()).upstream()
    two = upstream.take(np.flatnonzero(upstream.y < 2))
    state = Carryover(steps=1).pretrain(two, Context(0, validation=validation))
    assert state["frequencies"][2] == 1 / len(two)
