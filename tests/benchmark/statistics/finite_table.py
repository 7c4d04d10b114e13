"""Two equally good learners on repeated splits of a finite table.

A table has two classes of equal size and two blocks of columns, which are independent given the
class and have one distribution. Each learner sees one block, so by symmetry neither is better in
the population, although one is always luckier in a given table.

Run this module to print the tables of docs/statistics.md.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from fewtab.statistics import Scores, compare, summarise

SHOTS, SUPPORT_SETS, COLUMNS = 5, 30, 4
#: Tables are drawn independently, so those of a batch can share their row numbers.
BATCH = 50
#: How far each class's mean lies from zero in the one column that has signal.
SIGNAL = {"plain": 1, "weak signal": 0.3, "unscaled": 2}
TEST_FRACTIONS = {
    "few-shot": 0.2,
    "few-shot, 50% test": 0.5,
    "supervised": 0.2,
    "supervised, 5% test": 0.05,
    "10-fold": 0.1,
}
#: What each rule adds to the t-test's 1/R, for test fraction f. The last is `compare`'s.
RULES = {
    "plain": lambda f: 0,
    "Nadeau and Bengio": lambda f: f / (1 - f),
    "doubled": lambda f: 2 * f / (1 - f),
    "squared": lambda f: 1 / (1 - f) ** 2 - 1,
}


class Case(NamedTuple):
    protocol: str
    learner: str
    rows: int
    data: str = "plain"
    #: In the supervised protocol, each seed redraws the training rows.
    seeds: int = 1
    #: Extra signal in the first learner's columns, which makes it really better.
    advantage: float = 0.0

    @property
    def test_fraction(self):
        return TEST_FRACTIONS[self.protocol]


class Split(NamedTuple):
    test: np.ndarray
    #: Each run's training rows, (runs, rows), with as many of each class.
    trains: np.ndarray
    upstream: np.ndarray | None = None


def draw_tables(case, rng):
    """Features (tables, learners, rows, columns) and labels of ±1."""
    y = np.repeat(np.float32([1, -1]), case.rows // 2)
    x = rng.standard_normal((BATCH, 2, case.rows, COLUMNS), dtype=np.float32)
    x[..., 0] += y * SIGNAL[case.data]
    x[:, 0, :, 0] += y * case.advantage
    if case.data == "unscaled":
        x *= np.geomspace(0.5, 3, COLUMNS, dtype=np.float32)
    return x, y


def draw_split(case, repeat, rng):
    """A stratified split, with the shares of docs/protocols.md."""
    n = case.rows // 2
    tested, by_class = round(case.test_fraction * n), np.arange(case.rows).reshape(2, n)
    if case.protocol == "10-fold":
        test, train = np.hsplit(np.roll(by_class, repeat * tested, axis=1), [tested])
        return Split(test.ravel(), train.reshape(1, -1))
    test, pool = np.hsplit(rng.permuted(by_class, axis=1), [tested])
    upstream, size, runs = None, SHOTS, SUPPORT_SETS
    if case.protocol.startswith("supervised"):
        pool, size, runs = pool[:, : round(0.8 * n)], round(0.65 * n), case.seeds
    elif case.protocol == "few-shot":
        pool, upstream, _ = np.hsplit(pool, [round(0.128 * n), round(0.64 * n)])
        upstream = upstream.ravel()
    trains = rng.permuted(np.tile(pool, (runs, 1, 1)), axis=2)[..., :size]
    return Split(test.ravel(), trains.reshape(runs, -1), upstream)


def nearest_centroid(x, y, split, checkpoint=None):
    """Whether each run gets each test row right, (tables, learners, runs, rows).

    A checkpoint, (tables, learners, columns), gives four fifths of the direction between classes.
    """
    rows = np.unique(split.trains)
    weights = np.zeros((len(split.trains), len(rows)), dtype=np.float32)
    np.put_along_axis(weights, np.searchsorted(rows, split.trains), 1 / len(split.trains.T), axis=1)
    centre, direction = weights @ x[:, :, rows], (weights * y[rows]) @ x[:, :, rows]
    if checkpoint is not None:
        direction = 0.2 * direction + 0.8 * checkpoint[:, :, None]
    threshold = (direction * centre).sum(axis=-1, keepdims=True)
    return (direction @ x[:, :, split.test].swapaxes(-1, -2) > threshold) == (y[split.test] > 0)


def pre_trained(x, y, split, noise=0):
    """The same with a checkpoint from the upstream rows, plus the noise of pre-training."""
    checkpoint = y[split.upstream] @ x[:, :, split.upstream] / len(split.upstream)
    return nearest_centroid(x, y, split, checkpoint + noise)


def nearest_neighbour(x, y, split):
    """The same for a learner that memorises its rows."""
    tested = x[:, :, split.test]
    # Their product is the squared distance, less the test row's squared norm.
    queries = np.concatenate([-2 * tested, np.ones_like(tested[..., :1])], axis=-1)
    keys = np.concatenate([x, np.square(x).sum(axis=-1, keepdims=True)], axis=-1)
    nearest = [
        rows[(queries @ keys[:, :, rows].swapaxes(-1, -2)).argmin(-1)] for rows in split.trains
    ]
    return y[np.stack(nearest, axis=2)] == y[split.test]


def fit_each(model, x, y, split):
    """The same for a scikit-learn classifier, one fit at a time."""
    predicted = [
        [model.fit(block[rows], y[rows]).predict(block[split.test]) for rows in split.trains]
        for block in x.reshape(-1, *x.shape[2:])
    ]
    return np.reshape(predicted, (*x.shape[:2], len(split.trains), -1)) == y[split.test]


def correct(learner, x, y, split, rng):
    """The same for a learner by name."""
    if learner == "noisy checkpoint":
        noise = 0.3 * rng.standard_normal((*x.shape[:2], COLUMNS), dtype=np.float32)
        return pre_trained(x, y, split, noise)
    if learner == "tree":
        return fit_each(DecisionTreeClassifier(random_state=0), x, y, split)
    learners = {"centroid": nearest_centroid, "pre-trained": pre_trained, "1-NN": nearest_neighbour}
    return learners[learner](x, y, split)


def simulate(case, tables, repeats=10, seed=1):
    """Each repeat's mean accuracy, (tables, learners, repeats)."""
    rng = np.random.default_rng(seed)
    batches = []
    for _ in range(tables // BATCH):
        x, y = draw_tables(case, rng)
        splits = [draw_split(case, repeat, rng) for repeat in range(repeats)]
        means = [correct(case.learner, x, y, split, rng).mean(axis=(2, 3)) for split in splits]
        batches.append(np.stack(means, axis=-1))
    return np.concatenate(batches)


def as_scores(means, test_fraction):
    """A cell with one run a repeat, as tests over repeats use only each repeat's mean."""
    values = {(0, 0, repeat): mean for repeat, mean in enumerate(means.tolist())}
    return Scores("accuracy", values, len(values), test_fraction=test_fraction)


def rejections(accuracies, test_fraction):
    """The share of tables on which `compare` is significant."""
    tests = (
        compare(as_scores(first, test_fraction), as_scores(second, test_fraction))
        for first, second in accuracies
    )
    return np.mean([test.difference.p() < 0.05 for test in tests])


def rejections_with(rule, accuracies, test_fraction):
    """`rejections` for one of `RULES`, on all tables at once."""
    differences = accuracies[:, 0] - accuracies[:, 1]
    repeats = differences.shape[1]
    errors = differences.std(axis=1, ddof=1) * (1 / repeats + RULES[rule](test_fraction)) ** 0.5
    significant = abs(differences.mean(axis=1)) > stats.t.ppf(0.975, repeats - 1) * errors
    return np.mean(significant & (errors > 1e-12))


def coverage(accuracies, test_fraction):
    """The share of `summarise`'s intervals that hold the mean accuracy over all tables."""
    truth = accuracies[:, 0].mean()
    summaries = (summarise(as_scores(first, test_fraction)) for first, _ in accuracies)
    return np.mean([summary.low <= truth <= summary.high for summary in summaries])


#: Each case's number of tables, and its largest number of repeats.
CASES = {
    Case("few-shot", "centroid", 200): (4000, 30),
    Case("few-shot", "centroid", 2000): (2000, 10),
    Case("few-shot", "1-NN", 200): (4000, 30),
    Case("few-shot", "pre-trained", 200): (4000, 30),
    Case("few-shot", "pre-trained", 200, "weak signal"): (4000, 30),
    Case("few-shot", "pre-trained", 2000): (2000, 10),
    Case("few-shot", "noisy checkpoint", 20000): (1000, 10),
    Case("few-shot, 50% test", "centroid", 100, "weak signal"): (4000, 30),
    Case("few-shot, 50% test", "centroid", 200): (4000, 30),
    Case("few-shot, 50% test", "centroid", 2000): (2000, 10),
    Case("few-shot, 50% test", "1-NN", 200): (4000, 30),
    Case("supervised", "centroid", 200): (4000, 30),
    Case("supervised", "centroid", 200, "weak signal", seeds=5): (4000, 30),
    Case("supervised", "centroid", 2000): (2000, 10),
    Case("supervised", "centroid", 2000, "unscaled"): (2000, 10),
    Case("supervised", "1-NN", 200): (4000, 30),
    Case("supervised", "1-NN", 200, seeds=5): (4000, 30),
    Case("supervised", "tree", 200): (1000, 10),
    Case("supervised, 5% test", "1-NN", 400, seeds=5): (4000, 10),
    Case("10-fold", "centroid", 200): (4000, 10),
    Case("10-fold", "centroid", 200, "unscaled"): (60000, 10),  # Its rate is close to 6%.
    Case("10-fold", "1-NN", 200): (4000, 10),
}
REPEATS = 2, 3, 5, 10, 30
POWER_CASES = [
    *(Case("few-shot", "centroid", rows) for rows in (200, 2000, 20000)),
    Case("few-shot", "noisy checkpoint", 20000),
    *(Case("supervised", "centroid", rows) for rows in (200, 2000)),
]
ADVANTAGES = 0.05, 0.2, 0.5


def show(*columns):
    print(f"| {' | '.join(columns)} |", flush=True)


def print_false_positives():
    """For each protocol, the worst rate over its cases and numbers of repeats."""
    show("Protocol", *RULES, "Coverage at 3 / 10 repeats")
    for protocol, fraction in TEST_FRACTIONS.items():
        simulated = [simulate(case, *CASES[case]) for case in CASES if case.protocol == protocol]
        parts = [part[..., :n] for part in simulated for n in REPEATS if n <= part.shape[-1]]
        rates = [max(rejections_with(rule, part, fraction) for part in parts) for rule in RULES]
        covered = [
            min(coverage(part[:4000, :, :n], fraction) for part in simulated) for n in (3, 10)
        ]
        intervals = " / ".join(f"{share:.1%}" for share in covered)
        show(protocol, *(f"{rate:.1%}" for rate in rates), intervals)


def print_power():
    show("Protocol", "Learner", "Rows", *["Gain: power at 3 / 5 / 10 repeats"] * len(ADVANTAGES))
    for case in POWER_CASES:
        columns = []
        for advantage in ADVANTAGES:
            accuracies = simulate(case._replace(advantage=advantage), 500)
            gain = np.mean(accuracies[:, 0] - accuracies[:, 1])
            power = [rejections(accuracies[..., :n], case.test_fraction) for n in (3, 5, 10)]
            columns.append(f"{gain:.3f}: " + " / ".join(f"{100 * rate:.0f}" for rate in power))
        show(case.protocol, case.learner, f"{case.rows:,}", *columns)


if __name__ == "__main__":
    print_false_positives()
    print_power()
