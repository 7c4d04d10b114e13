"""`fewtab compare`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from fewtab.cli import options


def compare(
    experiment: options.Experiment,
    baseline: Annotated[Path, Option(help="The results folder to compare with.", file_okay=False)],
    profile: Annotated[options.Profile, Option(help="The profile to compare.")] = "laptop",
    tolerance: Annotated[
        float, Option(min=0, help="The allowed drop in accuracy or AUROC.")
    ] = 0.005,
    rmse_tolerance: Annotated[
        float, Option(min=0, help="The allowed rise in RMSE, as a fraction of it.")
    ] = 0.01,
    results: options.ResultsFolder = Path("results"),
    reports: options.ReportsFolder = Path("reports"),
) -> None:
    """Compare results with a baseline, and exit with 1 on a regression or a missing run."""
    from fewtab.tracking import comparing
    from fewtab.tracking.gate import Tolerance

    allowed = Tolerance(tolerance, rmse_tolerance)
    text, passed = comparing.compare(experiment, profile, baseline, results, reports, allowed)
    print(text, end="")
    raise typer.Exit(not passed)
