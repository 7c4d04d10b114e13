"""Caches finished jobs, checkpoints and trials, so that a later command can resume the work."""

import json
import time
from collections.abc import Iterator

from fewtab.plugins.inputs import Inputs
from fewtab.results.cell import Cell, Trial
from fewtab.results.runs import Checkpoint
from fewtab.utils import cache
from fewtab.utils.hashing import digest

FOLDERS = ("checkpoints", "jobs", "trials")


def keep_job(part: Cell) -> None:
    """Cache a finished job. `part` is a cell that holds only that job's runs."""
    cache.put(f"jobs/{part.key}/{time.time_ns()}", part.model_dump_json().encode())


def jobs(key: str) -> Iterator[Cell]:
    """Return the cached jobs of a cell's key, latest first."""
    return reversed(cache.parsed_all(f"jobs/{key}", Cell.model_validate_json))


def keep_checkpoint(key: str, checkpoint: Checkpoint, inputs: Inputs) -> None:
    header = json.dumps([checkpoint.seconds, checkpoint.curves, inputs]).encode()
    cache.put(f"checkpoints/{key}", header + b"\n" + checkpoint.content)


def checkpoint(key: str) -> tuple[Checkpoint, Inputs] | None:
    """Return a cached checkpoint and the inputs that its pre-training read, or None."""

    def parse(stored: bytes) -> tuple[Checkpoint, Inputs]:
        header, content = stored.split(b"\n", 1)
        seconds, curves, *inputs = json.loads(header)
        return Checkpoint(content, seconds, curves), dict(*inputs)

    return cache.parsed(f"checkpoints/{key}", parse)


def keep_trial(cell: Cell, repeat: int, trial: Trial) -> None:
    """Cache a trial. It is assumed to depend on every input that the cell has read so far."""
    content = json.dumps([*trial, cell.inputs]).encode()
    cache.put(f"{_trials(cell, repeat)}/{digest(trial.parameters)}", content)


def trials(cell: Cell, repeat: int) -> list[tuple[Trial, Inputs]]:
    """Return a repeat's cached trials, each with the inputs that it read."""

    def parse(content: bytes) -> tuple[Trial, Inputs]:
        parameters, score, seconds, message, *inputs = json.loads(content)
        return Trial(parameters, score, seconds, message), dict(*inputs)

    return cache.parsed_all(_trials(cell, repeat), parse)


def _trials(cell: Cell, repeat: int) -> str:
    return f"trials/{digest(cell.key, cell.repeats[repeat].split)}"
