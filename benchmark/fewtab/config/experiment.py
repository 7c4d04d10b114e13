"""Experiment files: datasets x settings x methods, with the published figures and claims."""

import tomllib
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from fewtab.config.figures import Figure
from fewtab.config.tables import OwnTable
from fewtab.plugins import entry_points
from fewtab.plugins.specs import Name
from fewtab.protocols.settings import FewShot, Supervised
from fewtab.utils.errors import InputError, invalid, unknown

BUILT_IN = Path(__file__).parents[1] / "experiments"

Parameters = dict[Name, dict[str, Any]]  # for each method's name, its parameters


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Setting(Section):
    """One table of the report. What it leaves out comes from the experiment."""

    #: Its name in results. By default `5-shot` and the like, or `supervised`.
    name: str | None = None
    protocol: Annotated[FewShot | Supervised, Field(discriminator="kind")] = FewShot()
    datasets: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    #: The method that the others are tested against.
    compare_to: Name | None = None
    #: The leading metric for classification. Regression always leads with RMSE.
    metric: str = "accuracy"
    #: A dataset whose pool is too small for the shots is `unsupported`, and no error.
    where_possible: bool = False

    @property
    def label(self) -> str:
        usual = (
            f"{self.protocol.shots}-shot" if isinstance(self.protocol, FewShot) else "supervised"
        )
        return self.name or usual


class Range(Section):
    """Whole numbers where both ends are, and else any number between them."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ends_in_order(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must be at most high, and above 0 on a log scale")
        return self


Choices = Annotated[list[bool | int | float | str], Field(min_length=1)]
Spaces = dict[Name, dict[str, Choices | Range]]  # for each method's name, what to tune


class Counts(Section):
    seeds: PositiveInt | None = None
    subsets: PositiveInt | None = None


class Profile(Section):
    seeds: PositiveInt = 10
    subsets: PositiveInt = 30
    shared_pretraining: bool = False
    #: Time each job against a calibration workload, so that the gate can see a slowdown.
    calibrate: bool = False
    test_rows: PositiveInt | None = None
    upstream_rows: PositiveInt | None = None
    trials: PositiveInt = 30
    parameters: Parameters = {}
    spaces: Spaces = {}
    #: Fewer runs for the slowest methods, by name.
    counts: dict[Name, Counts] = {}


class Published(Section):
    """Figures from one source: for each method and dataset, the mean and perhaps its ±."""

    source: str
    setting: str
    figures: dict[Name, dict[str, float | tuple[float, float]]]


class PublishedData(Section):
    """A paper's description of its data: for each quantity and dataset, the text as printed."""

    setting: str
    figures: dict[str, dict[str, str]]


class Claim(Section):
    """That each of `better` beats each of `worse` on each of `datasets`."""

    setting: str
    better: tuple[Name, ...]
    worse: tuple[Name, ...]
    datasets: tuple[str, ...]
    #: By default, the setting's leading metric.
    metric: str | None = None
    #: The published difference on each dataset, where the paper gives no scores.
    gains: dict[str, float] = {}

    def comparisons(self) -> list[tuple[str, str, str]]:
        return list(product(self.better, self.worse, self.datasets))


class Description(Section):
    """What a report needs besides the runs. It is stored with them."""

    title: str
    #: Its heading on the reports' front page, such as a paper's name. Without one it is left off.
    part_of: str | None = None
    notes: tuple[str, ...] = ()
    labels: dict[Name, str] = {}
    published: tuple[Published, ...] = ()
    published_data: tuple[PublishedData, ...] = ()
    claims: tuple[Claim, ...] = ()
    figures: tuple[Figure, ...] = ()
    #: Datasets that shaped a method's design. The report marks them, and also ranks without them.
    design_datasets: tuple[str, ...] = ()
    #: The report describes the data and its splits, and shows no scores.
    only_data: bool = False


class Experiment(Description):
    datasets: tuple[str, ...] = ()
    #: Datasets of the experiment's own, by name. Paths start from its file.
    tables: dict[str, OwnTable] = {}
    #: Samples to run where a dataset cannot be had.
    stand_ins: dict[str, str] = {}
    methods: tuple[str, ...] = ()
    #: Reference rows, which every few-shot table gets, whatever `--method` says.
    references: tuple[str, ...] = ("constant", "upstream-only", "full-data")
    parameters: Parameters = {}
    spaces: Spaces = {}
    settings: tuple[Setting, ...] = Field(default=(Setting(),), min_length=1)
    profiles: dict[Literal["laptop", "paper"], Profile] = {}


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}


def names() -> list[str]:
    """The built-in experiments, then those of installed packages."""
    return list(dict.fromkeys([*built_in(), *sorted(entry_points.addresses("experiments"))]))


def name_of(reference: str) -> str:
    """The name under which an experiment's results are stored."""
    return Path(reference).stem if reference.endswith(".toml") else reference


def locate(reference: str) -> Path:
    if reference.endswith(".toml"):
        return Path(reference)
    if reference not in names():
        raise unknown("experiment", reference, names())
    return built_in().get(reference) or entry_points.load("experiments", reference, Path)


def read(path: Path) -> Experiment:
    try:
        experiment = Experiment(**{"title": path.stem} | tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise invalid(str(path), error) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error
    labels = [setting.label for setting in experiment.settings]
    if len(set(labels)) < len(labels):
        raise InputError(f"{path}: two settings have one name. Give each its own `name`.")
    used = [part.setting for part in experiment.published]
    used += [part.setting for part in experiment.published_data]
    used += [claim.setting for claim in experiment.claims]
    for name in (*used, *(name for figure in experiment.figures for name in figure.settings)):
        if name not in labels:
            raise unknown(f"setting in {path}", name, labels)
    return experiment
