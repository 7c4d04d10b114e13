"""The records of one run and of one pre-training."""

from typing import Literal, NamedTuple

from fewtab.core.method import Curves
from fewtab.evaluation.diagnostics import Arrays
from fewtab.evaluation.scoring import RunScores

#: A `pending` run was planned, and its command has not finished it.
Status = Literal["ok", "failed", "unsupported", "unavailable", "pending"]
PENDING_MESSAGE = "The command ended before this run did."
#: A larger score counts as undefined, as no mean or interval can be taken of it.
LARGEST = 1e300


class RunId(NamedTuple):
    repeat: int
    seed: int
    subset: int


class Run(NamedTuple):
    repeat: int
    seed: int
    subset: int
    status: Status
    scores: RunScores
    seconds: float = 0.0
    message: str = ""  # a traceback, a reason, or a remark on a run that is ok
    arrays: Arrays | None = None
    curves: Curves | None = None
    constant: bool = False  # it gave one prediction for test rows that differ
    declined: bool = False  # it is `unsupported` because the method gave up, not by a limit

    @property
    def id(self) -> RunId:
        return RunId(self.repeat, self.seed, self.subset)

    @property
    def public_status(self) -> Status:
        """The status in exports and in the gate, where `pending` counts as `failed`."""
        return "failed" if self.status == "pending" else self.status

    @property
    def is_failure(self) -> bool:
        """Whether the method was given this run, and crashed, ran out of time or gave up."""
        return self.status == "failed" or self.declined

    def value(self, key: str) -> float | None:
        """Give its score in a metric, or None where that is undefined or not stored."""
        value = self.scores.get(key)
        return value if value is not None and abs(value) <= LARGEST else None

    def was_scored_in(self, key: str) -> bool:
        """Say whether a metric was applied to it, even if that gave no number or raised."""
        return key in self.scores or raised(key) in self.scores


class Checkpoint(NamedTuple):
    content: bytes  # safetensors
    seconds: float
    curves: Curves | None = None


def unscored(run: RunId, status: Status, message: str, declined: bool = False) -> Run:
    return Run(*run, status, {}, 0.0, message, declined=declined)


def raised(key: str) -> str:
    """Give the key in `Run.scores`, with the value None, which records that a metric raised.

    The metric's own key stays absent, so that the next command tries it again.
    """
    return f"{key} raised"


def same_scores(one: RunScores, other: RunScores) -> bool:
    """Return whether two runs have a metric in common, and agree exactly in all such metrics."""
    common = one.keys() & other.keys()
    return bool(common) and all(one[name] == other[name] for name in common)
