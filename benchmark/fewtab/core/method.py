"""The contract between the harness and a method."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Literal

from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict

from fewtab.core.table import Column, Rows, Table, Target, Task
from fewtab.core.weights import Weights
from fewtab.utils.errors import Unsupported

State = dict[str, NDArray[Any]]
Source = Literal["train", "upstream-labels", "upstream-shared", "all-training-rows"]


@dataclass(frozen=True, eq=False)
class Ranking:
    """A classifier's answer where it has no probabilities. It gets no log loss."""

    labels: ArrayLike  # (rows,)
    scores: ArrayLike  # (rows, classes), higher for a likelier class


Prediction = ArrayLike | Ranking
Predictor = Callable[[Rows], Prediction]


@dataclass(frozen=True, eq=False)
class Pretrained:
    """What `pretrain` returned, and the layout of the table that it saw."""

    state: State
    columns: tuple[Column, ...]
    target: Target


@dataclass(frozen=True, eq=False)
class Context:
    """All that a method may know besides the rows that it trains on."""

    seed: int
    device: str = "cpu"
    validation: Table | None = None  # never given with a support set
    pretrained: Pretrained | None = None
    shared: tuple[str, ...] = ()  # columns of both tables; equal codes there are equal levels

    def source(self) -> Pretrained:
        """`pretrained`, for a method that cannot do without it."""
        if self.pretrained is None:
            raise Unsupported("it needs an upstream table")
        return self.pretrained


class Method(BaseModel):
    """A learning method. Annotated attributes are its parameters, and are validated.

    >>> class Mean(Method):
    ...     shift: float = 0.0
    ...     def fit(self, train, context):
    ...         return lambda rows: [train.y.mean() + self.shift] * len(rows)
    >>> Mean(shift=1).shift
    1.0
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    tasks: ClassVar[tuple[Task, ...]] = ("binary", "multiclass", "regression")
    max_classes: ClassVar[int | None] = None
    max_columns: ClassVar[int | None] = None
    max_rows: ClassVar[int | None] = None
    #: The seed changes nothing, so one run a support set is enough.
    deterministic: ClassVar[bool] = False
    #: It answers with a `Ranking`, so a `Classifier` of it has no `predict_proba`.
    only_ranks: ClassVar[bool] = False
    #: A row's prediction ignores the other rows, so equal test rows are predicted once.
    rowwise: ClassVar[bool] = True
    #: Modules that must be installed, each with the command that installs it.
    requires: ClassVar[dict[str, str]] = {}
    #: Published weights that must be at hand. `fewtab fetch METHOD` downloads them.
    weights: ClassVar[tuple[Weights, ...]] = ()
    #: A run takes minutes, so each is a job of its own and is kept as soon as it ends.
    slow: ClassVar[bool] = False
    #: It uses validation rows, so a `Classifier` or `Regressor` holds some out of a large table.
    stops_early: ClassVar[bool] = False
    #: Parameters that make it quick, for `fewtab check`.
    quick: ClassVar[dict[str, Any]] = {}
    #: Parameters that `pretrain` ignores. Variants that differ only in these share a checkpoint.
    fit_only: ClassVar[tuple[str, ...]] = ()
    #: `pretrain` is told which columns will be shared, which the protocol otherwise hides.
    knows_shared: ClassVar[bool] = False
    #: Any other source makes a reference row, which runs once and is left out of ranks.
    trains_on: ClassVar[Source] = "train"

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Learn from the upstream table. The arrays come back as `context.pretrained.state`."""
        raise NotImplementedError

    @abstractmethod
    def fit(self, train: Table, context: Context) -> Predictor:
        """Return a function from rows to predictions.

        These are probabilities (rows, classes), a `Ranking`, or numbers (rows,) in target units.
        """

    def fit_many(self, trains: Sequence[Table], contexts: Sequence[Context]) -> Iterable[Predictor]:
        """Fit tables of one shape independently. Override it where that beats a loop."""
        return map(self.fit, trains, contexts)

    def files(self) -> list[Path]:
        """The files that it reads. A change in one makes its stored runs stale."""
        return [weights.path for weights in self.weights]

    def unavailable(self, name: str) -> str | None:
        """Why the method of this name cannot run on this machine, with the mend."""
        for module, mend in self.requires.items():
            if find_spec(module) is None:
                return f"{module} is not installed; run: {mend}"
        for weights in self.weights:
            if fault := weights.fault():
                return f"{fault}; run: fewtab fetch {name}"
        return None

    def unsupported(self, train: Table) -> str | None:
        """Why the method cannot fit this table."""
        if train.target.task not in self.tasks:
            return f"it does not do {train.target.task} tasks"
        for things, count, limit in [
            ("classes", len(train.target.classes), self.max_classes),
            ("columns", len(train.columns), self.max_columns),
            ("rows", len(train), self.max_rows),
        ]:
            if limit is not None and count > limit:
                return f"it takes at most {limit} {things}, and this table has {count}"
        return None


def pretrains(method: Method) -> bool:
    return type(method).pretrain is not Method.pretrain


def fits_stacks(method: Method) -> bool:
    return type(method).fit_many is not Method.fit_many
