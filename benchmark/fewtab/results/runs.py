"""What one run leaves behind.

Workers import this and not `results`, so that a new kind of figure makes no stored run stale.
"""

from typing import Literal, NamedTuple

Status = Literal["ok", "failed", "unsupported", "unavailable"]
Arrays = dict[str, dict[str, list[float]]]  # for each kind of figure, named vectors


class Run(NamedTuple):
    seed: int
    subset: int
    status: Status
    scores: dict[str, float]
    seconds: float = 0.0
    message: str = ""  # a traceback, a reason, or a remark on a run that is ok
    arrays: Arrays | None = None
