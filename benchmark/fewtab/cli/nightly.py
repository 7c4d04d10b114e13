"""`fewtab nightly`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fewtab.cli import options
from fewtab.utils.errors import InputError


def nightly(
    experiment: options.Experiment = "nightly",
    accept: Annotated[
        str | None,
        Option(metavar="REASON", help="Run nothing: make the latest night the baseline."),
    ] = None,
    benchmarks: Annotated[Path | None, Option(help="pytest-benchmark's JSON, to track.")] = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    executor: options.Executor = "local",
    time_limit: options.TimeLimit = 600,
    results: options.ResultsFolder = Path("results"),
    reports: options.ReportsFolder = Path("reports"),
) -> None:
    """Run a fixed experiment afresh, apply the gate, and add it to the history."""
    from fewtab.config.experiment import name_of
    from fewtab.config.options import Request
    from fewtab.tracking import nightly as tracking

    if accept is not None:
        if benchmarks:
            raise InputError("--accept runs nothing. Give --benchmarks to the night that is run.")
        night = tracking.accept(experiment, results, reports, accept)
        print(f"The night of {night} is the baseline. Commit {results / name_of(experiment)}.")
        return
    request = Request(
        experiment,
        device=device,
        jobs=jobs,
        executor=executor,
        time_limit=time_limit,
        results=results,
    )
    passed = tracking.run(request, reports, benchmarks)
    print(f"The gate {'passes' if passed else 'fails'}.")
    print(f"Report: {reports / name_of(experiment)}.md")
    raise typer.Exit(not passed)
