"""Which rows standardise the numbers, as a method sees it in a run."""

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fewtab import Context, Method, Pretrained
from fewtab.execution import fits, jobs
from fewtab.planning.seeding import PlannedRun
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab.protocols.supervised import Supervised, SupervisedSplit
from fewtab.results.runs import RunId
from fewtab.utils.hashing import shuffled
from fewtab_methods.tabtoken import TabToken
from tests.helpers import dataset


def table(classes=True):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(3, 1, (400, 6))).add_prefix("x")
    frame["x4"] = np.where(rng.random(400) < 0.02, 70.0, 20.0)  # constant in most support sets
    frame.loc[::7, "x3"] = np.nan
    frame["y"] = rng.choice(["no", "yes"], 400) if classes else rng.normal(500, 30, 400)
    return dataset(frame, regression=not classes, as_published=True)


def test_each_run_is_standardised_by_its_own_support_set_alone(monkeypatch):
    seen = []

    class Spy(Method):
        reads = ("unlabelled",)
        rowwise = False

        def fit(self, train, context):
            def predict(rows):
                seen.append((train.numbers, rows.numbers, context.unlabelled.numbers))
                return np.full((len(rows), 2), 0.5)

            return predict

    split = FewShotSplit(table(), FewShot(scaling="support"))
    runs = [PlannedRun(RunId(0, 0, subset), None) for subset in range(3)]
    data, seeds = split.data("train", 0, range(3)), {run.id: 0 for run in runs}
    monkeypatch.setattr(jobs.Job, "method", lambda self: Spy())
    job = jobs.FitJob(None, None, (), runs, seeds, data, unlabelled=split.unlabelled())
    assert [run.status for run in fits.fit([job], "cpu")[0].runs] == ["ok"] * 3

    raw = split.dataset.features[split.columns].to_numpy()
    for subset, shown in enumerate(seen):
        support = split.support(subset)
        scaler = StandardScaler().fit(raw[support])
        scale = make_pipeline(scaler, SimpleImputer(strategy="constant").fit(raw))
        test = split.test[shuffled(np.arange(len(split.test)), "test rows")]
        for numbers, rows in zip(shown, (support, test, split.rows["pool"]), strict=True):
            assert numbers.dtype == np.float32
            np.testing.assert_allclose(numbers, scale.transform(raw[rows]), rtol=1e-5, atol=1e-6)
    assert len(seen) == 3


@pytest.mark.parametrize("source", ["upstream-labels", "upstream-shared", "all-training-rows"])
def test_the_scaling_changes_neither_pretraining_nor_a_reference_row(source):
    pool, support = (FewShotSplit(table(), FewShot(scaling=name)) for name in ("pool", "support"))
    assert (pool.key, pool.upstream_key) == (support.key, support.upstream_key)
    one, other = pool.data(source, 0, [0]), support.data(source, 0, [0])
    assert other.scales is None
    np.testing.assert_array_equal(one.test.numbers, other.test.numbers)
    np.testing.assert_array_equal(one.trains[0].numbers, other.trains[0].numbers)


def test_a_networks_target_is_standardised_by_the_support_set_too():
    split, method = FewShotSplit(table(False), FewShot()), TabToken(width=8, layers=1, epochs=1)
    upstream, validation = split.upstream()
    state = method.pretrain(upstream, Context(0, validation=validation))
    given = {"pretrained": Pretrained(state, *split.upstream_layout()), "shared": split.shared}
    (train,) = split.data("train", 0, [0]).trains
    for by_support, rows in ((False, upstream), (True, train)):
        predictor = method.fit(train, Context(0, **given, scaled_by_support=by_support))
        assert predictor.scale.mean == pytest.approx(rows.y.mean())


def test_unscaled_numbers_keep_their_units_and_a_missing_one_is_the_training_mean():
    split = SupervisedSplit(table(), Supervised(scaling="none"))
    raw, (train, validation) = split.dataset.features.to_numpy(), split.rows(0)
    imputer, data = SimpleImputer().fit(raw[train]), split.data("train", 0, [0])
    for shown, rows in zip(
        (*data.trains, data.validation, data.test), (train, validation, split.test), strict=True
    ):
        np.testing.assert_allclose(shown.numbers, imputer.transform(raw[rows]), rtol=1e-6)
