"""Statistics, as pure functions of a results table like the one that `fewtab export` writes."""

from fewtab.statistics.cells import Scores, cells, summarise
from fewtab.statistics.crossed import Estimate, crossed
from fewtab.statistics.frames import comparisons, summary
from fewtab.statistics.paired import Comparison, against_baseline, compare, holm
from fewtab.statistics.ranks import Standing, standings

__all__ = [
    "Comparison",
    "Estimate",
    "Scores",
    "Standing",
    "against_baseline",
    "cells",
    "compare",
    "comparisons",
    "crossed",
    "holm",
    "standings",
    "summarise",
    "summary",
]
