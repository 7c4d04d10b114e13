"""Reads and writes the nightly history and the log of accepted baselines, as JSON Lines."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field

from fewtab.evaluation.metrics import Metric
from fewtab.results import store
from fewtab.results.cell import Address, Origin
from fewtab.results.soundness import MAX_SECONDS
from fewtab.tracking.gate import Finding
from fewtab.utils.disk import locked, write_atomically
from fewtab.utils.errors import InputError

FORMAT = 1


class Night(BaseModel):
    format: int = FORMAT
    time: str
    origin: Origin
    seconds: float = Field(ge=0, lt=MAX_SECONDS)
    #: A digest of this night's stored results.
    results: str
    #: Each complete cell's address, metric and mean.
    scores: list[tuple[Address, str, float]]
    ratios: dict[str, float]
    #: The gate's findings. The list is empty if there was no baseline.
    findings: list[Finding]
    differences: list[str]
    #: Users' metrics, by name, so that the report needs none of their code.
    metrics: dict[str, Metric] = {}


class Acceptance(BaseModel):
    format: int = FORMAT
    time: str
    reason: str
    #: The time, origin and ratios of the night that became the baseline.
    night: str
    origin: Origin
    ratios: dict[str, float]


Entry = TypeVar("Entry", Night, Acceptance)


def path_of(folder: Path, kind: type[BaseModel]) -> Path:
    """Return the path of the history or the log. `folder` is the experiment's results folder."""
    return folder / ("history.jsonl" if kind is Night else "baseline/accepted.jsonl")


def read(folder: Path, kind: type[Entry]) -> list[Entry]:
    path: Path = path_of(folder, kind)
    entries = []
    for number, line in enumerate(_content(path).splitlines(), 1):
        try:
            if line.strip():
                store.refuse_newer(path, line, FORMAT)
                entries.append(kind.model_validate_json(line))
        except ValueError as error:
            raise InputError(
                f"Line {number} of {path} is damaged, and has been left as it is. Restore it."
            ) from error
    return entries


def append(folder: Path, entry: Night | Acceptance) -> None:
    path = path_of(folder, Night if isinstance(entry, Night) else Acceptance)
    with locked(path):
        lines = [*_content(path).splitlines(), entry.model_dump_json().encode()]
        write_atomically(path, b"\n".join(lines) + b"\n")


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
