"""Transfer to the target of pre-training is never switched off in silence."""

import numpy as np
import pytest
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from fewtab import Classifier, Regressor, pretrain
from tests.helpers import TINY, frame

pytestmark = pytest.mark.filterwarnings("error:y is taken for another target")
TABLE = frame("ncn", 3, 90)
X, CODES = TABLE.drop(columns="y"), TABLE["y"]
WORDS = CODES.map({0: "mild", 1: "none", 2: "grave"})
AMOUNTS = (X["n0"] + X["n2"]).rename("y")
COUNTS = (AMOUNTS * 2).round().clip(-4, 4).astype(int) + 4
NETWORK = TINY[6]


@pytest.mark.parametrize(("kind", "y"), [(Classifier, WORDS), (Regressor, AMOUNTS)])
def test_another_name_for_the_target_is_named_until_the_user_decides(kind, y):
    model, renamed = pretrain(NETWORK, X, y), y.rename("outcome")[:20]
    with pytest.warns(UserWarning, match="named outcome and not y.*same_target=True"):
        assert not kind(model).fit(X[:20], renamed).same_target_
    for stated in (True, False):
        assert kind(model, same_target=stated).fit(X[:20], renamed).same_target_ == stated


def test_a_count_that_was_taken_for_classes_names_the_task():
    model = pretrain(NETWORK, X, COUNTS)
    with pytest.warns(UserWarning, match='task="regression"'):
        Regressor(model).fit(X[:20], COUNTS[:20])
    with pytest.raises(ValueError, match='task="regression"'):
        Regressor(model, same_target=True).fit(X[:20], COUNTS[:20])
    model = pretrain(NETWORK, X, COUNTS, task="regression")
    assert Regressor(model).fit(X[:20], COUNTS[:20]).same_target_
    with pytest.warns(UserWarning, match='task="classification"'):
        Classifier(model).fit(X[:20], COUNTS[:20])


@pytest.mark.parametrize("stated", [None, True])
@pytest.mark.parametrize("y", [WORDS, CODES + 1], ids=["words", "from one"])
def test_scikit_learns_numbered_labels_give_the_model_of_the_final_fit(y, stated):
    model = Classifier(pretrain("lr-transfer", X, y), same_target=stated)
    expected = np.zeros((len(y), 3))
    for train, test in StratifiedKFold(3).split(X, y):
        expected[test] = model.fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
    found = cross_val_predict(model, X, y, cv=3, method="predict_proba")
    np.testing.assert_array_equal(found, expected)
    voted = VotingClassifier([("only", model)], voting="soft").fit(X, y)
    np.testing.assert_allclose(voted.predict_proba(X), model.fit(X, y).predict_proba(X))


def test_numbered_labels_are_not_taken_for_words_in_silence():
    model = pretrain(NETWORK, X, WORDS)
    with pytest.warns(UserWarning, match=r"taken for .*\('grave', 'mild', 'none'\)"):
        assert Classifier(model).fit(X, CODES.to_numpy()).same_target_
    with pytest.warns(UserWarning, match="With same_target=True they stand for those"):
        assert not Classifier(model).fit(X, CODES).same_target_


def test_classes_in_another_letter_case_are_the_pretrained_ones_if_each_is_there():
    model = pretrain("lr-transfer", X, WORDS)
    found = Classifier(model).fit(X, WORDS.str.upper()).predict(X)
    assert np.char.lower(found.astype(str)).tolist() == [
        *Classifier(model).fit(X, WORDS).predict(X)
    ]
    with pytest.raises(ValueError, match="its classes are"):
        Classifier(model, same_target=True).fit(X, WORDS.replace("none", "MILD"))
