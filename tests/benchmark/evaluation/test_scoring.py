import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from fewtab import Column, Ranking, Table, Target
from fewtab.evaluation.predictions import BadPrediction
from fewtab.evaluation.scoring import scorer


def table(y, classes, x=None):
    x = np.arange(len(y)) if x is None else x
    target = Target("y", tuple("abcde"[:classes]))
    empty = np.zeros((len(y), 0), int)
    return Table(np.float32(x)[:, None], empty, (Column("x"),), np.array(y), target)


def calibration_error(y, p):
    """Equation 3 of Guo et al. (2017), bin by bin."""
    confidence, right = p.max(1), p.argmax(1) == y
    bins = [(m < 15 * confidence) & (15 * confidence <= m + 1) for m in range(15)]
    return sum(b.mean() * abs(right[b].mean() - confidence[b].mean()) for b in bins if b.any())


@given(st.integers(0, 10**6), st.integers(2, 5), st.booleans())
def test_classification_agrees_with_scikit_learn_on_repeated_rows_and_ties(seed, classes, rowwise):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(12, size=60), rng.permutation(np.arange(60) % 7 % classes)
    answers = rng.integers(1, 4, size=(12, classes))
    answers = answers / answers.sum(axis=1, keepdims=True)
    p = answers[x]
    found = scorer(table(y, classes, x), rowwise)(lambda r: answers[r.numbers[:, 0].astype(int)])
    assert found == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(y, p.argmax(1)),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, p.argmax(1)),
            "auroc": metrics.roc_auc_score(y, p[:, 1] if classes == 2 else p, multi_class="ovr"),
            "log_loss": metrics.log_loss(y, p),
            "f1": metrics.f1_score(y, p.argmax(1), average="binary" if classes == 2 else "macro"),
            "auprc": metrics.average_precision_score(y, p[:, 1] if classes == 2 else p),
            "brier": metrics.brier_score_loss(y, p),
            "ece": calibration_error(y, p),
        }
    )


def test_the_calibration_error_of_a_case_worked_by_hand():
    """Confidence 0.9 with one hit in two, and 0.7 with two in two: (0.8 + 0.6) / 4."""
    p = np.array([[0.9, 0.1], [0.1, 0.9], [0.7, 0.3], [0.3, 0.7]])
    assert scorer(table([0, 0, 0, 1], 2), rowwise=False)(lambda _: p)["ece"] == pytest.approx(0.35)


def test_regression_agrees_with_scikit_learn():
    x, y = np.array([2, 1, 2, 3]), np.array([1.0, 2.0, 4.0, 7.0])
    assert scorer(table(y, 0, x))(lambda rows: rows.numbers[:, 0]) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, x),
            "mae": metrics.mean_absolute_error(y, x),
            "r2": metrics.r2_score(y, x),
        }
    )


def test_a_ranking_is_scored_by_its_labels_and_has_no_log_loss():
    def ranking(rows):
        x = rows.numbers[:, 0]
        return Ranking((x == 3).astype(int), np.column_stack([0 * x, x + 1]))

    found = scorer(table([0, 0, 1, 1], 2), rowwise=False)(ranking)
    assert found == {
        "accuracy": 0.75,
        "balanced_accuracy": 0.75,
        "f1": 2 / 3,
        "auroc": 1,
        "auprc": 1,
    }


@pytest.mark.parametrize(
    ("classes", "prediction", "cause"),
    [
        (0, [[1.0], [2.0]], "shape"),
        (0, 1.0, "shape"),
        (0, [1.0, np.nan], "NaN"),
        (0, [1.0, 1e200], "overflows"),
        (0, Ranking([0, 1], [[0, 1], [1, 0]]), "classification"),
        (2, [0, 1], "shape"),
        (2, [[0.5], [0.5]], "shape"),
        (2, [[0.5, 0.5], [np.inf, 0]], "NaN"),
        (2, [[0.5, 0.4], [0.5, 0.5]], "sum to 1"),
        (2, [[1.5, -0.5], [0.5, 0.5]], "at least 0"),
        (2, Ranking([0, 2], [[0, 1], [1, 0]]), "from 0 to 1"),
        (2, Ranking([0, 0.5], [[0, 1], [1, 0]]), "whole numbers"),
    ],
)
def test_an_unsound_prediction_is_never_scored(classes, prediction, cause):
    with pytest.raises(BadPrediction, match=cause):
        scorer(table([0, 1], classes))(lambda rows: prediction)
