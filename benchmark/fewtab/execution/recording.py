"""Recording a finished job: its runs go into the plan, and into the cache with its predictions."""

import secrets
from collections.abc import Mapping
from statistics import median

from fewtab.evaluation.metrics import Metric
from fewtab.execution.batches import RunBatch
from fewtab.execution.executors.base import JobResult
from fewtab.execution.jobs import Failure, Fitted
from fewtab.planning import cached
from fewtab.plugins.inputs import Inputs
from fewtab.plugins.watching import places
from fewtab.results import predictions, provenance
from fewtab.results.cell import Pretraining, run_name
from fewtab.results.merging import merge_provenance, merge_repeats
from fewtab.results.rescoring import lacks, rescored
from fewtab.results.runs import Checkpoint, Run, unscored
from fewtab.utils.hashing import digest


class Recorder:
    def __init__(self, errors: dict[str, str], resumable: bool = True) -> None:
        """Collect failing metrics' tracebacks in `errors`. Runs are cached only if `resumable`."""
        self.errors, self.resumable = errors, resumable
        self.origin, self.predictions = provenance.origin("cpu"), predictions.Writer()
        #: Each pre-training's time divided by the calibration workload's, by checkpoint key.
        self.pretraining_costs: dict[str, float] = {}
        #: The runs of this command are stored under this name.
        self.command = secrets.token_hex(4)

    def inputs(self, done: JobResult) -> Inputs:
        """Return what a job read, and cache the absolute paths, which results must not hold."""
        if done.read is None:
            return {}
        places.remember(done.read.paths)
        return done.read.inputs

    def pretraining(self, key: str, done: JobResult) -> None:
        checkpoint, calibration = done.result, done.calibration
        if 0 < calibration < checkpoint.seconds:  # a shorter time is mostly noise
            self.pretraining_costs[key] = checkpoint.seconds / calibration
        cached.keep_checkpoint(key, checkpoint, self.inputs(done))

    def batch(self, batch: RunBatch, done: JobResult, used: Mapping[str, Checkpoint]) -> None:
        planned, cell = batch.planned, batch.planned.cell
        if isinstance(done.result, Failure):
            runs = [unscored(run.id, *done.result) for run in batch.runs]
        else:
            runs = self.with_metrics(done.result, planned.metrics)
            self.predictions.keep(cell.key, done.result.predictions)
        pretrainings = {
            planned.pretrainings[key].seed: Pretraining(digest(content), round(seconds, 2), curves)
            for key, (content, seconds, curves) in used.items()
        }
        costs = self._costs(batch, runs, done.calibration)
        before = cell.repeats[batch.repeat]
        choices = done.result.choices if isinstance(done.result, Fitted) else None
        made_here = {"pretrainings": pretrainings, "costs": costs, "choices": choices or {}}
        made_by = {run_name(run): self.command for run in runs if run.status == "ok"}
        repeat = before.model_copy(update=made_here | {"made_by": made_by})
        place = self.origin.model_copy(update={"hardware": done.hardware})
        origins = [planned.origin(place)] if done.hardware else []
        made = cell.provenance.model_copy(update={"origins": origins, "revalidations": []})

        planned.finish(runs)
        planned.depend_on(self.inputs(done))
        cell.repeats[batch.repeat] = merge_repeats(before, repeat)
        cell.provenance = merge_provenance(cell.provenance, made)
        if self.resumable:
            repeats = {0: cell.repeats[0].bare(), batch.repeat: repeat}
            part = {"runs": runs, "repeats": repeats, "provenance": made}
            cached.keep_job(cell.model_copy(update=part))

    def with_metrics(self, fitted: Fitted, metrics: Mapping[str, Metric]) -> list[Run]:
        """Add users' metrics to the runs. This happens here, so workers do not need their code."""
        lacking = [run for run in fitted.runs if lacks(run, metrics)]
        found = predictions.unpack(fitted.predictions, lacking) if lacking else ()
        runs = rescored(found, metrics, self.errors)
        return [runs.get(run.id, run) for run in fitted.runs]

    def _costs(self, batch: RunBatch, runs: list[Run], calibration: float) -> dict[str, float]:
        """Return the batch's times divided by the calibration time.

        It takes the median over the runs, because the first run also pays for imports.
        """
        seconds = [run.seconds for run in runs if run.status == "ok"]
        if not (calibration and seconds):
            return {}
        costs = {f"fit {runs[0].seed}": median(seconds) / calibration}
        for key in batch.checkpoints & self.pretraining_costs.keys():
            costs[f"pretrain {batch.planned.pretrainings[key].seed}"] = self.pretraining_costs[key]
        return {name: float(f"{cost:.4g}") for name, cost in costs.items()}
