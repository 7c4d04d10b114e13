"""The statistics of a results table, as DataFrames."""

import pandas as pd

from fewtab.statistics.cells import Address, Summary, cells, summarise
from fewtab.statistics.paired import compare, holm

KEYS = ["dataset", "setting", "method", "metric"]


def summary(frame: pd.DataFrame, *metrics: str) -> pd.DataFrame:
    """Each cell's mean, deviation, 95% interval and counts, by default on accuracy or RMSE."""
    rows = [
        (*address, own.metric, *summarise(own), len(own.values), own.planned)
        for address, own in cells(frame, *metrics or ("accuracy", "rmse")).items()
    ]
    return pd.DataFrame(rows, columns=[*KEYS, *Summary._fields, "runs", "planned"])


def comparisons(frame: pd.DataFrame, against: str, *metrics: str) -> pd.DataFrame:
    """Each method minus `against`, where they can be paired. Holm's family is one setting's tests.

    `winner` is +1 where the method is significantly better, -1 where it is worse, and else 0.
    """
    found = cells(frame, *metrics or ("accuracy", "rmse"))
    if all(method != against for *_, method in found):
        raise ValueError(f"The table has no scores of {against}.")
    tests = {
        (dataset, setting, method): test
        for (dataset, setting, method), own in found.items()
        if method != against and not own.reference
        if (other := found.get((dataset, setting, against))) and (test := compare(own, other))
    }
    p: dict[Address, float] = {}
    for setting in {address[1] for address in tests}:
        p |= holm({key: test.difference.p() for key, test in tests.items() if key[1] == setting})
    rows = [
        (
            *key,
            found[key].metric,
            test.difference.mean,
            *test.difference.interval(),
            p[key],
            test.winner(p[key]),
            test.subsets,
            test.seeds,
        )
        for key, test in tests.items()
    ]
    columns = ["difference", "low", "high", "p", "winner", "subsets", "seeds"]
    return pd.DataFrame(rows, columns=[*KEYS, *columns])
