"""A metric: fewtab run demo --metric examples/worst_class.py:worst_recall"""

import numpy as np

from fewtab import Metric


def lowest_recall(y, labels):
    return min(np.mean(labels[y == label] == label) for label in np.unique(y))


worst_recall = Metric(
    lowest_recall,
    higher_is_better=True,
    tasks=("binary", "multiclass"),
    title="Recall of the worst class",
)
