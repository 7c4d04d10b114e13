"""The options of `fewtab run`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, with_config

from fewtab.config.counts import Count, Repeats, RowCount, Seconds
from fewtab.config.description import ProfileName
from fewtab.config.safeguards import Safeguards


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Request:
    experiment: str
    #: Names of datasets or groups, or the sources of users' own tables. Planning replaces each
    #: source by a name, and moves the groups to `group_members`.
    datasets: tuple[Any, ...] = ()
    methods: tuple[str, ...] = ()
    #: Metrics to compute and show besides the settings' own. The report leads with the first.
    metrics: tuple[str, ...] = ()
    profile: ProfileName = "laptop"
    repeats: Repeats | None = None
    seeds: Count | None = None
    subsets: Count | None = None
    shots: tuple[RowCount, ...] = ()
    #: With `validation`, no test row is used, and each setting gets a table of its own.
    score_on: Literal["test", "validation"] = "test"
    #: These four override the safeguards against leaks, for every dataset.
    group_duplicates: bool | None = None
    group: str | None = None
    time: str | None = None
    keep: tuple[str, ...] = ()
    trials: Count | None = None
    base_seed: int = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    jobs: Count | None = None
    executor: Literal["local", "ray"] = "local"
    time_limit: Seconds = 6 * 3600
    #: Run in this process, and open a debugger at the first failure.
    pdb: bool = False
    #: Ignore what is stored or cached.
    fresh: bool = False
    #: Delete other stored results for the same dataset, setting and method.
    replace: bool = False
    #: Rerun only a sample of each stale cell, and keep the cell if the scores agree.
    revalidate: bool = False
    #: Pre-train separately for each seed, whatever the profile says.
    own_pretraining: bool = False
    results: Path = Path("results")
    #: The folder holds only a search's trials, which are compared with no stored results.
    searching: bool = False
    #: Fields of `OwnTable` that apply to each of the user's tables.
    reading: dict[str, Any] = field(default_factory=dict)
    upstream: Any = None
    upstream_target: str | None = None
    upstream_task: str | None = None
    #: The upstream table's target means the same as the dataset's, whatever it is called.
    same_target: bool = False
    #: Each `OLD=NEW` matches a column of the upstream table with one of the dataset.
    match: tuple[str, ...] = ()
    #: The names of the experiment's settings to run. By default, all of them run.
    settings: tuple[str, ...] = ()
    #: `I/N` runs only part I of the N into which the command is divided.
    shard: str | None = None
    #: Planning fills this in. These run as the experiment lists them, and not as named datasets do.
    group_members: tuple[str, ...] = ()

    @property
    def safeguards(self) -> Safeguards:
        return Safeguards(**{name: getattr(self, name) for name in Safeguards.model_fields})
