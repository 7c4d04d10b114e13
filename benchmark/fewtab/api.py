"""The `run` and `export` commands, from Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from fewtab.config.options import Request
from fewtab.config.tables import OwnTable
from fewtab.execution import runner
from fewtab.reporting import report
from fewtab.results import store
from fewtab.utils.errors import invalid

Place = str | PathLike[str]
Source = str | Path | pd.DataFrame


def run(
    experiment: Place,
    datasets: Source | Sequence[Source] = (),
    methods: str | Sequence[str] = (),
    *,
    reports: Place | None = "reports",
    **options: Any,
) -> pd.DataFrame:
    """Do as `fewtab run` does, and return the runs asked for, one row a run and metric.

    `options` are the command's, with `_` for `-`. A dataset or `upstream` may be a DataFrame.
    A run that fails is a row with that status, and raises nothing.
    """
    reading = {key: options.pop(key) for key in [*options] if key in OwnTable.model_fields}
    for key in ("categorical", "numeric", "drop"):
        if isinstance(reading.get(key), str):
            reading[key] = [reading[key]]
    given = {
        "experiment": str(experiment),
        "datasets": [datasets] if isinstance(datasets, Source) else datasets,
        "methods": [methods] if isinstance(methods, str) else methods,
        "reading": {key: value for key, value in reading.items() if value is not None},
    }
    try:
        request = TypeAdapter(Request).validate_python(given | options)
    except ValidationError as error:
        raise invalid("fewtab.run", error) from error
    outcome = runner.run(request)
    if reports is not None:
        report.write(outcome.results, Path(reports))
    return outcome.asked.frame()


def export(
    experiment: Place, profile: Literal["laptop", "paper"] = "laptop", results: Place = "results"
) -> pd.DataFrame:
    """All the stored runs of an experiment, one row a run and metric."""
    (stored,) = store.find(Path(results), str(experiment), profile)
    return stored.frame()
