"""Experiment files: datasets x settings x methods, with the published figures and claims."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, ValidationError, model_validator

from fewtab.config.description import Description, Section
from fewtab.config.tables import OwnTable
from fewtab.plugins import entry_points
from fewtab.plugins.specs import Name
from fewtab.utils.errors import InputError, invalid, unknown

BUILT_IN = Path(__file__).parents[1] / "experiments"
STUDY_REPEATS = STUDY_TRIALS = 10

ProfileName = Literal["laptop", "paper", "study"]
Parameters = dict[Name, dict[str, Any]]  # for each method's name, its parameters


class Setting(Section):
    """One table of the report. What it leaves out comes from the experiment."""

    #: Its name in results. By default `5-shot` and the like, or `supervised`.
    name: str | None = None
    #: `kind` names the protocol, and the other keys are its parameters.
    protocol: dict[str, Any] = {}
    datasets: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    #: The method that the others are tested against.
    compare_to: Name | None = None
    #: The leading metric. A dataset whose task it does not suit has RMSE or accuracy.
    metric: str = "accuracy"
    #: A dataset that is too small for the protocol is `unsupported`, and no error.
    where_possible: bool = False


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
    repeats: PositiveInt | None = None
    seeds: PositiveInt | None = None
    subsets: PositiveInt | None = None


class Profile(Section):
    #: By default one, or every split of a protocol that has a fixed number of them.
    repeats: PositiveInt | None = None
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
    profiles: dict[ProfileName, Profile] = {}

    def profile(self, name: ProfileName) -> Profile:
        """`study` is `paper` over repeats and with little tuning, but for what the file sets."""
        if name != "study":
            return self.profiles.get(name, Profile(shared_pretraining=name == "laptop"))
        paper, stated = self.profile("paper"), self.profiles.get(name, Profile())
        changes = {"repeats": STUDY_REPEATS, "seeds": 1, "trials": min(paper.trials, STUDY_TRIALS)}
        changes |= {field: getattr(stated, field) for field in stated.model_fields_set}
        return paper.model_copy(update=changes)


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}


def names() -> list[str]:
    """The built-in experiments, then those of installed packages."""
    return list(dict.fromkeys([*built_in(), *sorted(entry_points.addresses("experiments"))]))


def is_file(reference: str) -> bool:
    return reference.endswith(".toml")


def name_of(reference: str) -> str:
    """An experiment's name, or its file's name without the suffix."""
    return Path(reference).stem if is_file(reference) else reference


def locate(reference: str) -> Path:
    if is_file(reference):
        return Path(reference)
    if reference not in names():
        raise unknown("experiment", reference, names())
    return built_in().get(reference) or entry_points.load("experiments", reference, Path)


def read(path: Path) -> Experiment:
    try:
        return Experiment(**{"title": path.stem} | tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise invalid(str(path), error) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error
