"""Which runs without a score count against their method, and which are only gaps."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd

RUN = ["cell", "repeat", "subset", "seed"]
#: Runs that are equal in these were scored on the same test rows.
TEST_ROWS = ["dataset", "setting", "repeat", "split"]


def failed_repeats(
    table: pd.DataFrame, runs: pd.DataFrame, scored: pd.DataFrame, metrics: Sequence[str]
) -> dict[int, dict[int, str]]:
    """Find the repeats in which a method could have dropped a bad score.

    A run counts where it failed or was declined. An `unsupported` run also counts where others of
    its repeat finished, since a real limit holds for a whole repeat. A finished run with no value
    counts where another run has one on the same test rows, unless the table never has the metric
    for its cell.

    Args:
        table: The results table, with each cell's number in the column `cell`.
        runs: One of its rows for each run.
        scored: Its rows that hold the cells' scores.
        metrics: The names of the metrics that were asked for.

    Returns:
        For the number of each cell that has such repeats, their splits by repeat.
    """
    if len(scored) == len(runs):
        return {}
    finished = _distinct(runs[runs["status"] == "ok"], ["cell", "repeat"])
    defined = _distinct(scored, TEST_ROWS)
    measured = set(table["cell"][table["metric"].isin(metrics)].unique().tolist())
    lacking = runs[~_index(runs).isin(_index(scored))]
    found: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for cell, status, declined, *rows in _distinct(
        lacking, ["cell", "status", "declined", *TEST_ROWS]
    ):
        *_, repeat, split = rows
        if status == "ok":
            counts = cell in measured and tuple(rows) in defined
        elif status == "unsupported":
            counts = declined == 1 or (cell, repeat) in finished
        else:
            counts = status == "failed"
        if counts:
            found[cell][repeat] = split
    return found


def _index(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[RUN])


def _distinct(rows: pd.DataFrame, columns: list[str]) -> set[tuple[Any, ...]]:
    distinct = rows[columns].drop_duplicates()
    return set(zip(*(distinct[name].tolist() for name in columns), strict=True))
