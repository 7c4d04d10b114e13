"""What one run or pre-training leaves behind."""

from typing import Literal, NamedTuple

from fewtab.core.method import Curves
from fewtab.evaluation.diagnostics import Arrays
from fewtab.evaluation.scoring import RunScores

#: A `pending` run was planned, and its command has not finished it.
Status = Literal["ok", "failed", "unsupported", "unavailable", "pending"]
PENDING_MESSAGE = "The command ended before this run did."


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

    @property
    def id(self) -> RunId:
        return RunId(self.repeat, self.seed, self.subset)

    @property
    def public_status(self) -> Status:
        """As exports and the gate give it."""
        return "failed" if self.status == "pending" else self.status


class Checkpoint(NamedTuple):
    content: bytes  # safetensors
    seconds: float
    curves: Curves | None = None


def unscored(run: RunId, status: Status, message: str) -> Run:
    return Run(*run, status, {}, 0.0, message)


def same_scores(one: RunScores, other: RunScores) -> bool:
    """Whether two runs agree exactly in every metric that both have, and have one."""
    common = one.keys() & other.keys()
    return bool(common) and all(one[name] == other[name] for name in common)
