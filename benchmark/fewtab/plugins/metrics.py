"""Finding metrics. The built-in ones come through the same entry points as anyone else's."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fewtab.core.table import Task
from fewtab.evaluation.metrics import METRICS, OF_TOKENS, Metric
from fewtab.evaluation.predictions import Predictions, Truth
from fewtab.evaluation.scoring import score
from fewtab.plugins import loading
from fewtab.plugins.watching import watch
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest


def load(target: str, folder: Path = Path()) -> tuple[str, Metric]:
    """Return the key under which a metric's scores are stored, and the metric with its name set.

    The key of a user's metric includes a digest of its code and of what it reads, so scores from
    before an edit to either are never reused.
    """
    if target in OF_TOKENS:
        return target, OF_TOKENS[target]
    plugin = loading.find("metrics", loading.anchored(target, folder))
    metric, variable = plugin.value, target.rpartition(":")[2]
    if not isinstance(metric, Metric) or metric.function is None:
        raise InputError(f"{variable} must be a fewtab.Metric(function, higher_is_better=...).")
    name = metric.name or variable
    if METRICS.get(name) is metric:
        return name, metric
    if name in METRICS:
        raise InputError(f"A built-in metric is named {name}. Give yours another name.")
    found = plugin.dependencies([plugin.module.__name__.partition(".")[0]])
    calls = [partial(score, *_example(task), {name: metric}) for task in metric.tasks]
    read = watch.tried(plugin.subject(found), calls)
    key = f"{name}@{digest(found.code_digest(), variable, *read.items())[:8]}"
    return key, replace(metric, name=name, title=metric.title or name)


def _example(task: Task) -> tuple[Truth, Predictions]:
    """Make up labels and predictions, so that the metric can be called to see what it reads."""
    rows = np.arange(12)
    if task == "regression":
        return Truth(rows + 1.0, rows, ()), Predictions(np.linspace(2, 11, len(rows)))
    classes = 2 if task == "binary" else 3
    probabilities = (np.eye(classes)[rows // 2 % classes] + 1) / (classes + 1)
    return Truth(rows % classes, rows, tuple("abc"[:classes])), Predictions(probabilities)
