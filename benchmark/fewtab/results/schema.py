"""The results of one experiment under one profile: format 3."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field

from fewtab.config.description import Description, ProfileName
from fewtab.config.scope import Scope
from fewtab.evaluation.metrics import METRICS, Metric
from fewtab.results.cell import Address, Cell, Record
from fewtab.results.soundness import sound

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 3
LONGEST_NAME = 255  # bytes, on common file systems
#: Values of `Manifest.source`, for an experiment run by its name and for a format 1 file.
INSTALLED, UNKNOWN_FILE = "installed", "unknown file"

COLUMNS = (
    "dataset", "setting", "method", "seed", "subset", "status", "metric", "value", "profile",
    "split", "seedless", "reference", "seconds", "message", "repeat", "test_fraction", "declined",
)  # fmt: skip


def _folder_name(name: str) -> str:
    has_separator = any(character in name for character in "/\\\0") or name[1:2] == ":"
    if not name.strip(". ") or has_separator or len(name.encode()) > LONGEST_NAME:
        raise ValueError(f"{name!r} cannot be the name of a folder")
    return name


class Heading(Record):
    """The description of one setting that its table needs."""

    protocol: dict[str, Any]
    #: Runs train on support sets, as in the few-shot protocol.
    support_sets: bool
    metric: str
    compare_to: str | None
    methods: list[str]
    datasets: list[str]


class StoredMetric(Record):
    """A user's metric, without its function."""

    key: str  # under which runs hold its scores. It changes with the metric's code.
    definition: Metric


class FileRecord(NamedTuple):
    """Digests that tell a user's file from another of the same name."""

    place: str
    content: str


class Manifest(Record):
    """Everything that a report needs besides the cells. Adding a method does not change it."""

    format: int = FORMAT
    experiment: Annotated[str, AfterValidator(_folder_name)]
    profile: ProfileName
    #: Tells apart two experiments of one name: `INSTALLED`, or a digest of the file's place.
    source: str = INSTALLED
    description: Description
    #: The seeds and support sets of the `paper` profile.
    paper_counts: tuple[int, int]
    paper_repeats: int = 1
    scope: Scope = Scope()
    settings: dict[str, Heading]
    #: For each dataset, its title and its credit.
    datasets: dict[str, tuple[str, str]]
    #: For each dataset that the command line gave as a file, which file that was.
    files: dict[str, FileRecord] = Field(default_factory=dict)
    #: The split that was last run, for each setting and user's table. Users may edit their tables.
    latest_splits: dict[str, dict[str, str]] = Field(default_factory=dict)
    metrics: dict[str, StoredMetric] = Field(default_factory=dict)


class MethodFile(Record):
    format: int = FORMAT
    cells: Annotated[list[Cell], AfterValidator(sound)]


class Results(Manifest):
    """A manifest with its cells.

    Results from the store have every version of a cell. Those from `selection` have one cell for
    each address.
    """

    cells: list[Cell] = Field(default_factory=list)
    #: `selection.shown` fills in these three. `remarks` explain its choices, and `outdated` has the
    #: addresses where an earlier cell is shown instead of a later attempt.
    remarks: list[str] = Field(default_factory=list)
    outdated: set[Address] = Field(default_factory=set)
    #: Each outdated address, paired with each repeat in which the later attempt failed.
    failed_since: set[tuple[Address, int]] = Field(default_factory=set)

    @property
    def manifest(self) -> Manifest:
        return Manifest(**{name: getattr(self, name) for name in Manifest.model_fields})

    @property
    def known_metrics(self) -> dict[str, Metric]:
        """The built-in metrics and users' metrics, by name."""
        return METRICS | {name: stored.definition for name, stored in self.metrics.items()}

    def key_of(self, metric: str) -> str:
        """Return the key under which `Run.scores` holds the metric of this name."""
        return self.metrics[metric].key if metric in self.metrics else metric

    def frame(
        self, metrics: Collection[str] | None = None, cells: Iterable[Cell] | None = None
    ) -> pd.DataFrame:
        """Return a table with one row for each run and metric.

        A run with no score has one row, with no metric. `metrics` and `cells` restrict the table,
        which by default has them all.
        """
        import pandas as pd

        names = {stored.key: name for name, stored in self.metrics.items()}
        keys = None if metrics is None else sorted(map(self.key_of, set(metrics)))
        rows = []
        for cell in self.cells if cells is None else cells:
            for run in cell.runs:
                repeat = cell.repeats.get(run.repeat)
                split, fraction = (repeat.split, repeat.test_fraction) if repeat else ("", None)
                before = (*cell.address, run.seed, run.subset, run.public_status)
                after = (self.profile, split, cell.seedless, cell.reference, run.seconds)
                last = (run.message, run.repeat, fraction, run.declined)
                scores: list[tuple[str, float | None]] = [
                    (names.get(key, key), value)
                    for key in (sorted(run.scores) if keys is None else keys)
                    if (value := run.scores.get(key)) is not None
                ]
                rows += [(*before, *pair, *after, *last) for pair in scores or [("", None)]]
        frame = pd.DataFrame(rows, columns=list(COLUMNS))
        return frame.astype({"value": float, "test_fraction": float})
