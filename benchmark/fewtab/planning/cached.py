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
    return reversed(cache.parsed_all(f"jobs/{key}", Cell.model_validate_json))


def keep_checkpoint(key: str, checkpoint: Checkpoint) -> None:
    header = json.dumps([checkpoint.seconds, checkpoint.curves]).encode()
    cache.put(f"checkpoints/{key}", header + b"\n" + checkpoint.content)


def checkpoint(key: str) -> Checkpoint | None:
    def parse(stored: bytes) -> Checkpoint:
        header, content = stored.split(b"\n", 1)
        return Checkpoint(content, *json.loads(header))

    return cache.parsed(f"checkpoints/{key}", parse)


def keep_trial(cell: Cell, repeat: int, trial: Trial) -> None:
    cache.put(f"{_trials(cell, repeat)}/{digest(trial.parameters)}", json.dumps(trial).encode())


def trials(cell: Cell, repeat: int) -> list[Trial]:
    return cache.parsed_all(_trials(cell, repeat), lambda content: Trial(*json.loads(content)))


def _trials(cell: Cell, repeat: int) -> str:
    return f"trials/{digest(cell.key, cell.repeats[repeat].split)}"
