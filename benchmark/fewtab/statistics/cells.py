"""A results table as cells, and each cell's summary."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fewtab.statistics.crossed import complete_block, crossed

Address = tuple[str, str, str]  # dataset, setting, method
Place = tuple[int, int]  # subset, seed

DEFAULTS: dict[str, Any] = {"dataset": "", "setting": "", "subset": 0, "seed": 0, "status": "ok"}
DEFAULTS |= {"split": "", "seedless": False, "reference": False}


@dataclass(frozen=True)
class Scores:
    """One metric of one method on one dataset and setting."""

    metric: str
    values: dict[Place, float]
    planned: int
    split: str = ""
    seedless: bool = False  # one run stands for every seed
    reference: bool = False  # one run stands for every seed and support set


class Summary(NamedTuple):
    mean: float
    deviation: float
    low: float
    high: float


def cells(frame: pd.DataFrame, *metrics: str) -> dict[Address, Scores]:
    """Each cell's scores on the first of `metrics` that it has. A cell with none is left out.

    `frame` has one row a run and metric, with the columns method, metric and value, and any of
    those in `DEFAULTS`.
    """
    if absent := {"method", "metric", "value"} - set(frame.columns):
        raise ValueError(f"The table has no column {min(absent)}.")
    frame = frame.assign(**{name: value for name, value in DEFAULTS.items() if name not in frame})
    frame = frame.fillna({"split": ""})
    keys, traits = ["dataset", "setting", "method"], ["split", "seedless", "reference"]
    planned = frame.drop_duplicates([*keys, "subset", "seed"]).groupby(keys).size().to_dict()
    scored = frame[
        (frame["status"] == "ok") & frame["metric"].isin(metrics) & frame["value"].notna()
    ]
    if scored.duplicated([*keys, "subset", "seed", "metric"]).any():
        raise ValueError("The table holds a run twice. Pass one profile of one experiment.")
    if (scored.groupby(keys)["split"].nunique() > 1).any():
        raise ValueError("A cell holds runs on different splits, which cannot be averaged.")

    values: defaultdict[Address, dict[str, dict[Place, float]]] = defaultdict(dict)
    kinds = {}
    columns = (
        scored[name].tolist() for name in (*keys, "metric", "subset", "seed", "value", *traits)
    )
    for dataset, setting, method, metric, subset, seed, value, *kind in zip(*columns, strict=True):
        values[dataset, setting, method].setdefault(metric, {})[subset, seed] = value
        kinds[dataset, setting, method] = kind
    found = {}
    for address, own in values.items():
        metric = min(own, key=metrics.index)
        found[address] = Scores(metric, own[metric], planned[address], *kinds[address])
    return found


def summarise(scores: Scores) -> Summary:
    """The mean and standard deviation over runs, and the mean's 95% interval."""
    values = np.array(list(scores.values.values()))
    mean = float(values.mean())
    deviation = float(values.std(ddof=1)) if len(values) > 1 else math.nan
    estimate = crossed(complete_block(scores.values)[2])._replace(mean=mean)
    return Summary(mean, deviation, *estimate.interval())
