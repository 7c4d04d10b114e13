"""What an experiment says besides its runs: its text, published figures and claims."""

from itertools import product

from pydantic import BaseModel, ConfigDict

from fewtab.config.figures import Figure
from fewtab.plugins.specs import Name


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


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


class Reading(Section):
    """One way to read a paper that is unclear: a method in a setting. Each is tallied apart."""

    name: str
    setting: str
    method: Name
    #: Why this is the paper's most likely meaning. The one reading that has it is the primary one.
    primary_because: str = ""
    #: It was first tried in order to match the published figures, so a match proves little.
    found_by_comparison: bool = False


class Description(Section):
    """What a report needs besides the runs. It is stored with them."""

    title: str
    #: Its heading on the reports' front page, such as a paper's name. Without one it is left off.
    part_of: str | None = None
    notes: tuple[str, ...] = ()
    labels: dict[Name, str] = {}
    published: tuple[Published, ...] = ()
    published_data: tuple[PublishedData, ...] = ()
    readings: tuple[Reading, ...] = ()
    claims: tuple[Claim, ...] = ()
    figures: tuple[Figure, ...] = ()
    #: Datasets used to develop a method. The report marks them, and also ranks without them.
    design_datasets: tuple[str, ...] = ()
    #: The report describes the data and its splits, and shows no scores.
    only_data: bool = False
