"""Experiment files: datasets x settings x methods, with the published figures and claims."""

import tomllib
from collections.abc import Collection
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, ValidationError, model_validator

from fewtab.config.counts import NUMBER, Count, Repeats, RowCount
from fewtab.config.description import Description, ProfileName, Section
from fewtab.config.figures import Diagnostic
from fewtab.config.recodings import Pair, Recoding
from fewtab.config.tables import OwnTable
from fewtab.plugins import entry_points
from fewtab.plugins.specs import Methods, Name
from fewtab.utils.errors import InputError, invalid, unknown

BUILT_IN = Path(__file__).parents[1] / "experiments"
STUDY_REPEATS = STUDY_TRIALS = 10

TuneOn = Literal["support", "validation"]
Parameters = dict[Name, dict[str, Any]]  # for each method's name, its parameters


class Setting(Section):
    """One table of the report. It takes any key that it lacks from the experiment."""

    #: Its name in results. By default `5-shot` and the like, or `supervised`.
    name: str | None = None
    #: `kind` names the protocol, and the other keys are its parameters.
    protocol: dict[str, Any] = {}
    datasets: tuple[str, ...] = ()
    methods: Methods = ()
    #: The method that the others are tested against.
    compare_to: Name | None = None
    #: The leading metric. A dataset whose task it does not suit has RMSE or accuracy.
    metric: str = "accuracy"
    #: A dataset that is too small for the protocol is `unsupported`, and no error.
    where_possible: bool = False
    tune_on: TuneOn | None = None


class Range(Section):
    """A range to tune over. It holds only whole numbers if both of its ends are whole."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ends_in_order(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must be at most high, and above 0 on a log scale")
        return self


Choices = Annotated[list[bool | int | float | str], Field(min_length=1)]
#: Told apart by their form, so that a fault in one is not also reported as a fault in the other.
Values = Annotated[
    Annotated[Choices, Tag("choices")] | Annotated[Range, Tag("range")],
    Discriminator(lambda values: "range" if isinstance(values, dict | Range) else "choices"),
]
Spaces = dict[Name, dict[str, Values]]  # for each method's name, what to tune


class Counts(Section):
    repeats: Repeats | None = None
    seeds: Count | None = None
    subsets: Count | None = None
    #: The datasets that the method is left out of, unless the user names it.
    skip: tuple[str, ...] | Literal["all"] = ()
    #: Run the method only on the experiment's pairs, or only on its `design_datasets`.
    only: Literal["pairs", "design_datasets"] | None = None


class SettingCounts(Section):
    """Other counts for some cells of one setting, or no runs at all."""

    setting: str
    #: By default, all the setting's methods and datasets.
    methods: tuple[Name, ...] = ()
    datasets: tuple[str, ...] = ()
    #: This can only lower the number of repeats.
    repeats: Repeats | None = None
    seeds: Count | None = None
    subsets: Count | None = None
    #: Leave these cells out, unless the user names their method.
    skip: bool = False

    def covers(self, setting: str, dataset: str, method: str) -> bool:
        in_table = method in (self.methods or [method]) and dataset in (self.datasets or [dataset])
        return setting == self.setting and in_table


class Profile(Section):
    #: By default one, or every split of a protocol that has a fixed number of them.
    repeats: Repeats | None = None
    seeds: Count = 10
    subsets: Count = 30
    #: By default true for `laptop`.
    shared_pretraining: bool = False
    #: Time each job against a calibration workload, so that the gate can see a slowdown.
    calibrate: bool = False
    test_rows: RowCount | None = None
    upstream_rows: RowCount | None = None
    trials: Count = 30
    #: False leaves the spaces unused, so that every method runs with its parameters as they are.
    tune: bool = True
    #: Parameters for the protocol of every setting, unless the setting gives them itself.
    protocol: dict[str, Any] = {}
    #: The most repeats on a dataset, by its name. 0 leaves it out, unless the user names it.
    dataset_repeats: dict[str, Annotated[int, Field(ge=0), NUMBER]] = {}
    parameters: Parameters = {}
    spaces: Spaces = {}
    #: Fewer runs for the slowest methods, by name.
    counts: dict[Name, Counts] = {}
    #: These win over the profile's counts and a method's, and a later one wins over an earlier.
    setting_counts: tuple[SettingCounts, ...] = ()

    def counts_in(self, setting: str, dataset: str, method: str, usual: Counts) -> Counts:
        """Apply the `setting_counts` for one cell to its method's `usual` counts."""
        for part in self.setting_counts:
            if part.covers(setting, dataset, method):
                changes = part.model_dump(include={"seeds", "subsets"}, exclude_none=True)
                if part.repeats:
                    changes["repeats"] = min(part.repeats, usual.repeats or self.repeats or 1)
                usual = usual.model_copy(update=changes)
        return usual


class Experiment(Description):
    datasets: tuple[str, ...] = ()
    #: Datasets of the experiment's own, by name. Paths start from its file.
    tables: dict[str, OwnTable] = {}
    #: Pairs of those or of the catalogue's tables, each a dataset under its own name.
    pairs: dict[str, Pair] = {}
    #: How this experiment changes a dataset, by its name.
    recodings: dict[str, Recoding] = {}
    #: Its datasets are split and preprocessed as in a paper, with no safeguard against leaks.
    published_splits: bool = False
    #: Samples to run where a dataset cannot be had.
    stand_ins: dict[str, str] = {}
    methods: Methods = ()
    #: Reference rows, which every few-shot table gets, whatever `--method` says.
    references: tuple[str, ...] = ("constant", "upstream-only", "full-data")
    parameters: Parameters = {}
    spaces: Spaces = {}
    #: What judges a trial. By default `support` where there are support sets, else `validation`.
    tune_on: TuneOn | None = None
    settings: tuple[Setting, ...] = Field(default=(Setting(),), min_length=1)
    profiles: dict[ProfileName, Profile] = {}

    @model_validator(mode="after")
    def _figures_use_their_keys(self) -> Self:
        """`Diagnostic` does not check this, as stored results must open whatever they hold."""
        for figure in (figure for figure in self.figures if isinstance(figure, Diagnostic)):
            others = {*figure.noise, *(name for pair in figure.pairs for name in pair)}
            if figure.kind != "tokens" and (figure.columns or others):
                raise ValueError(f"a {figure.kind} figure takes no columns, noise or pairs")
            if figure.kind == "tokens" and not (figure.columns and others <= {*figure.columns}):
                raise ValueError(
                    "a tokens figure needs columns, with its noise and pairs among them"
                )
        return self

    def with_skips_listed(self, pairs: Collection[str]) -> Self:
        """Write each `only` out as a list in `skip`. `pairs` names the catalogue's pairs."""
        kept = {"pairs": {*pairs, *self.pairs}, "design_datasets": {*self.design_datasets}}
        names = dict.fromkeys(name for s in self.settings for name in s.datasets or self.datasets)
        experiment = self.model_copy(update={"profiles": deepcopy(self.profiles)})
        for profile in experiment.profiles.values():
            for method, counts in profile.counts.items():
                if counts.only and counts.skip != "all":
                    others = [name for name in names if name not in kept[counts.only]]
                    skip = (*counts.skip, *others)
                    profile.counts[method] = counts.model_copy(update={"skip": skip})
        return experiment

    def profile(self, name: ProfileName) -> Profile:
        """Return a profile. By default, `study` is `paper` over repeats and with little tuning."""
        usual = Profile(shared_pretraining=name == "laptop")
        if name == "study":
            paper = self.profile("paper")
            trials = min(paper.trials, STUDY_TRIALS)
            usual = paper.model_copy(
                update={"repeats": STUDY_REPEATS, "seeds": 1, "trials": trials}
            )
        stated = self.profiles.get(name, Profile())
        return usual.model_copy(
            update={key: getattr(stated, key) for key in stated.model_fields_set}
        )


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
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error
