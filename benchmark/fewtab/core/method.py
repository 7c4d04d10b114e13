"""The contract between the harness and a method."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict

from fewtab.core.table import Column, Rows, Table, Target, Task
from fewtab.core.weights import Weights
from fewtab.utils.errors import Unsupported

#: What `Method.pretrain` returns: named NumPy arrays, of any shapes.
State = dict[str, NDArray[Any]]
Source = Literal["train", "upstream-labels", "upstream-shared", "all-training-rows"]
Device = Literal["cpu", "cuda"]
ExtraData = Literal["frame", "upstream", "unlabelled"]
Curves = dict[str, list[float]]


@dataclass(frozen=True, eq=False)
class Ranking:
    """A classifier's prediction where it has no probabilities.

    It gets every metric but those that need probabilities, such as log loss.

    Args:
        labels: The predicted class indices, (rows,).
        scores: Higher for a likelier class, (rows, classes).
    """

    labels: ArrayLike
    scores: ArrayLike


Prediction = ArrayLike | Ranking
#: What `Method.fit` returns: a function from `Rows` to probabilities (rows, classes), to a
#: `Ranking`, or to numbers (rows,) in the target's units.
Predictor = Callable[[Rows], Prediction]


@dataclass(frozen=True, eq=False)
class Pretrained:
    """The result of pre-training, as `fit` receives it in `context.pretrained`.

    Args:
        state: The arrays that `pretrain` returned.
        columns: The upstream table's columns.
        target: The upstream table's target.
    """

    state: State
    columns: tuple[Column, ...]
    target: Target


@dataclass(frozen=True, eq=False)
class Context:
    """All that a method may know besides the rows that it trains on.

    Args:
        seed: The seed for every random draw of this call.
        device: `cpu`, or a CUDA device such as `cuda:0`.
        validation: Rows for early stopping. They never come with a support set.
        pretrained: What `pretrain` returned, if the method has one and there is an upstream table.
        shared: The names of the columns in both tables. Equal codes there are equal levels.
        upstream: The upstream training rows, for a method whose `reads` has `upstream`.
        unlabelled: Downstream rows without labels, for a method whose `reads` has `unlabelled`.
        curves: What `log` has been given so far.
        scaled_by_support: The numbers were standardised by this run's support set, so even a
            shared column's are not in the upstream table's units.
    """

    seed: int
    device: str = "cpu"
    validation: Table | None = None
    pretrained: Pretrained | None = None
    shared: tuple[str, ...] = ()
    upstream: Table | None = None
    unlabelled: Rows | None = None
    curves: Curves = field(default_factory=dict)
    scaled_by_support: bool = False

    def source(self) -> Pretrained:
        """Get `pretrained`, for a method that cannot do without it.

        Returns:
            The result of pre-training.

        Raises:
            Unsupported: Where there is no upstream table.
        """
        if self.pretrained is None:
            raise Unsupported("it needs an upstream table")
        return self.pretrained

    def log(self, **values: float) -> None:
        """Add a point to each named training curve. The curves are stored with the results.

        Args:
            **values: One number for each curve, such as this epoch's loss.

        >>> context = Context(seed=0)
        >>> for loss in (0.9, 0.5):
        ...     context.log(loss=loss)
        >>> context.curves
        {'loss': [0.9, 0.5]}
        """
        for name, value in values.items():
            self.curves.setdefault(name, []).append(float(value))


class Method(BaseModel):
    """A learning method. Subclass it and write `fit`, and `pretrain` for a transfer method.

    Annotated attributes are its parameters, and are validated. The class variables below declare
    what it can do and what it needs.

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
    #: The devices that it can run on. By default the CPU, and CUDA too if its code imports torch.
    devices: ClassVar[tuple[Device, ...] | None] = None
    #: What `fit` reads besides its encoded training rows and its checkpoint. It is given nothing
    #: else. With `frame`, every table also has its rows as a DataFrame.
    reads: ClassVar[tuple[ExtraData, ...]] = ()
    #: Whether the seed changes nothing, so that one run for each support set is enough.
    deterministic: ClassVar[bool] = False
    #: Whether it predicts a `Ranking`. A `Classifier` of such a method has no `predict_proba`.
    only_ranks: ClassVar[bool] = False
    #: Whether a row's prediction ignores the other rows. If so, equal test rows are predicted once.
    rowwise: ClassVar[bool] = True
    #: Modules that must be installed, each with the command that installs it.
    requires: ClassVar[dict[str, str]] = {}
    #: Published weights that it needs. `fewtab fetch METHOD` downloads them.
    weights: ClassVar[tuple[Weights, ...]] = ()
    #: Whether a run takes minutes. If so, each run is its own job, and is saved as soon as it ends.
    slow: ClassVar[bool] = False
    #: Whether it uses validation rows. If so, some are held out for it where a split has none.
    stops_early: ClassVar[bool] = False
    #: Parameters that make it quick, for `fewtab check`.
    quick: ClassVar[dict[str, Any]] = {}
    #: Parameters that `pretrain` ignores. Variants that differ only in these share a checkpoint.
    fit_only: ClassVar[tuple[str, ...]] = ()
    #: Whether `pretrain` is told which columns will be shared. The protocol otherwise hides that.
    knows_shared: ClassVar[bool] = False
    #: The rows that it trains on. Any value but `train` makes it a reference row, which runs once
    #: in each repeat and is left out of ranks.
    trains_on: ClassVar[Source] = "train"
    #: A subclass that pre-trains exactly as its parent does can set this to share its checkpoints.
    _inherits_pretraining: ClassVar[bool] = False
    #: Parameters that were added after the method's release. They are left out of a cell's key
    #: while they have their default value.
    _added_parameters: ClassVar[tuple[str, ...]] = ()

    def pretrain(self, upstream: Table, context: Context) -> State:
        """Learn from the upstream table. Only a transfer method has this.

        Args:
            upstream: The upstream training rows.
            context: The seed, the device and the upstream validation rows.

        Returns:
            Named arrays, which come back to `fit` as `context.pretrained.state`.
        """
        raise NotImplementedError

    @abstractmethod
    def fit(self, train: Table, context: Context) -> Predictor:
        """Learn from a support set, or from the training rows of a supervised split.

        Args:
            train: The labelled rows.
            context: The seed, the device, and what pre-training left.

        Returns:
            A function from `Rows` to probabilities (rows, classes), to a `Ranking`, or to numbers
            (rows,) in the target's units.
        """

    def fit_many(self, trains: Sequence[Table], contexts: Sequence[Context]) -> Iterable[Predictor]:
        """Fit tables of one shape independently. Override it where that beats a loop.

        Args:
            trains: One table for each run.
            contexts: One context for each run. A model must draw only from its context's seed.

        Returns:
            One predictor for each table, in order.
        """
        return map(self.fit, trains, contexts)

    def files(self) -> list[Path]:
        """List the files that the method reads. A change in one makes its stored runs stale.

        Returns:
            The paths. By default, those of `weights`.
        """
        return [weights.path for weights in self.weights]

    def unavailable(self, name: str) -> str | None:
        """Say why the method cannot run on this machine.

        Args:
            name: The method's name, as the user would type it.

        Returns:
            The reason with its fix, or None where it can run.
        """
        for module, command in self.requires.items():
            if not _is_installed(module):
                return f"{module} is not installed; run: {command}"
        for weights in self.weights:
            if fault := weights.fault():
                return f"{fault}; run: fewtab fetch {name}"
        return None

    def unsupported(self, train: Table) -> str | None:
        """Say why the method cannot fit a table.

        Args:
            train: The rows that it would be given.

        Returns:
            The reason, or None where it can.
        """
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

    # These hooks are private to the harness. `NeuralMethod` uses them to stack pre-trainings and
    # variants.

    def _pretrain_each(
        self,
        call: Callable[[Table, Context], State],
        upstreams: Sequence[Table],
        contexts: Sequence[Context],
    ) -> list[State]:
        """Pre-train on each upstream table. `call` runs one pre-training."""
        return list(map(call, upstreams, contexts))

    def _shape(self) -> Hashable:
        """Return a key. Variants with equal keys train as one batch, even on different splits.

        With None, each call of `fit_many` gets only one variant's runs on one split.
        """
        return None

    def _fit_variants(
        self, methods: Sequence[Self], trains: Sequence[Table], contexts: Sequence[Context]
    ) -> Iterable[Predictor]:
        """Fit like `fit_many`, but with its own variant of the method for each table."""
        return map(type(self).fit, methods, trains, contexts)


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:  # for a dotted name, the packages above it are imported
        return False


def pretrains(method: Method) -> bool:
    return type(method).pretrain is not Method.pretrain


def fits_stacks(method: Method) -> bool:
    return type(method).fit_many is not Method.fit_many
