"""Reads and writes the nightly history and the log of accepted baselines, as JSON Lines."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, Field

from fewtab.evaluation.metrics import Metric
from fewtab.results import store
from fewtab.results.cell import Address, Origin
from fewtab.results.soundness import MAX_SECONDS
from fewtab.tracking.gate import Finding, failures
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

    @property
    def passed(self) -> bool:
        return not failures(self.findings)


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
    return [
        parsed(line, kind, f"Line {number} of {path}")
        for number, line in enumerate(_content(path).splitlines(), 1)
        if line.strip()
    ]


def parsed(line: bytes, kind: type[Entry], place: str) -> Entry:
    """Read one entry. An error calls it `place`."""
    try:
        store.refuse_newer(place, line, FORMAT)
        return kind.model_validate_json(line)
    except ValueError as error:
        raise InputError(f"{place} is damaged, and has been left as it is. Restore it.") from error


def append(folder: Path, entry: Night | Acceptance) -> None:
    kind = type(entry)
    with _locked(folder):
        _write(path_of(folder, kind), [*_lines(folder, kind), entry.model_dump_json().encode()])


def stored_nights(folder: Path) -> dict[bytes, str]:
    """Return each night's line, exactly as it is stored, with its time."""
    place = f"A line of {path_of(folder, Night)}"
    return {line: parsed(line, Night, place).time for line in _lines(folder, Night)}


def merge(folder: Path, nights: Mapping[bytes, str]) -> None:
    """Add the nights that the history lacks, in order of time. They come as `stored_nights` do."""
    with _locked(folder):
        stored = stored_nights(folder)
        if nights.keys() - stored.keys():
            times = {**nights, **stored}
            _write(path_of(folder, Night), sorted(times, key=times.__getitem__))


def _locked(folder: Path) -> AbstractContextManager[None]:
    """One lock guards both files, so that none lies in the baseline's committed folder."""
    return locked(path_of(folder, Night))


def _lines(folder: Path, kind: type[BaseModel]) -> list[bytes]:
    return [line for line in _content(path_of(folder, kind)).splitlines() if line.strip()]


def _write(path: Path, lines: list[bytes]) -> None:
    write_atomically(path, b"\n".join(lines) + b"\n")


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
