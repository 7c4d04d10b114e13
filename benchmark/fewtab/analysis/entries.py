"""What a table holds for one method on one dataset, and for a dataset itself."""

import enum
import math
from collections.abc import Mapping
from typing import NamedTuple, Self

from fewtab.analysis.costs import cost, pretrainings
from fewtab.evaluation.metrics import Metric
from fewtab.results.cell import Cell
from fewtab.statistics import Comparison
from fewtab.statistics.cells import Summary

Key = tuple[str, str]  # dataset, method
NO_SUMMARY = Summary(*[math.nan] * 5)


class Flag(enum.Flag):
    """What a reader must know about a figure."""

    NONE = 0
    REFERENCE = enum.auto()
    #: It is from other data, splits or protocols, and is compared with nothing.
    OTHER_DATA = enum.auto()
    #: It is a mean over other repeats or training rows than those of the column's leading cell.
    OTHER_RUNS = enum.auto()
    #: The method has changed since, and its newer runs are fewer.
    OUTDATED = enum.auto()
    SAMPLE = enum.auto()
    #: The profile runs the method far below its published size.
    REDUCED = enum.auto()
    #: It is reduced, and another method in its column ran at full size.
    BESIDE_FULL_SIZE = enum.auto()
    FAILED = enum.auto()
    INCOMPLETE = enum.auto()
    CONSTANT = enum.auto()
    #: These two are for a rating: it lacks some tasks, or only its direction is known.
    PARTIAL = enum.auto()
    UNBOUNDED = enum.auto()


class Gap(enum.Enum):
    """Why a cell has no score. Each value is what the cell shows."""

    NOT_RUN = "not run"
    NO_DATA = "no data"
    NO_WEIGHTS = "no weights"
    NO_PACKAGE = "not installed"
    UNSUPPORTED = "unsupported"
    UNFINISHED = "unfinished"
    FAILED = "failed"
    NOT_STORED = "not stored"
    UNDEFINED = "undefined"


class Runs(NamedTuple):
    """How a cell was run. None of this depends on the metric."""

    planned: int = 0
    failed: int = 0
    unfinished: int = 0
    constant: int = 0
    repeats: int = 0
    subsets: int = 0
    seeds: int = 0
    #: To tune, pre-train, fit and score once.
    seconds: float = math.nan
    on_gpu: bool = False
    pretrains: bool = False
    shares_checkpoint: bool = False
    #: `support` or `validation` where the method was tuned.
    tuned_on: str = ""
    reads: tuple[str, ...] = ()
    departures: tuple[str, ...] = ()
    #: How the method was named, and the releases of fewtab that ran it.
    sources: tuple[str, ...] = ()
    releases: tuple[str, ...] = ()

    @classmethod
    def of(cls, cell: Cell) -> Self:
        runs, recipe = cell.runs, cell.recipe
        return cls(
            planned=len(runs),
            failed=sum(run.is_failure for run in runs),
            unfinished=sum(run.status == "pending" for run in runs),
            constant=sum(run.constant for run in runs),
            repeats=len({run.repeat for run in runs}),
            subsets=len({run.subset for run in runs}),
            seeds=len({run.seed for run in runs}),
            seconds=cost(cell) if any(run.status == "ok" for run in runs) else math.nan,
            on_gpu=bool(recipe and recipe.device != "cpu"),
            pretrains=bool(pretrainings(cell)),
            shares_checkpoint=bool(recipe and recipe.shared_pretraining),
            tuned_on=recipe.tuning.on if recipe and recipe.tuning else "",
            reads=() if cell.reference else cell.reads,
            departures=tuple(cell.departures),
            sources=tuple(cell.provenance.sources),
            releases=tuple(origin.fewtab for origin in cell.provenance.origins),
        )


class Entry(NamedTuple):
    """One cell in one metric. It has either a `summary` or a `gap`."""

    summary: Summary = NO_SUMMARY
    gap: Gap | None = None
    flags: Flag = Flag.NONE
    #: The numbers of runs and of repeats that have a score.
    scored: int = 0
    repeats: int = 0
    runs: Runs = Runs()


class Tested(NamedTuple):
    """A method's test against the table's baseline."""

    comparison: Comparison
    #: It is corrected by Holm's method, and is NaN where the comparison allows no test.
    p: float

    @property
    def winner(self) -> int:
        return self.comparison.winner(self.p)


class Column(NamedTuple):
    """A dataset, as its leading cell describes it."""

    title: str
    credit: str
    metric: Metric
    #: The decimal places to which its scores are rounded.
    places: int
    task: str
    facts: Mapping[str, str]
    sizes: Mapping[str, int]
    family: str
    sample: bool
    #: It is from outside the catalogue.
    own: bool
    warnings: tuple[str, ...]


def decimals(metric: Metric, typical: float) -> int:
    """Return the metric's own number of places, or else those that give four significant digits."""
    if metric.decimals is not None:
        return metric.decimals
    if not typical or not math.isfinite(typical):
        return 4
    return max(3 - math.floor(math.log10(abs(typical))), 0)


def unavailable(cell: Cell) -> bool:
    return all(run.status == "unavailable" for run in cell.runs)


def unsupported(cell: Cell) -> bool:
    """Say whether the task is beyond the method's limits. A method that gave up has tried it."""
    return all(run.status == "unsupported" and not run.declined for run in cell.runs)
