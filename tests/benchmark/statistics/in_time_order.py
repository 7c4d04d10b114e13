"""Two equally good learners on a finite table that fewtab splits by time.

The tables and learners are those of `finite_table`. Each moment has one row of either class. With
drift, the signal in each learner's columns wanders by itself, so that neither is better in the long
run although one is for a while.

Run this module to print the table of docs/statistics.md.
"""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from fewtab import Dataset
from fewtab.core.ties import Ties
from fewtab.protocols.fewshot import FewShot, divide_rows
from fewtab.protocols.supervised import Supervised
from tests.benchmark.statistics import finite_table as finite
from tests.benchmark.statistics.finite_table import Case

#: A drifting signal forgets its past over this share of the table.
MEMORY = 0.05
CASES = [
    Case("supervised", "centroid", 200),
    Case("supervised", "centroid", 2000),
    Case("supervised", "1-NN", 400),
    Case("few-shot", "centroid", 400),
    Case("few-shot", "pre-trained", 2000),
    Case("few-shot, 50% test", "centroid", 200),
    Case("few-shot, 50% test", "centroid", 2000),
]


def splits_of(case, repeats, rng):
    """fewtab's own splits, and the test fraction that it stores with them."""
    times = np.tile(np.arange(case.rows // 2, dtype=float), 2)
    labels = pd.Series(np.repeat(["a", "b"], case.rows // 2), dtype="category", name="y")
    dataset = Dataset("t", pd.DataFrame({"t": times}), labels, ties=Ties(times=times))
    half = {"upstream": "u", "downstream_rows": "all"} if "50%" in case.protocol else {}
    splits, fractions = [], []
    for repeat in range(repeats):
        supervised = Supervised().split(dataset, repeat)
        if case.protocol == "supervised":
            splits.append(finite.Split(supervised.test, supervised.rows(0)[0][None]))
        else:
            rows = divide_rows(dataset, FewShot(**half), repeat, None)[0]
            pools = np.tile(rows["pool"].reshape(2, -1), (finite.SUPPORT_SETS, 1, 1))
            trains = rng.permuted(pools, axis=2)[..., : finite.SHOTS].reshape(len(pools), -1)
            splits.append(finite.Split(rows["test"], trains, rows["upstream"]))
        supervised.test = splits[-1].test
        fractions.append(supervised.test_fraction)
    return splits, fractions


def false_positives(case, drift, tables, counts):
    """The share of tables on which the test is significant, for each count of repeats."""
    rng, batches = np.random.default_rng(1), []
    for _ in range(tables // finite.BATCH):
        splits, fractions = splits_of(case, max(counts), rng)
        x, y = finite.draw_tables(case, rng)
        if drift:
            kept = 1 - 1 / (MEMORY * case.rows / 2)
            steps = rng.standard_normal((finite.BATCH, 2, case.rows))
            walk = lfilter([(1 - kept**2) ** 0.5], [1, -kept], steps)[..., case.rows // 2 :]
            x[..., 0] += drift * np.tile(walk, 2) * y
        means = [finite.correct(case.learner, x, y, s, rng).mean(axis=(2, 3)) for s in splits]
        batches.append(np.stack(means, axis=-1))
    scores = np.concatenate(batches)
    return [finite.rejections(scores[..., :n], np.mean(fractions[:n])) for n in counts]


if __name__ == "__main__":
    counts = 2, 3, 5, 10, 30
    finite.show("Protocol", "Drift", *(f"{count} repeats" for count in counts))
    for protocol in dict.fromkeys(case.protocol for case in CASES):
        for drift in (0, 0.4):
            rates = [
                false_positives(c, drift, 2000, counts) for c in CASES if c.protocol == protocol
            ]
            finite.show(protocol, str(drift), *(f"{rate:.1%}" for rate in np.max(rates, axis=0)))
