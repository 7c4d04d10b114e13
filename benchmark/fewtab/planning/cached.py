"""What a command keeps in the cache as it goes, so that a later one can resume its work."""

import json
import time
from collections.abc import Iterator

from fewtab.results.cell import Cell, Trial
from fewtab.results.runs import Checkpoint
from fewtab.utils import cache
from fewtab.utils.hashing import digest

FOLDERS = ("checkpoints", "jobs", "trials")


def keep_job(part: Cell) -> None:
    """`part` is a cell with only one job's runs."""
    cache.put(f"jobs/{part.key}/{time.time_ns()}", part.model_dump_json().encode())


def jobs(key: str) -> Iterator[Cell]:
    """The latest comes first."""
    return map(Cell.model_validate_json, reversed(cache.get_all(f"jobs/{key}")))


def keep_checkpoint(key: str, checkpoint: Checkpoint) -> None:
    header = json.dumps([checkpoint.seconds, checkpoint.curves]).encode()
    cache.put(f"checkpoints/{key}", header + b"\n" + checkpoint.content)


def checkpoint(key: str) -> Checkpoint | None:
    header, _, content = (cache.get(f"checkpoints/{key}") or b"").partition(b"\n")
    return Checkpoint(content, *json.loads(header)) if content else None


def keep_trial(cell: Cell, repeat: int, trial: Trial) -> None:
    cache.put(f"{_trials(cell, repeat)}/{digest(trial.parameters)}", json.dumps(trial).encode())


def trials(cell: Cell, repeat: int) -> list[Trial]:
    return [Trial(*json.loads(content)) for content in cache.get_all(_trials(cell, repeat))]


def _trials(cell: Cell, repeat: int) -> str:
    return f"trials/{digest(cell.key, cell.repeats[repeat].split)}"
