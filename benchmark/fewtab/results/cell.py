"""A cell: one method's runs on one dataset and setting, with all that made them."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from fewtab.core.method import Curves
from fewtab.plugins.inputs import Inputs
from fewtab.results.runs import Run, RunId
from fewtab.utils.hashing import digest

Address = tuple[str, str, str]  # dataset, setting, method


def run_name(run: Run) -> str:
    """Return the name under which a `Repeat` knows a run."""
    return f"{run.seed} {run.subset}"


class Record(BaseModel):
    # A diverged loss in a curve must come back as it was, in standard JSON.
    model_config = ConfigDict(ser_json_inf_nan="strings")


class Tuning(Record):
    space: dict[str, Any]
    trials: int
    metric: str  # its key
    #: With `support`, each run cross-validates within its support set, and a repeat has no search.
    on: Literal["validation", "support"] = "validation"


class Recipe(Record):
    """What can move a cell's scores, besides its data and protocol.

    A field at its default is left out of the key, so a new field makes nothing stale.
    """

    class_name: str
    #: Digests of the method's first-party code, its parameters, and each file that it reads.
    code: str
    parameters: str
    files: list[str] = []
    #: Major and minor versions.
    libraries: dict[str, str] = {}
    #: The version of each part of the harness that the runs pass through.
    harness: dict[str, int] = {}
    #: Digests of a plugin protocol's code, and of the dataset's official folds.
    protocol_code: str = ""
    folds: str = ""
    #: What stands for the dataset when seeds are derived.
    seed_name: str = ""
    base_seed: int = 0
    device: Literal["cpu", "cuda"] = "cpu"
    shared_pretraining: bool = False
    tuning: Tuning | None = None
    #: What the method reads is recorded in the cell's `inputs`, as it is for every plugin.
    watched: bool = False


class Origin(Record):
    """Where and when something was measured."""

    date: str
    fewtab: str
    commit: str
    python: str
    hardware: str


class RunOrigin(Origin):
    """Where and when runs were made, and with exactly what."""

    libraries: dict[str, str] = {}
    #: Digests of the bytes of the method's modules, and of the harness's.
    modules: dict[str, str] = {}


class Revalidation(Record):
    """The runs were made under another key, and carried over."""

    former_key: str
    date: str
    #: How many were run again and agreed. None were where the code's bytes are known to be equal.
    runs: int


class Provenance(Record):
    """For people to read. None of it is in the key."""

    #: Each way in which the method was named: `svm`, or `folder/file.py:Class`.
    sources: list[str] = []
    #: With paths cut to their last part.
    parameters: dict[str, Any] = {}
    files: dict[str, str] = {}
    origins: list[RunOrigin] = []
    revalidations: list[Revalidation] = []


class Trial(NamedTuple):
    parameters: dict[str, Any]
    score: float | None  # on validation rows; None where it failed
    seconds: float
    message: str


class Pretraining(NamedTuple):
    digest: str  # of the checkpoint
    seconds: float
    curves: Curves | None = None


class Repeat(Record):
    """What the runs of one repeat share."""

    #: Runs with equal keys are on the same rows and columns, and so can be paired.
    split: str
    #: The share of the dataset's rows that are scored.
    test_fraction: float = 0.2
    #: By the seed that each stands under.
    pretrainings: dict[int, Pretraining] = {}
    #: For `fit SEED` and `pretrain SEED`, the time as a ratio to a calibration workload beside it.
    costs: dict[str, float] = {}
    trials: list[Trial] = []
    #: The best trial's parameters, with which every run of the repeat was made.
    chosen: dict[str, Any] = {}
    #: For `SEED SUBSET`, the parameters that cross-validation chose for that run.
    choices: dict[str, dict[str, Any]] = {}
    #: For `SEED SUBSET`, a random name of the command that scored that run. A reused run keeps it.
    made_by: dict[str, str] = {}

    def bare(self) -> "Repeat":
        """With only its split."""
        return Repeat(split=self.split, test_fraction=self.test_fraction)


class Cell(Record):
    dataset: str
    setting: str
    method: str
    runs: list[Run] = []

    #: The protocol's `kind`, and each parameter that is not at its default.
    protocol: dict[str, Any] = {}
    #: These two are empty where the dataset or the method could not be had.
    recipe: Recipe | None = None
    repeats: dict[int, Repeat] = {}
    provenance: Provenance = Provenance()
    #: What a plugin read. Its runs are reused only while all of it is unchanged.
    inputs: Inputs = {}

    #: Among the cells of this method's name: its place when it was first stored, and its place
    #: when it was last asked for. Counters, as two machines' clocks may differ.
    created: int = 0
    requested: int = 0

    #: Within a repeat, one run stands for every seed, or for every support set too.
    seedless: bool = False
    reference: bool = False
    #: What `fit` reads besides its training rows.
    reads: tuple[str, ...] = ()
    sample: bool = False
    #: Equal for one table under several names. Empty where only the catalogue's tables were run.
    table: str = ""
    #: Equal for datasets whose scored tables share rows. Empty where it is the dataset's name.
    family: str = ""
    #: The name of the upstream table, where that is another table than the scored one.
    upstream: str = ""
    sizes: dict[str, int] = {}
    facts: dict[str, str] = {}
    warnings: list[str] = []
    departures: list[str] = []

    @property
    def address(self) -> Address:
        return self.dataset, self.setting, self.method

    @property
    def split(self) -> str:
        """The key of repeat 0's split, which stands for the data and the protocol."""
        return self.repeats[0].split if 0 in self.repeats else ""

    @property
    def key(self) -> str:
        """Equal for runs that may share a cell, whatever the method and setting are called."""
        recipe = self.recipe and self.recipe.model_dump(mode="json", exclude_defaults=True)
        parameters = {name: value for name, value in self.protocol.items() if name != "kind"}
        return digest(self.split, parameters, recipe)

    @property
    def base_seed(self) -> int:
        return self.recipe.base_seed if self.recipe else 0

    @property
    def scored(self) -> set[RunId]:
        return {run.id for run in self.runs if run.status == "ok"}
