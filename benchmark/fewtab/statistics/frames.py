"""The statistics of a results table, as DataFrames."""

from collections import defaultdict

import pandas as pd

from fewtab.evaluation.metrics import Metric
from fewtab.statistics.cells import Scores, Summary, cells, known_metric, summarise
from fewtab.statistics.paired import against_baseline

KEYS = ["dataset", "setting", "method", "metric"]
LEADING = ("accuracy", "rmse")


def summary(frame: pd.DataFrame, *metrics: str | Metric) -> pd.DataFrame:
    """Summarise each cell of a results table.

    Args:
        frame: The results, as for `cells`.
        *metrics: Names or `Metric` records. Each cell gets the first that it has. By default,
            accuracy or RMSE.

    Returns:
        One row for each cell that has a score: `dataset`, `setting`, `method`, `metric`, the
        `mean`, the standard `deviation` that reports show, the 95% interval from `low` to `high`,
        the `run_deviation` over all runs, and the counts of scored `runs`, `planned` runs and
        scored `repeats`. `deviation` is over repeats, or with one repeat, over its runs.

    >>> frame = pd.DataFrame({"method": "a", "metric": "rmse", "repeat": [0, 1], "value": [2, 3]})
    >>> summary(frame)[["method", "mean", "runs", "repeats"]]
      method  mean  runs  repeats
    0      a   2.5     2        2
    """
    rows = [
        (*address, cell.metric, *summarise(cell), len(cell.values), cell.planned, len(cell.repeats))
        for address, cell in cells(frame, *metrics or LEADING).items()
        if cell.values
    ]
    return pd.DataFrame(rows, columns=[*KEYS, *Summary._fields, "runs", "planned", "repeats"])


def comparisons(frame: pd.DataFrame, against: str, *metrics: str | Metric) -> pd.DataFrame:
    """Compare each method with one baseline, where they can be paired.

    Args:
        frame: The results, as for `cells`.
        against: The method to subtract.
        *metrics: As for `summary`. A metric that is not built in needs its `Metric` record.

    Returns:
        One row for each test: `dataset`, `setting`, `method`, `metric`, the mean `difference`, its
        95% interval from `low` to `high`, `p` after Holm's correction over that setting's tests,
        `winner`, and the counts of `subsets`, `seeds` and `repeats` used. `winner` is +1 where the
        method is significantly better, -1 where it is worse, and else 0. Where the one that is
        ahead has a failed run, `winner` is 0 and `p` is NaN.

    Raises:
        ValueError: Where `against` has no scores, or a metric's direction is not known.

    >>> runs = {"method": [*"aaabbb"], "seed": [0, 1, 2] * 2, "value": [1, 2, 3, 11, 13, 15]}
    >>> frame = pd.DataFrame(runs).assign(metric="cost")
    >>> cost = Metric(name="cost", higher_is_better=False)
    >>> comparisons(frame, "b", cost)[["method", "difference", "winner"]]
      method  difference  winner
    0      a       -11.0       1
    """
    found = cells(frame, *metrics or LEADING)
    if not any(cell.values for (*_, method), cell in found.items() if method == against):
        raise ValueError(f"The table has no scores of {against}.")
    families: defaultdict[str, dict[tuple[str, str], Scores]] = defaultdict(dict)
    for (dataset, setting, method), cell in found.items():
        families[setting][dataset, method] = cell
    tests = {setting: against_baseline(family, against) for setting, family in families.items()}
    rows = []
    for (dataset, setting, method), cell in found.items():
        if (dataset, method) in tests[setting]:
            test, p = tests[setting][dataset, method]
            within = known_metric(cell).difference_range
            difference = test.difference.mean, *test.difference.interval(within)
            counts = test.subsets, test.seeds, test.repeats
            rows.append(
                (dataset, setting, method, cell.metric, *difference, p, test.winner(p), *counts)
            )
    columns = ["difference", "low", "high", "p", "winner", "subsets", "seeds", "repeats"]
    return pd.DataFrame(rows, columns=[*KEYS, *columns])
