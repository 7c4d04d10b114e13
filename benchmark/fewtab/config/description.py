"""What an experiment says besides its runs: its text, published figures and claims."""

from itertools import product
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from fewtab.config.figures import Figure
from fewtab.config.paper_tables import PaperTable
from fewtab.plugins.specs import Name

ProfileName = Literal["laptop", "paper", "study"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Published(Section):
    """Figures from one source: for each method and dataset, the mean and perhaps its ±."""

    source: str
    setting: str
    figures: dict[Name, dict[str, float | tuple[float, float]]]
    #: The same for methods that the experiment does not have, by their labels.
    not_run: dict[str, dict[str, float | tuple[float, float]]] = {}


class PublishedData(Section):
    """A paper's description of its data: for each quantity and dataset, the text as printed."""

    setting: str
    figures: dict[str, dict[str, str]]


class Claim(Section):
    """The claim that each of `better` beats each of `worse` on each of `datasets`."""

    setting: str
    better: tuple[Name, ...]
    worse: tuple[Name, ...]
    datasets: tuple[str, ...]
    #: By default, the setting's leading metric.
    metric: str | None = None
    #: The published difference on each dataset, where the paper gives no scores.
    gains: dict[str, float] = {}
    #: It tests the paper's thesis by a comparison that the paper lacks, and is tallied apart.
    control: bool = False

    def comparisons(self) -> list[tuple[str, str, str]]:
        return list(product(self.better, self.worse, self.datasets))


class Reading(Section):
    """One way to read a paper that is unclear: a method in a setting. Each is tallied apart."""

    name: str
    setting: str
    method: Name
    #: Why this is the paper's most likely meaning. Only the primary reading has this key.
    primary_because: str = ""
    #: It was first tried in order to match the published figures, so a match proves little.
    found_by_comparison: bool = False


class Untestable(Section):
    """Under `profile`, claims that involve one of `methods` get no verdict, whatever the scores."""

    profile: ProfileName
    methods: tuple[Name, ...]
    because: str


class Question(Section):
    """Whether each of `better` beats each of `worse`. Each pair has one test, over all datasets."""

    setting: str
    better: tuple[Name, ...]
    worse: tuple[Name, ...]
    #: By default it is "Does A beat B?".
    text: str = ""
    #: By default it is the setting's leading metric.
    metric: str | None = None
    #: With `dataset`, the test is over the datasets, and its answer holds for others like them.
    unit: Literal["repeat", "dataset"] = "repeat"
    #: What a reader must know, whatever the answer.
    caveat: str = ""
    #: Whether the reports' front page shows and plots the answer.
    plot: bool = True


class Track(Section):
    """Tasks that are rated together. A task belongs to the first track that it fits."""

    name: str
    #: Whether its tasks pre-train on another table than the scored one. None allows both.
    pairs: bool | None = None
    #: By default it has every dataset that fits.
    datasets: tuple[str, ...] = ()
    #: A sentence that says what its tasks are.
    about: str = ""


USUAL_TRACKS = (
    Track(
        name="Real pairs",
        pairs=True,
        about="A real pair is two tables that were collected apart, an old one and a new one.",
    ),
    Track(
        name="Split tables",
        pairs=False,
        about="A split table is one table that we cut into an old part and a new part.",
    ),
)


class Description(Section):
    """What a report needs besides the runs. It is stored with them."""

    title: str
    #: Its heading on the reports' front page, such as a paper's name. Without one it is left off.
    part_of: str | None = None
    #: A few sentences that open the report, for a reader who does not know the paper.
    introduction: str = ""
    notes: tuple[str, ...] = ()
    labels: dict[Name, str] = {}
    published: tuple[Published, ...] = ()
    published_data: tuple[PublishedData, ...] = ()
    paper_tables: tuple[PaperTable, ...] = ()
    readings: tuple[Reading, ...] = ()
    #: For a profile, a choice of its own that was first tried to match the published figures.
    found_by_comparison: dict[ProfileName, str] = {}
    claims: tuple[Claim, ...] = ()
    untestable: tuple[Untestable, ...] = ()
    questions: tuple[Question, ...] = ()
    #: Methods whose stored scores a report shows only where they are named.
    hidden_methods: tuple[Name, ...] = ()
    figures: tuple[Figure, ...] = ()
    #: Datasets used to develop a method. The report marks them, and also ranks without them.
    design_datasets: tuple[str, ...] = ()
    #: Datasets whose scores from version 0.1.0 lack the safeguards against leaks.
    outdated_datasets: tuple[str, ...] = ()
    #: The report opens with ratings across datasets, which put this method at 1,000.
    rated_against: Name | None = None
    tracks: tuple[Track, ...] = USUAL_TRACKS
    #: The report describes the data and its splits, and shows no scores.
    only_data: bool = False

    @model_validator(mode="after")
    def _parts_refer_to_claims(self) -> Self:
        """A misspelt name would silently change a count of verdicts, or Holm's family."""
        pairs = {(c.setting, *pair) for c in self.claims for pair in product(c.better, c.worse)}
        claimed = {name for _, *names in pairs for name in names}
        claimed |= {name for one in self.questions for name in (*one.better, *one.worse)}
        if strays := {name for part in self.untestable for name in part.methods} - claimed:
            raise ValueError(
                f"{min(strays)} is declared untestable, and is in no claim or question"
            )
        readings = [(reading.setting, reading.method) for reading in self.readings]
        for setting, method in readings:
            if pairs and not any(pair[:2] == (setting, method) for pair in pairs):
                raise ValueError(f"{method} in {setting} is a reading, and no claim is about it")
        if min(len({*readings}), len({r.name for r in self.readings})) < len(readings):
            raise ValueError("two readings have one name, or one method and setting")
        if sum(bool(reading.primary_because) for reading in self.readings) > 1:
            raise ValueError("only one reading can have primary_because")
        return self

    @property
    def comparisons(self) -> list[Claim | Question]:
        return [*self.claims, *self.questions]

    def named(self) -> dict[str, list[str]]:
        """List the settings, methods and datasets that the questions, tables and tracks name."""
        cells = [cell.keys for table in self.paper_tables for cell in table.cells()]
        found: dict[str, list[str | None]] = {
            "settings": [one.setting for one in self.questions],
            "methods": [name for one in self.questions for name in (*one.better, *one.worse)],
            "datasets": [name for track in self.tracks for name in track.datasets],
        }
        for keys in cells:
            found["settings"] += [keys.setting, keys.change_from]
            found["methods"] += [keys.method, keys.over, keys.cut_down]
            found["datasets"] += [keys.dataset, *keys.without]
        return {kind: [*filter(None, dict.fromkeys(names))] for kind, names in found.items()}

    def reading_of(self, setting: str, method: str) -> Reading | None:
        found = (r for r in self.readings if (r.setting, r.method) == (setting, method))
        return next(found, None)
