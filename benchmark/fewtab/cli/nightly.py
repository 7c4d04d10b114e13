"""`fewtab nightly`."""

from contextlib import nullcontext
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
    branch: Annotated[
        str | None,
        Option(metavar="NAME", help="Keep the history on this branch of the remote `origin`."),
    ] = None,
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
    from fewtab.reporting.places import inside
    from fewtab.reporting.render.markdown import markdown
    from fewtab.tracking import history_branch, trends
    from fewtab.tracking import nightly as tracking

    folder = inside(results, name_of(experiment))
    if accept is not None:
        if benchmarks or branch is not None:
            raise InputError(
                "--accept runs nothing. Give --benchmarks and --branch to the night that is run."
            )
        time = tracking.accept(experiment, results, reports, accept)
        print(f"The night of {time} is the baseline. Commit {folder / tracking.BASELINE}.")
        return
    request = Request(
        experiment,
        device=device,
        jobs=jobs,
        executor=executor,
        time_limit=time_limit,
        results=results,
    )
    with nullcontext() if branch is None else history_branch.shared(folder, branch):
        night = tracking.run(request, reports, benchmarks)
        print(markdown(trends.verdict(night)))
        print(f"Report: {reports / name_of(experiment)}.md")
    raise typer.Exit(not night.passed)
