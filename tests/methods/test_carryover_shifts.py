"""Carryover as its users call it, on a new table that differs from the old one."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import r2_score, roc_auc_score

from fewtab import Classifier, PretrainedModel, Regressor, pretrain
from fewtab_methods.carryover import Carryover

METHOD = "carryover[steps=300,hidden=32]"
TARGETS = {
    "price": lambda signal, rng: 50 + 10 * signal + rng.normal(0, 4, len(signal)),
    "visits": lambda signal, rng: rng.poisson(
        np.exp(0.6 * signal + rng.normal(0, 0.7, len(signal)))
    ),
    "sold": lambda signal, rng: rng.random(len(signal)) < expit(1.5 * signal - 2),
}
pytestmark = pytest.mark.filterwarnings("ignore:The values of", "ignore:y is taken for another")


def table(target, rows, seed):
    """`a`, `b` and `kind` are in both tables, and `c` is only in the new one."""
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(10, 1, (rows, 3)), columns=["a", "b", "c"])
    x["kind"] = rng.choice(["flat", "house"], rows)
    signal = (x.a - 10) - 0.7 * (x.b - 10) + 0.3 * (x.c - 10) + 0.5 * (x.kind == "house")
    return x, pd.Series(TARGETS[target](signal.to_numpy(), rng), name=target)


@cache
def model(target, rows=2000, useless=False):
    x, y = table(target, rows, 0)
    y = y.sample(frac=1, random_state=0).reset_index(drop=True) if useless else y
    task = "classification" if target == "sold" else "regression"
    return pretrain(METHOD, x.drop(columns="c"), y, task=task)


def mean_r2(source, x, y, shots=5, **options):
    fits = (Regressor(source, **options).fit(x[i::20][:shots], y[i::20][:shots]) for i in range(20))
    return np.mean([r2_score(y[-500:], fit.predict(x[-500:])) for fit in fits])


def balanced(x, y, shots, seed=0):
    rows = y.groupby(y).sample(shots, random_state=seed).index
    return x.loc[rows], y[rows]


def mean_auroc(source, x, y):
    fits = (Classifier(source).fit(*balanced(x[:500], y[:500], 5, seed)) for seed in range(8))
    return np.mean([roc_auc_score(y[500:], fit.predict_proba(x[500:])[:, 1]) for fit in fits])


@pytest.mark.parametrize("same_target", [True, None])
@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1 / 3, 0), (100, 0), (0.01, 0), (1, -200)])
def test_the_target_may_change_its_level_scale_or_unit(factor, shift, same_target):
    x, y = table("price", 1000, 1)
    assert mean_r2(model("price"), x, y * factor + shift, same_target=same_target) > 0.65


def test_a_heavy_tailed_count_does_no_harm_and_more_rows_help():
    x, y = table("visits", 2000, 1)
    few, many = (mean_r2(model("visits"), x, 3 * y, shots) for shots in (5, 50))
    assert 0 < few < many
    assert Regressor(model("visits")).fit(x[:5], y[:5]).predict(x).min() >= 0


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.assign(a=x.a * 100),
        lambda x: x.assign(a=x.a / 2.2),
        lambda x: x.assign(a=(x.a - 10) * 100 + 10),
        lambda x: x.assign(a=(x.a * 100).where(x.index % 9 > 0)),
        lambda x: x.assign(b=x.b.where(x.index % 20 > 0, 1e6)),
        lambda x: x.assign(kind=x.kind.map({"flat": "F", "house": "H"})),
    ],
    ids=["larger", "smaller", "spread", "gaps", "outliers", "levels"],
)
def test_a_shared_column_may_change(change):
    x, y = table("sold", 2000, 1)
    assert mean_auroc(model("sold"), change(x), y) > mean_auroc(model("sold"), x, y) - 0.04


@pytest.mark.parametrize("shared", [["a", "b"], ["b"]])
def test_one_wild_value_does_not_erase_a_column_in_new_units(shared):
    old, (x, y) = table("price", 2000, 0), table("price", 2000, 1)
    source, x = pretrain(METHOD, old[0][shared], old[1]), x.assign(a=10 * x.a + 170)
    wild = x.assign(a=x.a.where(x.index >= 20, 9999))
    assert mean_r2(source, wild, y, 50) > mean_r2(source, x, y, 50) - 0.15


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_column_that_is_mostly_zero_may_change_its_unit(factor):
    def mostly_zero(x, y):
        bonus = np.random.default_rng(len(x)).lognormal(0, 0.4, len(x)) * (x.c > 10.6)
        return x[["b"]].assign(bonus=bonus), y + 40 * bonus

    source = pretrain(METHOD, *mostly_zero(*table("price", 2000, 0)))
    x, y = mostly_zero(*table("price", 1500, 1))
    assert mean_r2(source, x * [1, factor], y, 30) > mean_r2(source, x, y, 30) - 0.06


def test_gaps_upstream_are_no_change_of_unit():
    x, y = table("price", 2000, 0)
    source = pretrain(METHOD, x.assign(a=x.a.where(x.index % 20 < 9)), y)
    assert mean_r2(source, *table("price", 1000, 1)) > 0.8


def test_a_few_hundred_upstream_rows_beat_none():
    x, y = table("sold", 2000, 1)
    assert mean_auroc(model("sold", 200), x, y) > mean_auroc("linear", x, y) + 0.03


def test_a_related_target_helps():
    x, y = table("visits", 2000, 1)
    assert mean_r2(model("price"), x, y, 8) > mean_r2("linear", x, y, 8) + 0.03


def test_it_says_how_far_it_trusted_the_upstream_table():
    x, y = balanced(*table("sold", 1000, 1), 30)
    assert Classifier(model("sold")).fit(x, y).upstream_trust_ > 0.8
    assert Classifier(model("sold")).fit(x, ~y).upstream_trust_ < 0.2
    assert Classifier(model("sold", useless=True)).fit(x, y).upstream_trust_ == 0
    assert Classifier("linear").fit(x, y).upstream_trust_ is None


@pytest.mark.parametrize("told_by", ["the user", "a random support set"])
def test_probabilities_are_calibrated_for_other_class_frequencies(told_by):
    x, y = table("sold", 30_000, 1)
    kept = y | (y.index % 6 == 0)
    x, y = x[kept], y[kept]
    if told_by == "the user":
        stated = {"class_priors": {True: y.sum(), False: (~y).sum()}}
        fitted = Classifier(model("sold"), stated).fit(*balanced(x, y, 20))
    else:
        fitted = Classifier(model("sold")).fit(x[:60], y[:60])
    seen, said = calibration_curve(y, fitted.predict_proba(x)[:, 1], strategy="quantile")
    assert y.mean() > 0.6 and np.abs(seen - said).mean() < 0.05


def test_stated_frequencies_must_name_the_classes():
    x, y = table("sold", 40, 1)
    with pytest.raises(ValueError, match="must name each class once: False, True"):
        Classifier(model("sold"), {"class_priors": {"no": 0.5, "yes": 0.5}}).fit(x, y)


def test_stated_frequencies_may_name_whole_numbers_as_floats():
    assert Carryover(class_priors={0.0: 3, 1.0: 1}).class_priors == {"0": 3, "1": 1}


def test_with_a_hundred_classes_it_is_as_good_as_a_linear_model():
    """Only two of the twenty columns are shared."""
    rng = np.random.default_rng(0)
    y = pd.Series(np.arange(4000) % 100, name="kind")
    x = pd.DataFrame(rng.normal(size=(100, 20))[y] + rng.normal(0, 0.8, (4000, 20))).add_prefix("x")
    source = pretrain(METHOD, x[["x0", "x1"]][2000:], y[2000:], task="classification")
    ours, linear = (
        Classifier(method).fit(x[:300], y[:300]).score(x[300:2000], y[300:2000])
        for method in (source, "linear")
    )
    assert ours > linear - 0.01 > 0.7


@pytest.mark.parametrize("labels", [[7.0], [0.0, 0.0, 0.0], [4.0, 4.0, 4.0], [-1e12, 0.0, 1e12]])
def test_degenerate_targets_get_predictions_of_their_own_size(labels):
    x, _ = table("price", 50, 1)
    fitted = Regressor(model("price"), same_target=True).fit(x[: len(labels)], labels)
    assert np.abs(fitted.predict(x) - np.mean(labels)).max() < 10 * max(np.ptp(labels), 10)


def test_a_saved_model_and_a_pickled_estimator_predict_the_same():
    x, y = table("price", 5000, 1)
    model("price").save("price.safetensors")
    fitted = Regressor(PretrainedModel.load("price.safetensors")).fit(x[:10], y[:10])
    expected = Regressor(model("price")).fit(x[:10], y[:10]).predict(x)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(x), expected)
