"""The work that a worker does. A job carries all that the harness needs for it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from fewtab.core.failures import described
from fewtab.core.method import Method
from fewtab.core.table import Column, Index, Rows, Table, Target
from fewtab.planning.seeding import PlannedRun
from fewtab.plugins import notebooks, registry, sources
from fewtab.plugins.registry import Code
from fewtab.plugins.specs import Spec
from fewtab.plugins.watching.watch import Subject
from fewtab.protocols.base import SplitData
from fewtab.results.runs import Run, RunId, Status
from fewtab.utils.errors import Unsupported
from fewtab.utils.privacy import without_paths

T = TypeVar("T")


class Failure(NamedTuple):
    status: Status
    message: str
    declined: bool = False  # see `Run.declined`


class Fitted(NamedTuple):
    runs: list[Run]
    predictions: bytes = b""  # from `predictions.pack`
    #: The parameters that cross-validation chose, as in `Repeat.choices`.
    choices: dict[str, dict[str, Any]] | None = None


class Candidates(NamedTuple):
    """Parameters for each run to choose among, by cross-validation within its support set."""

    parameters: list[dict[str, Any]]
    metric: str  # a built-in one


@dataclass(frozen=True)
class Job:
    spec: Spec
    code: Code  # as it was planned
    shared: tuple[str, ...]

    def method(self) -> Method:
        in_memory = self.code.in_memory
        method = self._imported() if in_memory is None else registry.build(in_memory, self.spec)
        if "torch" in self.code.libraries:
            # With more threads, sums would round differently for each number of workers.
            import_module("torch").set_num_threads(1)
        return method

    def subject(self) -> Subject | None:
        """Import the plugin as its files now stand, and describe it for watching."""
        if self.code.in_memory is not None:
            found = sources.dependencies((name, None) for name in self.code.imports)
            values = self.spec.parameters, self.code.in_memory
            return Subject(notebooks.MAIN, Path.cwd(), found, values)
        return registry.load(self.spec).subject if self.code.watched else None

    def _imported(self) -> Method:
        loaded = registry.load(self.spec)
        planned = self.code.digest, self.code.minor_versions
        if (loaded.code.digest, loaded.code.minor_versions) != planned:
            raise RuntimeError(
                "the worker has other code or libraries than the plan. "
                "They were edited while the command ran, or its node has other versions"
            )
        return loaded.method


@dataclass(frozen=True)
class PretrainJob(Job):
    upstream: Table
    validation: Table
    seed: int
    spare_threads: int = 0


@dataclass(frozen=True)
class FitJob(Job):
    runs: list[PlannedRun]
    seeds: dict[RunId, int]
    data: SplitData
    #: The test rows' positions in the dataset. Without them no predictions are sent back.
    test_rows: Index | None = None
    checkpoints: dict[str, bytes] = field(default_factory=dict)
    upstream_layout: tuple[tuple[Column, ...], Target] | None = None
    upstream: Table | None = None
    unlabelled: Rows | None = None
    diagnostics: dict[str, dict[str, Any]] = field(default_factory=dict)
    candidates: Candidates | None = None


def grouped(items: Iterable[T], key: Callable[[T], object]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def failure(error: BaseException) -> Failure:
    if isinstance(error, Unsupported):
        return Failure("unsupported", without_paths(str(error)))
    return Failure("failed", described(error))
