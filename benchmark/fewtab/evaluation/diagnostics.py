"""The small arrays, and the scores of them, that runs store for figures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewtab.core.method import Predictor
from fewtab.evaluation.predictions import TestRows
from fewtab.protocols.base import Material
from fewtab.results.runs import Arrays

Found = tuple[dict[str, float], Mapping[str, NDArray[Any]]]


def observe(
    probes: Sequence[Mapping[str, Any]], predict: Predictor, material: Material
) -> tuple[dict[str, float], Arrays]:
    scores: dict[str, float] = {}
    arrays: Arrays = {}
    for probe in probes:
        numbers, found = PROBES[probe["kind"]](probe, predict, material)
        scores |= numbers
        for name, array in found.items():
            arrays.setdefault(probe["kind"], {})[name] = np.round(array.astype(float), 4).tolist()
    return scores, arrays


def _roc(probe: Mapping[str, Any], predict: Predictor, material: Material) -> Found:
    """A binary task's true positive rate at 101 evenly spaced false positive rates."""
    from sklearn.metrics import roc_curve

    if material.test.target.task != "binary":
        return {}, {}
    scores = TestRows(material.test, rowwise=False).predict(predict).values
    false, true, _ = roc_curve(material.test.y, scores[:, 1])
    return {}, {"true positive rate": np.interp(np.linspace(0, 1, 101), false, true)}


def _correlations(probe: Mapping[str, Any], predict: Predictor, material: Material) -> Found:
    """Pearson's, on the training rows, with categories as their codes."""
    train = material.trains[0]
    with np.errstate(invalid="ignore", divide="ignore"):
        matrix = np.corrcoef(np.column_stack([train.numbers, train.codes, train.y]).T)
    names = [*(column.name for column in train.columns), train.target.name]
    return {}, dict(zip(names, np.nan_to_num(matrix), strict=True))


def _tokens(probe: Mapping[str, Any], predict: Predictor, material: Material) -> Found:
    """A network's predictor offers `tokens()`: for each categorical column, (levels, K)."""
    offered = predict.tokens() if hasattr(predict, "tokens") else {}
    tokens = {name: offered[name] for name in probe["columns"] if name in offered}
    if len(tokens) < len(probe["columns"]):
        return {}, {}
    scores = {}
    if probe["noise"]:
        scores["noise_spread"] = noise_spread(tokens, probe["noise"])
    if probe["pairs"]:
        scores["pair_cosine"] = pair_cosine(tokens, probe["pairs"])
    levels = {column.name: column.levels or () for column in material.test.columns}
    named = {
        f"{name}\t{level}": token
        for name, own in tokens.items()
        for level, token in zip(levels[name], own, strict=True)
    }
    return scores, named


def noise_spread(tokens: Mapping[str, NDArray[Any]], noise: Sequence[str]) -> float:
    """How far noise columns' tokens lie from their column's mean, relative to the others'."""
    spread = {name: np.linalg.norm(own.std(axis=0)) for name, own in tokens.items()}
    informative = [value for name, value in spread.items() if name not in noise]
    return float(np.mean([spread[name] for name in noise]) / np.mean(informative))


def pair_cosine(tokens: Mapping[str, NDArray[Any]], pairs: Sequence[Sequence[str]]) -> float:
    """The mean cosine of matching levels' tokens, each taken about its column's mean."""
    centred = {name: own - own.mean(axis=0) for name, own in tokens.items()}
    unit = {name: own / np.linalg.norm(own, axis=1, keepdims=True) for name, own in centred.items()}
    return float(np.mean([(unit[a] * unit[b]).sum(axis=1).mean() for a, b in pairs]))


PROBES = {"roc": _roc, "correlations": _correlations, "tokens": _tokens}
