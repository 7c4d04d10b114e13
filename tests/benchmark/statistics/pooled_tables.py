"""The pooled test on several simulated tables, where neither learner is better on any.

Run this module to print the table of docs/statistics.md.
"""

from functools import cache

import numpy as np

from fewtab.statistics import pooled
from fewtab.statistics.repeated import over_repeats
from tests.benchmark.statistics.finite_table import Case, show, simulate

WEAK = Case("few-shot", "pre-trained", 200, "weak signal")
LARGE = Case("few-shot", "centroid", 2000)
NEIGHBOUR = Case("supervised", "1-NN", 200, seeds=5)
CENTROID = Case("supervised", "centroid", 2000)
#: Each design has each dataset's case and number of repeats.
DESIGNS = {
    "Few-shot, four small tables, 10 repeats": [(WEAK, 10)] * 4,
    "Few-shot, four small tables, 3 repeats": [(WEAK, 3)] * 4,
    "Few-shot, one small and three large tables, 10 repeats": [(WEAK, 10), *[(LARGE, 10)] * 3],
    "Few-shot, three tables with 10, 3 and 3 repeats": [(LARGE, 10), (WEAK, 3), (LARGE, 3)],
    "Supervised, three small tables, 10 repeats": [(NEIGHBOUR, 10)] * 3,
    "Supervised, three tables with 10, 5 and 3 repeats": [
        (CENTROID, 10),
        (CENTROID, 5),
        (NEIGHBOUR, 3),
    ],
    "Supervised, one small table with 3 repeats and three large ones with 10": [
        (NEIGHBOUR, 3),
        *[(CENTROID, 10)] * 3,
    ],
}
TABLES, STUDIES, QUESTIONS = 2000, 10_000, 6


@cache
def differences(case, tables):
    """Return each repeat's mean difference between the two learners, (tables, repeats)."""
    accuracies = simulate(case, tables)
    found = accuracies[:, 0] - accuracies[:, 1]
    return np.concatenate([found, -found])  # The learners can swap places.


@cache
def estimates(case, repeats, tables):
    return [over_repeats(row[:repeats], [case.test_fraction]) for row in differences(case, tables)]


def studies(design, count=STUDIES, tables=TABLES):
    """Draw each dataset of each study independently from the simulated tables."""
    rng, pools = np.random.default_rng(0), [estimates(*dataset, tables) for dataset in design]
    draws = rng.integers(2 * tables, size=(count, len(design)))
    return [
        pooled.over_these_datasets([pool[i] for pool, i in zip(pools, row, strict=True)])
        for row in draws
    ]


def one_repeat_studies(count=STUDIES, tables=TABLES):
    """Draw studies of 40 unlike tables with one repeat each, where the table is the unit."""
    pool = np.concatenate([differences(case, tables)[:, 0] for case in (WEAK, LARGE)])
    return [*map(pooled.over_such_datasets, np.random.default_rng(0).choice(pool, (count, 40)))]


def rates(gains):
    """Return how often p is below 5%, any question gets a wrong yes, and any gets a wrong no.

    The last two are upper bounds. For the wrong no, the true gain is moved up to the limit.
    """

    def share(outcome, shift):
        moved = (gain._replace(mean=gain.mean + shift) for gain in gains)
        return QUESTIONS * np.mean([pooled.decide(g, QUESTIONS).outcome is outcome for g in moved])

    significant = np.mean([gain.p() < 0.05 for gain in gains])
    return significant, share(pooled.Outcome.YES, 0), share(pooled.Outcome.NO, pooled.NEGLIGIBLE)


if __name__ == "__main__":
    show("Design", "p below 5%", "A wrong yes", "A wrong no")
    found = {name: studies(design) for name, design in DESIGNS.items()}
    found["Few-shot, 40 tables as the units, one repeat"] = one_repeat_studies()
    for name, gains in found.items():
        show(name, *(f"{rate:.1%}" for rate in rates(gains)))
