"""A results table as cells, and each cell's summary."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fewtab.evaluation.metrics import METRICS, Metric
from fewtab.results.runs import PENDING_MESSAGE
from fewtab.statistics.crossed import UNBOUNDED, complete_block, crossed
from fewtab.statistics.failures import failed_repeats
from fewtab.statistics.repeated import TEST_FRACTION, over_repeats

Address = tuple[str, str, str]  # dataset, setting, method
Place = tuple[int, int, int]  # subset, seed, repeat

KEYS = ["dataset", "setting", "method"]
DEFAULTS: dict[str, Any] = {"dataset": "", "setting": "", "subset": 0, "seed": 0, "status": "ok"}
DEFAULTS |= {"split": "", "seedless": False, "reference": False}
DEFAULTS |= {"repeat": 0, "test_fraction": TEST_FRACTION, "declined": False}


class Repeat(NamedTuple):
    """The fields of `Scores` that differ between the repeats of one cell."""

    split: str
    test_fraction: float
    planned: int


@dataclass(frozen=True)
class Scores:
    """One metric of one method on one dataset and setting.

    Args:
        metric: The metric's name.
        values: The score of every run that has one, by (subset, seed, repeat).
        planned: The number of runs in all repeats, scored or not.
        split: The key of the first scored repeat's split.
        seedless: Within a repeat, one run stands for every seed.
        reference: Within a repeat, one run stands for every seed and support set.
        definition: The metric's record. By default the built-in one of that name, if there is one.
        test_fraction: The share of the table's rows that the first scored repeat scores.
        per_repeat: Each repeat's split, test fraction and number of runs. A repeat that it lacks
            has `split` and `test_fraction`.
        failed: The repeats in which a run failed, was declined or left the metric undefined, each
            with the key of its split. Where every run did, `values` is empty.

    >>> scores = Scores("accuracy", {(0, 0, 0): 0.7, (0, 0, 2): 0.8}, planned=3)
    >>> scores.repeats
    (0, 2)
    >>> scores.by_repeat()[2].values
    {(0, 0, 2): 0.8}
    """

    metric: str
    values: dict[Place, float]
    planned: int
    split: str = ""
    seedless: bool = False
    reference: bool = False
    definition: Metric | None = field(default=None, repr=False)
    test_fraction: float = TEST_FRACTION
    per_repeat: Mapping[int, Repeat] = field(default_factory=dict, repr=False)
    failed: Mapping[int, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if self.definition is None or self.definition.name not in ("", self.metric):
            object.__setattr__(self, "definition", METRICS.get(self.metric))

    @property
    def repeats(self) -> tuple[int, ...]:
        """The repeats that have a score, in order."""
        return tuple(sorted({repeat for _, _, repeat in self.values}))

    @property
    def is_complete(self) -> bool:
        """Whether every planned run has a score, and none counts as failed."""
        return len(self.values) == self.planned and not self.failed

    def by_repeat(self) -> dict[int, "Scores"]:
        """Divide the runs by repeat.

        Returns:
            For each of `repeats`, its runs, with that repeat's `split`, `test_fraction`, `planned`
            and `failed`.
        """
        runs: defaultdict[int, dict[Place, float]] = defaultdict(dict)
        for place, value in self.values.items():
            runs[place[2]][place] = value
        parts = {}
        for repeat, values in sorted(runs.items()):
            planned = self.planned if len(runs) == 1 else len(values)
            details = self.per_repeat.get(repeat, Repeat(self.split, self.test_fraction, planned))
            failed = {repeat: self.failed[repeat]} if repeat in self.failed else {}
            fields = details._asdict()
            parts[repeat] = replace(self, values=values, per_repeat={}, failed=failed, **fields)
        return parts


class Summary(NamedTuple):
    """A cell's mean, its spread, and the mean's 95% interval."""

    mean: float
    #: The ± of every table: the standard deviation over repeats, or with one repeat over its runs.
    deviation: float
    low: float
    high: float
    #: The standard deviation over all runs, which includes the spread between support sets.
    run_deviation: float

    @property
    def reach(self) -> tuple[float, float]:
        """How far the interval reaches below and above the mean. Both are 0 where there is none."""
        return (0.0, 0.0) if math.isnan(self.low) else (self.mean - self.low, self.high - self.mean)


def cells(frame: pd.DataFrame, *metrics: str | Metric) -> dict[Address, Scores]:
    """Group a results table into cells.

    Args:
        frame: One row for each run and metric, with the columns `method`, `metric` and `value`,
            and any of those in `DEFAULTS`.
        *metrics: Names, or `Metric` records, which are matched by name. Each cell gets the first
            that it has. A cell with none is left out, unless it failed where another has a score.

    Returns:
        The scores of each (dataset, setting, method), in the table's order.

    Raises:
        ValueError: Where the table holds a run twice, or one repeat of a cell on two splits.

    >>> frame = pd.DataFrame({"method": "a", "metric": "rmse", "seed": [0, 1], "value": [2.0, 3.0]})
    >>> cells(frame, "accuracy", "rmse")["", "", "a"].values
    {(0, 0, 0): 2.0, (0, 1, 0): 3.0}
    """
    names = [metric.name if isinstance(metric, Metric) else metric for metric in metrics]
    if any(isinstance(metric, Metric) and not metric.name for metric in metrics):
        raise ValueError("Give the Metric the `name` that it has in the table's column metric.")
    frame = _with_defaults(frame)
    frame["cell"] = frame.groupby(KEYS, sort=False, observed=True, dropna=False).ngroup()
    run = ["cell", "repeat", "subset", "seed"]
    planned = frame.drop_duplicates(run)
    in_cell = planned.groupby("cell").size().to_dict()
    in_repeat = planned.groupby(["cell", "repeat"]).size().to_dict()

    scored = frame[(frame["status"] == "ok") & frame["metric"].isin(names) & frame["value"].notna()]
    scored = scored.assign(choice=scored["metric"].astype(object).map(names.index))
    if scored.duplicated([*run, "choice"]).any():
        raise ValueError("The table holds a run twice. Pass one profile of one experiment.")
    splits = scored.drop_duplicates(["cell", "repeat", "split"])
    if splits.duplicated(["cell", "repeat"]).any():
        raise ValueError("A cell holds runs on different splits, which cannot be averaged.")

    details: defaultdict[int, dict[int, Repeat]] = defaultdict(dict)
    for cell, repeat, split, fraction in _rows(splits, "cell", "repeat", "split", "test_fraction"):
        details[cell][repeat] = Repeat(split, fraction, in_repeat[cell, repeat])
    last = pd.concat([planned, scored]).drop_duplicates("cell", keep="last").sort_values("cell")
    traits = {cell: rest for cell, *rest in _rows(last, "cell", *KEYS, "seedless", "reference")}
    chosen = scored[scored["choice"] == scored.groupby("cell")["choice"].transform("min")]
    positions = chosen.groupby("cell").indices
    of_column = chosen.groupby(["dataset", "setting"], observed=True)["choice"].min().to_dict()
    subsets, seeds, repeats, values, choices = (
        chosen[name].to_numpy() for name in ("subset", "seed", "repeat", "value", "choice")
    )

    failed = failed_repeats(frame, planned, chosen, names)

    found = {}
    for cell, (dataset, setting, method, seedless, reference) in traits.items():
        if cell not in details:
            if cell in failed and (dataset, setting) in of_column:
                choice = of_column[dataset, setting]
                metric = metrics[choice]
                found[dataset, setting, method] = Scores(
                    names[choice],
                    {},
                    in_cell[cell],
                    failed[cell][min(failed[cell])],
                    seedless,
                    reference,
                    definition=metric if isinstance(metric, Metric) else None,
                    failed=failed[cell],
                )
            continue
        rows, per_repeat = positions[cell], details[cell]
        places = zip(*(axis[rows].tolist() for axis in (subsets, seeds, repeats)), strict=True)
        choice, first = choices[rows[0]], per_repeat[repeats[rows].min()]
        metric = metrics[choice]
        found[dataset, setting, method] = Scores(
            names[choice],
            dict(zip(places, values[rows].tolist(), strict=True)),
            in_cell[cell],
            first.split,
            seedless,
            reference,
            definition=metric if isinstance(metric, Metric) else None,
            test_fraction=first.test_fraction,
            per_repeat={} if in_repeat.get((cell, 0)) == in_cell[cell] else per_repeat,
            failed=failed.get(cell, {}),
        )
    return found


def summarise(scores: Scores) -> Summary:
    """Summarise a cell. With two or more repeats, the repeat is the unit of mean and interval.

    Args:
        scores: The cell.

    Returns:
        The mean, the standard deviation that tables show, the ends of the mean's 95% interval, and
        the standard deviation over all runs. The interval stays within the metric's range. With
        one run, all but the mean are NaN, and with none, all are.

    >>> summarise(Scores("rmse", {(0, 0, 0): 1.0, (1, 0, 0): 3.0, (0, 0, 1): 4.0}, 4)).mean
    3.0
    """
    if not scores.values:
        return Summary(*[math.nan] * 5)
    values = np.array(list(scores.values.values()))
    deviation = over_runs = float(values.std(ddof=1)) if len(values) > 1 else math.nan
    means = repeat_means(scores)
    if len(means) > 1:
        fractions = [scores.per_repeat.get(repeat, scores).test_fraction for repeat in means]
        estimate = over_repeats(list(means.values()), fractions)
        deviation = float(np.std(list(means.values()), ddof=1))
    else:
        runs = {(place[0], place[1]): value for place, value in scores.values.items()}
        estimate = crossed(complete_block(runs)[2])._replace(mean=float(values.mean()))
    within = scores.definition.score_range if scores.definition else UNBOUNDED
    return Summary(estimate.mean, deviation, *estimate.interval(within), over_runs)


def repeat_means(scores: Scores) -> dict[int, float]:
    """Return the mean of each repeat that has a score, in order."""
    values: defaultdict[int, list[float]] = defaultdict(list)
    for place, value in scores.values.items():
        values[place[2]].append(value)
    return {repeat: math.fsum(runs) / len(runs) for repeat, runs in sorted(values.items())}


def known_metric(*scores: Scores) -> Metric:
    """Return the metric of these cells, which says whether higher or lower is better."""
    for cell in scores:
        if cell.definition is not None:
            return cell.definition
    name = scores[0].metric
    raise ValueError(
        f"It is not known which way {name} is better. Pass the Metric in the place of its name, "
        f"as in Metric(name={name!r}, higher_is_better=True), or use one of {[*METRICS]}."
    )


def _with_defaults(frame: pd.DataFrame) -> pd.DataFrame:
    """Copy the columns that the statistics read, and fill the missing ones with defaults."""
    required = ["method", "metric", "value"]
    if absent := set(required) - set(frame.columns):
        raise ValueError(f"The table has no column {min(absent)}.")
    if "message" in frame and "status" in frame:  # an export calls an unfinished run failed
        unfinished = frame["message"].isin([PENDING_MESSAGE])
        frame = frame.assign(status=frame["status"].astype(object).mask(unfinished, "pending"))
    frame = frame[[*required, *(name for name in DEFAULTS if name in frame)]]
    frame = frame.reset_index(drop=True)
    frame = frame.assign(**{name: value for name, value in DEFAULTS.items() if name not in frame})
    if frame["split"].hasnans:
        frame["split"] = frame["split"].astype(object).where(frame["split"].notna(), "")
    repeat = frame["repeat"].astype(float).fillna(0)
    if (repeat != repeat.round()).any():
        raise ValueError("The column repeat must hold whole numbers.")
    fraction = frame["test_fraction"].astype(float).fillna(TEST_FRACTION)
    if not fraction.between(0, 1, inclusive="neither").all():
        raise ValueError("The column test_fraction must hold shares above 0 and below 1.")
    return frame.assign(repeat=repeat.astype(int), test_fraction=fraction)


def _rows(frame: pd.DataFrame, *columns: str) -> "zip[tuple[Any, ...]]":
    return zip(*(frame[name].tolist() for name in columns), strict=True)
