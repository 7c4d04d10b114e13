"""Finding the runs and checkpoints that need not be made again."""

import json
import logging
import struct
import time
from typing import Any

from pydantic import BaseModel

from fewtab.execution.jobs import Checkpoint
from fewtab.planning.cells import Work
from fewtab.results.changes import changes
from fewtab.results.runs import Run
from fewtab.results.schema import Origin, Results, Trial
from fewtab.utils import cache
from fewtab.utils.hashing import digest

log = logging.getLogger(__name__)

SETTLED = ("ok", "unsupported")


class FinishedJob(BaseModel):
    runs: list[Run]
    origin: Origin | None  # None where no worker finished it
    checkpoints: dict[int, tuple[str, float]]
    costs: dict[str, float] = {}
    trials: list[Trial] = []
    chosen: dict[str, Any] = {}


def resume(work: list[Work], stored: Results | None) -> None:
    """Settle what is stored and fresh, then what an earlier command finished."""
    cells = {cell.address: cell for cell in stored.cells} if stored else {}
    stale: dict[tuple[str, str], list[str]] = {}
    for item in work:
        old = cells.get(item.cell.address)
        if item.todo and old and any(run.status in SETTLED for run in old.runs):
            if reason := "; ".join(changes(old, item.cell, most_modules=3)):
                stale.setdefault((old.method, reason), []).append(f"{old.dataset} ({old.setting})")
            else:
                _take(item, old.runs)
                item.cell.trials, item.cell.chosen = old.trials, old.chosen
        if item.todo:
            for content in reversed(cache.get_all(f"jobs/{item.cell.key}")):
                job = FinishedJob.model_validate_json(content)
                # On another processor a search can end elsewhere, and a cell keeps one choice.
                same = not (item.runs and item.cell.chosen) or job.chosen == item.cell.chosen
                if same and _take(item, job.runs):
                    record(item, job)
    for (method, reason), places in stale.items():
        where = places[0] if len(places) == 1 else f"{len(places)} cells"
        log.info("Recomputing %s on %s: %s.", method, where, reason)


def _take(item: Work, runs: list[Run]) -> bool:
    wanted = {ticket[:2] for ticket in item.todo}
    usable = [run for run in runs if run[:2] in wanted and run.status in SETTLED]
    item.settle(usable)
    return bool(usable)


def record(item: Work, job: FinishedJob) -> None:
    item.cell.checkpoints |= job.checkpoints
    item.cell.costs |= job.costs
    item.cell.trials, item.cell.chosen = job.trials, job.chosen
    if job.origin and job.origin not in item.cell.origins:
        item.cell.origins.append(job.origin)


def keep_job(item: Work, job: FinishedJob) -> None:
    cache.put(f"jobs/{item.cell.key}/{time.time_ns()}", job.model_dump_json().encode())


def keep_checkpoint(key: str, checkpoint: Checkpoint) -> None:
    cache.put(f"checkpoints/{key}", struct.pack("<d", checkpoint.seconds) + checkpoint.content)


def kept_checkpoint(key: str) -> Checkpoint | None:
    content = cache.get(f"checkpoints/{key}")
    return Checkpoint(content[8:], struct.unpack("<d", content[:8])[0]) if content else None


def keep_trial(item: Work, trial: Trial) -> None:
    cache.put(f"trials/{item.cell.key}/{digest(trial.parameters)}", json.dumps(trial).encode())


def kept_trials(item: Work) -> list[Trial]:
    """Failed trials stand once a search has chosen, so that a cell keeps its one choice."""
    cached = [Trial(*json.loads(content)) for content in cache.get_all(f"trials/{item.cell.key}")]
    return [*(item.cell.trials if item.cell.chosen else ()), *cached]
