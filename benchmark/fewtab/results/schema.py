"""The stored results of one experiment under one profile: format 1."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import BaseModel

from fewtab.config.experiment import Description
from fewtab.results.runs import Run
from fewtab.utils.hashing import digest

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
UNFINISHED = "The command ended before this run did."

Address = tuple[str, str, str]  # dataset, setting, method


class Trial(NamedTuple):
    parameters: dict[str, Any]
    score: float | None  # on validation rows; None where it failed
    seconds: float
    message: str


class Origin(BaseModel):
    """Where and when runs were made."""

    date: str
    fewtab: str
    commit: str
    python: str
    hardware: str


class Cell(BaseModel):
    """The runs of one method on one dataset and setting, all made by the same code."""

    dataset: str
    setting: str
    method: str
    runs: list[Run] = []

    protocol: dict[str, Any] = {}
    #: Runs with equal `split` keys are comparable. Empty where the dataset could not be had.
    split: str = ""
    #: Everything that made the runs, by kind. They are fresh while none of it has changed.
    made_by: dict[str, dict[str, Any]] = {}
    origins: list[Origin] = []
    #: For each pre-training seed, the checkpoint's digest and the seconds that it took.
    checkpoints: dict[int, tuple[str, float]] = {}
    #: For `fit SEED` and `pretrain SEED`, the time as a ratio to a calibration workload beside it.
    costs: dict[str, float] = {}

    trials: list[Trial] = []
    #: The best trial's parameters, with which every run was made.
    chosen: dict[str, Any] = {}

    seedless: bool = False
    reference: bool = False
    sample: bool = False
    sizes: dict[str, int] = {}
    facts: dict[str, str] = {}
    warnings: list[str] = []
    departures: list[str] = []

    @property
    def key(self) -> str:
        """Equal for runs that may share a cell. Unlike ==, it tells 1 from 1.0."""
        return digest(self.dataset, self.split, self.made_by)

    @property
    def address(self) -> Address:
        return self.dataset, self.setting, self.method


class Heading(BaseModel):
    """A setting, as its table shows it."""

    protocol: dict[str, Any]
    metric: str
    compare_to: str | None
    methods: list[str]
    datasets: list[str]


class Results(BaseModel):
    format: int = FORMAT
    experiment: str
    profile: str
    description: Description
    #: The seeds and support sets of the `paper` profile.
    paper_counts: tuple[int, int]
    settings: dict[str, Heading]
    #: For each dataset, its title and its credit.
    datasets: dict[str, tuple[str, str]]
    #: Users edit their own tables, so for each setting and such dataset: the split last run.
    latest_splits: dict[str, dict[str, str]] = {}
    cells: list[Cell] = []

    def frame(self) -> pd.DataFrame:
        """One row a run and metric. A run that is not ok has one row, with no metric."""
        import pandas as pd

        rows = [
            (*cell.address, *run[:3], metric, value, *traits, run.seconds, run.message)
            for cell in self.cells
            for traits in [(self.profile, cell.split, cell.seedless, cell.reference)]
            for run in cell.runs
            for metric, value in sorted(run.scores.items()) or [("", float("nan"))]
        ]
        columns = "dataset setting method seed subset status metric value profile"
        columns += " split seedless reference seconds message"
        return pd.DataFrame(rows, columns=columns.split())
