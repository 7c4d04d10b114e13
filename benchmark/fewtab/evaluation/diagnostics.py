"""Computes the diagnostics that runs store for figures: small arrays, and scores based on them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewtab.core.method import Predictor
from fewtab.core.table import Table
from fewtab.evaluation.predictions import TestRows

Arrays = dict[str, dict[str, list[float]]]  # for each diagnostic's key, named vectors
Found = tuple[dict[str, float], Mapping[str, NDArray[Any]]]

ROC_POINTS = 101


def diagnose(
    wanted: Mapping[str, Mapping[str, Any]], predict: Predictor, train: Table, test: Table
) -> tuple[dict[str, float], Arrays]:
    """Compute the `wanted` diagnostics, and return their scores and arrays.

    `wanted` maps each diagnostic's key to its arguments. Every key gets an entry in the arrays,
    even if it is empty.
    """
    scores: dict[str, float] = {}
    arrays: Arrays = {}
    for key, arguments in wanted.items():
        numbers, found = DIAGNOSTICS[arguments["kind"]](arguments, predict, train, test)
        scores |= numbers
        arrays[key] = {name: np.round(v.astype(float), 4).tolist() for name, v in found.items()}
    return scores, arrays


def _roc(arguments: Mapping[str, Any], predict: Predictor, train: Table, test: Table) -> Found:
    """Compute a binary task's true positive rate at evenly spaced false positive rates."""
    from sklearn.metrics import roc_curve

    if test.target.task != "binary":
        return {}, {}
    rows = TestRows(test, rowwise=False)
    scores = rows.predict(predict).values[rows.truth.group]
    false, true, _ = roc_curve(test.y, scores[:, 1])
    return {}, {"true positive rate": np.interp(np.linspace(0, 1, ROC_POINTS), false, true)}


def _correlations(
    arguments: Mapping[str, Any], predict: Predictor, train: Table, test: Table
) -> Found:
    """Compute Pearson's correlations on the training rows, with categories as their codes."""
    if not train.columns:
        return {}, {}
    with np.errstate(invalid="ignore", divide="ignore"):
        matrix = np.corrcoef(np.column_stack([train.numbers, train.codes, train.y]).T)
    names = [*(column.name for column in train.columns), train.target.name]
    return {}, dict(zip(names, np.nan_to_num(matrix), strict=True))


def _tokens(arguments: Mapping[str, Any], predict: Predictor, train: Table, test: Table) -> Found:
    """Collect and score a network's tokens.

    They come from the predictor's `tokens()`, which returns an array (levels, K) for each
    categorical column.
    """
    offered = predict.tokens() if hasattr(predict, "tokens") else {}
    tokens = {name: offered[name] for name in arguments["columns"] if name in offered}
    if len(tokens) < len(arguments["columns"]):
        return {}, {}
    scores = {}
    if arguments["noise"]:
        scores["noise_spread"] = noise_spread(tokens, arguments["noise"])
    if arguments["pairs"]:
        scores["pair_cosine"] = pair_cosine(tokens, arguments["pairs"])
    levels = {column.name: column.levels or () for column in test.columns}
    named = {
        f"{name}\t{level}": token
        for name, vectors in tokens.items()
        for level, token in zip(levels[name], vectors, strict=True)
    }
    return scores, named


def noise_spread(tokens: Mapping[str, NDArray[Any]], noise: Sequence[str]) -> float:
    """Return the spread of the noise columns' tokens, relative to that of the other columns.

    A column's spread is how far its tokens lie from their mean.
    """
    spread = {name: np.linalg.norm(vectors.std(axis=0)) for name, vectors in tokens.items()}
    informative = [value for name, value in spread.items() if name not in noise]
    return float(np.mean([spread[name] for name in noise]) / np.mean(informative))


def pair_cosine(tokens: Mapping[str, NDArray[Any]], pairs: Sequence[Sequence[str]]) -> float:
    """Return the mean cosine between matching levels' tokens, after centring each column's."""
    centred = {name: vectors - vectors.mean(axis=0) for name, vectors in tokens.items()}
    unit = {
        name: vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        for name, vectors in centred.items()
    }
    return float(np.mean([(unit[a] * unit[b]).sum(axis=1).mean() for a, b in pairs]))


DIAGNOSTICS = {"roc": _roc, "correlations": _correlations, "tokens": _tokens}
