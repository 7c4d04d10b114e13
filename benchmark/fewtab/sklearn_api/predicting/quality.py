"""Estimates from a few labelled rows how good a fitted model's predictions will be."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from fewtab.core.generators import generators_restored
from fewtab.core.table import Index, without_labels
from fewtab.evaluation.predictions import checked
from fewtab.sklearn_api.problem import Problem
from fewtab.sklearn_api.threads import safe_threads

Floats = NDArray[np.float64]

LEVEL = 0.9
MIN_ROWS = 10
FOLDS = 10
#: No further fold is fitted once this many rows have been predicted.
ENOUGH_ROWS = 2000
#: The folds' errors are dependent, so their mean has about this many times the variance that
#: independent rows would give. This and `UPPER_ARM` were chosen on the arena's development pairs.
INFLATION = 1.5
#: A few rows usually miss the rare, large errors that decide an RMSE. So its interval's upper arm
#: is this many times the lower.
UPPER_ARM = 1.5
#: The variance of a squared error, relative to the squared mean, is shrunk toward that of normal
#: errors, which counts for this many rows.
PRIOR_VARIANCE, PRIOR_ROWS = 2.0, 10


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Errors:
    """The errors on held-out rows: 1 for a wrong class and 0 otherwise, or the absolute error."""

    values: Floats
    #: Each row's group, numbered from 0. Rows of different groups are independent.
    groups: Index
    of_classes: bool

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1

    def interval(self) -> Interval:
        """Estimate the accuracy or the RMSE on further rows."""
        return _accuracy(self) if self.of_classes else _rmse(self)

    def margin(self) -> float:
        """Return the distance from a prediction within which 90% of further targets should lie.

        It is the quantile of the errors that conformal prediction takes.
        """
        rank = math.ceil(round(LEVEL * (len(self.values) + 1), 6))
        return float(np.sort(self.values)[rank - 1])

    def beats(self, other: "Errors") -> bool | None:
        """Say whether these errors are smaller on the same rows, or return None if it is unclear.

        Classes get a sign test, and squared errors a paired t-test. One huge error can blind that
        test, so intervals that do not overlap decide too.
        """
        gains = np.bincount(self.groups, other.values**2 - self.values**2)
        if not gains.any():
            return None
        if self.of_classes:
            p = stats.binomtest(int((gains > 0).sum()), int((gains != 0).sum())).pvalue
        else:
            p = stats.ttest_1samp(gains, 0).pvalue
        lower, upper = sorted([self.interval(), other.interval()])
        return bool(gains.sum() > 0) if p < 1 - LEVEL or lower.high < upper.low else None


def why_too_few(problem: Problem) -> str | None:
    """Give the reason why the labelled rows cannot show how good a model is, if there is one."""
    y = problem.table.y
    if len(y) < MIN_ROWS:
        return f"that takes {MIN_ROWS} labelled rows"
    if len(np.unique(_groups(problem))) < MIN_ROWS:
        return f"that takes {MIN_ROWS} separate groups of labelled rows"
    return "all labels are the same" if y.min() == y.max() else None


def folds_of(problem: Problem) -> list[Index]:
    """Divide the labelled rows at random, keeping each group whole."""
    groups = _groups(problem)
    fold = np.random.default_rng(problem.context.seed).permutation(groups.max() + 1)[groups] % FOLDS
    folds = [np.flatnonzero(fold == number) for number in range(FOLDS)]
    before = np.cumsum([0, *map(len, folds)])
    least = math.ceil(MIN_ROWS / ((groups.max() + 1) // FOLDS))
    return folds[: max(least, int(np.searchsorted(before, ENOUGH_ROWS)))]


def cross_validate(problem: Problem, folds: list[Index]) -> Errors:
    """Predict each fold by a model that was fitted without its labels."""
    predictions, classes = [], len(problem.table.target.classes)
    with generators_restored(), safe_threads():
        for fold in folds:
            made = problem.fit(without=fold)(without_labels(problem.table.take(fold)))
            predictions.append(checked(made, len(fold), classes).labels)
    return _errors(problem, folds, np.concatenate(predictions))


def of_a_constant(problem: Problem, folds: list[Index]) -> Errors:
    """Predict the commonest class, or the mean of the other folds.

    The commonest class is that of all rows. With classes of about equal size, that of the other
    folds would nearly always be wrong.
    """
    y = problem.table.y
    if problem.table.target.classes:
        return _errors(problem, folds, np.bincount(y).argmax())
    means = [np.full(len(fold), np.delete(y, fold).mean()) for fold in folds]
    return _errors(problem, folds, np.concatenate(means))


def _groups(problem: Problem) -> Index:
    groups = np.arange(len(problem.table)) if problem.groups is None else problem.groups
    return np.unique(groups, return_inverse=True)[1]


def _errors(problem: Problem, folds: list[Index], predictions: object) -> Errors:
    rows, classes = np.concatenate(folds), bool(problem.table.target.classes)
    y, groups = problem.table.y[rows], np.unique(_groups(problem)[rows], return_inverse=True)[1]
    values = y != predictions if classes else np.abs(y - predictions)
    return Errors(np.asarray(values, np.float64), groups, classes)


def _accuracy(errors: Errors) -> Interval:
    """Return Wilson's interval."""
    share, count = 1 - float(errors.values.mean()), errors.count / INFLATION
    z = stats.norm.ppf((1 + LEVEL) / 2)
    centre = (count * share + z**2 / 2) / (count + z**2)
    half = z * math.sqrt(count * share * (1 - share) + z**2 / 4) / (count + z**2)
    return Interval(share, max(centre - half, 0), min(centre + half, 1))


def _rmse(errors: Errors) -> Interval:
    """Return a t interval for the logarithm of the mean squared error, with a longer upper arm."""
    squares, count = errors.values**2, errors.count
    if not (mean := float(squares.mean())):
        return Interval(0, 0, 0)
    seen = float((squares / mean).var(ddof=1))
    variance = (count * seen + PRIOR_ROWS * PRIOR_VARIANCE) / (count + PRIOR_ROWS)
    arm = stats.t.ppf((1 + LEVEL) / 2, count - 1) * math.sqrt(INFLATION * variance / count)
    return Interval(*(math.sqrt(mean * math.exp(x)) for x in (0, -arm, UPPER_ARM * arm)))
