import numpy as np
import pytest
from sklearn.svm import SVC
from xgboost import XGBClassifier

from fewtab import Context, nn
from fewtab.protocols.fewshot import FewShot, FewShotSplit
from fewtab_baselines.mlp import MLP
from fewtab_baselines.svm import SVM
from fewtab_baselines.xgboost import XGBoost
from tests.helpers import dataset, frame, run, scores


def tables_of(shots=5):
    data = FewShotSplit(dataset(), FewShot(shots=shots)).data("train", 0, [0])
    return data.trains[0], data.test


def test_svm_and_xgboost_are_the_libraries_defaults():
    train, test = tables_of(20)
    svm, trees = (model.fit(train.one_hot(), train.y) for model in (SVC(), XGBClassifier()))
    assert np.array_equal(SVM().fit(train, Context(0))(test).labels, svm.predict(test.one_hot()))
    assert np.array_equal(
        XGBoost().fit(train, Context(0))(test), trees.predict_proba(test.one_hot())
    )


def test_default_xgboost_cannot_split_three_shots():
    train, test = tables_of(3)
    assert (XGBoost().fit(train, Context(0))(test) == 0.5).all()
    assert XGBoost(min_child_weight=0).fit(train, Context(0))(test).std() > 0.1


@pytest.mark.parametrize(("beta", "inputs"), [(0, 3 * 64), (1, 64)])
def test_the_mlp_concatenates_tokens_and_averages_them_under_ctr(beta, inputs):
    network = MLP(beta=beta).network(nn.Stack([0]), tables_of()[0], [])
    assert network.top[1].hidden[0].weight.shape[1] == inputs


def test_each_reference_sees_its_own_columns(tables):
    """Only the unseen column tells the label, and three rows in four are of class 1."""
    table = frame("nnn", rows=1000).assign(y=np.arange(1000) % 4 > 0)
    tables["iris"] = dataset(table.assign(n1=0.5 * (table.index % 3), n2=table.y + table.n0 / 99))
    found = scores(run("svm", toml="")).groupby("method").mean()
    assert found[["constant", "upstream-only", "full-data"]].tolist() == [0.75, 0.75, 1]


FIGURES = {  # SVM, XGBoost, constant and upstream-only, from an independent implementation
    "eye": (0.401, 0.377, 0.393, 0.443),
    "cardio": (0.528, 0.609, 0.510, 0.725),
    "htru": (0.893, 0.895, 0.909, 0.976),
    "elevators": (0.0069, 0.0089, 0.0066, 0.0042),
}


@pytest.mark.parametrize("name", FIGURES)
def test_real_scores_agree_with_an_independent_implementation(real_data, inline, name):
    results = run("svm", "xgboost", toml="", datasets=[name], subsets=30)
    metric, few, none = ("rmse", 0.001, 0.0003) if name == "elevators" else ("accuracy", 0.04, 0.02)
    means = scores(results, metric).groupby("method").mean()
    assert means[["svm", "xgboost"]].tolist() == pytest.approx(FIGURES[name][:2], abs=few)
    assert means[["constant", "upstream-only"]].tolist() == pytest.approx(
        FIGURES[name][2:], abs=none
    )
