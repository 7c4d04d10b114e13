"""A cell holds one method's runs on one dataset and setting, and records how they were made."""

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
    # Standard JSON has no NaN or infinity, but a diverged loss in a curve must survive storing.
    model_config = ConfigDict(ser_json_inf_nan="strings")


class Tuning(Record):
    space: dict[str, Any]
    trials: int
    metric: str  # the metric's key in `Run.scores`
    #: With `support`, each run cross-validates within its support set, and a repeat has no search.
    on: Literal["validation", "support"] = "validation"


class Recipe(Record):
    """Everything that can change a cell's scores, apart from its data and protocol.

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
    #: The name that replaces the dataset's when seeds are derived.
    seed_name: str = ""
    base_seed: int = 0
    device: Literal["cpu", "cuda"] = "cpu"
    shared_pretraining: bool = False
    tuning: Tuning | None = None
    #: Whether the cell's `inputs` record what the method reads. This is true for every plugin.
    watched: bool = False


class Origin(Record):
    """Where and when something was measured."""

    date: str
    fewtab: str
    #: This is fewtab's own commit.
    commit: str
    python: str
    hardware: str
    #: The commit of the user's code. It is empty where that code is in no Git repository.
    user_commit: str = ""
    #: Whether the user's checkout differed from that commit.
    user_dirty: bool = False

    @property
    def user_code(self) -> str:
        """The user's commit, and whether it had edits, as reports print them."""
        return f"{self.user_commit} with edits" if self.user_dirty else self.user_commit

    @property
    def release(self) -> str:
        return f"{self.fewtab} (commit {self.commit})"


class RunOrigin(Origin):
    """Where and when runs were made, and with exactly which libraries and code."""

    libraries: dict[str, str] = {}
    #: Digests of the bytes of the method's modules, and of the harness's.
    modules: dict[str, str] = {}


class Revalidation(Record):
    """A record that runs were made under another key, and carried over to this one."""

    former_key: str
    date: str
    #: How many runs were repeated and agreed. It is 0 where the code's bytes were known to be
    #: equal.
    runs: int


class Provenance(Record):
    """Information for people to read. None of it is in the cell's key."""

    #: Each way in which the method was named: `svm`, or `folder/file.py:Class`.
    sources: list[str] = []
    #: The method's parameters, with each path cut to its last part.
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
    #: The repeat's pre-trainings, by seed.
    pretrainings: dict[int, Pretraining] = {}
    #: The time of `fit SEED` and `pretrain SEED`, divided by that of a calibration workload.
    costs: dict[str, float] = {}
    trials: list[Trial] = []
    #: The best trial's parameters, with which every run of the repeat was made.
    chosen: dict[str, Any] = {}
    #: For `SEED SUBSET`, the parameters that cross-validation chose for that run.
    choices: dict[str, dict[str, Any]] = {}
    #: For `SEED SUBSET`, a random name of the command that scored that run. A reused run keeps it.
    made_by: dict[str, str] = {}

    def bare(self) -> "Repeat":
        """Return a copy that has only the split and its test fraction."""
        return Repeat(split=self.split, test_fraction=self.test_fraction)


class Cell(Record):
    dataset: str
    setting: str
    method: str
    runs: list[Run] = []

    #: The protocol's `kind`, and each parameter that is not at its default.
    protocol: dict[str, Any] = {}
    #: `recipe` and `repeats` are empty where the dataset or the method was unavailable.
    recipe: Recipe | None = None
    repeats: dict[int, Repeat] = {}
    provenance: Provenance = Provenance()
    #: What a plugin read. Its runs are reused only while all of it is unchanged.
    inputs: Inputs = {}

    #: These order the cells that have this method's name: by when they were first stored, and by
    #: when they were last asked for. They are counters, because two machines' clocks may differ.
    created: int = 0
    requested: int = 0

    #: `seedless` means that one run stands for every seed of a repeat. In a `reference` row it
    #: stands for every support set too.
    seedless: bool = False
    reference: bool = False
    #: What `fit` reads besides its training rows.
    reads: tuple[str, ...] = ()
    sample: bool = False
    #: Identifies one table under several names. It is empty where only catalogue tables were run.
    table: str = ""
    #: Datasets whose scored tables share rows have the same family. It is empty where the family is
    #: the dataset's own name.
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
        """A digest that is equal for runs that may share a cell.

        It does not depend on the names of the method and the setting.
        """
        recipe = self.recipe and self.recipe.model_dump(mode="json", exclude_defaults=True)
        parameters = {name: value for name, value in self.protocol.items() if name != "kind"}
        return digest(self.split, parameters, recipe)

    @property
    def base_seed(self) -> int:
        return self.recipe.base_seed if self.recipe else 0

    @property
    def scored(self) -> set[RunId]:
        return {run.id for run in self.runs if run.status == "ok"}
