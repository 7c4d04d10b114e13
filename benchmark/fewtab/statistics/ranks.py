"""Methods across datasets, from one mean a dataset and method."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc

from fewtab.evaluation.metrics import METRICS
from fewtab.statistics.cells import Scores, summarise
from fewtab.statistics.crossed import complete_block
from fewtab.statistics.paired import LEVEL, holm

Floats = NDArray[np.float64]


class Standing(NamedTuple):
    datasets: list[str]  # the complete block that was used
    ranks: dict[str, float]
    friedman: float  # NaN with fewer than three methods or two datasets
    #: Wins, ties and losses against the reference method.
    records: dict[str, tuple[int, int, int]]
    #: Wilcoxon's p against it after Holm. Empty where no outcome could be significant.
    wilcoxon: dict[str, float]


def standings(
    scores: Mapping[tuple[str, str], Scores], against: str | None = None
) -> Standing | None:
    """`scores` is keyed by dataset and method. Reference rows and incomplete cells are left out."""
    errors = {
        key: float(f"{METRICS[cell.metric].error(summarise(cell).mean):.12g}")
        for key, cell in scores.items()
        if not cell.reference and len(cell.values) == cell.planned
    }
    datasets, methods, table = complete_block(errors)
    if len(methods) < 2 or not datasets:
        return None
    ranks = _ranks(table)
    records, p_values = {}, {}
    if against in methods:
        base = table[:, methods.index(against)]
        for method, own in zip(methods, table.T, strict=True):
            if method != against:
                records[method] = int(sum(own < base)), int(sum(own == base)), int(sum(own > base))
                p_values[method] = wilcoxon((own - base) / np.maximum(base, 1e-300))
    enough = 2 * len(p_values) / 2 ** len(datasets) <= LEVEL
    mean_ranks = dict(zip(methods, ranks.mean(axis=0).tolist(), strict=True))
    return Standing(
        datasets, mean_ranks, friedman(ranks), records, holm(p_values) if enough else {}
    )


def friedman(ranks: Floats) -> float:
    """The p of Friedman's test, corrected for ties, from ranks (datasets, methods)."""
    n, k = ranks.shape
    if n < 2 or k < 3:
        return math.nan
    centred = ranks - (k + 1) / 2
    if not centred.any():
        return 1.0
    return float(
        chdtrc(k - 1, (k - 1) * np.square(centred.sum(axis=0)).sum() / np.square(centred).sum())
    )


def wilcoxon(differences: Floats) -> float:
    """The exact two-sided p of the signed-rank test. SciPy's is not exact once ranks tie."""
    nonzero = differences[differences != 0]
    doubled = (2 * _ranks(np.abs(nonzero)[None])[0]).astype(int)
    chances = np.ones(1)  # of each sum of the positive ranks
    for rank in doubled:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    observed = doubled[nonzero > 0].sum()
    return min(1.0, 2 * float(min(chances[: observed + 1].sum(), chances[observed:].sum())))


def _ranks(table: Floats) -> Floats:
    return pd.DataFrame(table).rank(axis=1).to_numpy()
